//! The guest of a maintenance box. It packs a home or fills one, runs no program, and has no way out.

mod node;
mod pack;
#[cfg(test)]
mod tests;
mod unpack;

use std::convert::Infallible;
use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;

use bytes::{Buf, Bytes};
use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::maintenance_server::{Maintenance, MaintenanceServer};
use rowhouse_contract::proto::packed_home::Kind;
use rowhouse_contract::proto::{Fault, GuestSetup, HomeFilled, HomePiece, PackHomeRequest, PackedHome};
use rowhouse_contract::wire::Callers;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Server;
use tonic::{Code, Request, Response, Status, Streaming};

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

    async fn pack_home(&self, _: Request<PackHomeRequest>) -> Result<Response<Self::PackHomeStream>, Status> {
        let (home, (sender, pieces)) = (self.home.clone(), mpsc::channel(QUEUE));
        on_a_thread(move || {
            let packed = pack::pack(&home, BufWriter::with_capacity(CHUNK_BYTES, Outgoing(&sender)));
            _ = sender.blocking_send(packed.map(Kind::LeftOut).map_err(could_not("read")));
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
            let mut archive = Incoming { queue, piece: Bytes::new(), has_ended: false };
            _ = done.send(match unpack::unpack(&home, &mut archive) {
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
