//! The Grants service: the broker asks it what a box may use.

mod box_settings;
mod error;
mod ruling;
mod standing;

use std::sync::Arc;

use futures::future::join_all;
use rowhouse_contract::proto::broker_client::BrokerClient;
use rowhouse_contract::proto::permit_request::Subject;
use rowhouse_contract::proto::{
    BoxRef, Done, Fault, ForgetGrantsRequest, Grant, LinkClaim, NoteRequest, PermitReply, PermitRequest,
    grants_server,
};
use rowhouse_store::BoxRow;
use tonic::{Request, Response, Status};

pub(crate) use box_settings::{SettingsCache, host_ports, settings};
pub use error::{Bar, GrantError};
pub(crate) use ruling::{Cost, Ruling};
pub(crate) use standing::Standing;

use crate::approvals::{ApprovalKind, Ask};
use crate::edges::Change;
use crate::guardian::{Source, SourceKind};
use crate::models::Registry;
use crate::peers::{ask_broker_through, status};
use crate::{Control, Error, Result, guardian};

pub struct GrantService(pub Arc<Control>);

#[tonic::async_trait]
impl grants_server::Grants for GrantService {
    async fn get_grant(&self, request: Request<BoxRef>) -> Result<Response<Grant>, Status> {
        self.grant(&request.get_ref().box_id).await.map(Response::new).map_err(status)
    }

    async fn permit(&self, request: Request<PermitRequest>) -> Result<Response<PermitReply>, Status> {
        self.decide(request.into_inner()).await.map(Response::new).map_err(status)
    }

    async fn note(&self, request: Request<NoteRequest>) -> Result<Response<Done>, Status> {
        self.0.note(request.into_inner()).await.map(|()| Response::new(Done {})).map_err(status)
    }

    async fn check_link(&self, request: Request<LinkClaim>) -> Result<Response<Done>, Status> {
        self.0.check_link(request.into_inner()).await.map(|()| Response::new(Done {})).map_err(status)
    }
}

impl GrantService {
    /// A box gets nothing once its holder may no longer work.
    async fn grant(&self, box_id: &str) -> Result<Grant> {
        let row = match self.0.box_row(box_id).await {
            Err(unknown @ Error::NotFound(_)) => return self.0.grant_of_build(box_id).await?.ok_or(unknown),
            found => found?,
        };
        let mut reader = self.0.store.read();
        let Some(standing) = Standing::of_box(&mut reader, &row).await? else {
            return Ok(Grant::default());
        };
        let models = standing.grant_models(&Registry::of(&mut reader, &standing.whose()).await?);
        if standing.is_on_trial() {
            return Ok(Grant { models, stood_in: true, ..Grant::default() });
        }
        Ok(Grant {
            models,
            egress: Some(standing.egress()),
            secrets: standing.own_secrets().into_iter().map(|secret| standing.grant_secret(secret)).collect(),
            connectors: standing.grant_connectors(&mut reader).await?,
            valid_millis: standing.valid_millis(),
            stood_in: false,
            guard: guardian::guard_of(&mut reader, &row).await?,
        })
    }

    async fn decide(&self, request: PermitRequest) -> Result<PermitReply> {
        let asker = self.0.box_row(&request.box_id).await?;
        let subject =
            request.subject.ok_or_else(|| Error::invalid("subject", "must say what is to be used"))?;
        // Foreign code is not to put cards before a member that look like their agent's.
        if asker.connector_id().is_some() && !matches!(subject, Subject::Secret(_)) {
            let refusal = Fault::new(
                "A connector's box may use only its own hosts and secrets.",
                "Whoever added the connector can change its `hosts`.",
            );
            return Ok(PermitReply { refusal: Some(refusal) });
        }
        let ask = Ask::read(&mut self.0.store.read(), &asker, subject).await?;
        let read =
            (ask.kind == ApprovalKind::Gateway).then(|| Source::new(SourceKind::Provider, &ask.subject));
        let (id, refusal) = (asker.id.clone(), self.0.permit(asker, ask).await?);
        if let Some(source) = read.filter(|_| refusal.is_none()) {
            self.0.mark_box(&id, source).await?;
        }
        Ok(PermitReply { refusal })
    }
}

impl Control {
    /// Call it after each commit that can change a grant, and before that change is acknowledged.
    pub(crate) async fn grants_changed(&self) {
        self.announce(Change::Grants);
        let forget =
            |mut broker: BrokerClient<_>| async move { broker.forget_grants(ForgetGrantsRequest {}).await };
        let brokers = self.brokers.all().await.unwrap_or_else(|_| vec![self.brokers.any()]);
        let tell = |broker| async move { ask_broker_through(&BrokerClient::new(broker), forget).await };
        // A broker that is down keeps no grant, and one that is only cut off keeps it for a short time.
        for error in join_all(brokers.into_iter().map(tell)).await.into_iter().filter_map(Result::err) {
            tracing::warn!(%error, "a broker was not told of a change");
        }
    }

    /// The box that the broker names.
    pub(crate) async fn box_row(&self, box_id: &str) -> Result<BoxRow> {
        let id = box_id.parse().map_err(|_| Error::NotFound("box"))?;
        self.store.read().find_box(&id).await?.ok_or(Error::NotFound("box"))
    }
}
