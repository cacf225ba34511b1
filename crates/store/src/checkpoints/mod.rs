//! Checkpoints, the depots that hold their chunks, their timers, and the restores that are under way.

mod depots;
mod restores;
mod timers;

use rowhouse_contract::ids::{BoxId, CheckpointId};

pub use self::depots::{DepotRow, PackRow};
pub use self::restores::RestoreRow;
pub use self::timers::{StartMarks, TimerRow};
use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct CheckpointRow {
        id: CheckpointId,
        box_id: BoxId,
        name: String,
        kind: String,
        made_by: Option<String>,
        created_at: i64,
        /// The hash of that object.
        manifest: String,
        manifest_bytes: u64,
        size_bytes: u64,
        added_bytes: u64,
        left_out: u64,
        /// The digest of the image that its overlay lies on, if it has one.
        overlay_on: Option<String>,
    }
}

impl Reader {
    /// The newest first.
    pub async fn checkpoints(&mut self, of: &BoxId) -> Result<Vec<CheckpointRow>> {
        self.all("SELECT * FROM checkpoints WHERE box_id = $1 ORDER BY created_at DESC, id DESC", &[of]).await
    }

    pub async fn checkpoint(&mut self, id: &CheckpointId) -> Result<Option<CheckpointRow>> {
        self.first("SELECT * FROM checkpoints WHERE id = $1", &[id]).await
    }
}

impl Writer {
    pub async fn add_checkpoint(&mut self, row: &CheckpointRow) -> Result<()> {
        let CheckpointRow { id, box_id, name, kind, made_by, created_at, manifest, .. } = row;
        let CheckpointRow { manifest_bytes, size_bytes, added_bytes, left_out, overlay_on, .. } = row;
        let sql = "INSERT INTO checkpoints (id, box_id, name, kind, made_by, created_at, manifest,
                       manifest_bytes, size_bytes, added_bytes, left_out, overlay_on)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)";
        self.run(
            sql,
            &[
                id,
                box_id,
                name,
                kind,
                made_by,
                created_at,
                manifest,
                manifest_bytes,
                size_bytes,
                added_bytes,
                left_out,
                overlay_on,
            ],
        )
        .await
    }

    pub async fn remove_checkpoint(&mut self, id: &CheckpointId) -> Result<()> {
        self.run("DELETE FROM checkpoints WHERE id = $1", &[id]).await
    }
}
