//! Taking a run from step to step, for as long as this edge's claim on it stands.
//!
//! A step's start is on disk before it begins, and its result before the next is looked at. Each transaction checks
//! the claim, so an edge that was taken for dead, or whose run was cancelled, writes nothing and begins nothing.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::metrics;
use rowhouse_store::{Reader, WorkflowRunRow, WorkflowStepRow, Writer};
use rowhouse_workshop::workflow::{Definition, Finished, Step, Values};

use super::ending::{Ending, Remains};
use super::performing::Task;
use super::progress::{self, Next};
use super::versions::definition_of;
use super::{WorkflowError, WorkflowRunState, WorkflowSource};
use crate::access::OwnBox;
use crate::edges::Change;
use crate::guardian::{Source, SourceKind};
use crate::scratch::{NewScratch, Purpose, Scratch};
use crate::time::millis;
use crate::{Control, Error, Result, Timestamp};

/// After a fault of Rowhouse's own, before the run is taken up again.
const RECOVERY_PAUSE: Duration = Duration::from_secs(2);

/// How often a run is taken up before such a fault ends it. All the retries and questions of a run need far fewer.
const CLAIMS: u32 = 1000;

impl Control {
    /// `run` is as this edge has claimed it. This ends only once the claim has, so no run stays running with nobody
    /// at it.
    pub(super) async fn drive_workflow_run(self: Arc<Self>, run: WorkflowRunRow) {
        if let Err(error) = self.drive(&run).await {
            self.release_claim(&run, &error).await;
        }
    }

    pub(super) async fn release_claim(self: &Arc<Self>, claim: &WorkflowRunRow, error: &Error) {
        while let Err(failure) = self.give_up(claim, error).await {
            failure.log();
            tokio::time::sleep(RECOVERY_PAUSE).await;
        }
    }

    /// What is no fault of the workflow's puts the run back in the queue, and all else ends it.
    async fn give_up(self: &Arc<Self>, claim: &WorkflowRunRow, error: &Error) -> Result<()> {
        let will_pass = matches!(error, Error::PeerDown(_) | Error::Database(_) | Error::LeaseLost)
            && claim.claims < CLAIMS;
        if !will_pass && !self.is_due_to_shutdown(error) {
            return self.end_claimed(claim, Ending::failed(error)).await;
        }
        error.log();
        let Some((mut writer, run)) = self.under_claim(claim).await? else { return Ok(()) };
        self.requeue_workflow_run(&mut writer, run, self.clock.now() + millis(RECOVERY_PAUSE)).await?;
        Ok(writer.commit().await?)
    }

    async fn drive(self: &Arc<Self>, claim: &WorkflowRunRow) -> Result<()> {
        let mut reader = self.store.read();
        if reader.was_restored_since(claim.queued_at).await? {
            return self.end_claimed(claim, Ending::before_restore()).await;
        }
        let definition = definition_of(&mut reader, claim).await?;
        while self.advance_run(claim, &definition).await?.is_continue() {}
        Ok(())
    }

    async fn advance_run(
        self: &Arc<Self>,
        claim: &WorkflowRunRow,
        definition: &Definition,
    ) -> Result<ControlFlow<()>> {
        let mut reader = self.store.read();
        let Some(run) = claimed(&mut reader, claim).await? else { return Ok(Break(())) };
        let reached = reader.workflow_steps(&run.id).await?;
        let Some(own) = self.box_of_workflow_run(&run).await? else {
            return self.end_claimed(claim, Ending::without_member(!reached.is_empty())).await.map(Break);
        };
        match progress::next(definition, &reached, values_of(&run)?, self.clock.now()) {
            Next::Record(row) => self.record_step(claim, &row).await,
            Next::Try(row, step, task) => {
                let Some(scratch) = self.box_for(&run, &own, definition).await? else { return Ok(Break(())) };
                self.try_step(claim, &scratch, row, step, task).await
            }
            Next::Ask(row, question, wait) => {
                // Nothing that a step has left running goes on while the member thinks.
                if let Some(scratch) = self.find_scratch(own.caller(), &Purpose::Run(run.id)).await? {
                    scratch.restart().await?;
                }
                let Some((mut writer, mut run)) = self.under_claim(claim).await? else {
                    return Ok(Break(()));
                };
                writer.put_workflow_step(&run.id, &row).await?;
                self.ask_member(&mut writer, &mut run, question, wait).await?;
                writer.commit().await?;
                Ok(Break(()))
            }
            Next::End(ending) => self.end_claimed(claim, ending).await.map(Break),
        }
    }

    /// Opened for the first step that needs it. `None` if the claim has ended meanwhile.
    async fn box_for(
        self: &Arc<Self>,
        run: &WorkflowRunRow,
        own: &OwnBox,
        definition: &Definition,
    ) -> Result<Option<Scratch>> {
        let purpose = Purpose::Run(run.id.clone());
        let scratch = match (self.find_scratch(own.caller(), &purpose).await?, &run.box_id) {
            (Some(scratch), Some(_)) => return Ok(Some(scratch)),
            (None, Some(_)) => return Err(WorkflowError::BoxGone.into()),
            (Some(scratch), None) => scratch,
            (None, None) => {
                self.open_scratch(own, NewScratch::new(purpose, definition.grant.clone())).await?
            }
        };
        self.note_box(run, own, scratch.id()).await?;
        // A retry's box is given what the box before it had read.
        if self.store.read().workflow_steps(&run.id).await?.iter().any(|step| step.output.is_some()) {
            self.mark_box(scratch.id(), Source::new(SourceKind::Workflow, &run.workflow)).await?;
        }
        let Some((mut writer, run)) = self.under_claim(run).await? else {
            if self.store.read().workflow_run(&run.id).await?.is_none_or(|run| run.ended_at.is_some()) {
                scratch.discard().await?;
            }
            return Ok(None);
        };
        writer.put_workflow_run(&WorkflowRunRow { box_id: Some(scratch.id().clone()), ..run }).await?;
        writer.commit().await?;
        Ok(Some(scratch))
    }

