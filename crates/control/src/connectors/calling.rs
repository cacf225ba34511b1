//! The edge's own call of a connector's tool on behalf of a box, which is a step of a workflow.

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::json;
use rowhouse_contract::proto::connector_call_result::Kind;
use rowhouse_contract::proto::connectors_client::ConnectorsClient;
use rowhouse_contract::proto::{ConnectorCall, ConnectorReply, Fault};
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep, timeout};
use tonic::{ConnectError, Status};

use crate::peers::{RESTART_WAIT, RETRY_PAUSE};
use crate::{Control, Error, Result};

/// Longer than the broker takes to start a connector, wait for a person, and wait for the tool.
const CALL_TIME: Duration = Duration::from_mins(26);

/// How a call ended. Only after `Refused` and `NotSent` is it certain that the tool did not run.
pub(crate) enum Called {
    /// `output` is the tool's structured result, else its text as JSON if it is that, else that text.
    Replied { text: String, output: Value, is_error: bool },
    /// By the box's grant, a policy or a person.
    Refused(Fault),
    /// The connector could not be reached or started, or has no such tool.
    NotSent(Fault),
    /// It was sent, and no usable reply came.
    Unsure(Fault),
}

impl Control {
    /// `tool` is `CONNECTOR/TOOL`. The box need not run. The call passes the same grant, policy and audit as one
    /// of the box's own, or is answered by its stand-ins. It is sent at most once, and dropping it cancels it.
    pub(crate) async fn call_connector(
        self: &Arc<Self>,
        box_id: &BoxId,
        tool: &str,
        arguments: &Map<String, Value>,
    ) -> Result<Called> {
        let (connector, tool) =
            tool.split_once('/').ok_or_else(|| Error::invalid("connector", "must be CONNECTOR/TOOL"))?;
        let call = ConnectorCall {
            box_id: box_id.to_string(),
            connector: connector.to_owned(),
            tool: tool.to_owned(),
            arguments: serde_json::to_string(arguments)?,
        };
        let give_up = Instant::now() + RESTART_WAIT;
        loop {
            let mut broker = ConnectorsClient::new(self.brokers.any());
            let kind = match timeout(CALL_TIME, broker.call_connector(call.clone())).await {
                Ok(Ok(result)) => result.into_inner().kind,
                Ok(Err(status)) if never_arrived(&status) && Instant::now() < give_up => {
                    sleep(RETRY_PAUSE).await;
                    continue;
                }
                Ok(Err(status)) if never_arrived(&status) => return Err(Error::PeerDown("broker")),
                Ok(Err(_)) | Err(_) => None,
            };
            return Ok(match kind {
                Some(Kind::Reply(reply)) => replied(reply),
                Some(Kind::Refused(fault)) => Called::Refused(fault),
                Some(Kind::NotSent(fault)) => Called::NotSent(fault),
                Some(Kind::Unsure(fault)) => Called::Unsure(fault),
                None => Called::Unsure(Fault::new(
                    "The broker went away during the call.",
                    "The tool may or may not have run: check before you call it again.",
                )),
            });
        }
    }
}

fn never_arrived(status: &Status) -> bool {
    std::iter::successors(status.source(), |&error| error.source()).any(|error| error.is::<ConnectError>())
}

fn replied(ConnectorReply { text, structured, is_error }: ConnectorReply) -> Called {
    let output = json::from_str(structured.as_ref().unwrap_or(&text));
    Called::Replied { output: output.unwrap_or_else(|_| text.as_str().into()), text, is_error }
}
