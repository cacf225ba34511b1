//! What the loop needs from a tool dispatcher.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::BoxFuture;
use rowhouse_contract::limits::TOOL_DELTA_BYTES;
use rowhouse_contract::proto::{Attachment, Delta, DeltaKind, Fault, TurnOutput};
use rowhouse_contract::text;
use rowhouse_llm::ToolSpec;
use serde_json::Value;
use tokio::sync::mpsc::WeakSender;
use tokio_util::sync::CancellationToken;

use crate::outbox;

pub trait Tools: Send + Sync {
    /// Describes those of the named tools that exist, and whose programs the box has.
    fn specs(&self, names: &[String]) -> Vec<ToolSpec>;

    /// Describes the tools of the box's connectors, which may have to start for it.
    fn connector_tools(&self) -> BoxFuture<'_, Offer>;

    /// Runs a tool. `arguments` is an object. The call returns promptly once `cancel` is cancelled.
    fn call(
        &self,
        name: &str,
        arguments: Value,
        live: LiveOutput,
        cancel: CancellationToken,
    ) -> BoxFuture<'static, ToolOutput>;

    /// Puts a text in a file, and gives a path by which the tools find it.
    fn park(&self, text: String) -> BoxFuture<'static, Result<String, Fault>>;
}

#[derive(Debug, Default)]
pub struct Offer {
    pub specs: Vec<ToolSpec>,
    /// Why connectors are missing that should be there.
    pub failures: Vec<String>,
    /// What stays as it is from turn to turn, such as why a tool is left out.
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolOutput {
    /// The dispatcher keeps it within `TOOL_OUTPUT_BYTES`.
    pub text: String,
    pub is_error: bool,
    /// A picture or a PDF for the model to look at.
    pub attachments: Vec<Attachment>,
}

/// Shows a tool's output to the member while the tool runs.
#[derive(Clone, Debug)]
pub struct LiveOutput(Option<Arc<Feed>>);

#[derive(Debug)]
struct Feed {
    /// Weak, so that a tool that keeps its `LiveOutput` does not keep the turn's stream open.
    outputs: WeakSender<TurnOutput>,
    call_id: String,
    bytes_left: AtomicUsize,
}

impl LiveOutput {
    pub(crate) fn new(outputs: WeakSender<TurnOutput>, call_id: String) -> Self {
        Self(Some(Arc::new(Feed { outputs, call_id, bytes_left: TOOL_DELTA_BYTES.into() })))
    }

    /// One that goes nowhere.
    pub fn discard() -> Self {
        Self(None)
    }

    /// Never blocks: what is beyond `TOOL_DELTA_BYTES` or finds the queue full is dropped.
    pub fn push(&self, text: &str) {
        let Some(feed) = &self.0 else { return };
        let Some(outputs) = feed.outputs.upgrade() else { return };
        let spend = |left: usize| left.saturating_sub(text.len());
        let allowed = feed.bytes_left.update(Ordering::Relaxed, Ordering::Relaxed, spend);
        let delta = Delta {
            kind: DeltaKind::ToolOutput.into(),
            text: text::head(text, allowed).to_owned(),
            call_id: feed.call_id.clone(),
        };
        for output in outbox::in_chunks(&delta) {
            if outputs.try_send(output).is_err() {
                break;
            }
        }
    }

    /// Drops all that is pushed from now on, so that nothing of a call follows its result.
    pub(crate) fn close(&self) {
        if let Some(feed) = &self.0 {
            feed.bytes_left.store(0, Ordering::Relaxed);
        }
    }
}
