//! Runs the tool calls of one reply, all at once.

use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::join_all;
use rowhouse_contract::proto::turn_output::Kind;
use rowhouse_contract::proto::{SideCall, SideResult, ToolCall, ToolResult};
use rowhouse_llm::{Reply, Stop, parse_arguments};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::context::parking::Allowance;
use crate::dialogue::Dialogue;
use crate::subagent::{self, SUBAGENT};
use crate::toolbox::{FIND_TOOLS, Toolbox};
use crate::tools::{LiveOutput, ToolOutput};

/// How long a cancelled tool has to stop and say what it did: less than the edge waits for the turn.
const CANCEL_GRACE: Duration = Duration::from_secs(2);

const NOT_RUN: &str = "The turn was cancelled, so the tool did not run.";

pub(crate) struct Calls<'a> {
    pub(crate) dialogue: &'a Dialogue<'a>,
    pub(crate) toolbox: &'a Toolbox,
    /// Unless the reply is in the log itself, the `parent` under which each call is put there before it starts.
    pub(crate) side_of: Option<&'a str>,
    pub(crate) cancel: &'a CancellationToken,
}

impl Calls<'_> {
    /// One result for each call, even after a cancel, and within `tokens` together. Each is sent as soon as its
    /// tool returns.
    pub(crate) async fn run(&self, reply: &Reply, tokens: usize) -> Vec<ToolResult> {
        let (stage, calls) = (self.dialogue.stage, &reply.message.tool_calls);
        let allowance = &Allowance::new(tokens, calls.len());
        let results = calls.iter().map(|call| async move {
            let side_id = self.put_on_record(call).await;
            let ToolOutput { text, is_error, attachments } = match self.admit(call, reply.stop) {
                Ok(_) if self.cancel.is_cancelled() => failure(NOT_RUN),
                Ok(arguments) => self.dispatch(call, arguments).await,
                Err(reason) => failure(reason),
            };
            let output = allowance.fit(text, &*stage.tools).await;
            let result = ToolResult { call_id: call.id.clone(), output, is_error, attachments };
            if let Some(call_id) = side_id {
                let output = result.output.clone();
                stage.outbox.send(Kind::SideResult(SideResult { call_id, output, is_error })).await;
            } else if self.side_of.is_none() {
                stage.outbox.send(Kind::ToolResult(result.clone())).await;
            }
            result
        });
        join_all(results).await
    }

    /// The id under which a side call is on disk. It has none if a cancel came first, and then does not run.
    async fn put_on_record(&self, ToolCall { name, arguments, .. }: &ToolCall) -> Option<String> {
        let (stage, parent) = (self.dialogue.stage, self.side_of?.to_owned());
        let id = format!("side_{}", stage.side_calls.fetch_add(1, Ordering::Relaxed) + 1);
        let call = SideCall { parent, id: id.clone(), name: name.clone(), arguments: arguments.clone() };
        let stored = stage.receipts.store(stage.outbox, Kind::SideCall(call));
        self.cancel.run_until_cancelled(stored).await.map(|_| id)
    }

    /// The arguments of a call that may run, or what to tell the model about one that may not.
    fn admit(&self, call: &ToolCall, stop: Stop) -> Result<Value, String> {
        if !self.toolbox.all().iter().any(|spec| spec.name == call.name) {
            let names = self.toolbox.names(&self.dialogue.window);
            if !names.contains(&call.name.as_str()) {
                let choice = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
                return Err(format!(
                    "There is no tool called `{}`. The tools that you have: {choice}.",
                    call.name
                ));
            }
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

    async fn dispatch(&self, call: &ToolCall, arguments: Value) -> ToolOutput {
        let Self { dialogue, cancel, .. } = *self;
        if call.name == FIND_TOOLS {
            return self.toolbox.find(&arguments, &dialogue.window).map_or_else(failure, success);
        }
        let live = match self.side_of {
            None => dialogue.stage.outbox.live_output(&call.id),
            Some(_) => LiveOutput::discard(),
        };
        let overdue = async {
            cancel.cancelled().await;
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        let output = tokio::select! {
            output = dialogue.stage.tools.call(&call.name, arguments, live.clone(), cancel.child_token()) => output,
            () = overdue => failure("The turn was cancelled while the tool ran."),
        };
        live.close();
        // The dispatcher has checked the arguments and the policy, and has handed back the task.
        if call.name == SUBAGENT && !output.is_error {
            return subagent::run(dialogue, &call.id, output.text, cancel)
                .await
                .map_or_else(failure, success);
        }
        output
    }
}

fn success(text: String) -> ToolOutput {
    ToolOutput { text, is_error: false, attachments: Vec::new() }
}

fn failure(text: impl Into<String>) -> ToolOutput {
    ToolOutput { is_error: true, ..success(text.into()) }
}
