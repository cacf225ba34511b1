//! The Broker service, which the edge calls. No call returns a key.

use std::sync::Arc;

use rowhouse_contract::ids::{BoxId, OrgId};
use rowhouse_contract::proto::broker_server::Broker;
use rowhouse_contract::proto::provider_draft::Key;
use rowhouse_contract::proto::{
    BoxRef, CheckProviderReply, CheckProviderRequest, Done, Fault, ListFoundKeysReply, ListFoundKeysRequest,
    ProviderDraft, SealedProvider,
};
use rowhouse_llm::Wire;
use tonic::{Code, Request, Response, Status};
use zeroize::Zeroizing;

use crate::FoundKey;
use crate::links::Links;
use crate::provider::check::check;
use crate::provider::{Address, ApiKey, Provider, Providers};
use crate::vault::Vault;

pub(crate) struct Service {
    pub(crate) vault: Arc<Vault>,
    pub(crate) providers: Arc<Providers>,
    pub(crate) links: Arc<Links>,
    pub(crate) found_keys: Vec<FoundKey>,
}

#[tonic::async_trait]
impl Broker for Service {
    async fn open_link(&self, request: Request<BoxRef>) -> Result<Response<Done>, Status> {
        let id: BoxId = request.into_inner().box_id.parse()?;
        self.links.open(id).map_err(|error| {
            let cause = format!("The broker cannot listen on the box's link: {error}.");
            Fault::new(cause, "Stop the box and try again.").into_status(Code::FailedPrecondition)
        })?;
        Ok(Response::new(Done {}))
    }

    async fn seal_provider(
        &self,
        request: Request<ProviderDraft>,
    ) -> Result<Response<SealedProvider>, Status> {
        let draft = request.into_inner();
        let org: OrgId = draft.org_id.parse()?;
        let provider = self.read_draft(draft).map_err(|fault| fault.into_status(Code::InvalidArgument))?;
        Ok(Response::new(self.vault.seal(org.as_str(), &provider)))
    }

    async fn check_provider(
        &self,
        request: Request<CheckProviderRequest>,
    ) -> Result<Response<CheckProviderReply>, Status> {
        let CheckProviderRequest { provider, model } = request.into_inner();
        let failed = |fault: Fault| fault.into_status(Code::FailedPrecondition);
        let provider = self.vault.open(&provider.unwrap_or_default()).map_err(failed)?;
        let models = check(&self.providers, &provider, &model).await.map_err(failed)?;
        Ok(Response::new(CheckProviderReply { models }))
    }

    async fn list_found_keys(
        &self,
        _: Request<ListFoundKeysRequest>,
    ) -> Result<Response<ListFoundKeysReply>, Status> {
        Ok(Response::new(ListFoundKeysReply {
            keys: self.found_keys.iter().map(FoundKey::describe).collect(),
        }))
    }
}

impl Service {
    fn read_draft(&self, draft: ProviderDraft) -> Result<Provider, Fault> {
        let (wire, address) = (Wire::try_from(draft.api())?, Address::parse(&draft.url)?);
        let key = match draft.key {
            Some(Key::Typed(text)) => ApiKey::parse(&Zeroizing::new(text))?,
            Some(Key::Found(variable)) => self.found_key(&variable)?.key_for(wire, &address)?,
            None => ApiKey::parse("")?,
        };
        Ok(Provider { wire, address, key })
    }

    fn found_key(&self, variable: &str) -> Result<&FoundKey, Fault> {
        self.found_keys.iter().find(|found| found.variable() == variable).ok_or_else(|| {
            Fault::new(
                "No key was found in that variable when Rowhouse started.",
                "Enter the key yourself, or set the variable and start Rowhouse again.",
            )
        })
    }
}
