//! How one folder crosses from a tree into another, and how a home is replaced by a folder in it.
//!
//! No box has two trees, so a folder goes as an archive between two maintenance boxes. The copy thus shares no hard
//! link with what stays behind, and a link in it leads only to what is in its new tree.

use std::sync::Arc;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::folder_piece::Kind;
use rowhouse_contract::proto::{Fault, FolderPiece, HomePiece, RemoveFolderRequest, SwapHomeRequest};
use tokio::time::timeout;
use tonic::Code;

use super::maintenance::{HOME_TIME, feed, in_pieces};
use super::{HeldBox, Progress};
use crate::backups::BackupError;
use crate::fields::guest_fault;
use crate::{Control, Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct TreeFolder<'a> {
    /// It must be in the database.
    pub(crate) tree: &'a BoxId,
    /// From `/rooms`. No link on it is followed.
    pub(crate) path: &'a str,
}

impl Control {
    /// The copy appears whole or not at all, replaces nothing, and is on disk when this returns. What a box changes
    /// in the original meanwhile may be missed.
    pub(crate) async fn copy_folder(
        self: &Arc<Self>,
        from: TreeFolder<'_>,
        to: TreeFolder<'_>,
    ) -> Result<()> {
        self.fill_folder(to, self.pack(from.tree, Some(from.path.to_owned()))).await.map_err(of_a_folder)
    }

    /// Unpacks an archive into a new folder at the top of a home, for [`Self::swap_home`]. It changes nothing else.
    pub(crate) async fn stage_home(
        self: &Arc<Self>,
        home: &BoxId,
        stage: &str,
        archive: BoxStream<'_, Result<Bytes>>,
    ) -> Result<()> {
        self.fill_folder(TreeFolder { tree: home, path: &format!("{stage}/filled/files") }, archive).await
    }

    /// Replaces all that the home holds with what was staged. If it fails, it must be called again before any other use
    /// of the home.
    pub(crate) async fn swap_home(self: &Arc<Self>, home: &BoxId, stage: &str) -> Result<()> {
        let held = self.open_tree(home).await?;
        let (mut client, _hang_up) = held.maintenance().await?;
        let request = held.guest.request(SwapHomeRequest { stage: stage.to_owned() });
        let answer = timeout(HOME_TIME, client.swap_home(request)).await;
        held.explained(answer.map_err(|_| BackupError::HomeTooSlow)?).await.map(drop)
    }

    async fn fill_folder(
        self: &Arc<Self>,
        to: TreeFolder<'_>,
        archive: BoxStream<'_, Result<Bytes>>,
    ) -> Result<()> {
        let held = self.open_tree(to.tree).await?;
        let (mut client, _hang_up) = held.maintenance().await?;
        // No maintenance box is stopped for the disk that it fills.
        let archive = archive.map(|piece| self.check_reserve(0).and(piece)).map_ok(in_pieces).try_flatten();
        let archive = archive.map_ok(|HomePiece { piece }| Kind::Piece(piece));
        // An archive that is not whole ends with an error, so the last of these is then never sent.
        let [first, last] =
            [Kind::Folder(to.path.to_owned()), Kind::IsWhole(true)].map(|kind| stream::iter([Ok(kind)]));
        let pieces = first.chain(archive).chain(last).map_ok(|kind| FolderPiece { kind: Some(kind) });
        let (feeding, queue) = feed(pieces.boxed());
        let call = async {
            match client.fill_folder(held.guest.request(queue)).await {
                Err(status)
                    if status.code() == Code::ResourceExhausted
                        && let Some(fault) = Fault::from_status(&status) =>
                {
                    Err(Error::DiskFull(guest_fault(fault)))
                }
                answer => held.explained(answer).await,
            }
        };
        let both = timeout(HOME_TIME, async { tokio::try_join!(feeding, call) }).await;
        both.unwrap_or(Err(BackupError::HomeTooSlow.into())).map(drop)
    }

    /// It goes in one step, with all that a copy which was cut off has left. It need not be there.
    pub(crate) async fn remove_folder(self: &Arc<Self>, folder: TreeFolder<'_>) -> Result<()> {
        let held = self.open_tree(folder.tree).await?;
        let (mut client, _hang_up) = held.maintenance().await?;
        let request = held.guest.request(RemoveFolderRequest { folder: folder.path.to_owned() });
        let answer = timeout(HOME_TIME, client.remove_folder(request)).await;
        held.explained(answer.map_err(|_| of_a_folder(BackupError::HomeTooSlow.into()))?).await.map(drop)
    }

    /// Makes the tree if it is new.
    async fn open_tree(self: &Arc<Self>, tree: &BoxId) -> Result<HeldBox> {
        self.await_filled(tree, &Progress::default()).await?;
        let needs_home = self.store.read().has_home(tree).await?;
        let held = self.hold_maintenance_box(tree, needs_home).await?;
        self.note_home(tree, true).await?;
        Ok(held)
    }
}

/// Those errors speak of a home and its member.
fn of_a_folder(error: Error) -> Error {
    let cause = match error {
        Error::Backup(BackupError::HomeTooSlow) => "The folder took too long.".into(),
        Error::Backup(BackupError::HomeTooLarge(limit) | BackupError::HomeInflated(limit)) => {
            format!("The folder's archive is larger than {} MiB.", limit >> 20)
        }
        Error::Backup(BackupError::LeftOut(count)) => {
            format!("The folder has files that cannot be read or lie too deep: {count}.")
        }
        other => return other,
    };
    Error::BoxUnavailable(Fault::new(cause, "Delete what it does not need in the workbench, and try again."))
}
