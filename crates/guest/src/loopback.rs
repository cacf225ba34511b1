//! The Loopback contract: the edge's connections to what listens in the box.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use bytes::Bytes;
use futures::future::{self, BoxFuture};
use futures::stream::BoxStream;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::port_input::Kind;
use rowhouse_contract::proto::{Fault, PortInput, PortOutput, loopback_server};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::io::ReaderStream;
use tonic::{Code, Request, Response, Status, Streaming};

use crate::desktop::Desktop;

/// Pieces of a program's output that wait for the caller. When it is full, the program waits.
const QUEUE: usize = 4;

type Outputs = mpsc::Sender<Result<PortOutput, Status>>;

pub(crate) struct Loopback {
    pub(crate) desktop: Arc<Desktop>,
}

#[tonic::async_trait]
impl loopback_server::Loopback for Loopback {
    type DialStream = BoxStream<'static, Result<PortOutput, Status>>;

    async fn dial(
        &self,
        request: Request<Streaming<PortInput>>,
    ) -> Result<Response<Self::DialStream>, Status> {
        let mut inputs = request.into_inner();
        let refusal = |cause: &str, remedy: &str| Fault::new(cause, remedy).into_status(Code::Unavailable);
        match inputs.message().await?.and_then(|input| input.kind) {
            Some(Kind::Port(port)) => {
                let stream = connect(port).await.map_err(|_| {
                    let cause = format!("Nothing in the box listens on port {port}.");
                    refusal(&cause, "Start the server there, or check the port.")
                })?;
                Ok(carry(inputs, stream.into_split(), Box::pin(future::pending())))
            }
            Some(Kind::Screen(viewer)) => {
                let admitted = self.desktop.clone().admit(viewer.is_onlooker).await;
                let (stream, end) =
                    admitted.map_err(|_| refusal("The screen is not on show.", "Try again later."))?;
                Ok(carry(inputs, stream.into_split(), end))
            }
            _ => Err(Status::invalid_argument("a dial begins with `port` or `screen`")),
        }
    }
}

/// Until both directions have closed, the caller has gone or `end` returns.
fn carry(
    inputs: Streaming<PortInput>,
    (from, to): (impl AsyncRead + Send + Unpin + 'static, impl AsyncWrite + Send + Unpin + 'static),
    end: BoxFuture<'static, ()>,
) -> Response<BoxStream<'static, Result<PortOutput, Status>>> {
    let (outputs, queue) = mpsc::channel(QUEUE);
    tokio::spawn(async move {
        tokio::select! {
            biased;
            () = end => {}
            () = outputs.closed() => {}
            _ = async { tokio::join!(feed(inputs, to), forward(from, &outputs)) } => {}
        }
    });
    Response::new(Box::pin(ReceiverStream::new(queue)))
}

/// A server that was told `localhost` may have bound either address.
async fn connect(port: u32) -> io::Result<TcpStream> {
    let port = u16::try_from(port).map_err(io::Error::other)?;
    let stream = match TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await {
        Ok(stream) => stream,
        Err(_) => TcpStream::connect((Ipv6Addr::LOCALHOST, port)).await?,
    };
    stream.set_nodelay(true).map(|()| stream)
}

/// Dropping `to` closes that direction.
async fn feed(mut inputs: Streaming<PortInput>, mut to: impl AsyncWrite + Unpin) {
    while let Ok(Some(PortInput { kind: Some(Kind::Data(data)) })) = inputs.message().await
        && to.write_all(&data).await.is_ok()
    {}
}

async fn forward(from: impl AsyncRead + Unpin, outputs: &Outputs) {
    let pieces = ReaderStream::with_capacity(from, CHUNK_BYTES).map_while(Result::ok);
    let mut pieces = pieces.chain(tokio_stream::once(Bytes::new()));
    while let Some(data) = pieces.next().await
        && outputs.send(Ok(PortOutput { data })).await.is_ok()
    {}
}
