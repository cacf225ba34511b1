//! Following a run. A follower is told only that it has changed, and reads the rest from the database.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_contract::ids::WorkflowRunId;
use rowhouse_store::{WorkflowRunRow, Writer};
use tokio::sync::watch;
use tokio::time::timeout;

use super::{WorkflowRunDetail, WorkflowRunState};
use crate::access::OwnWorkflowRun;
use crate::edges::{Change, Notice};
use crate::slots::WORKFLOW_STREAMS;
use crate::{Control, Error, Result, lock};

/// How often a follower looks unprompted, as nothing announces a run that goes with its agent or its member.
const REFRESH: Duration = Duration::from_secs(15);

/// Who at this edge waits for a run to change.
#[derive(Clone, Default)]
pub(crate) struct Followers(Arc<Mutex<HashMap<WorkflowRunId, watch::Sender<()>>>>);

pub(super) struct Following(watch::Receiver<()>);

impl Followers {
    pub(crate) fn wake(&self, id: &WorkflowRunId) {
        if let Some(changes) = lock(&self.0).get(id) {
            changes.send_replace(());
        }
    }

    pub(crate) fn wake_all(&self) {
        lock(&self.0).values().for_each(|changes| changes.send_replace(()));
    }

    pub(super) fn follow(&self, id: &WorkflowRunId) -> Following {
        let mut all = lock(&self.0);
        all.retain(|_, changes| !changes.is_closed());
        Following(all.entry(id.clone()).or_default().subscribe())
    }
}

impl Following {
    /// It may also return without a change.
    pub(super) async fn changed(&mut self) {
        let _ = timeout(REFRESH, self.0.changed()).await;
    }
}

impl Control {
    /// The run at once and after each change. It ends when that has.
    pub fn follow_workflow_run(
        self: &Arc<Self>,
        own: OwnWorkflowRun,
    ) -> Result<BoxStream<'static, WorkflowRunDetail>> {
        let (control, caller) = (self.clone(), own.caller().clone());
        let slot = self.slots.take(&caller.member().id, WORKFLOW_STREAMS)?;
        let mut following = self.workflow_followers.follow(&own.row().id);
        let runs = async_stream::stream! {
            let mut sent = None;
            while let Ok(detail) = control.workflow_run(&own).await.inspect_err(Error::log) {
                let has_ended = detail.run.ended_at.is_some();
                if sent.replace(detail.clone()).as_ref() != Some(&detail) {
                    yield detail;
                }
                if has_ended {
                    break;
                }
                following.changed().await;
            }
        };
        Ok(caller.until_revoked(slot.kept_by(runs.boxed())))
    }

    /// Every change to a run or its steps is stored with this, so that nobody who waits for one misses it.
    pub(super) async fn save_workflow_run(&self, writer: &mut Writer, run: &WorkflowRunRow) -> Result<()> {
        if WorkflowRunState::of(&run.state) != WorkflowRunState::Running {
            self.clock.wake_on_commit(writer);
        }
        self.tell_followers(writer, &run.id);
        Ok(writer.put_workflow_run(run).await?)
    }

    pub(super) fn tell_followers(&self, writer: &mut Writer, id: &WorkflowRunId) {
        let (followers, edges, id) = (self.workflow_followers.clone(), self.edges.clone(), id.clone());
        writer.after_commit(move || {
            followers.wake(&id);
            edges.tell(Notice::Change(Change::WorkflowRun(id)));
        });
    }
}
