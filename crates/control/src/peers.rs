//! Calls to the orchestrator and the broker, which start and restart on their own.

use std::time::Duration;

use rowhouse_contract::proto::Fault;
use rowhouse_contract::proto::broker_client::BrokerClient;
use rowhouse_contract::proto::connectors_client::ConnectorsClient;
use rowhouse_contract::proto::library_client::LibraryClient;
use rowhouse_contract::proto::orchestrator_client::OrchestratorClient;
use rowhouse_contract::wire::Address;
use tokio::time::{Instant, sleep, timeout};
use tonic::transport::Channel;
use tonic::{Code, Response, Status};

use crate::connectors::ConnectorError;
use crate::{Error, ErrorKind, Result};

/// How long a call waits for a peer that is not there.
pub(crate) const RESTART_WAIT: Duration = Duration::from_secs(5);

pub(crate) const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// How long a peer that is there may take. The slowest calls check a provider or delete a home.
const ANSWER_WAIT: Duration = Duration::from_secs(120);

pub(crate) struct Peers {
    pub(crate) orchestrator: OrchestratorClient<Channel>,
    pub(crate) library: LibraryClient<Channel>,
    broker: BrokerClient<Channel>,
    connectors: ConnectorsClient<Channel>,
}

impl Peers {
    pub(crate) fn new(orchestrator: &Address, broker: Channel) -> Self {
        let orchestrator = orchestrator.channel();
        Self {
            library: LibraryClient::new(orchestrator.clone()),
            orchestrator: OrchestratorClient::new(orchestrator),
            broker: BrokerClient::new(broker.clone()),
            connectors: ConnectorsClient::new(broker),
        }
    }

    /// The call may be made more than once.
    pub(crate) async fn ask_orchestrator<T, F>(
        &self,
        call: impl Fn(OrchestratorClient<Channel>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        ask_orchestrator_through(&self.orchestrator, call).await
    }

    /// The call may be made more than once.
    pub(crate) async fn ask_broker<T, F>(&self, call: impl Fn(BrokerClient<Channel>) -> F) -> Result<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let answer = patiently(|| call(self.broker.clone())).await;
        answer.ok_or(Error::PeerDown("broker"))?.map_err(|(code, fault)| match code {
            Code::FailedPrecondition | Code::InvalidArgument | Code::NotFound => {
                Error::ProviderRefused(fault)
            }
            _ => Error::BoxUnavailable(fault),
        })
    }

    /// The call may be made more than once.
    pub(crate) async fn ask_connectors<T, F>(
        &self,
        call: impl Fn(ConnectorsClient<Channel>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let answer = patiently(|| call(self.connectors.clone())).await;
        answer.ok_or(Error::PeerDown("broker"))?.map_err(|(code, fault)| match code {
            Code::Unauthenticated => ConnectorError::SignInEnded(fault).into(),
            _ => ConnectorError::Failed(fault).into(),
        })
    }
}

/// Calls any of the orchestrator's services. The call may be made more than once.
pub(crate) async fn ask_orchestrator_through<C: Clone, T, F>(client: &C, call: impl Fn(C) -> F) -> Result<T>
where
    F: Future<Output = Result<Response<T>, Status>>,
{
    let answer = patiently(|| call(client.clone())).await;
    answer.ok_or(Error::PeerDown("orchestrator"))?.map_err(|(_, fault)| Error::BoxUnavailable(fault))
}

/// Calls another of the broker's services. The call may be made more than once.
pub(crate) async fn ask_broker_through<C: Clone, T, F>(client: &C, call: impl Fn(C) -> F) -> Result<T>
where
    F: Future<Output = Result<Response<T>, Status>>,
{
    let answer = patiently(|| call(client.clone())).await;
    answer.ok_or(Error::PeerDown("broker"))?.map_err(|(_, fault)| Error::BrokerFailed(fault))
}

/// Repeats a call that breaks. `None` if the peer never answered.
async fn patiently<T, F>(call: impl Fn() -> F) -> Option<Result<T, (Code, Fault)>>
where
    F: Future<Output = Result<Response<T>, Status>>,
{
    let give_up = Instant::now() + RESTART_WAIT;
    loop {
        let status = match timeout(ANSWER_WAIT, call()).await.ok()? {
            Ok(response) => return Some(Ok(response.into_inner())),
            Err(status) => status,
        };
        if let Some(fault) = Fault::from_status(&status) {
            return Some(Err((status.code(), fault)));
        }
        if Instant::now() >= give_up {
            tracing::warn!(%status, "a call to another Rowhouse process keeps failing");
            return None;
        }
        sleep(RETRY_PAUSE).await;
    }
}

/// An error, as the broker gets it.
pub(crate) fn status(error: Error) -> Status {
    error.log();
    let explanation = error.explain();
    let code = match explanation.kind {
        ErrorKind::NotFound => Code::NotFound,
        ErrorKind::Invalid => Code::InvalidArgument,
        _ => Code::Unavailable,
    };
    Fault::new(explanation.cause, explanation.remedy).into_status(code)
}
