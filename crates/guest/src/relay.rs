//! The box's one way out: a loopback port whose connections are passed, unread, to the broker's socket.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::sockets;
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::Semaphore;

use crate::accept;

/// Connections at once. More wait in the port's backlog.
const CONNECTIONS: usize = 256;

/// The socket is missing until the broker has bound it, and dead while the broker restarts.
const LINK_WAIT: Duration = Duration::from_secs(10);
const LINK_RETRY: Duration = Duration::from_millis(25);

pub(crate) async fn serve(port: TcpListener, link: PathBuf) {
    let (link, free) = (Arc::new(link), Arc::new(Semaphore::new(CONNECTIONS)));
    while let Ok(permit) = free.clone().acquire_owned().await {
        let (client, link) = (accept::next(|| port.accept()).await, link.clone());
        tokio::spawn(async move {
            // The client learns of a failure as from any proxy: its connection closes.
            let _ = pass_on(client, &link).await;
            drop(permit);
        });
    }
}

async fn pass_on(mut client: TcpStream, link: &Path) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut broker = tokio::time::timeout(LINK_WAIT, dial(link)).await?;
    tokio::io::copy_bidirectional(&mut client, &mut broker).await.map(drop)
}

async fn dial(link: &Path) -> UnixStream {
    loop {
        if let Ok(broker) = sockets::connect(link).await {
            return broker;
        }
        tokio::time::sleep(LINK_RETRY).await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::UnixListener;

    use super::*;

    #[tokio::test]
    async fn a_connection_waits_for_the_broker_and_keeps_its_half_close() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("broker.sock");
        let port = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(port.local_addr().unwrap()).await.unwrap();
        tokio::spawn(serve(port, link.clone()));
        client.write_all(b"ping").await.unwrap();
        client.shutdown().await.unwrap();
        tokio::time::sleep(2 * LINK_RETRY).await;

        let (mut broker, _) = UnixListener::bind(&link).unwrap().accept().await.unwrap();
        let mut heard = String::new();
        broker.read_to_string(&mut heard).await.unwrap();
        broker.write_all(b" pong").await.unwrap();
        drop(broker);
        client.read_to_string(&mut heard).await.unwrap();
        assert_eq!(heard, "ping pong");
    }
}
