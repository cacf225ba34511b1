//! Backups that go to a folder on the server. They are encrypted for the recovery key, so no passphrase is stored.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use age::pq::Recipient;
use bytes::Bytes;
use futures::{Stream, StreamExt};
use rowhouse_store::backups::BackupRow;
use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;

use super::format::Summary;
use super::outlet::Outlet;
use super::{Backup, BackupError, BackupState, RecoveryKeyState};
use crate::access::Operator;
use crate::edges::Lease;
use crate::{Control, Result, Timestamp};

/// Of a file until it is whole and on disk.
const DRAFT_ENDING: &str = "partial";

pub(super) fn file_name(started_at: i64) -> String {
    Timestamp(started_at).instant().strftime("rowhouse-%Y%m%dT%H%M%S%.3fZ.age").to_string()
}

impl Control {
    /// Returns once it has begun.
    pub async fn start_backup(self: &Arc<Self>, operator: &Operator) -> Result<Backup> {
        self.destination().await?;
        let turn = self.turn_to_back_up().await?;
        let row = self.note_start(&turn, Some(file_name), Some(operator)).await?;
        let (control, begun) = (self.clone(), row.clone().into());
        self.spawn_until_shutdown(async move { control.back_up_to_folder(turn, row).await });
        Ok(begun)
    }

    /// The folder, and whom its files are for.
    pub(super) async fn destination(&self) -> Result<(&Path, Recipient)> {
        let folder = self.backups.folder.as_deref().ok_or(BackupError::NoFolder)?;
        match self.recovery_key().await? {
            (RecoveryKeyState::Confirmed, Some(recipient)) => Ok((folder, recipient)),
            (_, Some(_)) => Err(BackupError::Unconfirmed.into()),
            (_, None) => Err(BackupError::NoRecoveryKey.into()),
        }
    }

    pub(super) async fn back_up_to_folder(self: &Arc<Self>, _turn: Lease, mut row: BackupRow) {
        let outcome = self.write_backup(&mut row).await;
        self.remove_draft(&row).await;
        self.note_end(&mut row, outcome).await;
        if let Err(error) = self.remove_old_backups().await {
            tracing::warn!(%error, "old backups are not deleted yet");
        }
    }

    async fn write_backup(self: &Arc<Self>, row: &mut BackupRow) -> Result<Summary> {
        let unwritten = |error| BackupError::Disk("write to the folder for backups", error);
        let (folder, recipient) = self.destination().await?;
        let path = folder.join(row.file.as_deref().unwrap_or_default());
        let (draft, (outlet, pieces)) = (path.with_added_extension(DRAFT_ENDING), Outlet::new());
        let make = async {
            let made = self.make_backup(&recipient, &outlet, row).await;
            outlet.end().await;
            made
        };
        let (made, written) = tokio::join!(make, self.write_draft(folder, &draft, pieces));
        let summary = written.map_err(unwritten).map_err(Into::into).and(made)?;
        fs::rename(&draft, &path).await.map_err(unwritten)?;
        File::open(folder).await.map_err(unwritten)?.sync_all().await.map_err(unwritten)?;
        Ok(summary)
    }

    pub(super) async fn remove_draft(&self, row: &BackupRow) {
        if let (Some(folder), Some(file)) = (&self.backups.folder, &row.file) {
            _ = fs::remove_file(folder.join(file).with_added_extension(DRAFT_ENDING)).await;
        }
    }

    /// Only files that this installation made. Incomplete ones are counted apart, so none displaces a whole one.
    async fn remove_old_backups(&self) -> Result<()> {
        let (Some(schedule), Some(folder)) =
            (self.store.read().backup_schedule().await?, &self.backups.folder)
        else {
            return Ok(());
        };
        let (mut whole, mut incomplete) = (0, 0);
        for row in self.store.read().backups_to_folder().await? {
            let newer = match BackupState::of(&row) {
                BackupState::Whole => {
                    whole += 1;
                    whole - 1
                }
                BackupState::Incomplete => {
                    incomplete += 1;
                    whole.max(incomplete - 1)
                }
                BackupState::Running | BackupState::Failed => continue,
            };
            if newer >= schedule.keep {
                match fs::remove_file(folder.join(row.file.unwrap_or_default())).await {
                    Err(error) if error.kind() != ErrorKind::NotFound => {
                        return Err(BackupError::Disk("delete from the folder for backups", error).into());
                    }
                    _ => {}
                }
                let mut writer = self.store.write().await?;
                writer.remove_backup(row.started_at).await?;
                writer.commit().await?;
            }
        }
        Ok(())
    }

    async fn write_draft(
        &self,
        folder: &Path,
        draft: &Path,
        mut pieces: impl Stream<Item = Option<Bytes>> + Unpin,
    ) -> io::Result<()> {
        fs::create_dir_all(folder).await?;
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(draft).await?;
        let device = file.metadata().await?.dev();
        let shared =
            self.disk.as_ref().filter(|disk| disk.folder.metadata().is_ok_and(|it| it.dev() == device));
        while let Some(Some(piece)) = pieces.next().await {
            // Eating into the reserve would stop every box.
            let room = shared.and_then(|disk| Some(disk.bytes()?.0.saturating_sub(disk.reserve_bytes())));
            if room.is_some_and(|room| room < piece.len() as u64) {
                return Err(io::Error::other("its disk has no more than the database's reserve left"));
            }
            file.write_all(&piece).await?;
        }
        file.flush().await?;
        file.sync_all().await
    }
}
