//! Keeping everyone from a home while it is restored, and ending a restore that was cut off.
//!
//! A restore whose row is there and whose lease is free has lost its edge. Whoever needs the home next finishes it if
//! it was decided, and undoes it if not. So nobody ever sees a home that is half restored.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_store::Writer;
use tokio::time::timeout;

use super::CheckpointError;
use crate::boxes::{Progress, TreeFolder};
use crate::edges::Lease;
use crate::time::millis;
use crate::{Control, Error, Result};

/// How long a start or a backup waits for a restore.
const RESTORE_WAIT: Duration = Duration::from_mins(10);

const RETRY_WAIT: Duration = Duration::from_mins(1);

/// The right to restore a box, or to settle its restore. No backup or export reads its home or overlay meanwhile.
pub(super) struct Closure {
    home: Lease,
    _overlay: Lease,
}

impl Closure {
    pub(super) async fn write(&self) -> Result<Writer> {
        self.home.write().await
    }
}

impl Control {
    pub(super) async fn close_for_restore(&self, id: &BoxId) -> Result<Closure> {
        let home = self.edges.lease(&lease_name(id)).await?;
        Ok(Closure { home, _overlay: self.edges.lease(&lease_name(&id.overlay())).await? })
    }

    /// Comes before every start of a box.
    pub(crate) async fn await_restored(self: &Arc<Self>, home: &BoxId, progress: &Progress) -> Result<()> {
        let Some(row) = self.store.read().restore_of(home).await? else { return Ok(()) };
        progress.send_replace("Waiting for a checkpoint to be restored.".into());
        let closure = timeout(RESTORE_WAIT, self.close_for_restore(&row.box_id)).await;
        let (control, closure) = (self.clone(), closure.map_err(|_| CheckpointError::BeingRestored)??);
        // It goes on if the caller gives up, or a large home might never be settled.
        let settling = async move { control.settle_restore(&row.box_id, &closure).await };
        let settled = self.tasks.spawn(self.shutdown.clone().run_until_cancelled_owned(settling)).await;
        settled.ok().flatten().ok_or(Error::ShuttingDown)?
    }

    /// Comes after every start of a box, and before anything runs in it. So a start takes no lease: either a restore
    /// that begins meanwhile finds the box and stops it, or this finds the restore.
    pub(crate) async fn note_start_for_checkpoints(&self, id: &BoxId) -> Result<()> {
        let marks = self.store.read().start_marks(id).await?;
        if marks.is_being_restored {
            self.stop_for_restore(id).await?;
            return Err(CheckpointError::BeingRestored.into());
        }
        if marks.is_saved {
            // A member must get at their files even when the disk is full.
            self.note_change(id).await.unwrap_or_else(|error| error.log());
        }
        Ok(())
    }

    /// Until the lease is dropped, the home is neither being restored nor half restored.
    pub(crate) async fn keep_from_restores(self: &Arc<Self>, home: &BoxId) -> Result<Lease> {
        loop {
            self.await_restored(home, &Progress::default()).await?;
            let lease = self.keep_from_running_restores(home).await?;
            if self.store.read().restore_of(home).await?.is_none() {
                return Ok(lease);
            }
        }
    }

    /// The same, but it may be half restored. For deleting it, which must work when a restore cannot be settled.
    pub(crate) async fn keep_from_running_restores(&self, home: &BoxId) -> Result<Lease> {
        let lease = timeout(RESTORE_WAIT, self.edges.shared_lease(&lease_name(home))).await;
        lease.map_err(|_| CheckpointError::BeingRestored)?
    }

    pub(super) async fn settle_restore(self: &Arc<Self>, id: &BoxId, closure: &Closure) -> Result<()> {
        let Some(row) = self.store.read().restore_of(id).await? else { return Ok(()) };
        self.stop_for_restore(id).await?;
        for home in [Some(row.box_id), row.overlay_id].into_iter().flatten() {
            if row.is_decided {
                self.swap_home(&home, &row.stage).await?;
            } else {
                self.remove_folder(TreeFolder { tree: &home, path: &row.stage }).await?;
            }
        }
        let mut writer = closure.write().await?;
        writer.remove_restore(id).await?;
        Ok(writer.commit().await?)
    }

    /// So that a stage does not take up the disk until its box is next needed.
    pub(super) async fn settle_all_restores(self: &Arc<Self>) -> Result<Option<i64>> {
        let mut retry_at = None;
        for row in self.store.read().open_restores().await? {
            if let Err(error) = self.await_restored(&row.box_id, &Progress::default()).await {
                tracing::warn!(%error, box_id = %row.box_id, "the restore of a checkpoint has not ended yet");
                retry_at = Some(self.clock.now() + millis(RETRY_WAIT));
            }
        }
        Ok(retry_at)
    }
}

fn lease_name(home: &BoxId) -> String {
    format!("restore of {home}")
}
