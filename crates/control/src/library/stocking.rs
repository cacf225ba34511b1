//! Bringing a box's library up to date.
//!
//! The orchestrator writes that of a box on its machine, where the box cannot. Nothing outside a pod can write into
//! it, so there the guest does. Either way a box has a copy of its own, and nothing is ever read back from it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::library_client::LibraryClient;
use rowhouse_contract::proto::{BundlePiece, BundleVersion, Fault, KeepBundles};
use rowhouse_store::{BundleRow, objects};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::wrappers::ReceiverStream;

use super::folder;
use crate::access::OpenBox;
use crate::boxes::HeldBox;
use crate::peers::ask_orchestrator_through;
use crate::{Control, Error, Result};

/// How long one bundle may take to reach a box, with its wait for others'.
const PUT_WAIT: Duration = Duration::from_mins(5);

/// Pieces of a bundle that wait to be sent.
const PUT_QUEUE: usize = 4;

/// Tries, each of which can find that a bundle was replaced or removed since the list was read.
const TRIES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stocking {
    /// Whatever this edge last sent, if another edge or the pod itself can have changed it since.
    Thorough,
    /// Only if the bundles are others than this edge last sent to this run of the box.
    IfChanged,
}

impl Control {
    pub(crate) async fn stock_library(&self, open: &OpenBox, held: &HeldBox, how: Stocking) -> Result<()> {
        for _ in 1..TRIES {
            match self.try_to_stock(open, held, how).await {
                Err(Error::Objects(objects::Error::NotFound)) => {}
                outcome => return outcome,
            }
        }
        self.try_to_stock(open, held, how).await
    }

    async fn try_to_stock(&self, open: &OpenBox, held: &HeldBox, how: Stocking) -> Result<()> {
        let mut stocked = timeout(PUT_WAIT, held.guest.stocked.lock()).await.map_err(|_| Error::BoxLost)?;
        let library = self.library_in(open).await?;
        let mut hasher = DefaultHasher::new();
        library.values().for_each(|row| (&row.name, &row.hash).hash(&mut hasher));
        let digest = hasher.finish();
        let others_write = self.edges.are_possible() || held.guest.is_remote();
        if *stocked == Some(digest) && !(how == Stocking::Thorough && others_write) {
            return Ok(());
        }
        *stocked = None;

        let wanted =
            KeepBundles { box_id: open.id().to_string(), bundles: library.values().map(version).collect() };
        let missing = match held.guest.library() {
            Some(mut guest) => held
                .explained(held.promptly(guest.keep(held.guest.request(wanted))).await?)
                .await?
                .into_inner(),
            None => {
                let keep = |mut client: LibraryClient<_>| {
                    let wanted = wanted.clone();
                    async move { client.keep(wanted).await }
                };
                ask_orchestrator_through(&self.peers.library, keep).await?
            }
        };
        // A guest may name any folder, and any number of times.
        for (folder, row) in &library {
            if missing.folders.contains(folder) {
                timeout(PUT_WAIT, self.put_bundle(open, held, row)).await.map_err(|_| Error::BoxLost)??;
            }
        }
        *stocked = Some(digest);
        Ok(())
    }

    async fn put_bundle(&self, open: &OpenBox, held: &HeldBox, row: &BundleRow) -> Result<()> {
        let mut archive = if row.draft {
            stream::iter([Ok(self.zip_on_trial(open.id()).await?.into())]).boxed()
        } else {
            self.archive(row).await?.pieces
        };
        let first =
            BundlePiece { box_id: open.id().to_string(), bundle: Some(version(row)), zip: Vec::new() };
        let (pieces, queued) = mpsc::channel(PUT_QUEUE);
        let feed = async move {
            // If the call has ended, it says why.
            _ = pieces.send(first).await;
            while let Some(bytes) = archive.try_next().await.map_err(Error::Objects)? {
                for zip in bytes.chunks(CHUNK_BYTES) {
                    _ = pieces.send(BundlePiece { zip: zip.to_vec(), ..BundlePiece::default() }).await;
                }
            }
            Ok(())
        };
        let queued = ReceiverStream::new(queued);
        let call = async {
            match held.guest.library() {
                Some(mut guest) => held.explained(guest.put(held.guest.request(queued)).await).await,
                None => self.peers.library.clone().put(queued).await.map_err(|status| {
                    Fault::from_status(&status).map_or(Error::PeerDown("orchestrator"), Error::BoxUnavailable)
                }),
            }
        };
        tokio::try_join!(feed, call).map(drop)
    }
}

fn version(row: &BundleRow) -> BundleVersion {
    BundleVersion { folder: folder(row), version: row.hash.clone() }
}
