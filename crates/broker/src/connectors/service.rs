//! The Connectors service, which the edge calls. No call returns a credential.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::json;
use rowhouse_contract::proto::connector_call_result::Kind;
use rowhouse_contract::proto::{
    BeginAuthorizationRequest, BegunAuthorization, ConnectorCall, ConnectorCallResult, ConnectorDraft,
    ConnectorListing, Done, Fault, FinishAuthorizationRequest, HeldTokens, ListedTool, SealedConnector,
    SealedTokens, TryConnectorRequest, connectors_server,
};
use tokio::time::timeout;
use tonic::{Code, Request, Response, Status};

use super::oauth::{self, RefreshError, Tokens};
use super::remote::{self, Remote};
use super::routes::{Call, Miss};
use super::{Connectors, alias, pool};
use crate::caller::Caller;

/// One step of a sign-in, with all its requests; or one refresh.
const OAUTH_TIME: Duration = Duration::from_secs(30);

/// Signing out does not wait long for a server that is down.
const REVOCATION_TIME: Duration = Duration::from_secs(5);

pub(crate) struct ConnectorService(pub(crate) Arc<Connectors>);

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl connectors_server::Connectors for ConnectorService {
    async fn seal_connector(&self, request: Request<ConnectorDraft>) -> Reply<SealedConnector> {
        let sealed = remote::seal(&self.0.vault, request.into_inner());
        sealed.map(Response::new).map_err(|fault| fault.into_status(Code::InvalidArgument))
    }

    async fn try_connector(&self, request: Request<TryConnectorRequest>) -> Reply<ConnectorListing> {
        let TryConnectorRequest { box_id, connector_id } = request.into_inner();
        let caller = Arc::new(Caller::new(box_id.parse()?));
        let held = self.0.grants.of(&caller).await.map_err(failed)?;
        let granted = held.grant.connectors.iter().find(|granted| granted.id == connector_id);
        let granted = granted.ok_or_else(pool::withdrawn).map_err(failed)?;
        let catalog = self.0.catalog(&caller, &held, granted).await.map_err(failed)?;
        let tools = catalog.tools.iter().cloned();
        let tools = tools.map(|tool| ListedTool {
            name: tool.name,
            alias: tool.alias,
            description: tool.description,
            parameters: tool.parameters.to_string(),
        });
        Ok(Response::new(ConnectorListing {
            tools: tools.collect(),
            notices: catalog.notices(&granted.name).collect(),
        }))
    }

    async fn call_connector(&self, request: Request<ConnectorCall>) -> Reply<ConnectorCallResult> {
        let ConnectorCall { box_id, connector, tool, arguments } = request.into_inner();
        let caller = Arc::new(Caller::new(box_id.parse()?));
        let arguments = json::from_str(&arguments)
            .map_err(|_| Status::invalid_argument("the arguments are a JSON object"))?;
        let called = async {
            if self.0.grants.of(&caller).await?.grant.stood_in {
                return self
                    .0
                    .call_stand_in(&caller, connector, tool, arguments)
                    .await
                    .map_err(Miss::Refused);
            }
            self.0.call(&caller, Call { name: alias::of(&connector, &tool), arguments }, true).await
        };
        let kind = match called.await {
            Ok(outcome) => outcome.whole().map_or_else(Kind::Unsure, Kind::Reply),
            Err(Miss::Refused(fault)) => Kind::Refused(fault),
            Err(Miss::NotSent(fault)) => Kind::NotSent(fault),
            Err(Miss::Unsure(fault)) => Kind::Unsure(fault),
        };
        Ok(Response::new(ConnectorCallResult { kind: Some(kind) }))
    }

    async fn begin_authorization(
        &self,
        request: Request<BeginAuthorizationRequest>,
    ) -> Reply<BegunAuthorization> {
        let BeginAuthorizationRequest { connector, member_id, redirect_uri, state } = request.into_inner();
        let remote = Remote::open(&self.0, connector).map_err(failed)?;
        let begun = in_time(OAUTH_TIME, oauth::begin(&remote, &member_id, redirect_uri, &state)).await?;
        begun.map(Response::new).map_err(failed)
    }

    async fn finish_authorization(
        &self,
        request: Request<FinishAuthorizationRequest>,
    ) -> Reply<SealedTokens> {
        let mut request = request.into_inner();
        let remote = Remote::open(&self.0, request.connector.take()).map_err(failed)?;
        let tokens = in_time(OAUTH_TIME, oauth::finish(&remote, &request)).await?.map_err(failed)?;
        Ok(Response::new(tokens.seal(&remote, &request.member_id)))
    }

    async fn refresh_tokens(&self, request: Request<HeldTokens>) -> Reply<SealedTokens> {
        let HeldTokens { connector, member_id, sealed_tokens } = request.into_inner();
        let remote = Remote::open(&self.0, connector).map_err(failed)?;
        let ended = |fault: Fault| fault.into_status(Code::Unauthenticated);
        let tokens = Tokens::open(&remote, &member_id, &sealed_tokens).map_err(ended)?;
        match in_time(OAUTH_TIME, tokens.refreshed(&remote)).await? {
            Ok(tokens) => Ok(Response::new(tokens.seal(&remote, &member_id))),
            Err(RefreshError::Ended(fault)) => Err(ended(fault)),
            Err(RefreshError::Passing(fault)) => Err(failed(fault)),
        }
    }

    async fn revoke_tokens(&self, request: Request<HeldTokens>) -> Reply<Done> {
        let HeldTokens { connector, member_id, sealed_tokens } = request.into_inner();
        let remote = Remote::open(&self.0, connector).map_err(failed)?;
        let tokens = Tokens::open(&remote, &member_id, &sealed_tokens).map_err(failed)?;
        in_time(REVOCATION_TIME, tokens.revoke(&remote)).await?.map_err(failed)?;
        Ok(Response::new(Done {}))
    }
}

async fn in_time<T>(time: Duration, step: impl Future<Output = T>) -> Result<T, Status> {
    timeout(time, step).await.map_err(|_| {
        let cause =
            format!("The connector's authorisation server did not answer within {} seconds.", time.as_secs());
        failed(Fault::new(cause, "Try again later."))
    })
}

fn failed(fault: impl Into<Fault>) -> Status {
    fault.into().into_status(Code::FailedPrecondition)
}
