//! What became of a source's runs, and how many of them are remembered.

use rowhouse_contract::ids::ConversationId;
use rowhouse_store::{Reader, RunRow, WorkflowRunRow, Writer};
use serde::Serialize;
use utoipa::ToSchema;

use super::RunState;
use crate::workflows::WorkflowRunState;
use crate::{Control, Page, PageRequest, Result, Timestamp};

/// Of one source, the ended runs that are remembered.
const KEPT: usize = 100;

/// The runs that one transaction forgets.
const FORGOTTEN_AT_ONCE: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct Run {
    id: String,
    state: RunState,
    due_at: Timestamp,
    /// Rowhouse was not running at its due time, and this one run makes up for all that were missed.
    late: bool,
    #[schema(required)]
    started_at: Option<Timestamp>,
    #[schema(required)]
    ended_at: Option<Timestamp>,
    /// The id of its conversation, in which you can go on.
    #[schema(required)]
    conversation: Option<String>,
    /// The name of the workflow, if it is a run of one. `/workflow-runs/{id}` then has its steps.
    #[schema(required)]
    workflow: Option<String>,
    /// Why it failed, was skipped or was interrupted.
    #[schema(required)]
    cause: Option<String>,
    #[schema(required)]
    remedy: Option<String>,
}

impl From<RunRow> for Run {
    fn from(row: RunRow) -> Self {
        Self {
            id: row.id.to_string(),
            state: RunState::of(&row.state),
            due_at: Timestamp(row.due_at),
            late: row.late,
            started_at: row.started_at.map(Timestamp),
            ended_at: row.ended_at.map(Timestamp),
            conversation: row.conversation_id.map(|id| id.to_string()),
            workflow: None,
            cause: row.cause,
            remedy: row.remedy,
        }
    }
}

impl From<WorkflowRunRow> for Run {
    fn from(row: WorkflowRunRow) -> Self {
        Self {
            id: row.id.to_string(),
            state: RunState::of_workflow(&row),
            due_at: Timestamp(row.due_at),
            late: row.late,
            started_at: row.started_at.map(Timestamp),
            ended_at: row.ended_at.map(Timestamp),
            conversation: None,
            workflow: Some(row.workflow),
            cause: row.cause,
            remedy: row.remedy,
        }
    }
}

impl RunState {
    pub(crate) fn of_workflow(run: &WorkflowRunRow) -> Self {
        match WorkflowRunState::of(&run.state) {
            WorkflowRunState::Queued => Self::Queued,
            WorkflowRunState::Running => Self::Running,
            WorkflowRunState::Waiting => Self::Waiting,
            WorkflowRunState::Succeeded if run.result.is_some() => Self::Delivered,
            WorkflowRunState::Succeeded => Self::Silent,
            WorkflowRunState::Skipped => Self::Skipped,
            WorkflowRunState::Refused | WorkflowRunState::Cancelled => Self::Cancelled,
            WorkflowRunState::Failed => Self::Failed,
        }
    }
}

impl Control {
    /// The latest first. The caller has a proof that the source is theirs.
    pub(crate) async fn runs_of(&self, source_id: &str, page: &PageRequest) -> Result<Page<Run>> {
        let runs = latest_runs(&mut self.store.read(), source_id, page.before()?, page.rows()).await?;
        Ok(page.cut(runs, |run| format!("{}.{}", run.due_at.0, run.id)))
    }
}

/// A source starts either turns or a workflow, so all of its runs are of one kind.
pub(crate) async fn latest_runs(
    reader: &mut Reader,
    source_id: &str,
    before: (i64, &str),
    limit: usize,
) -> Result<Vec<Run>> {
    let turns = reader.runs(source_id, before, limit).await?;
    if !turns.is_empty() {
        return Ok(turns.into_iter().map(Run::from).collect());
    }
    Ok(reader.workflow_runs_of_source(source_id, before, limit).await?.into_iter().map(Run::from).collect())
}

/// An old run takes its conversation along, unless the member has gone on with it, pinned it or taken it out of
/// the archive. Returns those that are deleted.
pub(super) async fn forget_old(writer: &mut Writer, source_id: &str) -> Result<Vec<ConversationId>> {
    let mut deleted = Vec::new();
    for run in writer.ended_runs_beyond(source_id, KEPT, FORGOTTEN_AT_ONCE).await? {
        writer.remove_run(&run.id).await?;
        let Some(id) = run.conversation_id else { continue };
        let row = writer.conversation(&id).await?;
        if row.is_some_and(|row| row.archived && !row.pinned && Some(row.last_seq) == run.last_seq) {
            writer.remove_conversation(&id).await?;
            deleted.push(id);
        }
    }
    Ok(deleted)
}
