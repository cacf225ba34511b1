//! Ending a run, telling its member, and forgetting old runs. The end and the item are one transaction.

use std::sync::Arc;

use rowhouse_contract::ids::ConversationId;
use rowhouse_contract::metrics;
use rowhouse_contract::proto::Fault;
use rowhouse_store::{BoxRow, ItemRow, WorkflowRunRow, WorkflowStepRow, Writer};
use rowhouse_workshop::workflow::Flaw;

use super::progress::ended;
use super::{StepState, WorkflowRunState};
use crate::edges::Change;
use crate::inbox::{ItemKind, Post};
use crate::runs::{is_silence, read_channels};
use crate::scratch::{self, Purpose};
use crate::{Control, Error, Explanation, Result};

/// Of one workflow, the ended runs that are remembered.
const KEPT_RUNS: usize = 100;

pub(super) struct Ending {
    pub(super) state: WorkflowRunState,
    /// `None` if it has nothing to say.
    pub(super) result: Option<String>,
    pub(super) fault: Option<Fault>,
}

/// What a transaction has removed, and must be cleared away once it is committed.
#[derive(Default)]
pub(super) struct Remains {
    boxes: Vec<BoxRow>,
    conversations: Vec<ConversationId>,
}

impl Ending {
    pub(super) fn bare(state: WorkflowRunState) -> Self {
        Self { state, result: None, fault: None }
    }

    pub(super) fn because(state: WorkflowRunState, fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::bare(state) }
    }

    pub(super) fn succeeded(result: String) -> Self {
        Self { result: Some(result).filter(|it| !is_silence(it)), ..Self::bare(WorkflowRunState::Succeeded) }
    }

    pub(super) fn failed(error: &Error) -> Self {
        error.log();
        let Explanation { cause, remedy, .. } = error.explain();
        Self::because(WorkflowRunState::Failed, Fault::new(cause, remedy))
    }

    pub(super) fn at_step(state: WorkflowRunState, step: &WorkflowStepRow) -> Self {
        let cause = format!("Step `{}`: {}", step.name, step.cause.as_deref().unwrap_or_default());
        Self::because(state, Fault::new(cause, step.remedy.clone().unwrap_or_default()))
    }

    pub(super) fn undeliverable(flaw: Flaw) -> Self {
        Self::because(
            WorkflowRunState::Failed,
            Fault::new(format!("In `deliver`: {}", flaw.cause), flaw.remedy),
        )
    }

    pub(super) fn behind_another() -> Self {
        let remedy = "If that happens often, leave more time between runs.";
        Self::because(WorkflowRunState::Skipped, Fault::new("The run before it had not ended.", remedy))
    }

    pub(super) fn without_member(has_begun: bool) -> Self {
        let state = if has_begun { WorkflowRunState::Cancelled } else { WorkflowRunState::Skipped };
        let cause = "You were suspended, or had no place in the team.";
        Self::because(state, Fault::new(cause, "Later runs go on by themselves once you are back."))
    }

    pub(super) fn before_restore() -> Self {
        let cause = "It was queued before Rowhouse was restored from a backup, so it may have gone further than it shows.";
        Self::because(WorkflowRunState::Failed, Fault::new(cause, "If it has not, retry it."))
    }
}

impl Control {
    /// Also discards its box, and forgets the workflow's oldest runs.
    pub(super) async fn end_workflow_run(
        &self,
        writer: &mut Writer,
        run: WorkflowRunRow,
        ending: Ending,
        remains: &mut Remains,
    ) -> Result<()> {
        if let Some(step) = writer.workflow_steps(&run.id).await?.pop().filter(|step| step.ended_at.is_none())
        {
            writer
                .put_workflow_step(&run.id, &ended(step, StepState::Cancelled, None, self.clock.now()))
                .await?;
        }
        remains.boxes.extend(scratch::discard_of(writer, &Purpose::Run(run.id.clone())).await?);
        let run = self.close_workflow_run(writer, run, ending).await?;
        for old in writer.workflow_runs_beyond(&run.workflow_id, KEPT_RUNS).await? {
            self.forget_workflow_run(writer, &old, remains).await?;
        }
        Ok(())
    }

