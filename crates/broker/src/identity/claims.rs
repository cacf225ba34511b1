//! From a provider's tokens to a person.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use openidconnect::core::{CoreIdToken, CoreIdTokenVerifier, CoreJwsSigningAlgorithm, CoreTokenResponse};
use openidconnect::{
    ClaimsVerificationError, ClientId, Nonce, NonceVerifier, OAuth2TokenResponse, TokenResponse,
};
use rowhouse_contract::json;
use rowhouse_contract::proto::{Fault, GroupsClaim, IdpPerson};
use serde_json::Value;

use super::provider::Provider;
use super::{ASK_AN_OWNER, discovery, fault};

/// What OpenID Connect allows.
const SUBJECT_BYTES: usize = 255;

/// None that is keyed with the client secret, which an owner knows.
const ALGORITHMS: [CoreJwsSigningAlgorithm; 9] = [
    CoreJwsSigningAlgorithm::RsaSsaPkcs1V15Sha256,
    CoreJwsSigningAlgorithm::RsaSsaPkcs1V15Sha384,
    CoreJwsSigningAlgorithm::RsaSsaPkcs1V15Sha512,
    CoreJwsSigningAlgorithm::RsaSsaPssSha256,
    CoreJwsSigningAlgorithm::RsaSsaPssSha384,
    CoreJwsSigningAlgorithm::RsaSsaPssSha512,
    CoreJwsSigningAlgorithm::EcdsaP256Sha256,
    CoreJwsSigningAlgorithm::EcdsaP384Sha384,
    CoreJwsSigningAlgorithm::EdDsa,
];

impl Provider {
    /// Providers differ in which claims they put in the ID token and which in userinfo, so both are read. Tokens
    /// from a refresh have no `nonce` to match.
    pub(super) async fn person(
        &self,
        tokens: &CoreTokenResponse,
        nonce: Option<&Nonce>,
    ) -> Result<IdpPerson, Fault> {
        let mut sources = Vec::new();
        if let Some(token) = tokens.id_token() {
            sources.push(self.verified(token, nonce).await?);
        }
        if let Some(url) = self.description.userinfo_endpoint() {
            sources
                .insert(0, self.http.get("its userinfo", url.as_str(), Some(tokens.access_token())).await?);
        }
        read(&sources, &self.groups_claim)
    }

    async fn verified(&self, token: &CoreIdToken, nonce: Option<&Nonce>) -> Result<Value, Fault> {
        let keys = discovery::keys(&self.http, &self.description).await?;
        let client_id = ClientId::new(self.binding.client_id.clone());
        let verifier = CoreIdTokenVerifier::new_public_client(
            client_id.clone(),
            self.description.issuer().clone(),
            keys,
        )
        .set_allowed_algs(ALGORITHMS)
        .set_other_audience_verifier_fn(|_| true);
        let is_ours = |found: Option<&Nonce>| nonce.map_or(Ok(()), |nonce| nonce.verify(found));
        let claims = token.claims(&verifier, is_ours).map_err(|error| match error {
            ClaimsVerificationError::InvalidIssuer(_) => refused("names another issuer"),
            ClaimsVerificationError::InvalidAudience(_) => refused("is for another audience"),
            ClaimsVerificationError::InvalidNonce(_) => refused("has the nonce of another sign-in"),
            ClaimsVerificationError::SignatureVerification(_) => refused("has no valid signature"),
            ClaimsVerificationError::Expired(_) => fault(
                "gave an ID token that has expired",
                "Sign in again. The operator should check the server's clock.",
            ),
            _ => refused("is of a kind that Rowhouse does not take"),
        })?;
        // Among several audiences, only `azp` says to whom it was given.
        if claims.authorized_party().map_or(claims.audiences().len() > 1, |party| *party != client_id) {
            return Err(refused("is for another audience"));
        }
        let text = token.to_string();
        let payload = text.split('.').nth(1).and_then(|payload| URL_SAFE_NO_PAD.decode(payload).ok());
        payload.and_then(|json| json::from_slice(&json).ok()).ok_or_else(|| refused("cannot be read"))
    }
}

fn refused(why: &str) -> Fault {
    fault(&format!("gave an ID token that {why}"), ASK_AN_OWNER)
}

/// Each claim comes from the first source that has it.
fn read(sources: &[Value], groups_claim: &str) -> Result<IdpPerson, Fault> {
    let subject = sources.first().and_then(|source| source["sub"].as_str()).filter(|subject| {
        (1..=SUBJECT_BYTES).contains(&subject.len())
            && !subject.contains(char::is_control)
            && sources.iter().all(|source| source["sub"] == *subject)
    });
    let subject = subject.ok_or_else(|| fault("did not name one subject", ASK_AN_OWNER))?;
    let text = |claim: &str| sources.iter().find_map(|source| source[claim].as_str());
    // One source must not vouch for another's address.
    let is_verified =
        |source: &&Value| source["email_verified"] == true || source["email_verified"] == "true";
    let verified_email = sources.iter().filter(is_verified).find_map(|source| source["email"].as_str());
    let listed = sources.iter().find_map(|source| claim(source, groups_claim));
    // A distributed claim, as Entra ID sends for someone in over 200 groups, or its short form.
    let is_elsewhere =
        |source: &Value| source["_claim_names"].get(groups_claim).is_some() || source["hasgroups"] == true;
    let groups_claim = match listed {
        Some(_) => GroupsClaim::Listed,
        None if sources.iter().any(is_elsewhere) => GroupsClaim::Withheld,
        None => GroupsClaim::Absent,
    };
    let groups = match listed {
        Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        Some(Value::String(group)) => vec![group.clone()],
        _ => Vec::new(),
    };
    Ok(IdpPerson {
        subject: subject.to_owned(),
        name: ["preferred_username", "email", "name"]
            .into_iter()
            .find_map(text)
            .unwrap_or_default()
            .to_owned(),
        verified_email: verified_email.map(str::to_owned),
        groups,
        groups_claim: groups_claim.into(),
    })
}

/// A name with dots may be a URL, or a path such as `realm_access.roles`.
fn claim<'a>(source: &'a Value, name: &str) -> Option<&'a Value> {
    source.get(name).or_else(|| name.split('.').try_fold(source, |within, step| within.get(step)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn groups_are_found_wherever_a_provider_puts_them() {
        let token =
            json!({ "sub": "1", "realm": { "roles": ["a", 7] }, "https://x.example/g": ["b"], "hd": "c" });
        let sources = [json!({ "sub": "1" }), token];
        for (claim, group) in [("realm.roles", "a"), ("https://x.example/g", "b"), ("hd", "c")] {
            assert_eq!(read(&sources, claim).unwrap().groups, [group]);
        }
        assert!(read(&sources, "groups").unwrap().groups.is_empty());
    }

    #[test]
    fn sources_must_agree_on_the_subject_and_vouch_only_for_their_own_address() {
        assert!(read(&[json!({ "sub": "1" }), json!({ "sub": "2" })], "groups").is_err());
        let sources =
            [json!({ "sub": "1", "email": "a@x.example" }), json!({ "sub": "1", "email_verified": true })];
        assert_eq!(read(&sources, "groups").unwrap().verified_email, None);
    }
}
