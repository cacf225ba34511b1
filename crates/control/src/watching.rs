//! What the edge counts for the watcher. No word of a box's or a member's becomes a label.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rowhouse_contract::proto::Series;
use rowhouse_contract::{CONNECTOR_TOOL_SEPARATOR, CORE_TOOLS, metrics};

use crate::approvals::ApprovalKind;
use crate::conversations::{EventBody, Outcome};
use crate::{Control, Error, money};

/// A database that takes longer counts as down.
const DATABASE_WAIT: Duration = Duration::from_secs(3);

const OUTCOMES: [Outcome; 5] =
    [Outcome::Completed, Outcome::Cancelled, Outcome::Failed, Outcome::Interrupted, Outcome::StepLimit];

pub(crate) fn declare() {
    metrics::TURNS.declare(&OUTCOMES.map(outcome_name));
    metrics::OPERATIONS.declare(&["succeeded", "failed", "cancelled", "interrupted"]);
    metrics::WORKFLOW_RUNS.declare(&["succeeded", "failed", "refused", "cancelled", "skipped"]);
    metrics::WORKFLOW_STEPS.declare(&["script", "connector", "prompt"]);
    metrics::REFUSALS.declare(&["budget", "connector", "disk", "egress", "gateway", "rate", "tool"]);
    metrics::HTTP_RESPONSES.declare(&["200", "500"]);
    for metric in
        [metrics::TURNS_RUNNING, metrics::TURN_SECONDS, metrics::TOOL_ERRORS, metrics::GUARDIAN_HOLDS]
    {
        metric.declare(&[""]);
    }
}

/// A turn that runs. One that is dropped without an end, as when its database fails, counts as interrupted.
pub(crate) struct TurnWatch {
    began: Instant,
    outcome: Outcome,
}

impl TurnWatch {
    pub(crate) fn begin() -> Self {
        metrics::TURNS_RUNNING.add("", 1.0);
        Self { began: Instant::now(), outcome: Outcome::Interrupted }
    }

    pub(crate) fn end(mut self, outcome: Outcome) {
        self.outcome = outcome;
    }
}

impl Drop for TurnWatch {
    fn drop(&mut self) {
        let (outcome, time) = (outcome_name(self.outcome), self.began.elapsed());
        metrics::TURNS_RUNNING.add("", -1.0);
        metrics::TURNS.count(outcome);
        metrics::TURN_SECONDS.observe(time);
        tracing::info!(outcome, millis = time.as_millis() as u64, "a turn ended");
    }
}

fn outcome_name(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Completed => "completed",
        Outcome::Cancelled => "cancelled",
        Outcome::Failed => "failed",
        Outcome::Interrupted => "interrupted",
        Outcome::StepLimit => "step_limit",
    }
}

/// For an event that a turn has stored.
pub(crate) fn count_event(event: &EventBody) {
    match event {
        EventBody::Assistant { tool_calls, .. } => {
            tool_calls.iter().for_each(|call| metrics::TOOL_CALLS.count(tool_label(&call.name)));
        }
        EventBody::SideCall { call, .. } => metrics::TOOL_CALLS.count(tool_label(&call.name)),
        EventBody::ToolResult { is_error: true, .. } | EventBody::SideResult { is_error: true, .. } => {
            metrics::TOOL_ERRORS.count("");
        }
        _ => {}
    }
}

/// A box can call a tool anything, and so could spell out a conversation in names.
fn tool_label(name: &str) -> &'static str {
    let unknown = if name.contains(CONNECTOR_TOOL_SEPARATOR) { "connector" } else { metrics::OTHER };
    CORE_TOOLS.into_iter().find(|known| *known == name).unwrap_or(unknown)
}

/// `model` is the name that an admin gave it, and `cost` is in billionths of a dollar.
pub(crate) fn count_model_call(model: &str, input_tokens: u64, output_tokens: u64, cost: Option<u64>) {
    metrics::MODEL_CALLS.count(model);
    metrics::INPUT_TOKENS.add(model, input_tokens as f64);
    metrics::OUTPUT_TOKENS.add(model, output_tokens as f64);
    metrics::COST.add(model, money::dollars(cost.unwrap_or(0)));
}

pub(crate) fn count_refusal(kind: ApprovalKind) {
    match kind {
        ApprovalKind::Connector => metrics::REFUSALS.count("connector"),
        ApprovalKind::Tool => metrics::REFUSALS.count("tool"),
        ApprovalKind::Gateway => metrics::REFUSALS.count("gateway"),
        // These are counted from the broker's reports of traffic.
        ApprovalKind::Host | ApprovalKind::Secret => {}
    }
}

impl Control {
    /// What is read from the database for the watcher, and so is the same at every edge.
    pub async fn readings(self: Arc<Self>) -> Vec<Series> {
        let read = async {
            let mut reader = self.store.read();
            Ok::<_, Error>((reader.last_backups().await?, reader.backup_schedule().await?))
        };
        let Ok(Ok((last, schedule))) = tokio::time::timeout(DATABASE_WAIT, read).await else {
            return vec![metrics::DATABASE_UP.reading("", 0.0)];
        };
        let hours = schedule.map_or(0, |schedule| schedule.every_hours);
        vec![
            metrics::DATABASE_UP.reading("", 1.0),
            metrics::BACKUP_SUCCESS_TIME.reading("", last.succeeded_at.unwrap_or(0) as f64 / 1000.0),
            metrics::BACKUP_FAILING.reading("", u8::from(last.failed_at > last.succeeded_at).into()),
            metrics::BACKUP_INTERVAL.reading("", f64::from(hours) * 3600.0),
        ]
    }
}
