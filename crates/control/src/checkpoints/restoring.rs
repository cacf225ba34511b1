//! Restoring a checkpoint, all or nothing.
//!
//! 1. A row in the database keeps the box from starting, at any edge, and the box is stopped.
//! 2. The present is saved.
//! 3. The checkpoint is unpacked into a *stage*: a new folder in the home, and one in the overlay.
//! 4. One transaction *decides* the restore. Until then, nothing that the box had has been touched.
//! 5. The restore is [settled](super::settling), which anyone can do, also after a crash.

use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use rowhouse_chunks::Manifest;
use rowhouse_contract::ids::{BoxId, CheckpointId, random_bytes};
use rowhouse_contract::proto::Fault;
use rowhouse_store::checkpoints::{CheckpointRow, RestoreRow};
use rowhouse_store::{BoxRow, MemberRow};
use serde::Serialize;

use super::depot::Depot;
use super::saving::Draft;
use super::settling::Closure;
use super::{Checkpoint, CheckpointError, CheckpointKind, subject};
use crate::operations::Reporter;
use crate::{Control, Error, Result, audit};

/// How many of the checkpoints that restores have made are kept.
const KEPT_PRESENTS: usize = 5;

/// A tar archive with nothing in it.
static EMPTY_ARCHIVE: [u8; 1024] = [0; 1024];

/// What becomes of what root has changed outside the home.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Overlay {
    /// Neither the checkpoint nor the box has one.
    Absent,
    Restored,
    /// Only the box has one.
    Emptied,
    /// The box has another image or no root now, and keeps what it has.
    LeftOut,
}

#[derive(Serialize)]
pub(super) struct Restored {
    pub(super) checkpoint: Checkpoint,
    /// The present, unless that was not to be saved or the box had no files.
    pub(super) saved: Option<Checkpoint>,
    pub(super) overlay: Overlay,
}

pub(super) struct Order {
    pub(super) of: BoxRow,
    pub(super) checkpoint: CheckpointId,
    pub(super) by: MemberRow,
    pub(super) saves_present: bool,
}

struct Restore<'a> {
    order: &'a Order,
    depot: &'a Depot,
    closure: &'a Closure,
    progress: &'a Reporter,
    checkpoint: &'a CheckpointRow,
    manifest: &'a Manifest,
    row: &'a RestoreRow,
    overlay: Overlay,
}

impl Control {
    pub(super) async fn restore(self: &Arc<Self>, order: &Order, progress: &Reporter) -> Result<Restored> {
        let id = &order.of.id;
        let (depot, _turn) = self.enter_depot(&order.of, progress).await?;
        let checkpoint =
            self.store.read().checkpoint(&order.checkpoint).await?.ok_or(Error::NotFound("checkpoint"))?;
        // No box is stopped for a checkpoint that plainly cannot be restored.
        let manifest = depot.manifest(&checkpoint).await?;
        drop(depot.read(&depot.index().await?, &manifest.home)?);

        progress.step("Stopping the box");
        let closure = self.close_for_restore(id).await?;
        let overlay = self.fate_of_overlay(&order.of, &checkpoint).await?;
        let row = RestoreRow {
            box_id: id.clone(),
            overlay_id: matches!(overlay, Overlay::Restored | Overlay::Emptied).then(|| id.overlay()),
            stage: format!(".restore-{}", hex::encode(random_bytes::<8>())),
            is_decided: false,
        };
        let mut writer = closure.write().await?;
        writer.find_box(id).await?.ok_or(Error::NotFound("box"))?;
        writer.add_restore(&row).await?;
        // So that it is settled even if this is cancelled.
        self.clock.wake_on_commit(&mut writer);
        writer.commit().await?;

        let restore = Restore {
            order,
            depot: &depot,
            closure: &closure,
            progress,
            checkpoint: &checkpoint,
            manifest: &manifest,
            row: &row,
            overlay,
        };
        let decided = restore.prepare().await;
        progress.step(if decided.is_ok() { "Putting the files in place" } else { "Clearing up" });
        let settled = self.settle_restore(id, &closure).await;
        let saved = decided?;
        settled.map_err(|error| CheckpointError::Unfinished(error.explain().cause))?;
        Ok(Restored { checkpoint: checkpoint.into(), saved: saved.map(Checkpoint::from), overlay })
    }

    pub(super) async fn stop_for_restore(&self, id: &BoxId) -> Result<()> {
        let why =
            Fault::new("The box was stopped to restore a checkpoint.", "Try again once that has ended.");
        self.stop_because(id, Some(why)).await
    }

