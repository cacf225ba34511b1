//! The code flow, with PKCE. An attempt is kept by the browser that began it, sealed, so a stranger who begins
//! a million takes up no room here.

use std::time::Duration;

use jiff::Timestamp;
use openidconnect::core::{CoreAuthPrompt, CoreAuthenticationFlow};
use openidconnect::{
    AuthorizationCode, CsrfToken, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope, TokenResponse,
};
use rowhouse_contract::proto::{Fault, IdpSignInBegun, IdpSignInReturn, IdpSignInStart, IdpSignedIn};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::provider::{context, no_token_endpoint, token_fault};
use super::{ASK_AN_OWNER, IdentityService, fault};

/// How long a person may take at the provider.
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(15 * 60);

const ALWAYS: [&str; 2] = ["profile", "email"];
const WHERE_OFFERED: [&str; 2] = ["offline_access", "groups"];

/// It has no `offline_access`, and a parameter of its own instead.
const GOOGLE: &str = "accounts.google.com";

/// It gives refresh tokens without `prompt=consent`, and with it turns away those who may not consent.
const ENTRA: &str = "login.microsoftonline.com";

#[derive(Serialize, Deserialize)]
struct Attempt {
    state: String,
    nonce: String,
    verifier: String,
    /// In seconds since 1970.
    expires_at: i64,
}

impl IdentityService {
    pub(super) async fn begin(&self, start: IdpSignInStart) -> Result<IdpSignInBegun, Fault> {
        let idp = start.idp.clone().unwrap_or_default();
        let provider = self.provider(&idp).await?;
        let offered = provider.description.scopes_supported();
        let is_offered =
            |scope: &&str| offered.is_some_and(|all| all.iter().any(|offered| offered.as_str() == *scope));
        let usual = ALWAYS.into_iter().chain(WHERE_OFFERED.into_iter().filter(is_offered));
        let mut scopes: Vec<_> = usual.map(str::to_owned).chain(idp.extra_scopes).collect();
        scopes.retain(|scope| scope != "openid");
        scopes.sort();
        scopes.dedup();

        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = provider.client.set_redirect_uri(redirect_url(&start)?);
        let mut request = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                CsrfToken::new_random,
                Nonce::new_random,
            )
            .add_scopes(scopes.into_iter().map(Scope::new))
            .set_pkce_challenge(challenge);
        let host = provider.description.issuer().url().host_str();
        if host == Some(GOOGLE) {
            request = request.add_extra_param("access_type", "offline");
        }
        // OpenID Connect has a provider ignore `offline_access` without it.
        if host != Some(ENTRA) {
            request = request.add_prompt(CoreAuthPrompt::Consent);
        }
        let (url, state, nonce) = request.url();
        let attempt = Attempt {
            state: state.secret().clone(),
            nonce: nonce.secret().clone(),
            verifier: verifier.secret().clone(),
            expires_at: Timestamp::now().as_second() + ATTEMPT_LIFETIME.as_secs() as i64,
        };
        let attempt = serde_json::to_vec(&attempt).expect("an attempt is plain data");
        Ok(IdpSignInBegun {
            url: url.into(),
            sealed_attempt: self.vault.seal(&attempt_context(&start), &attempt),
        })
    }

    pub(super) async fn finish(&self, back: IdpSignInReturn) -> Result<IdpSignedIn, Fault> {
        let start = back.start.unwrap_or_default();
        let attempt = self.vault.open(&attempt_context(&start), &back.sealed_attempt);
        let attempt = attempt
            .and_then(|json| serde_json::from_slice::<Attempt>(&json).ok())
            .filter(|attempt| {
                attempt.state == back.state && attempt.expires_at > Timestamp::now().as_second()
            })
            .ok_or_else(|| {
                Fault::new(
                    "This sign-in's state is not that of one which this browser has just begun.",
                    "Sign in again.",
                )
            })?;
        let provider = self.provider(&start.idp.clone().unwrap_or_default()).await?;
        if back.iss.is_some_and(|issuer| issuer != provider.binding.issuer) {
            return Err(fault("is not the issuer that sent this browser back", ASK_AN_OWNER));
        }

        let client = provider.client.clone().set_redirect_uri(redirect_url(&start)?);
        let request =
            client.exchange_code(AuthorizationCode::new(back.code)).map_err(|_| no_token_endpoint())?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier));
        let tokens = request.request_async(&provider.http).await.map_err(token_fault)?;
        if tokens.id_token().is_none() {
            return Err(fault("gave no ID token", ASK_AN_OWNER));
        }
        let person = provider.person(&tokens, Some(&Nonce::new(attempt.nonce))).await?;
        let seal = |token| self.seal_refresh_token(&provider.binding, &person.subject, token);
        let sealed_refresh_token = tokens.refresh_token().map(seal);
        Ok(IdpSignedIn { person: Some(person), sealed_refresh_token })
    }
}

fn attempt_context(start: &IdpSignInStart) -> Value {
    let binding = start.idp.as_ref().and_then(|idp| idp.binding.clone()).unwrap_or_default();
    context("attempt", &binding, &start.purpose)
}

fn redirect_url(start: &IdpSignInStart) -> Result<RedirectUrl, Fault> {
    RedirectUrl::new(start.redirect_uri.clone()).map_err(|_| {
        Fault::new(
            "Rowhouse's own address is not a URL.",
            "The operator should check the setting `public_url`.",
        )
    })
}
