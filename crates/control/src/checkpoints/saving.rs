//! Making a checkpoint. Its objects are stored first, and one transaction then adds it with its packs.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::{BoxId, CheckpointId};
use rowhouse_store::checkpoints::CheckpointRow;
use rowhouse_store::{BoxRow, Writer};
use tokio::sync::SemaphorePermit;

use super::depot::Depot;
use super::writing::{Room, Written};
use super::{CheckpointError, CheckpointKind, check_name_and_count};
use crate::operations::Reporter;
use crate::time::millis;
use crate::{Control, Error, Result, Timestamp};

/// After so long, what a checkpoint has left is cleared away if its edge has died.
const ABANDONMENT_WAIT: Duration = Duration::from_mins(1);

/// A restore that succeeds keeps fewer. This bounds what those leave that are cut off.
const MOST_PRESENTS: usize = 20;

pub(super) struct Draft {
    pub(super) kind: CheckpointKind,
    /// Without one, it is named for its kind and time.
    pub(super) name: Option<String>,
    pub(super) made_by: Option<String>,
}

impl Control {
    /// Waits for the box's other work and for a turn on this edge.
    pub(super) async fn enter_depot(
        self: &Arc<Self>,
        of: &BoxRow,
        progress: &Reporter,
    ) -> Result<(Depot, SemaphorePermit<'_>)> {
        progress.step("Getting ready");
        let lease = self.depot_lease(&of.id).await?;
        let turn = self.checkpoint_turns.acquire().await.map_err(|_| Error::ShuttingDown)?;
        // So that what has just been deleted no longer counts against the quota.
        if let Some(row) = self.store.read().depot_of(&of.id).await?.filter(|row| row.tidy_at.is_some())
            && let Err(error) = self.prune(&row, &lease).await
        {
            tracing::warn!(%error, box_id = %of.id, "unused parts of checkpoints are not deleted yet");
        }
        self.await_restored(&of.id, &Default::default()).await?;
        Ok((self.open_or_make_depot(of, &lease).await?, turn))
    }

    pub(super) async fn make_checkpoint(
        self: &Arc<Self>,
        of: &BoxRow,
        draft: Draft,
        progress: &Reporter,
    ) -> Result<CheckpointRow> {
        let (depot, _turn) = self.enter_depot(of, progress).await?;
        progress.step("Saving the box's files");
        depot.save(of, draft, progress).await
    }

    /// Deletes all but the newest `keep` of a kind.
    pub(super) async fn expire_checkpoints(
        &self,
        writer: &mut Writer,
        of: &BoxId,
        kind: CheckpointKind,
        keep: usize,
    ) -> Result<()> {
        let mut rows = writer.checkpoints(of).await?;
        rows.retain(|row| row.kind == kind.name());
        for row in rows.into_iter().skip(keep) {
            writer.remove_checkpoint(&row.id).await?;
            writer.ask_for_tidying(of, self.clock.now()).await?;
            self.clock.wake_on_commit(writer);
        }
        Ok(())
    }
}

impl Depot {
    pub(super) async fn save(&self, of: &BoxRow, draft: Draft, progress: &Reporter) -> Result<CheckpointRow> {
        let (control, id) = (&self.control, CheckpointId::random());
        let mut writer = self.lease.write().await?;
        let was_tidy = writer.depot_of(&of.id).await?.is_some_and(|row| row.tidy_at.is_none());
        writer.ask_for_tidying(&of.id, control.clock.now() + millis(ABANDONMENT_WAIT)).await?;
        let marked = writer.depot_of(&of.id).await?.ok_or(Error::NotFound("box"))?;
        writer.set_saved_as(&of.id, Some(id.clone())).await?;
        control.clock.wake_on_commit(&mut writer);
        writer.commit().await?;

        let saved = async {
            // After the mark above: a box that starts from now on takes that away itself.
            if control.inspect(vec![of.id.to_string()]).await?.iter().any(|run| !run.hibernated) {
                control.note_change(&of.id).await?;
            }
            let (row, written, was_at_once) = self.store(of, id, &draft, progress).await?;
            let mut writer = self.lease.write().await?;
            if was_tidy && was_at_once {
                writer.note_tidied(&marked).await?;
            } else {
                writer.ask_for_tidying(&of.id, control.clock.now()).await?;
                control.clock.wake_on_commit(&mut writer);
            }
            let row = self.record(&mut writer, row, &written, draft).await?;
            // That of a restore is only its first step.
            if row.kind != CheckpointKind::BeforeRestore.name() {
                progress.commit()?;
            }
            writer.commit().await?;
            Ok::<_, Error>(row)
        };
        let saved = saved.await;
        if saved.is_err() {
            control.tidy_soon(&of.id).await.unwrap_or_else(|error| error.log());
        }
        saved
    }

