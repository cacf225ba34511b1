//! Passes a box's call of a platform tool to the edge, and says whose it is.

use http::{Request, StatusCode};
use hyper::body::Incoming;
use rowhouse_contract::proto::platform_client::PlatformClient;
use rowhouse_contract::proto::{Fault, PlatformCall, PlatformReply};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::timeout;
use tonic::transport::Channel;

use crate::caller::Caller;
use crate::gateway::count_values;
use crate::grants::PERMIT_TIME;
use crate::reply::{JSON, Response, full, respond};
use crate::router::read_json;

/// The values in a call's arguments, which the edge parses and holds at up to a hundred times their size. The
/// draft of a skill needs one for each of its files.
const VALUES: usize = 2000;

pub(crate) struct Platform(PlatformClient<Channel>);

#[derive(Deserialize)]
struct Call {
    name: String,
    arguments: Box<RawValue>,
    #[serde(default)]
    conversation: String,
}

impl Platform {
    pub(crate) fn new(edge: Channel) -> Self {
        Self(PlatformClient::new(edge))
    }

    pub(crate) async fn answer(&self, caller: &Caller, request: Request<Incoming>) -> Response {
        let PlatformReply { text, is_error } = match self.call(caller, request).await {
            Ok(reply) => reply,
            Err(fault) => PlatformReply { text: fault.to_string(), is_error: true },
        };
        respond(StatusCode::OK, JSON, full(json!({ "text": text, "is_error": is_error }).to_string()))
    }

    /// It is not repeated, as it may have changed something.
    async fn call(&self, caller: &Caller, request: Request<Incoming>) -> Result<PlatformReply, Fault> {
        let _room = caller.tool_calls.acquire().await;
        let Call { name, arguments, conversation } = read_json(request).await?;
        if count_values(arguments.get().as_bytes()) > VALUES {
            return Err(Fault::new(
                format!("The call's arguments hold more than {VALUES} values."),
                "Give only those that the tool takes.",
            ));
        }
        let call = PlatformCall {
            box_id: caller.id.to_string(),
            name,
            arguments: arguments.to_string(),
            conversation_id: conversation,
        };
        let unanswered = || {
            Fault::new(
                "The edge did not answer the call.",
                "The tool may or may not have run: check before you call it again.",
            )
        };
        match timeout(PERMIT_TIME, self.0.clone().call_tool(call)).await {
            Ok(Ok(reply)) => Ok(reply.into_inner()),
            Ok(Err(status)) => Err(Fault::from_status(&status).unwrap_or_else(unanswered)),
            Err(_) => Err(unanswered()),
        }
    }
}
