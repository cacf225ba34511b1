//! Runs the tool calls of one reply, all at once.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use rowhouse_contract::proto::turn_output::Kind;
use rowhouse_contract::proto::{ToolCall, ToolResult};
use rowhouse_llm::{Reply, Stop, ToolSpec, parse_arguments};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::outbox::Outbox;
use crate::tools::{Offer, ToolOutput, Tools};

/// How long a cancelled tool has to stop and say what it did: less than the edge waits for the turn.
const CANCEL_GRACE: Duration = Duration::from_secs(2);

/// The tools that one turn offers.
pub(crate) struct Toolbox {
    tools: Arc<dyn Tools>,
    offered: Vec<ToolSpec>,
}

impl Toolbox {
    pub(crate) fn new(tools: Arc<dyn Tools>, names: &[String]) -> Self {
        Self { offered: tools.specs(names), tools }
    }

    /// Remarks are made only where `is_first_turn`, so that they do not fill a conversation.
    pub(crate) async fn add_connectors(&mut self, is_first_turn: bool, outbox: &Outbox) {
        let Offer { specs, failures, remarks } = self.tools.connector_tools().await;
        self.offered.extend(specs);
        for notice in failures.into_iter().chain(remarks.into_iter().filter(|_| is_first_turn)) {
            outbox.notice(notice).await;
        }
    }

    pub(crate) fn specs(&self) -> &[ToolSpec] {
        &self.offered
    }

    /// One result for each call, even after a cancel. Each is sent as soon as its tool returns.
    pub(crate) async fn run(
        &self,
        reply: &Reply,
        outbox: &Outbox,
        cancel: &CancellationToken,
    ) -> Vec<ToolResult> {
        let calls = reply.message.tool_calls.iter().map(|call| async move {
            let output = match self.admit(call, reply.stop) {
                Ok(_) if cancel.is_cancelled() => failure("The turn was cancelled, so the tool did not run."),
                Ok(arguments) => self.dispatch(call, arguments, outbox, cancel).await,
                Err(reason) => failure(reason),
            };
            let result = ToolResult {
                call_id: call.id.clone(),
                output: output.text,
                is_error: output.is_error,
                attachments: output.attachments,
            };
            outbox.send(Kind::ToolResult(result.clone())).await;
            result
        });
        join_all(calls).await
    }

    /// The arguments of a call that may run, or what to tell the model about one that may not.
    fn admit(&self, call: &ToolCall, stop: Stop) -> Result<Value, String> {
        let names: Vec<&str> = self.offered.iter().map(|spec| spec.name.as_str()).collect();
        if !names.contains(&call.name.as_str()) {
            let choice = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(format!(
                "There is no tool called `{}`. The tools that you have: {choice}.",
                call.name
            ));
        }
        parse_arguments(&call.arguments).map_err(|error| match stop {
            Stop::TokenLimit => "The call was cut off at the token limit, so the tool did not run. \
                                 Do the work in smaller calls."
                .to_owned(),
            _ => format!(
                "The arguments are not a JSON object, so the tool did not run ({}). Call it again with valid JSON.",
                // The error quotes a string that stands in place of the object, however long that is.
                rowhouse_contract::text::tail(&error.to_string(), 200),
            ),
        })
    }

    async fn dispatch(
        &self,
        call: &ToolCall,
        arguments: Value,
        outbox: &Outbox,
        cancel: &CancellationToken,
    ) -> ToolOutput {
        let live = outbox.live_output(&call.id);
        let overdue = async {
            cancel.cancelled().await;
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        let output = tokio::select! {
            output = self.tools.call(&call.name, arguments, live.clone(), cancel.child_token()) => output,
            () = overdue => failure("The turn was cancelled while the tool ran."),
        };
        live.close();
        output
    }
}

fn failure(text: impl Into<String>) -> ToolOutput {
    ToolOutput { text: text.into(), is_error: true, attachments: Vec::new() }
}
