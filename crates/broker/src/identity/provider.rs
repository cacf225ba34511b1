//! Rowhouse as the client of one provider, whose secret is sealed with its issuer.

use std::sync::Arc;

use openidconnect::core::{
    CoreClient, CoreClientAuthMethod, CoreErrorResponseType, CoreProviderMetadata, CoreRequestTokenError,
};
use openidconnect::{
    AuthType, ClientId, ClientSecret, EndpointMaybeSet, EndpointNotSet, EndpointSet, RefreshToken,
    RequestTokenError,
};
use rowhouse_contract::proto::{Fault, Idp, IdpBinding, IdpDraft};
use serde_json::{Value, json};
use zeroize::Zeroizing;

use super::transport::Http;
use super::{ASK_AN_OWNER, IdentityService, discovery, fault};

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub(super) struct Provider {
    pub(super) binding: IdpBinding,
    pub(super) groups_claim: String,
    pub(super) description: CoreProviderMetadata,
    pub(super) client: Client,
    pub(super) http: Http,
}

impl IdentityService {
    pub(super) async fn seal(&self, draft: IdpDraft) -> Result<Idp, Fault> {
        let (mut binding, secret) = (draft.binding.unwrap_or_default(), Zeroizing::new(draft.client_secret));
        let http = self.http(&binding);
        let description = discovery::describe(&http, &binding.issuer).await?;
        discovery::keys(&http, &description).await?;
        binding.issuer = description.issuer().as_str().to_owned();
        let sealed_secret = self.vault.seal(&context("client secret", &binding, ""), secret.as_bytes());
        Ok(Idp { binding: Some(binding), sealed_secret, ..Idp::default() })
    }

    pub(super) async fn provider(&self, idp: &Idp) -> Result<Provider, Fault> {
        let binding = idp.binding.clone().unwrap_or_default();
        let secret =
            self.open_text(&context("client secret", &binding, ""), &idp.sealed_secret).ok_or_else(|| {
                fault(
                    "has a secret that was sealed with another master key or issuer",
                    "An owner should enter it again.",
                )
            })?;
        let http = self.http(&binding);
        let description = self.descriptions.of(&http, &binding.issuer).await?;
        let methods = description.token_endpoint_auth_methods_supported();
        let in_header = methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let secret = (!secret.is_empty()).then(|| ClientSecret::new(secret));
        let client = CoreClient::from_provider_metadata(
            description.clone(),
            ClientId::new(binding.client_id.clone()),
            secret,
        )
        .set_auth_type(if in_header { AuthType::BasicAuth } else { AuthType::RequestBody });
        Ok(Provider { binding, groups_claim: idp.groups_claim.clone(), description, client, http })
    }

    pub(super) fn seal_refresh_token(
        &self,
        binding: &IdpBinding,
        subject: &str,
        token: &RefreshToken,
    ) -> String {
        self.vault.seal(&refresh_context(binding, subject), token.secret().as_bytes())
    }

    pub(super) fn open_refresh_token(
        &self,
        binding: &IdpBinding,
        subject: &str,
        sealed: &str,
    ) -> Option<RefreshToken> {
        self.open_text(&refresh_context(binding, subject), sealed).map(RefreshToken::new)
    }

    fn open_text(&self, context: &Value, sealed: &str) -> Option<String> {
        Some(str::from_utf8(&self.vault.open(context, sealed)?).ok()?.to_owned())
    }

    fn http(&self, binding: &IdpBinding) -> Http {
        Http { outbound: Arc::clone(&self.outbound), may_be_private: binding.may_be_private }
    }
}

pub(super) fn context(kind: &str, binding: &IdpBinding, whose: &str) -> Value {
    let IdpBinding { org_id, issuer, client_id, may_be_private } = binding;
    json!(["identity provider", kind, org_id, issuer, client_id, may_be_private, whose])
}

/// `may_be_private` follows whoever entered the client secret last, and a new secret must not cost everyone
/// their refresh token.
fn refresh_context(binding: &IdpBinding, subject: &str) -> Value {
    context("refresh token", &IdpBinding { may_be_private: false, ..binding.clone() }, subject)
}

pub(super) fn no_token_endpoint() -> Fault {
    fault("has no token endpoint", ASK_AN_OWNER)
}

pub(super) fn token_fault(error: CoreRequestTokenError<Fault>) -> Fault {
    match error {
        RequestTokenError::Request(fault) => fault,
        RequestTokenError::ServerResponse(refusal) => match refusal.error() {
            CoreErrorResponseType::InvalidGrant => fault("refused the code", "Sign in again."),
            CoreErrorResponseType::InvalidClient | CoreErrorResponseType::UnauthorizedClient => {
                fault("refused Rowhouse's client id or secret", "An owner should enter them again.")
            }
            _ => fault("refused to give tokens", ASK_AN_OWNER),
        },
        _ => fault("answered with tokens that cannot be read", ASK_AN_OWNER),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refresh_token_stays_with_its_client_whoever_enters_the_secret() {
        let of = |client_id: &str, may_be_private| {
            let binding = IdpBinding { client_id: client_id.into(), may_be_private, ..IdpBinding::default() };
            refresh_context(&binding, "ada")
        };
        assert_eq!(of("rowhouse", true), of("rowhouse", false));
        assert_ne!(of("rowhouse", true), of("other", true));
    }
}
