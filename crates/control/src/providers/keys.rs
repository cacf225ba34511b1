//! A provider's key, typed or found, and its sealing.

use rowhouse_contract::proto::provider_draft::Key;
use rowhouse_contract::proto::{self, ListFoundKeysRequest, ProviderDraft, SealedProvider};
use rowhouse_store::ProviderRow;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use utoipa::ToSchema;

use super::Api;
use crate::access::{Caller, EditableScope, Operator};
use crate::scopes::Scope;
use crate::{Control, Error, Result, fields};

const URL_CHARS: usize = 2000;

/// A key that `rowhouse up` found in its environment.
#[derive(Serialize, ToSchema)]
pub struct FoundKey {
    variable: String,
    api: Api,
    url: String,
}

impl Control {
    pub async fn found_keys(&self, _: &Operator) -> Result<Vec<FoundKey>> {
        let reply = self
            .peers
            .ask_broker(|mut broker| async move { broker.list_found_keys(ListFoundKeysRequest {}).await });
        let view = |key: proto::FoundKey| {
            let api = if key.api() == proto::Api::Anthropic { Api::Anthropic } else { Api::OpenAi };
            FoundKey { variable: key.variable, api, url: key.url }
        };
        Ok(reply.await?.keys.into_iter().map(view).collect())
    }

    pub(super) async fn seal(
        &self,
        caller: &Caller,
        scope: &EditableScope,
        api: Api,
        url: &str,
        key: Option<Key>,
    ) -> Result<SealedProvider> {
        if matches!(key, Some(Key::Found(_))) {
            caller.operator()?;
        }
        // Nobody else sees a member's own provider, so not even the operator's may be private.
        let may_be_private = caller.operator().is_ok() && scope.scope() != Scope::Member;
        self.seal_with_reach(scope, api, url, key, may_be_private).await
    }

    pub(super) async fn seal_with_reach(
        &self,
        scope: &EditableScope,
        api: Api,
        url: &str,
        key: Option<Key>,
        may_be_private: bool,
    ) -> Result<SealedProvider> {
        let draft = &ProviderDraft {
            org_id: scope.holder().org_id.to_string(),
            api: api.wire(),
            url: fields::line("url", url, URL_CHARS)?,
            key: key.or(Some(Key::Typed(String::new()))),
            may_be_private,
        };
        self.peers.ask_broker(|mut broker| async move { broker.seal_provider(draft.clone()).await }).await
    }
}

/// The provider as the broker needs it back.
pub(crate) fn sealed(provider: &ProviderRow) -> SealedProvider {
    SealedProvider {
        org_id: provider.org_id.to_string(),
        api: Api::of(&provider.api).wire(),
        url: provider.url.clone(),
        sealed_key: provider.sealed_key.clone(),
        may_be_private: provider.may_be_private,
    }
}

pub(super) fn given(typed: Option<SecretString>, found: Option<String>) -> Result<Option<Key>> {
    match (typed.as_ref().map(|key| key.expose_secret().trim()), found) {
        (None | Some(""), Some(variable)) => Ok(Some(Key::Found(variable))),
        (Some(_), Some(_)) => Err(Error::invalid("key", "must not be given together with `found_key`")),
        (typed, None) => Ok(typed.map(|key| Key::Typed(key.to_owned()))),
    }
}

pub(super) fn is_set(key: Option<&Key>) -> bool {
    key.is_some_and(|(Key::Typed(text) | Key::Found(text))| !text.is_empty())
}
