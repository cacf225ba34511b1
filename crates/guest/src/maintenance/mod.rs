//! The guest of a maintenance box. It packs or fills a home or one folder of it, runs no program, and has no way out.

mod folders;
#[cfg(feature = "fuzz")]
pub(crate) mod fuzz;
mod image;
mod node;
mod pack;
mod swap;
#[cfg(test)]
mod tests;
mod unpack;

use std::convert::Infallible;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use bytes::{Buf, Bytes};
use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::maintenance_server::{Maintenance, MaintenanceServer};
use rowhouse_contract::proto::packed_home::Kind;
use rowhouse_contract::proto::{
    Fault, FolderChanged, FolderPiece, GuestSetup, HomeFilled, HomePiece, ImagePiece, ImageUnpacked,
    PackHomeRequest, PackedHome, RemoveFolderRequest, SwapHomeRequest, folder_piece,
};
use rowhouse_contract::wire::Callers;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Server;
use tonic::{Code, Request, Response, Status, Streaming};

use self::folders::Place;
use self::node::Node;
use crate::StartError;
use crate::gate::Gate;

/// The pieces that wait between the disk and the caller.
const QUEUE: usize = 4;

/// Packing recurses once for each level of folders.
const STACK_BYTES: usize = 16 << 20;

struct Service {
    home: PathBuf,
}

pub(crate) async fn serve(setup: GuestSetup, callers: Callers) -> Result<Infallible, StartError> {
    let gate = Gate::new(&setup).ok_or(StartError::Setup)?;
    let service = MaintenanceServer::with_interceptor(Service { home: setup.home.into() }, gate);
    Server::builder().add_service(service).serve_with_incoming(callers).await?;
    Err(io::Error::other("its socket has closed").into())
}

#[tonic::async_trait]
impl Maintenance for Service {
    type PackHomeStream = BoxStream<'static, Result<PackedHome, Status>>;

    async fn pack_home(
        &self,
        request: Request<PackHomeRequest>,
    ) -> Result<Response<Self::PackHomeStream>, Status> {
        let PackHomeRequest { folder } = request.into_inner();
        let (home, (sender, pieces)) = (self.home.clone(), mpsc::channel(QUEUE));
        on_a_thread(move || {
            let top = match folder {
                Some(folder) => folders::open(&home, &folder).map_err(about_a_folder("read")),
                None => Node::home(&home).map_err(could_not("read")),
            };
            let out = BufWriter::with_capacity(CHUNK_BYTES, Outgoing(&sender));
            let packed = top.and_then(|top| pack::pack(&top, out).map_err(could_not("read")));
            _ = sender.blocking_send(packed.map(Kind::LeftOut));
        })?;
        let pieces =
            ReceiverStream::new(pieces).map(|piece| piece.map(|kind| PackedHome { kind: Some(kind) }));
        Ok(Response::new(pieces.boxed()))
    }

    async fn fill_home(
        &self,
        request: Request<Streaming<HomePiece>>,
    ) -> Result<Response<HomeFilled>, Status> {
        let (home, mut pieces) = (self.home.clone(), request.into_inner());
        let ((sender, queue), (done, outcome)) = (mpsc::channel(QUEUE), oneshot::channel());
        on_a_thread(move || {
            let mut archive = Incoming::from(queue);
            _ = done.send(match Node::home(&home).and_then(|home| unpack::unpack(home, &mut archive)) {
                Ok(()) => Ok(HomeFilled { cut_short: false }),
                Err(_) if archive.has_ended => Ok(HomeFilled { cut_short: true }),
                Err(error) => Err(error),
            });
        })?;
        // What follows the archive's end, or a failure, is dropped.
        while let Some(HomePiece { piece }) = pieces.message().await? {
            _ = sender.send(piece.into()).await;
        }
        drop(sender);
        let filled = outcome.await.map_err(io::Error::other).flatten();
        let synced = filled.and_then(|filled| node::sync(&self.home).map(|()| filled));
        synced.map(Response::new).map_err(could_not("written"))
    }

    async fn unpack_image(
        &self,
        request: Request<Streaming<ImagePiece>>,
    ) -> Result<Response<ImageUnpacked>, Status> {
        image::receive(self.home.clone(), request.into_inner()).await.map(Response::new)
    }

