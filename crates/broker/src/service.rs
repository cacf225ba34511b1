//! The Broker service, which the edge calls. No call returns a key.

use std::sync::Arc;

use rowhouse_contract::hosts::HostPattern;
use rowhouse_contract::ids::{BoxId, OrgId};
use rowhouse_contract::proto::broker_server::Broker;
use rowhouse_contract::proto::provider_draft::Key;
use rowhouse_contract::proto::{
    BoxRef, CheckProviderReply, CheckProviderRequest, Done, Fault, ForgetGrantsRequest, ListFoundKeysReply,
    ListFoundKeysRequest, Opening, ProviderDraft, SealedProvider, SealedSecret, SecretDraft,
};
use rowhouse_llm::Wire;
use tonic::{Code, Request, Response, Status};
use zeroize::Zeroizing;

use crate::dialer::{Dialer, Reach};
use crate::grants::Grants;
use crate::links::Links;
use crate::provider::check::check;
use crate::provider::{Address, ApiKey, Provider, Providers};
use crate::vault::Vault;
use crate::{FoundKey, secrets};

pub(crate) struct Service {
    pub(crate) vault: Arc<Vault>,
    pub(crate) providers: Arc<Providers>,
    pub(crate) dialer: Arc<Dialer>,
    pub(crate) grants: Arc<Grants>,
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

    async fn forget_grants(&self, _: Request<ForgetGrantsRequest>) -> Result<Response<Done>, Status> {
        self.grants.forget();
        Ok(Response::new(Done {}))
    }

    async fn seal_secret(&self, request: Request<SecretDraft>) -> Result<Response<SealedSecret>, Status> {
        secrets::seal(&self.vault, request.into_inner()).map(Response::new).map_err(invalid)
    }

    async fn check_opening(&self, request: Request<Opening>) -> Result<Response<Done>, Status> {
        let pattern: HostPattern = request.get_ref().host.parse().map_err(invalid)?;
        if self.dialer.is_ours(&pattern).await {
            return Err(invalid(Fault::new(
                format!("{pattern} is where Rowhouse itself listens, which is never opened to boxes."),
                "Name the host and port of another server.",
            )));
        }
        Ok(Response::new(Done {}))
    }

    async fn seal_provider(
        &self,
        request: Request<ProviderDraft>,
    ) -> Result<Response<SealedProvider>, Status> {
        let draft = request.into_inner();
        let org: OrgId = draft.org_id.parse()?;
        let provider = self.read_draft(draft).map_err(invalid)?;
        Ok(Response::new(provider.seal(&self.vault, org.as_str())))
    }

    async fn check_provider(
        &self,
        request: Request<CheckProviderRequest>,
    ) -> Result<Response<CheckProviderReply>, Status> {
        let CheckProviderRequest { provider, model, inspect } = request.into_inner();
        let failed = |fault: Fault| fault.into_status(Code::FailedPrecondition);
        let provider = Provider::open(&self.vault, &provider.unwrap_or_default()).map_err(failed)?;
        check(&self.providers, &provider, &model, &inspect).await.map(Response::new).map_err(failed)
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
        Ok(Provider { wire, address, key, reach: Reach::new(draft.may_be_private) })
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

fn invalid(fault: Fault) -> Status {
    fault.into_status(Code::InvalidArgument)
}
