//! A connection to a port of a box's loopback, or to its screen. Its bytes pass unread.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{StreamExt, future, stream};
use rowhouse_contract::limits::{CHUNK_BYTES, CONNECTION_TIME};
use rowhouse_contract::proto::loopback_client::LoopbackClient;
use rowhouse_contract::proto::port_input::Kind;
use rowhouse_contract::proto::{PortInput, PortOutput};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, DuplexStream, ReadBuf, ReadHalf, WriteHalf};
use tokio::time::sleep;
use tokio_util::io::ReaderStream;
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::transport::Channel;
use tonic::{Response, Status, Streaming};

use super::{Guest, HeldBox};
use crate::Result;

/// What a dropped tunnel gets to deliver the last that was written to it.
const LINGER: Duration = Duration::from_secs(2);

/// Each direction closes by itself, as in TCP. If the box stops, reading ends and writing fails.
pub struct Tunnel {
    stream: DuplexStream,
    _dropped: DropGuard,
}

impl HeldBox {
    /// The tunnel does not hold the box: keep `self` for as long as it is in use.
    pub(crate) async fn dial(&self, port: u16) -> Result<Tunnel> {
        self.dial_until(port, Box::pin(future::pending())).await
    }

    /// The tunnel is cut when `end` returns, and keeps what `end` owns until it has closed.
    pub(crate) async fn dial_until(&self, port: u16, end: BoxFuture<'static, ()>) -> Result<Tunnel> {
        self.explained(self.promptly(self.guest.tunnel(Kind::Port(port.into()), end)).await?).await
    }
}

impl Guest {
    /// `to` is the first message of a dial. The caller bounds the wait.
    pub(crate) async fn tunnel(&self, to: Kind, end: BoxFuture<'static, ()>) -> Result<Tunnel, Status> {
        let (client, hang_up) = self.for_tunnel().await?;
        let (stream, ours) = tokio::io::duplex(CHUNK_BYTES);
        let (written, to_be_read) = tokio::io::split(ours);
        let outputs = call(client, self, to, written).await?.into_inner();

        let dropped = CancellationToken::new();
        let tunnel = Tunnel { stream, _dropped: dropped.clone().drop_guard() };
        tokio::spawn(async move {
            let (_hang_up, mut to_be_read) = (hang_up, to_be_read);
            tokio::select! {
                _ = pass_on(outputs, &mut to_be_read) => {}
                () = async { dropped.cancelled().await; sleep(LINGER).await } => {}
                () = end => {}
                () = sleep(CONNECTION_TIME) => {}
            }
            let _ = to_be_read.shutdown().await;
        });
        Ok(tunnel)
    }
}

/// Boxed here, as the compiler cannot show that a caller's future is `Send` with this stream's type in it.
fn call(
    mut client: LoopbackClient<Channel>,
    guest: &Guest,
    to: Kind,
    written: ReadHalf<DuplexStream>,
) -> BoxFuture<'static, Result<Response<Streaming<PortOutput>>, Status>> {
    let data = ReaderStream::with_capacity(written, CHUNK_BYTES).filter_map(|read| future::ready(read.ok()));
    let kinds = stream::iter([to]).chain(data.map(Kind::Data));
    let request = guest.request(kinds.map(|kind| PortInput { kind: Some(kind) }));
    Box::pin(async move { client.dial(request).await })
}

async fn pass_on(mut outputs: Streaming<PortOutput>, to: &mut WriteHalf<DuplexStream>) -> io::Result<()> {
    while let Ok(Some(PortOutput { data })) = outputs.message().await {
        if data.is_empty() {
            to.shutdown().await?;
            // Nothing more may come but the end of the call, once the other direction has closed too.
            let _ = outputs.message().await;
            break;
        }
        to.write_all(&data).await?;
    }
    Ok(())
}

impl AsyncRead for Tunnel {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, to: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().stream).poll_read(cx, to)
    }
}

impl AsyncWrite for Tunnel {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.get_mut().stream).poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().stream).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().stream).poll_shutdown(cx)
    }
}