    async fn fill_folder(
        &self,
        request: Request<Streaming<FolderPiece>>,
    ) -> Result<Response<FolderChanged>, Status> {
        let (home, mut pieces) = (self.home.clone(), request.into_inner());
        let Some(folder_piece::Kind::Folder(folder)) = pieces.message().await?.and_then(|first| first.kind)
        else {
            return Err(Status::invalid_argument("the first piece names no folder"));
        };
        let ((sender, queue), (confirm, confirmed)) = (mpsc::channel(QUEUE), oneshot::channel());
        let filled = change(home, move |home| {
            Place::make(home, &folder)?.fill(|draft| {
                unpack::unpack(draft, Incoming::from(queue))?;
                confirmed.blocking_recv().map_err(|_| io::ErrorKind::UnexpectedEof.into())
            })
        });
        let receive = async move {
            while let Some(kind) = pieces.message().await?.and_then(|next| next.kind) {
                match kind {
                    // What follows the archive's end is dropped.
                    folder_piece::Kind::Piece(piece) => _ = sender.send(piece.into()).await,
                    folder_piece::Kind::IsWhole(true) => {
                        _ = confirm.send(());
                        break;
                    }
                    _ => break,
                }
            }
            Ok::<_, Status>(())
        };
        Ok(tokio::try_join!(filled, receive)?.0)
    }

    async fn remove_folder(
        &self,
        request: Request<RemoveFolderRequest>,
    ) -> Result<Response<FolderChanged>, Status> {
        let RemoveFolderRequest { folder } = request.into_inner();
        change(self.home.clone(), move |home| Place::find(home, &folder)?.map_or(Ok(()), Place::clear)).await
    }

    async fn swap_home(&self, request: Request<SwapHomeRequest>) -> Result<Response<FolderChanged>, Status> {
        let SwapHomeRequest { stage } = request.into_inner();
        change(self.home.clone(), move |home| swap::swap(home, &stage)).await
    }
}

/// Returns once what the job did to a folder is on disk.
async fn change(
    home: PathBuf,
    job: impl FnOnce(&Path) -> io::Result<()> + Send + 'static,
) -> Result<Response<FolderChanged>, Status> {
    let (done, outcome) = oneshot::channel();
    on_a_thread(move || _ = done.send(job(&home).and_then(|()| node::sync(&home))))?;
    let changed = outcome.await.map_err(io::Error::other).flatten();
    changed.map(|()| Response::new(FolderChanged {})).map_err(about_a_folder("written"))
}

fn on_a_thread(job: impl FnOnce() + Send + 'static) -> Result<(), Status> {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(job).map(drop).map_err(could_not("opened"))
}

/// An error's own text can name a member's files, and this one is for the operator too.
fn could_not(what: &'static str) -> impl Fn(io::Error) -> Status {
    move |error| {
        let cause = format!("The home could not be {what}: {}.", error.kind());
        Fault::new(cause, "The operator should check the disk that holds the homes.")
            .into_status(Code::Unavailable)
    }
}

/// What lies in a tree is for its people to put right.
fn about_a_folder(what: &'static str) -> impl Fn(io::Error) -> Status {
    move |error| {
        let (cause, remedy) = match error.kind() {
            io::ErrorKind::NotFound => ("The folder is missing.", "Put it back in the workbench."),
            io::ErrorKind::NotADirectory => (
                "A link or a file is in the place of the folder, or of one above it.",
                "Put a real folder there in the workbench.",
            ),
            io::ErrorKind::AlreadyExists => {
                ("Something is already where the folder is to go.", "Move it away in the workbench.")
            }
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                let fault = Fault::new("The disk has no room for the files.", "Delete some, and try again.");
                return fault.into_status(Code::ResourceExhausted);
            }
            _ => return could_not(what)(error),
        };
        Fault::new(cause, remedy).into_status(Code::FailedPrecondition)
    }
}

struct Outgoing<'a>(&'a mpsc::Sender<Result<Kind, Status>>);

impl Write for Outgoing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.0.blocking_send(Ok(Kind::Piece(piece.to_vec()))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Incoming {
    queue: mpsc::Receiver<Bytes>,
    piece: Bytes,
    has_ended: bool,
}

impl From<mpsc::Receiver<Bytes>> for Incoming {
    fn from(queue: mpsc::Receiver<Bytes>) -> Self {
        Self { queue, piece: Bytes::new(), has_ended: false }
    }
}

impl Read for Incoming {
    /// A whole archive says where it ends, so nothing reads beyond the last piece of one.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty() && !buffer.is_empty() {
            let next = self.queue.blocking_recv();
            self.has_ended = next.is_none();
            self.piece = next.ok_or(io::ErrorKind::UnexpectedEof)?;
        }
        let count = self.piece.len().min(buffer.len());
        self.piece.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
