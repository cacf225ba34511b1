//! Boxes: stopping and deleting them, and working in them.
//!
//! All that a guest says is hostile, and is bounded in size and time where it is read.

mod entry;
mod exec;
mod files;
mod folders;
mod guests;
mod hibernation;
mod hold;
mod images;
mod links;
mod maintenance;
mod mcp;
mod overlays;
mod process;
mod pulls;
mod reported_sizes;
mod shared;
mod sizes;
mod start;
mod terminals;
mod tunnel;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{
    BackendTraits, BoxRef, DescribeRequest, Fault, InspectRequest, ReadyRequest, RunningBox, StopRequest,
};
use rowhouse_store::BoxRow;

pub(crate) use exec::Executed;
pub use exec::{ExecRequest, ExecResult};
pub use files::{Download, FileEntry, FileKind, Folder, Upload};
pub(crate) use files::{has_file, read_file, write_file};
pub(crate) use folders::TreeFolder;
pub(crate) use guests::{Guest, Guests};
pub(crate) use hibernation::{HIBERNATE_SECONDS, idle_of, stops_after};
pub use hibernation::{Hibernation, IdleMode};
pub(crate) use hold::HeldBox;
pub use mcp::{McpReplyBody, McpReplyHead};
pub use process::{AttachRequest, Output, ProcessInput, ProcessOutput, Terminal};
pub(crate) use process::{Connection, Program};
pub(crate) use shared::{tree_id, workbench_id};
pub use start::{Progress, Step, steps};
pub use terminals::KeptTerminal;
pub use tunnel::Tunnel;

use crate::access::StoppableBox;
use crate::time::{millis, now};
use crate::{Control, Error, Result};

/// How often unused connections to guests are dropped, and the deletion of homes is tried again.
const TENDING_INTERVAL: Duration = Duration::from_secs(60);

/// A request that was under way as its box was deleted can start that box once more. So a box is
/// remembered, and deleted again, for longer than a start can take.
const DISCARD_MEMORY: Duration = Duration::from_secs(300);

/// What a box uses is read from its cgroup or its engine, which adds up over many.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    WithUsage,
    WithoutUsage,
}

impl Control {
    /// Returns once the box has stopped.
    pub async fn stop_box(&self, which: &StoppableBox) -> Result<()> {
        self.stop(which.id()).await
    }

    pub(crate) async fn stop(&self, id: &BoxId) -> Result<()> {
        self.stop_because(id, None).await
    }

    /// Whoever holds the box is told `why`.
    pub(crate) async fn stop_because(&self, id: &BoxId, why: Option<Fault>) -> Result<()> {
        let request = &StopRequest { box_id: id.to_string(), why };
        self.peers
            .ask_orchestrator(|mut client| async move { client.stop(request.clone()).await })
            .await
            .map(drop)
    }

    /// Succeeds if a box can be started.
    pub async fn ready(&self) -> Result<()> {
        self.store.read().operator().await?;
        self.objects.check().await.map_err(Error::Objects)?;
        self.with_image(Default::default(), None).await?;
        self.peers
            .ask_orchestrator(|mut client| async move { client.ready(ReadyRequest {}).await })
            .await
            .map(drop)
    }

    /// What the backend can do.
    pub(crate) async fn backend_traits(&self) -> Result<BackendTraits> {
        self.peers
            .ask_orchestrator(|mut client| async move { client.describe(DescribeRequest {}).await })
            .await
    }

    /// Deletes boxes that have been discarded in the database. `tend_boxes` makes up for a failure.
    pub(crate) async fn delete_homes(&self, boxes: &[BoxRow]) {
        // Their checkpoints' depots are due for tidying.
        self.clock.wake_here();
        for row in boxes {
            if let Err(error) = self.delete_home(&row.id).await {
                return tracing::warn!(%error, "a box is not deleted yet");
            }
        }
    }

    pub(crate) async fn tend_boxes(self: Arc<Self>) {
        let drop_connections = async {
            loop {
                tokio::time::sleep(TENDING_INTERVAL).await;
                self.guests.drop_unused();
            }
        };
        tokio::join!(drop_connections, self.edges.do_alone("discarded boxes", || self.keep_deleting()));
    }

    async fn keep_deleting(&self) {
        loop {
            if let Err(error) = self.delete_discarded().await {
                tracing::warn!(%error, "a box is not deleted yet");
            }
            tokio::time::sleep(TENDING_INTERVAL).await;
        }
    }

    async fn delete_discarded(&self) -> Result<()> {
        let mut outcome = Ok(());
        for discarded in self.store.read().discarded_boxes().await? {
            let settled = now() - discarded.discarded_at > millis(DISCARD_MEMORY);
            match self.delete_home(&discarded.id).await {
                Ok(()) if settled => {
                    let mut writer = self.store.write().await?;
                    writer.forget_discarded_box(&discarded.id).await?;
                    writer.commit().await?;
                }
                Ok(()) => {}
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }

    /// The overlay goes with it.
    pub(crate) async fn delete_home(&self, id: &BoxId) -> Result<()> {
        self.forget_restored_home(id).await?;
        // Before, so that a backup does not take the home for lost, and after, as the box may be held meanwhile.
        self.note_home(id, false).await?;
        self.peers.ask_orchestrator(|mut client| async move { client.remove(box_ref(id)).await }).await?;
        self.delete_overlay(id).await?;
        self.note_home(id, false).await
    }

    /// Records whether storage must have the box's home.
    async fn note_home(&self, id: &BoxId, has_home: bool) -> Result<()> {
        if self.store.read().has_home(id).await? != has_home {
            let mut writer = self.store.write().await?;
            writer.set_has_home(id, has_home).await?;
            writer.commit().await?;
        }
        Ok(())
    }

    pub(crate) async fn inspect(&self, box_ids: Vec<String>) -> Result<Vec<RunningBox>> {
        self.ask_about_runs(&InspectRequest { box_ids, ..InspectRequest::default() }).await
    }

    /// Of the whole installation, with those that hibernate. It starts from those that run,
    /// which are few beside those that don't.
    pub(crate) async fn running_boxes(&self, detail: Detail) -> Result<Vec<(BoxRow, RunningBox)>> {
        let runs = self.all_runs(detail).await?.into_iter();
        let mut runs: HashMap<BoxId, _> =
            runs.filter_map(|run| Some((run.box_id.parse().ok()?, run))).collect();
        let rows = self.store.read().find_boxes(&runs.keys().collect::<Vec<_>>()).await?;
        Ok(rows.into_iter().filter_map(|row| runs.remove(&row.id).map(|run| (row, run))).collect())
    }

    async fn all_runs(&self, detail: Detail) -> Result<Vec<RunningBox>> {
        let without_usage = detail == Detail::WithoutUsage;
        self.ask_about_runs(&InspectRequest { box_ids: Vec::new(), all: true, without_usage }).await
    }

    async fn ask_about_runs(&self, request: &InspectRequest) -> Result<Vec<RunningBox>> {
        let reply =
            self.peers.ask_orchestrator(|mut client| async move { client.inspect(request.clone()).await });
        Ok(reply.await?.boxes)
    }
}

fn box_ref(id: &BoxId) -> BoxRef {
    BoxRef { box_id: id.to_string() }
}
