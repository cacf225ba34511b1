//! The timers of checkpoints, and whether a box has run since its last.

use rowhouse_contract::ids::{BoxId, CheckpointId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct TimerRow {
        box_id: BoxId,
        every_hours: u32,
        keep: usize,
        due_at: i64,
        /// The checkpoint that was last begun, unless the box has run since.
        saved_as: Option<CheckpointId>,
        /// Why the timer's last checkpoint failed.
        trouble: Option<String>,
    }
}

record! {
    /// What whoever has started a box must know, in one query.
    pub struct StartMarks {
        is_being_restored: bool,
        /// Its timer takes it to be unchanged.
        is_saved: bool,
    }
}

impl Reader {
    pub async fn checkpoint_timer(&mut self, of: &BoxId) -> Result<Option<TimerRow>> {
        self.first("SELECT * FROM checkpoint_timers WHERE box_id = $1", &[of]).await
    }

    pub async fn next_checkpoint_timers(&mut self, limit: usize) -> Result<Vec<TimerRow>> {
        self.all("SELECT * FROM checkpoint_timers ORDER BY due_at LIMIT $1", &[&limit]).await
    }

    pub async fn start_marks(&mut self, of: &BoxId) -> Result<StartMarks> {
        let sql = "SELECT (SELECT COUNT(*) FROM checkpoint_restores WHERE box_id = $1) AS is_being_restored,
                          (SELECT COUNT(saved_as) FROM checkpoint_timers WHERE box_id = $1) AS is_saved";
        Ok(self.first(sql, &[of]).await?.unwrap_or(StartMarks { is_being_restored: false, is_saved: false }))
    }
}

impl Writer {
    pub async fn put_checkpoint_timer(&mut self, row: &TimerRow) -> Result<()> {
        let TimerRow { box_id, every_hours, keep, due_at, saved_as, trouble } = row;
        let sql = "INSERT INTO checkpoint_timers (box_id, every_hours, keep, due_at, saved_as, trouble)
                   VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (box_id) DO UPDATE SET every_hours = $2, keep = $3, due_at = $4, saved_as = $5, trouble = $6";
        self.run(sql, &[box_id, every_hours, keep, due_at, saved_as, trouble]).await
    }

    pub async fn remove_checkpoint_timer(&mut self, of: &BoxId) -> Result<()> {
        self.run("DELETE FROM checkpoint_timers WHERE box_id = $1", &[of]).await
    }

    /// Does nothing for a box without a timer.
    pub async fn set_saved_as(&mut self, of: &BoxId, checkpoint: Option<CheckpointId>) -> Result<()> {
        self.run("UPDATE checkpoint_timers SET saved_as = $2 WHERE box_id = $1", &[of, &checkpoint]).await
    }

    pub async fn set_timer_trouble(&mut self, of: &BoxId, trouble: Option<String>) -> Result<()> {
        self.run("UPDATE checkpoint_timers SET trouble = $2 WHERE box_id = $1", &[of, &trouble]).await
    }
}
