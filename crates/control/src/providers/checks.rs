//! Asking a provider, through the broker, whether it works and what it has.

use rowhouse_contract::proto::{CheckProviderReply, CheckProviderRequest, ModelFacts, SealedProvider};
use rowhouse_store::ProviderRow;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, keys, sealed};
use crate::access::{Caller, EditableProvider};
use crate::scopes::Scope;
use crate::slots::PROVIDER_CHECKS;
use crate::{Control, Result};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderCheckRequest {
    /// The scope that it is meant for: `org` by default.
    scope: Option<Scope>,
    api: Api,
    url: String,
    #[schema(value_type = Option<String>, format = Password)]
    key: Option<SecretString>,
    found_key: Option<String>,
    /// With it, one tiny real call is made. Without it, the provider is only asked for its models.
    model: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct ProviderCheck {
    /// What the provider lists, if it does.
    models: Vec<String>,
}

impl Control {
    pub async fn check_provider(
        &self,
        caller: &Caller,
        request: ProviderCheckRequest,
    ) -> Result<ProviderCheck> {
        let scope = self.provider_scope(caller, request.scope).await?;
        let key = keys::given(request.key, request.found_key)?;
        let sealed = self.seal(caller, &scope, request.api, &request.url, key).await?;
        let reply = self.ask_provider(caller, sealed, request.model.unwrap_or_default(), Vec::new()).await?;
        Ok(ProviderCheck { models: reply.models })
    }

    /// What a stored provider lists now.
    pub async fn offered_models(&self, target: &EditableProvider) -> Result<ProviderCheck> {
        self.registry(target.caller().member()).await?.require_open(target.scope().scope())?;
        let reply =
            self.ask_provider(target.caller(), sealed(target.row()), String::new(), Vec::new()).await?;
        Ok(ProviderCheck { models: reply.models })
    }

    pub(crate) async fn model_facts(&self, target: &EditableProvider, model: &str) -> Result<ModelFacts> {
        let (caller, provider) = (target.caller(), sealed(target.row()));
        let mut reply = self.ask_provider(caller, provider, String::new(), vec![model.to_owned()]).await?;
        Ok(reply.facts.pop().unwrap_or_default())
    }

    /// Calls the first of `models`, and gives what the server tells of those in `inspect`.
    pub(super) async fn try_models(
        &self,
        caller: &Caller,
        provider: &ProviderRow,
        models: &[String],
        inspect: Vec<String>,
    ) -> Result<Vec<ModelFacts>> {
        Ok(self
            .ask_provider(caller, sealed(provider), models.first().cloned().unwrap_or_default(), inspect)
            .await?
            .facts)
    }

    async fn ask_provider(
        &self,
        caller: &Caller,
        provider: SealedProvider,
        model: String,
        inspect: Vec<String>,
    ) -> Result<CheckProviderReply> {
        // The server may be a member's own, and the broker holds up to 8 MiB of its answer.
        let _slot = self.slots.take(&caller.member().id, PROVIDER_CHECKS)?;
        let request = &CheckProviderRequest { provider: Some(provider), model, inspect };
        self.peers.ask_broker(|mut broker| async move { broker.check_provider(request.clone()).await }).await
    }
}
