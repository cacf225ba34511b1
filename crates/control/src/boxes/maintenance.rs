//! How a whole home leaves and enters storage: through a maintenance box, which is our guest alone.
//!
//! An archive is hostile, as a box chose all that is in it. Here it is only counted and passed on.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::packed_home::Kind;
use rowhouse_contract::proto::{BoxSpec, HomePiece, Limits, PackHomeRequest};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_stream::wrappers::ReceiverStream;

use super::{HeldBox, Progress, box_ref, tree_id};
use crate::backups::BackupError;
use crate::quotas::QuotaName;
use crate::{Control, Error, Result};

/// With room for the names in a folder of millions, and for a runtime such as gVisor.
const LIMITS: Limits = Limits { memory_mib: 512, cpu_millis: 1000, max_processes: 128 };

/// Of one home's archive, and the time for packing or filling it.
const HOME_BYTES: u64 = 256 << 30;
pub(super) const HOME_TIME: Duration = Duration::from_hours(6);

/// What any home's archive may take, and how many times the home's measured size on top of that: tar has headers, and
/// a file system may compress.
const SLACK_BYTES: u64 = 64 << 20;
const GROWTH: u64 = 4;

/// How long the next piece may take. A large folder is listed before any of it is sent.
const PIECE_WAIT: Duration = Duration::from_mins(5);

/// The pieces that wait for a box that is being filled.
const QUEUE: usize = 4;