    async fn fate_of_overlay(&self, of: &BoxRow, checkpoint: &CheckpointRow) -> Result<Overlay> {
        Ok(match &checkpoint.overlay_on {
            Some(content) if self.overlay_base(of).await?.as_ref() == Some(content) => Overlay::Restored,
            Some(_) => Overlay::LeftOut,
            None if self.overlay_of(&of.id).await?.is_some() => Overlay::Emptied,
            None => Overlay::Absent,
        })
    }

    /// The digest of the image on which the box gets an overlay when it next starts, if it gets one.
    async fn overlay_base(&self, of: &BoxRow) -> Result<Option<String>> {
        let Some(agent) = &of.agent_id else { return Ok(None) };
        let agent = self.store.read().agent(&of.team_id, agent.as_str()).await?;
        let Some(agent) = agent.filter(|agent| agent.root) else { return Ok(None) };
        if !self.backend_traits().await?.gives_root {
            return Ok(None);
        }
        Ok(self.image_of(&mut self.store.read(), Some(&agent)).await?.and_then(|image| image.content))
    }
}

impl Restore<'_> {
    /// Up to the decision. Gives the checkpoint of the present.
    async fn prepare(&self) -> Result<Option<CheckpointRow>> {
        let control = &self.depot.control;
        control.stop_for_restore(&self.row.box_id).await?;
        let saved = self.save_present().await?;
        let staged = async {
            self.stage().await?;
            self.progress.commit()
        };
        if let Err(error) = staged.await {
            // The box still has all of that.
            if let Some(saved) = saved {
                control.forget_checkpoint(&saved).await.unwrap_or_else(|error| error.log());
            }
            return Err(error);
        }
        self.decide().await.map(|()| saved)
    }

    async fn save_present(&self) -> Result<Option<CheckpointRow>> {
        let (control, Order { of, by, saves_present, .. }) = (&self.depot.control, self.order);
        control.await_filled(&of.id, &Default::default()).await?;
        if !saves_present || !control.store.read().has_home(&of.id).await? {
            return Ok(None);
        }
        self.progress.step("Saving the present files");
        let draft = Draft { kind: CheckpointKind::BeforeRestore, name: None, made_by: Some(by.name.clone()) };
        let saved = self.depot.save(of, draft, self.progress).await.inspect_err(Error::log);
        saved.map(Some).map_err(|error| CheckpointError::PresentNotSaved(error.explain().cause).into())
    }

    async fn stage(&self) -> Result<()> {
        self.progress.step("Unpacking the checkpoint");
        // Anew, as saving the present may have mended it.
        let index = self.depot.index().await?;
        let archive =
            |names| Ok::<_, Error>(self.depot.read(&index, names)?.map_ok(|chunk| chunk.plain).boxed());
        let mut archives: Vec<(BoxId, BoxStream<'static, Result<Bytes>>)> =
            vec![(self.row.box_id.clone(), archive(&self.manifest.home)?)];
        if let Some(id) = self.row.overlay_id.clone() {
            let empty = stream::iter([Ok(Bytes::from_static(&EMPTY_ARCHIVE))]).boxed();
            let is_restored = self.overlay == Overlay::Restored;
            archives.push((id, if is_restored { archive(&self.manifest.overlay)? } else { empty }));
        }
        drop(index);

        let (mut done, total) = (0, self.checkpoint.size_bytes);
        for (home, archive) in archives {
            let counted = archive.inspect_ok(|piece| {
                done += piece.len() as u64;
                self.progress.bytes(done.min(total), Some(total));
            });
            match self.depot.control.stage_home(&home, &self.row.stage, counted.boxed()).await {
                Err(Error::DiskFull(_)) => return Err(CheckpointError::NoRoom.into()),
                staged => staged?,
            }
        }
        Ok(())
    }

    async fn decide(&self) -> Result<()> {
        let (control, Order { of, by, .. }) = (&self.depot.control, self.order);
        let mut writer = self.closure.write().await?;
        writer.decide_restore(&of.id).await?;
        writer.set_saved_as(&of.id, None).await?;
        if self.overlay == Overlay::Restored {
            writer.set_overlay(&of.id, self.checkpoint.overlay_on.as_deref()).await?;
        }
        control.expire_checkpoints(&mut writer, &of.id, CheckpointKind::BeforeRestore, KEPT_PRESENTS).await?;
        // Admins read the log, and a checkpoint's name is its member's own text.
        audit::record(&mut writer, by, "box.restore", &subject(of), self.checkpoint.id.as_str()).await?;
        Ok(writer.commit().await?)
    }
}