    /// By itself only for a run that has never had a box.
    pub(super) async fn close_workflow_run(
        &self,
        writer: &mut Writer,
        run: WorkflowRunRow,
        Ending { state, result, fault }: Ending,
    ) -> Result<WorkflowRunRow> {
        let (cause, remedy) = fault.map(|fault| (fault.cause, fault.remedy)).unzip();
        let run = WorkflowRunRow {
            state: state.to_string(),
            wake_at: None,
            edge_id: None,
            deadline: None,
            question: None,
            ended_at: Some(self.clock.now()),
            result,
            cause,
            remedy,
            ..run
        };
        self.save_workflow_run(writer, &run).await?;
        self.withdraw_items(writer, &run.member_id, run.id.as_str()).await?;
        if let Some(started_at) = run.started_at.filter(|_| state == WorkflowRunState::Succeeded) {
            writer.advance_workflow(&run.workflow_id, started_at).await?;
        }
        let paused_notice = self.count_run_end(writer, &run).await?;
        self.deliver_workflow_run(writer, &run, paused_notice).await?;

        let id = run.id.clone();
        writer.after_commit(move || {
            metrics::WORKFLOW_RUNS.count(state.name());
            tracing::info!(run = %id, %state, "a workflow's run ended");
        });
        Ok(run)
    }

    async fn deliver_workflow_run(
        &self,
        writer: &mut Writer,
        run: &WorkflowRunRow,
        paused_notice: Option<String>,
    ) -> Result<()> {
        let why = [&run.cause, &run.remedy].map(|words| words.as_deref().unwrap_or_default()).join(" ");
        let (kind, title, body) = match (WorkflowRunState::of(&run.state), &run.result) {
            (WorkflowRunState::Succeeded, Some(result)) => (ItemKind::Result, run.workflow.clone(), result),
            (WorkflowRunState::Failed, _) => {
                (ItemKind::Failure, paused_notice.unwrap_or_else(|| format!("{} failed", run.workflow)), &why)
            }
            _ => return Ok(()),
        };
        let Some(item) = self.item_of(writer, run, kind, &title, body).await? else { return Ok(()) };
        // A workflow that keeps failing has one item, and fills no inbox.
        let subject = (kind == ItemKind::Failure).then(|| run.workflow_id.to_string());
        self.add_item(writer, &ItemRow { subject, ..item }).await
    }

    /// `None` if the member is suspended or has left.
    pub(super) async fn item_of(
        &self,
        writer: &mut Writer,
        run: &WorkflowRunRow,
        kind: ItemKind,
        title: &str,
        body: &str,
    ) -> Result<Option<ItemRow>> {
        let Some(member) = writer.member(&run.team_id, run.member_id.as_str()).await? else {
            return Ok(None);
        };
        let agent = writer.agent(&run.team_id, run.agent_id.as_str()).await?.map(|agent| agent.name);
        let channels = run.channels.as_deref().map(read_channels);
        let post = Post {
            agent: agent.as_deref(),
            channels: channels.as_deref(),
            ..Post::new(&member, kind, title, body)
        };
        Ok(Some(ItemRow { workflow_run_id: Some(run.id.clone()), ..post.into_row(self.clock.now()) }))
    }

    /// With its box, its question and the conversations of its prompts.
    pub(super) async fn forget_workflow_run(
        &self,
        writer: &mut Writer,
        run: &WorkflowRunRow,
        remains: &mut Remains,
    ) -> Result<()> {
        remains.boxes.extend(scratch::discard_of(writer, &Purpose::Run(run.id.clone())).await?);
        self.withdraw_items(writer, &run.member_id, run.id.as_str()).await?;
        for id in writer.workflow_steps(&run.id).await?.into_iter().filter_map(|step| step.conversation_id) {
            writer.remove_conversation(&id).await?;
            remains.conversations.push(id);
        }
        self.tell_followers(writer, &run.id);
        Ok(writer.remove_workflow_run(&run.id).await?)
    }

    pub(super) async fn commit_with_remains(
        self: &Arc<Self>,
        writer: Writer,
        remains: Remains,
    ) -> Result<()> {
        writer.commit().await?;
        remains.conversations.iter().for_each(|id| self.announce(Change::Removed(id.to_string())));
        self.after_discarding(&remains.boxes).await;
        Ok(())
    }
}