    /// Gives a row without a name, and whether the first attempt stood.
    async fn store(
        &self,
        of: &BoxRow,
        id: CheckpointId,
        draft: &Draft,
        progress: &Reporter,
    ) -> Result<(CheckpointRow, Written, bool)> {
        let (control, created_at) = (&self.control, self.control.clock.now());
        let overlay = control.overlay_of(&of.id).await?;
        let homes: Vec<_> =
            std::iter::once(of.id.clone()).chain(overlay.as_ref().map(|it| it.id.clone())).collect();
        let used_bytes = control.store.read().checkpoint_bytes(&of.id).await?;
        let mut room = Room { used_bytes, quota_bytes: control.checkpoint_quota(of.into()).await? };

        let (mut written, mut was_at_once) = (self.write(&homes, room, progress).await?, true);
        // This one is about to be the only copy, so it takes nothing on trust.
        if draft.kind == CheckpointKind::BeforeRestore {
            if written.left_out > 0 {
                return Err(CheckpointError::PresentLeftOut(written.left_out).into());
            }
            while !self.are_reused_packs_sound(&written).await? {
                (written, was_at_once) = (self.write(&homes, room, progress).await?, false);
            }
        }
        let (manifest, for_id) = (std::mem::take(&mut written.manifest), id.clone());
        let sealed = self.with_cipher(move |cipher| manifest.seal(cipher, for_id.as_str())).await??;
        let added_bytes = sealed.len() as u64 + written.packs.iter().map(|pack| pack.bytes).sum::<u64>();
        room.take(added_bytes)?;
        let manifest = self.put(vec![sealed]).await?;
        let row = CheckpointRow {
            id,
            box_id: of.id.clone(),
            name: String::new(),
            kind: draft.kind.to_string(),
            made_by: draft.made_by.clone(),
            created_at,
            manifest: manifest.hash.to_string(),
            manifest_bytes: manifest.size,
            size_bytes: written.size_bytes,
            added_bytes,
            left_out: written.left_out,
            overlay_on: overlay.map(|overlay| overlay.content),
        };
        Ok((row, written, was_at_once))
    }

    /// Those that are not are distrusted from now on.
    async fn are_reused_packs_sound(&self, written: &Written) -> Result<bool> {
        let mut are_sound = true;
        for pack in &written.reused {
            if self.get(pack).await?.is_none() {
                self.damage_in(pack);
                self.distrust(pack).await?;
                are_sound = false;
            }
        }
        Ok(are_sound)
    }

    async fn record(
        &self,
        writer: &mut Writer,
        mut row: CheckpointRow,
        written: &Written,
        draft: Draft,
    ) -> Result<CheckpointRow> {
        writer.find_box(&row.box_id).await?.ok_or(Error::NotFound("box"))?;
        let others = writer.checkpoints(&row.box_id).await?;
        row.name = match draft.name {
            Some(name) => check_name_and_count(&name, &others).map(|()| name)?,
            None => free_name(draft.kind, row.created_at, &others),
        };
        for pack in &written.packs {
            writer.add_pack(&self.id, pack).await?;
        }
        writer.add_checkpoint(&row).await?;
        if draft.kind == CheckpointKind::Timer
            && let Some(timer) = writer.checkpoint_timer(&row.box_id).await?
        {
            writer.set_timer_trouble(&row.box_id, None).await?;
            self.control.expire_checkpoints(writer, &row.box_id, draft.kind, timer.keep).await?;
        }
        if draft.kind == CheckpointKind::BeforeRestore {
            self.control.expire_checkpoints(writer, &row.box_id, draft.kind, MOST_PRESENTS).await?;
        }
        Ok(row)
    }
}

/// Such as `before-restore-20260131-093000`, in UTC.
fn free_name(kind: CheckpointKind, at: i64, others: &[CheckpointRow]) -> String {
    let stem =
        format!("{}-{}", kind.name().replace('_', "-"), Timestamp(at).instant().strftime("%Y%m%d-%H%M%S"));
    let (mut name, mut number) = (stem.clone(), 1);
    while others.iter().any(|other| other.name == name) {
        number += 1;
        name = format!("{stem}-{number}");
    }
    name
}