    async fn try_step(
        self: &Arc<Self>,
        claim: &WorkflowRunRow,
        scratch: &Scratch,
        mut row: WorkflowStepRow,
        step: &Step,
        task: Task,
    ) -> Result<ControlFlow<()>> {
        if row.cut_offs > 0 {
            // The try that was cut off may still be at work.
            scratch.restart().await?;
        }
        // Before the start is stored, so that a crash during the wait for a box cuts off no step.
        let _held = if matches!(task, Task::Call { .. }) { None } else { Some(scratch.hold().await?) };
        let conversation = self.conversation_for(scratch, &claim.workflow, step, &task).await?;
        let earlier =
            std::mem::replace(&mut row.conversation_id, conversation.as_ref().map(|it| it.id().clone()));

        let Some((mut writer, run)) = self.under_claim(claim).await? else { return Ok(Break(())) };
        writer.put_workflow_step(&run.id, &row).await?;
        if let Some(earlier) = &earlier {
            writer.remove_conversation(earlier).await?;
        }
        let deadline = Some(self.clock.now() + millis(step.timeout));
        self.save_workflow_run(&mut writer, &WorkflowRunRow { deadline, ..run }).await?;
        writer.commit().await?;
        earlier.iter().for_each(|id| self.announce(Change::Removed(id.to_string())));
        metrics::WORKFLOW_STEPS.count(&row.kind);

        let tried = tokio::select! {
            tried = self.perform_step(scratch, task, conversation.as_ref(), step.timeout) => tried?,
            () = self.claim_ended(claim) => return Ok(Break(())),
        };
        let row = progress::settled(row, step, tried, self.clock.now());
        // The result is known, and a database that is away for a moment must not turn it into a question.
        loop {
            match self.record_step(claim, &row).await {
                Err(error @ Error::Database(rowhouse_store::Error::Unreachable(_))) => error.log(),
                recorded => return recorded,
            }
            tokio::time::sleep(RECOVERY_PAUSE).await;
        }
    }

    /// A run whose step waits for its next try goes back in the queue, and so makes room for others.
    async fn record_step(&self, claim: &WorkflowRunRow, row: &WorkflowStepRow) -> Result<ControlFlow<()>> {
        let Some((mut writer, run)) = self.under_claim(claim).await? else { return Ok(Break(())) };
        writer.put_workflow_step(&run.id, row).await?;
        let pause = progress::pause_after(row);
        match pause {
            Some(pause) => {
                self.requeue_workflow_run(&mut writer, run, self.clock.now() + millis(pause)).await?
            }
            None => self.save_workflow_run(&mut writer, &WorkflowRunRow { deadline: None, ..run }).await?,
        }
        writer.commit().await?;
        Ok(if pause.is_some() { Break(()) } else { Continue(()) })
    }

    async fn end_claimed(self: &Arc<Self>, claim: &WorkflowRunRow, ending: Ending) -> Result<()> {
        let Some((mut writer, run)) = self.under_claim(claim).await? else { return Ok(()) };
        let mut remains = Remains::default();
        self.end_workflow_run(&mut writer, run, ending, &mut remains).await?;
        self.commit_with_remains(writer, remains).await
    }

    /// A transaction and the run as it is in it, if the claim still stands.
    async fn under_claim(&self, claim: &WorkflowRunRow) -> Result<Option<(Writer, WorkflowRunRow)>> {
        let mut writer = self.store.write().await?;
        Ok(claimed(&mut writer, claim).await?.map(|run| (writer, run)))
    }

    async fn claim_ended(&self, claim: &WorkflowRunRow) {
        let mut following = self.workflow_followers.follow(&claim.id);
        while !matches!(claimed(&mut self.store.read(), claim).await, Ok(None)) {
            following.changed().await;
        }
    }
}

async fn claimed(reader: &mut Reader, claim: &WorkflowRunRow) -> Result<Option<WorkflowRunRow>> {
    let run = reader.workflow_run(&claim.id).await?;
    Ok(run.filter(|run| {
        (run.claims, &run.edge_id) == (claim.claims, &claim.edge_id)
            && WorkflowRunState::of(&run.state) == WorkflowRunState::Running
    }))
}

fn values_of(run: &WorkflowRunRow) -> Result<Values> {
    let spelled = |time: Option<i64>| format!("{:.0}", Timestamp(time.unwrap_or(run.queued_at)).instant());
    Ok(Values {
        inputs: serde_json::from_str(&run.inputs)?,
        inputs_are_own: matches!(
            WorkflowSource::of(&run.source),
            WorkflowSource::Hand | WorkflowSource::Schedule
        ),
        run_id: run.id.to_string(),
        started_at: spelled(run.started_at),
        previous_at: spelled(run.previous_at),
        payload: run.payload.clone().map(Finished::done),
        ..Values::default()
    })
}
