//! The Library gRPC service, which the orchestrator and a pod's guest both serve.

use std::io;
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::library_server::{Library, LibraryServer};
use rowhouse_contract::proto::{BundlePiece, Done, Fault, KeepBundles, MissingBundles};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tonic::{Code, Request, Response, Status, Streaming};

use crate::{ARCHIVE_BYTES, Shelf};

/// Bundles that are taken at once, each with its archive in memory. More wait their turn.
const PUTS: usize = 4;

/// How long the next piece of a bundle may take.
const PIECE_WAIT: Duration = Duration::from_secs(60);

/// Whoever has the shelves of one or more boxes.
pub trait Keeper: Send + Sync + 'static {
    /// Does `job` where it may wait for the disk, and while no other has that box's shelf.
    fn work<T: Send + 'static>(
        &self,
        id: BoxId,
        job: impl FnOnce(&mut Shelf) -> io::Result<T> + Send + 'static,
    ) -> impl Future<Output = io::Result<T>> + Send;
}

pub struct LibraryService<K> {
    keeper: K,
    puts: Semaphore,
}

impl<K: Keeper> LibraryService<K> {
    pub fn server(keeper: K) -> LibraryServer<Self> {
        LibraryServer::new(Self { keeper, puts: Semaphore::new(PUTS) })
    }
}

#[tonic::async_trait]
impl<K: Keeper> Library for LibraryService<K> {
    async fn keep(&self, request: Request<KeepBundles>) -> Result<Response<MissingBundles>, Status> {
        let KeepBundles { box_id, bundles } = request.into_inner();
        let missing = self.keeper.work(box_id.parse()?, move |shelf| shelf.keep(&bundles)).await;
        Ok(Response::new(MissingBundles { folders: missing.map_err(failure)? }))
    }

    async fn put(&self, request: Request<Streaming<BundlePiece>>) -> Result<Response<Done>, Status> {
        let _turn = self.puts.acquire().await;
        let mut pieces = request.into_inner();
        let BundlePiece { box_id, bundle, zip: mut whole } = next(&mut pieces).await?.unwrap_or_default();
        while let Some(piece) = next(&mut pieces).await? {
            if whole.len() + piece.zip.len() > ARCHIVE_BYTES {
                return Err(failure(io::ErrorKind::FileTooLarge.into()));
            }
            whole.extend(piece.zip);
        }
        let put = move |shelf: &mut Shelf| shelf.put(&bundle.unwrap_or_default(), &whole);
        self.keeper.work(box_id.parse()?, put).await.map_err(failure)?;
        Ok(Response::new(Done {}))
    }
}

async fn next(pieces: &mut Streaming<BundlePiece>) -> Result<Option<BundlePiece>, Status> {
    timeout(PIECE_WAIT, pieces.message()).await.map_err(|late| failure(late.into()))?
}

fn failure(error: io::Error) -> Status {
    let remedy = "Stop the box and try again. If it goes on, the operator should check for a full disk.";
    Fault::new(format!("The box's skills and shared files could not be put in place: {error}."), remedy)
        .into_status(Code::Unavailable)
}
