//! The restores that are under way, or were cut off.

use rowhouse_contract::ids::BoxId;

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct RestoreRow {
        box_id: BoxId,
        /// `None` if the overlay is left alone.
        overlay_id: Option<BoxId>,
        /// The folder, in the home and in the overlay, into which the checkpoint is unpacked.
        stage: String,
        /// It is to be finished, and not undone.
        is_decided: bool,
    }
}

impl Reader {
    /// By the id of its box or of that box's overlay.
    pub async fn restore_of(&mut self, home: &BoxId) -> Result<Option<RestoreRow>> {
        self.first("SELECT * FROM checkpoint_restores WHERE box_id = $1 OR overlay_id = $1", &[home]).await
    }

    pub async fn open_restores(&mut self) -> Result<Vec<RestoreRow>> {
        self.all("SELECT * FROM checkpoint_restores", &[]).await
    }
}

impl Writer {
    pub async fn add_restore(&mut self, row: &RestoreRow) -> Result<()> {
        let RestoreRow { box_id, overlay_id, stage, is_decided } = row;
        let sql =
            "INSERT INTO checkpoint_restores (box_id, overlay_id, stage, is_decided) VALUES ($1, $2, $3, $4)";
        self.run(sql, &[box_id, overlay_id, stage, is_decided]).await
    }

    pub async fn decide_restore(&mut self, of: &BoxId) -> Result<()> {
        self.run("UPDATE checkpoint_restores SET is_decided = 1 WHERE box_id = $1", &[of]).await
    }

    pub async fn remove_restore(&mut self, of: &BoxId) -> Result<()> {
        self.run("DELETE FROM checkpoint_restores WHERE box_id = $1", &[of]).await
    }
}
