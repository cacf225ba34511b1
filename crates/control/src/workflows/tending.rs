//! Draining the queue of runs, and taking up those whose edge has gone or whose question has expired.

use std::sync::Arc;

use rowhouse_store::{Reader, WorkflowRunRow};

use super::WorkflowRunState;
use super::questions::Question;
use crate::inbox::ItemState;
use crate::runs::{AT_ONCE_PER_MEMBER, ROOM_POLL};
use crate::time::millis;
use crate::{Control, Error, Result};

/// The runs in one transaction, for which every other change waits.
const BATCH: usize = 25;

impl Control {
    pub(crate) async fn tend_workflows(self: Arc<Self>) {
        self.clock.keep("workflows", || self.see_to_workflows()).await;
    }

    async fn see_to_workflows(self: &Arc<Self>) -> Result<Option<i64>> {
        let now = self.clock.now();
        self.take_up_lapsed_runs(now).await?;
        let again = self.claim_next_run(now).await?;
        let wake = self.store.read().next_workflow_wake(now).await?;
        Ok(again.into_iter().chain(wake).min())
    }

    /// Each goes back in the queue, and that wakes the clock for any beyond the batch.
    async fn take_up_lapsed_runs(&self, now: i64) -> Result<()> {
        if self.store.read().lapsed_workflow_runs(self.edges.id(), now, 1).await?.is_empty() {
            return Ok(());
        }
        let mut writer = self.store.write().await?;
        for run in writer.lapsed_workflow_runs(self.edges.id(), now, BATCH).await? {
            // One that was at work keeps its place before those that were queued since.
            let place = run.queued_at.min(now);
            match Question::of(&run)? {
                Some(question) => {
                    self.answer_question(&mut writer, run, question.kind, ItemState::Expired).await?
                }
                None => self.requeue_workflow_run(&mut writer, run, place).await?,
            }
        }
        Ok(writer.commit().await?)
    }

    /// Starts one run at most, so that each start goes by the room that there is then. Says when to try again.
    async fn claim_next_run(self: &Arc<Self>, now: i64) -> Result<Option<i64>> {
        let Some(next) = self.store.read().next_workflow_run(now, AT_ONCE_PER_MEMBER).await? else {
            return Ok(None);
        };
        let allowed = self.room_for_runs(next.wake_at.unwrap_or(now)).await?;

        let mut writer = self.store.write().await?;
        if writer.count_running_runs().await? >= allowed {
            return Ok(Some(now + millis(ROOM_POLL)));
        }
        let Some(mut run) = writer.next_workflow_run(now, AT_ONCE_PER_MEMBER).await? else {
            return Ok(Some(now));
        };
        if run.started_at.is_none() {
            run.previous_at = previous_start(&mut writer, &run).await?;
            run.started_at = Some(self.clock.now());
        }
        (run.state, run.wake_at) = (WorkflowRunState::Running.to_string(), None);
        (run.edge_id, run.claims) = (Some(self.edges.id().to_owned()), run.claims + 1);
        self.save_workflow_run(&mut writer, &run).await?;
        if let Err(error) = writer.commit().await.map_err(Error::from) {
            // The claim may have been stored all the same.
            self.release_claim(&run, &error).await;
            return Err(error);
        }
        self.spawn_until_shutdown(self.clone().drive_workflow_run(run));
        Ok(Some(now))
    }
}

/// A run with other inputs has looked at other things, so it covers no time for this one. Where it is not known, this
/// errs on the early side.
async fn previous_start(reader: &mut Reader, run: &WorkflowRunRow) -> Result<Option<i64>> {
    let Some(workflow) = reader.find_workflow(&run.workflow_id).await? else { return Ok(None) };
    if run.inputs == "{}" {
        return Ok(Some(workflow.previous_at));
    }
    let alike = reader.last_good_start(&workflow.id, &run.inputs).await?;
    Ok(alike.or(Some(workflow.previous_at.min(workflow.activated_at))))
}
