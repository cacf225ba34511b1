//! The ConnectorHost service: the broker has the edge run local connectors, and renew sign-ins.
//!
//! A local connector is foreign code. It gets a box of its own for each holder and agent, for which no route
//! gives anyone a proof: the only way in is its stdin, which the broker writes.

use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{Stream, StreamExt, stream};
use rowhouse_contract::proto::connector_input::Kind as Input;
use rowhouse_contract::proto::connector_output::Kind as Reply;
use rowhouse_contract::proto::{
    Authorization, ConnectorExit, ConnectorInput, ConnectorOutput, ConnectorStart, ExecStart,
    RenewAuthorizationRequest, connector_host_server, exec_input,
};
use tonic::{Request, Response, Status, Streaming};

use super::ConnectorError;
use super::program::Program;
use crate::boxes::{Connection, Output, ProcessOutput, Progress, stops_after};
use crate::grants::{self, Standing};
use crate::peers::status;
use crate::quotas::{Need, QuotaError};
use crate::slots::LOCAL_CONNECTORS;
use crate::{Control, Result};

/// How long a connector's box runs on once the broker has let go of it.
const BOX_IDLE_SECONDS: u32 = 1;

pub struct ConnectorHostService(pub Arc<Control>);

#[tonic::async_trait]
impl connector_host_server::ConnectorHost for ConnectorHostService {
    type RunConnectorStream = BoxStream<'static, Result<ConnectorOutput, Status>>;

    async fn run_connector(
        &self,
        request: Request<Streaming<ConnectorInput>>,
    ) -> Result<Response<Self::RunConnectorStream>, Status> {
        let mut inputs = request.into_inner();
        let Some(ConnectorInput { kind: Some(Input::Start(start)) }) = inputs.message().await? else {
            return Err(Status::invalid_argument("a run begins with `start`"));
        };
        let process = self.0.run_connector(start, stdin(inputs)).await.map_err(status)?;
        let outputs = stream::unfold(Some(process), |process| async {
            let mut process = process?;
            let reply = process.next().await.map(reply).map_err(status);
            let goes_on = matches!(reply, Ok(Reply::Stdout(_) | Reply::Stderr(_)));
            Some((reply.map(|kind| ConnectorOutput { kind: Some(kind) }), goes_on.then_some(process)))
        });
        Ok(Response::new(outputs.boxed()))
    }

    async fn renew_authorization(
        &self,
        request: Request<RenewAuthorizationRequest>,
    ) -> Result<Response<Authorization>, Status> {
        let stale = request.into_inner().stale.unwrap_or_default();
        let renewed =
            self.0.to_the_end(|control| async move { control.renew_authorization(&stale).await }).await;
        renewed.map(Response::new).map_err(status)
    }
}

impl Control {
    async fn run_connector(
        self: &Arc<Self>,
        start: ConnectorStart,
        stdin: impl Stream<Item = exec_input::Kind> + Send + 'static,
    ) -> Result<ProcessOutput> {
        let (home, mut reader) = (self.box_row(&start.box_id).await?, self.store.read());
        let standing = Standing::of_box(&mut reader, &home).await?;
        let standing = standing.and_then(|standing| standing.narrowed_to(&start.connector_id));
        let standing = standing.ok_or(ConnectorError::ChangedMeanwhile)?;
        let row = standing.connector.as_ref().filter(|row| standing.revision_of(row, None) == start.revision);
        let row = row.ok_or(ConnectorError::ChangedMeanwhile)?;
        let Program { command, env } =
            Program::of(row).with_placeholders(&row.name, &standing.own_secrets())?;
        let mut settings = grants::settings(&mut reader, &standing).await?;
        settings.environment.extend(env);

        let slot = self.slots.take(&home.holder, LOCAL_CONNECTORS)?;
        let id = home.id.of_connector(&row.id);
        if reader.find_box(&id).await?.is_none() {
            let mut writer = self.store.write().await?;
            writer.add_connector_box(&id, &home.id, &row.id).await?;
            writer.find_box(&id).await?.ok_or(ConnectorError::ChangedMeanwhile)?;
            writer.commit().await?;
        }
        // Nothing that an earlier run or an earlier command left running is to share the new one's secrets.
        self.stop(&id).await?;
        self.check_room_of(&id, (&home).into(), Need::Work).await.map_err(QuotaError::of_connector)?;
        let agent = standing.agent.as_ref().ok_or(ConnectorError::ChangedMeanwhile)?;
        let held = self.hold_box(&id, agent, stops_after(BOX_IDLE_SECONDS), Progress::default()).await?;
        self.open_link(&id).await?;
        let start = ExecStart { command, settings: Some(settings), ..ExecStart::default() };
        held.start_process(slot, start, stdin, Connection::Dedicated).await
    }
}

fn stdin(inputs: Streaming<ConnectorInput>) -> impl Stream<Item = exec_input::Kind> + Send {
    tokio_stream::StreamExt::map_while(inputs, |input| match input.ok()?.kind? {
        Input::Stdin(bytes) => Some(exec_input::Kind::Stdin(bytes)),
        Input::Start(_) => None,
    })
}

fn reply(output: Output) -> Reply {
    match output {
        Output::Stdout(bytes) => Reply::Stdout(bytes),
        Output::Stderr(bytes) => Reply::Stderr(bytes),
        Output::Exit { exit_code, note } => {
            Reply::Exit(ConnectorExit { code: exit_code, note: note.unwrap_or_default() })
        }
    }
}
