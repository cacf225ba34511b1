//! Taking calls from other machines. Whoever knocks may be a hostile box.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::Connection;
use super::connection::tune;

/// For the handshake and the token.
const GREETING_TIME: Duration = Duration::from_secs(5);
const TOKEN_BYTES: u64 = 256;

/// Greetings under way, beyond which more wait in the backlog.
const GREETINGS: usize = 16_384;

/// Those from one address, beyond which more are closed. It is the second once the door is crowded, so that a few
/// boxes that knock and stay silent cannot fill it.
const GREETINGS_FROM_ONE_ADDRESS: (usize, usize) = (256, 4);
const CROWD: usize = 2048;

/// The wait after a failure to accept, such as for want of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Door {
    listen: SocketAddr,
    acceptor: TlsAcceptor,
}

/// One who has said a token, and waits to be admitted. Dropping it refuses.
pub struct Visitor {
    pub token: String,
    pub from: IpAddr,
    connection: Connection,
}

/// The tokens that open a door: one for each caller, and two while it is being replaced.
#[derive(Clone)]
pub struct Tokens(Arc<[[u8; 32]]>);

impl Door {
    /// The chain and the key are PEM.
    pub fn new(listen: SocketAddr, chain: &[u8], key: &[u8]) -> io::Result<Self> {
        let chain = CertificateDer::pem_slice_iter(chain).flatten().collect();
        let mut config = ServerConfig::builder_with_provider(default_provider().into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key).map_err(io::Error::other)?)
            .map_err(io::Error::other)?;
        config.send_tls13_tickets = 0;
        Ok(Self { listen, acceptor: Arc::new(config).into() })
    }

    /// The address that was bound, and those who come to it.
    pub fn open(&self) -> io::Result<(SocketAddr, BoxStream<'static, Visitor>)> {
        let listener = std::net::TcpListener::bind(self.listen)?;
        listener.set_nonblocking(true)?;
        let (listener, acceptor) = (TcpListener::from_std(listener)?, self.acceptor.clone());
        let bound = listener.local_addr()?;
        let visitors = async_stream::stream! {
            let (mut greetings, mut under_way) = (JoinSet::new(), HashMap::<IpAddr, usize>::new());
            loop {
                let (from, visitor) = tokio::select! {
                    Some(Ok(greeted)) = greetings.join_next() => greeted,
                    accepted = listener.accept(), if greetings.len() < GREETINGS => {
                        let Ok((stream, from)) = accepted else {
                            sleep(ACCEPT_PAUSE).await;
                            continue;
                        };
                        let count = under_way.entry(from.ip()).or_default();
                        if has_room(greetings.len(), *count) {
                            *count += 1;
                            let greeting = timeout(GREETING_TIME, greet(acceptor.clone(), stream, from.ip()));
                            greetings.spawn(async move { (from.ip(), greeting.await.ok().flatten()) });
                        }
                        continue;
                    }
                };
                if let Some(count @ 2..) = under_way.remove(&from) {
                    under_way.insert(from, count - 1);
                }
                if let Some(visitor) = visitor {
                    yield visitor;
                }
            }
        };
        Ok((bound, visitors.boxed()))
    }
}

/// For one more greeting from an address, given those under way in all and from there.
fn has_room(in_all: usize, from_there: usize) -> bool {
    let (usual, in_a_crowd) = GREETINGS_FROM_ONE_ADDRESS;
    from_there < if in_all < CROWD { usual } else { in_a_crowd }
}

async fn greet(acceptor: TlsAcceptor, stream: TcpStream, from: IpAddr) -> Option<Visitor> {
    tune(&stream).ok()?;
    let (mut stream, mut token) = (acceptor.accept(stream).await.ok()?, String::new());
    (&mut stream).take(TOKEN_BYTES).read_line(&mut token).await.ok()?;
    token.pop().filter(|&end| end == '\n')?;
    Some(Visitor { token, from, connection: Connection::Remote(Box::new(stream.into())) })
}

impl Visitor {
    pub async fn admit(mut self) -> Option<Connection> {
        // Nothing but the handshake has been sent, so there is room for this and it does not wait.
        self.connection.write_u8(b'\n').await.ok()?;
        self.connection.flush().await.ok()?;
        Some(self.connection)
    }
}

impl Tokens {
    pub fn new(tokens: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(tokens.into_iter().map(|token| digest(token.as_ref())).collect())
    }

    /// For `filter_map`.
    pub(super) fn admit(self) -> impl Fn(Visitor) -> BoxFuture<'static, Option<Connection>> {
        move |visitor| {
            let is_known = self.0.contains(&digest(&visitor.token));
            async move { if is_known { visitor.admit().await } else { None } }.boxed()
        }
    }
}

/// The time that it takes to compare these tells nothing of a token.
fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

impl fmt::Debug for Door {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.listen.fmt(f)
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} tokens", self.0.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thousand_boxes_that_knock_and_stay_silent_do_not_fill_a_door() {
        let in_all = (0..1000)
            .fold(0, |others, _| others + (0..).take_while(|&own| has_room(others + own, own)).count());
        assert!((CROWD..GREETINGS / 2).contains(&in_all), "{in_all}");
        assert!(has_room(in_all, 0));
    }
}