impl Control {
    /// The home as a tar archive. Its own box may run meanwhile. If the archive is not all of the home, the stream ends
    /// with an error; after [`BackupError::LeftOut`] it is well formed all the same.
    pub(crate) fn pack_home(self: &Arc<Self>, id: &BoxId) -> BoxStream<'static, Result<Bytes>> {
        let (control, id) = (self.clone(), id.clone());
        Box::pin(async_stream::try_stream! {
            let _no_restore = control.keep_from_restores(&id).await?;
            let mut archive = control.pack(&id, None);
            while let Some(piece) = archive.try_next().await? {
                yield piece;
            }
        })
    }

    /// The same, or only what is in one folder. The caller must know that no checkpoint is being restored there.
    pub(crate) fn pack(
        self: &Arc<Self>,
        id: &BoxId,
        folder: Option<String>,
    ) -> BoxStream<'static, Result<Bytes>> {
        let (control, id) = (self.clone(), id.clone());
        Box::pin(async_stream::try_stream! {
            control.await_filled(&id, &Progress::default()).await?;
            let needs_home = control.store.read().has_home(&id).await?;
            let held = control.hold_maintenance_box(&id, needs_home).await?;
            let (mut client, _hang_up) = held.maintenance().await?;
            let opened = held.promptly(client.pack_home(held.guest.request(PackHomeRequest { folder }))).await?;
            let mut pieces = held.explained(opened).await?.into_inner();
            let (deadline, mut bytes, mut limit) = (Instant::now() + HOME_TIME, 0, SLACK_BYTES);
            loop {
                let next = timeout_at(deadline.min(Instant::now() + PIECE_WAIT), pieces.message()).await;
                let next = next.ok().filter(|_| Instant::now() < deadline).ok_or(BackupError::HomeTooSlow)?;
                match held.explained(next).await?.and_then(|next| next.kind).ok_or(Error::BoxLost)? {
                    Kind::Piece(piece) => {
                        bytes += piece.len() as u64;
                        (bytes <= HOME_BYTES).then_some(()).ok_or(BackupError::HomeTooLarge(HOME_BYTES))?;
                        // So a small home is never measured, and one that has grown is measured again.
                        if bytes > limit {
                            limit = control.archive_limit(&id).await?;
                            (bytes <= limit).then_some(()).ok_or(BackupError::HomeInflated(limit))?;
                        }
                        yield Bytes::from(piece);
                    }
                    Kind::LeftOut(0) => break,
                    Kind::LeftOut(count) => Err(BackupError::LeftOut(count))?,
                }
            }
        })
    }

    /// Long paths and many names for one file make an archive of any size from a home that takes next to no disk.
    async fn archive_limit(&self, id: &BoxId) -> Result<u64> {
        let (size, row) = (self.home_size(id, true).await?, self.store.read().find_box(id).await?);
        let quota_mib = match &row {
            Some(row) => self.quota(QuotaName::DiskMib, row.into()).await?,
            None => None,
        };
        // A box can overshoot its quota, and a full volume's archive is larger than the volume.
        let volume =
            if row.is_some_and(|row| row.is_tree()) { size.tree_volume_bytes } else { size.volume_bytes };
        let allowed = quota_mib.map(|mib| u64::from(mib) << 20).max(volume);
        let bounds =
            [size.disk_bytes.map(|it| it.saturating_mul(GROWTH)), allowed.map(|it| it.saturating_mul(2))];
        Ok(bounds.into_iter().flatten().max().unwrap_or(HOME_BYTES).saturating_add(SLACK_BYTES))
    }

    /// Stops the box, deletes its home, and makes a new one from an archive. Returns once that is on disk. The caller
    /// must keep the box from starting meanwhile.
    pub(crate) async fn fill_home(
        self: &Arc<Self>,
        id: &BoxId,
        archive: BoxStream<'_, Result<Bytes>>,
    ) -> Result<()> {
        self.peers.ask_orchestrator(|mut client| async move { client.remove(box_ref(id)).await }).await?;
        let held = self.hold_maintenance_box(id, false).await?;
        let (mut client, _hang_up) = held.maintenance().await?;
        let (feeding, queue) = feed(archive.map_ok(in_pieces).try_flatten().boxed());
        let call = async { held.explained(client.fill_home(held.guest.request(queue)).await).await };
        let both = timeout(HOME_TIME, async { tokio::try_join!(feeding, call) }).await;
        if both.map_err(|_| BackupError::HomeTooSlow)??.1.into_inner().cut_short {
            tracing::warn!(%id, "a home was filled from an archive that breaks off");
        }
        Ok(())
    }

    /// It stops as soon as it is let go of. No member holds it, so no broker would give it a grant.
    pub(crate) async fn hold_maintenance_box(
        self: &Arc<Self>,
        home: &BoxId,
        needs_home: bool,
    ) -> Result<HeldBox> {
        let tree = self.tree_of(home).await?;
        let needs_rooms = match &tree {
            Some(tree) if tree != home => self.store.read().has_home(tree).await?,
            _ => false,
        };
        let id = BoxId::random();
        let spec = BoxSpec {
            box_id: id.to_string(),
            agent: "maintenance".into(),
            public_key: self.guests.public_key(),
            limits: Some(LIMITS),
            idle: Some(super::stops_after(0)),
            maintains: Some(home.to_string()),
            needs_home,
            rooms: tree.as_ref().map(BoxId::to_string),
            needs_rooms,
            ..BoxSpec::default()
        };
        self.hold_as_specified(&id, spec, Progress::default()).await
    }

    /// The tree that a shared box has at `/rooms`. For a tree, itself.
    pub(crate) async fn tree_of(&self, id: &BoxId) -> Result<Option<BoxId>> {
        let row = self.store.read().find_box(id).await?;
        let shared = row.filter(|row| row.holder.is_shared() && row.connector_id().is_none());
        Ok(shared.map(|row| tree_id(&row.org_id, &row.team_id, &row.holder)))
    }
}

pub(super) fn in_pieces(bytes: Bytes) -> BoxStream<'static, Result<HomePiece>> {
    let pieces = bytes.chunks(CHUNK_BYTES).map(|piece| Ok(HomePiece { piece: piece.to_vec() }));
    stream::iter(pieces.collect::<Vec<_>>()).boxed()
}

/// A call's stream cannot fail, so it gets a queue, and the future that fills this has the error.
pub(super) fn feed<'a, T: Send + 'static>(
    mut pieces: BoxStream<'a, Result<T>>,
) -> (BoxFuture<'a, Result<()>>, ReceiverStream<T>) {
    let (sender, queue) = mpsc::channel(QUEUE);
    let feeding = async move {
        while let Some(piece) = pieces.try_next().await? {
            // The call's own answer says why it takes no more.
            if sender.send(piece).await.is_err() {
                break;
            }
        }
        Ok(())
    };
    (Box::pin(feeding), ReceiverStream::new(queue))
}
