//! The schedule, the backups that were made, and the recovery keys that were confirmed.

use crate::values::{Number, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct BackupScheduleRow {
        every_hours: u32,
        at_minute: u32,
        keep: usize,
    }
}

record! {
    pub struct BackupRow {
        started_at: i64,
        /// `None` for one that was downloaded.
        file: Option<String>,
        state: String,
        ended_at: Option<i64>,
        bytes: u64,
        homes_done: u64,
        homes: u64,
        cause: String,
        remedy: String,
    }
}

record! {
    /// When they ended.
    pub struct LastBackups {
        /// Of a whole one, to the folder or downloaded.
        succeeded_at: Option<i64>,
        /// Of one to the folder that failed or is incomplete. Whoever downloads one sees how it ends.
        failed_at: Option<i64>,
    }
}

impl Reader {
    pub async fn backup_schedule(&mut self) -> Result<Option<BackupScheduleRow>> {
        self.first("SELECT * FROM backup_schedule", &[]).await
    }

    /// Newest first.
    pub async fn backups(&mut self, started_before: i64, limit: usize) -> Result<Vec<BackupRow>> {
        let sql = "SELECT * FROM backups WHERE started_at < $1 ORDER BY started_at DESC LIMIT $2";
        self.all(sql, &[&started_before, &limit]).await
    }

    /// Those that were made to the folder, newest first.
    pub async fn backups_to_folder(&mut self) -> Result<Vec<BackupRow>> {
        self.all("SELECT * FROM backups WHERE file IS NOT NULL ORDER BY started_at DESC", &[]).await
    }

    pub async fn last_backups(&mut self) -> Result<LastBackups> {
        let sql = "SELECT (SELECT MAX(ended_at) FROM backups WHERE state = 'whole') AS succeeded_at,
                          (SELECT MAX(ended_at) FROM backups WHERE state <> 'whole' AND file IS NOT NULL) AS failed_at";
        Ok(self.first(sql, &[]).await?.unwrap_or(LastBackups { succeeded_at: None, failed_at: None }))
    }

    pub async fn is_recovery_key_confirmed(&mut self, fingerprint: &str) -> Result<bool> {
        let sql = "SELECT COUNT(*) AS number FROM confirmed_recovery_keys WHERE fingerprint = $1";
        Ok(self.first(sql, &[&fingerprint]).await?.is_some_and(|Number { number }| number > 0))
    }
}

impl Writer {
    pub async fn set_backup_schedule(&mut self, schedule: Option<&BackupScheduleRow>) -> Result<()> {
        self.run("DELETE FROM backup_schedule", &[]).await?;
        let Some(BackupScheduleRow { every_hours, at_minute, keep }) = schedule else { return Ok(()) };
        let sql =
            "INSERT INTO backup_schedule (only_row, every_hours, at_minute, keep) VALUES (1, $1, $2, $3)";
        self.run(sql, &[every_hours, at_minute, keep]).await
    }

    pub async fn put_backup(&mut self, row: &BackupRow) -> Result<()> {
        let BackupRow { started_at, file, state, ended_at, bytes, homes_done, homes, cause, remedy } = row;
        let sql = "INSERT INTO backups (started_at, file, state, ended_at, bytes, homes_done, homes, cause, remedy)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
                   ON CONFLICT (started_at) DO UPDATE
                   SET state = $3, ended_at = $4, bytes = $5, homes_done = $6, homes = $7, cause = $8, remedy = $9";
        self.run(sql, &[started_at, file, state, ended_at, bytes, homes_done, homes, cause, remedy]).await
    }

    pub async fn remove_backup(&mut self, started_at: i64) -> Result<()> {
        self.run("DELETE FROM backups WHERE started_at = $1", &[&started_at]).await
    }

    /// Of those that have left no file here, all but the newest `kept`.
    pub async fn forget_old_backups(&mut self, kept: usize) -> Result<()> {
        let sql = "DELETE FROM backups WHERE (file IS NULL OR state = 'failed') AND started_at NOT IN
                   (SELECT started_at FROM backups WHERE file IS NULL OR state = 'failed' ORDER BY started_at DESC LIMIT $1)";
        self.run(sql, &[&kept]).await
    }

    pub async fn confirm_recovery_key(&mut self, fingerprint: &str) -> Result<()> {
        let sql = "INSERT INTO confirmed_recovery_keys (fingerprint) VALUES ($1) ON CONFLICT DO NOTHING";
        self.run(sql, &[&fingerprint]).await
    }
}
