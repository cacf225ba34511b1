//! What a member sees of a box's checkpoints.

use rowhouse_store::checkpoints::CheckpointRow;
use serde::Serialize;
use utoipa::ToSchema;

use super::CheckpointTimer;
use crate::access::SavableBox;
use crate::quotas::{Holder, QuotaName};
use crate::words::words;
use crate::{Control, Page, PageRequest, Result, Timestamp};

/// Without a quota of their own, a box's checkpoints may take so many times its disk quota.
const DISK_QUOTAS: u64 = 4;

words! {
    /// `before_restore` has the files that a restore replaced.
    pub enum CheckpointKind {
        Timer = "timer",
        BeforeRestore = "before_restore",
        Manual = "manual",
    }
}

#[derive(Serialize, ToSchema)]
pub struct Checkpoint {
    id: String,
    pub(super) name: String,
    kind: CheckpointKind,
    /// A member's name. Null for the timer.
    #[schema(required)]
    made_by: Option<String>,
    created_at: Timestamp,
    /// Of its files, as archives.
    size_bytes: u64,
    /// What it put into the object store when it was made.
    added_bytes: u64,
    /// The files and folders that it lacks, as they could not be read or lay too deep.
    left_out: u64,
    /// It also has what root had changed outside the home.
    has_overlay: bool,
}

#[derive(Serialize, ToSchema)]
pub struct CheckpointStatus {
    box_id: String,
    /// What all of the box's checkpoints take together.
    stored_bytes: u64,
    #[schema(required)]
    quota_bytes: Option<u64>,
    /// Whether you may restore and delete them, and set the timer.
    may_restore: bool,
    #[schema(required)]
    timer: Option<CheckpointTimer>,
    /// When the timer next looks whether the box has run.
    #[schema(required)]
    next_at: Option<Timestamp>,
    /// Why the timer's last checkpoint failed, and the remedy.
    #[schema(required)]
    trouble: Option<String>,
}

impl From<CheckpointRow> for Checkpoint {
    fn from(row: CheckpointRow) -> Self {
        Self {
            id: row.id.to_string(),
            name: row.name,
            kind: CheckpointKind::of(&row.kind),
            made_by: row.made_by,
            created_at: Timestamp(row.created_at),
            size_bytes: row.size_bytes,
            added_bytes: row.added_bytes,
            left_out: row.left_out,
            has_overlay: row.overlay_on.is_some(),
        }
    }
}

impl Control {
    /// The newest first.
    pub async fn checkpoints(&self, of: &SavableBox, page: &PageRequest) -> Result<Page<Checkpoint>> {
        let mut rows = self.store.read().checkpoints(of.id()).await?;
        let before = page.before()?;
        rows.retain(|row| (row.created_at, row.id.as_str()) < before);
        Ok(page.cut(rows, |row| format!("{}.{}", row.created_at, row.id)).map(Checkpoint::from))
    }

    pub async fn checkpoint_status(&self, of: &SavableBox) -> Result<CheckpointStatus> {
        let (id, mut reader) = (of.id(), self.store.read());
        let (timer, row) = (reader.checkpoint_timer(id).await?, reader.find_box(id).await?);
        // A box without a row is the caller's own, and has never started.
        let holder = row.as_ref().map_or_else(|| Holder::from(of.caller().member()), Holder::from);
        Ok(CheckpointStatus {
            box_id: id.to_string(),
            stored_bytes: reader.checkpoint_bytes(id).await?,
            quota_bytes: self.checkpoint_quota(holder).await?,
            may_restore: of.is_restorable(),
            timer: timer.as_ref().map(|it| CheckpointTimer { every_hours: it.every_hours, keep: it.keep }),
            next_at: timer.as_ref().map(|timer| Timestamp(timer.due_at)),
            trouble: timer.and_then(|timer| timer.trouble),
        })
    }

    /// In bytes, for each box.
    pub(super) async fn checkpoint_quota(&self, holder: Holder<'_>) -> Result<Option<u64>> {
        let mib = match self.quota(QuotaName::CheckpointMib, holder).await? {
            Some(mib) => Some(u64::from(mib)),
            None => self.quota(QuotaName::DiskMib, holder).await?.map(|mib| DISK_QUOTAS * u64::from(mib)),
        };
        Ok(mib.map(|mib| mib << 20))
    }
}
