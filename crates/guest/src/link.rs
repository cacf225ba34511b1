//! The guest's own end of the box's link: connections to the broker, and HTTP calls over them.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HOST};
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use rowhouse_contract::trace;
use rowhouse_contract::wire::{self, Address};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

/// The socket is missing until the broker has bound it, and dead while the broker restarts.
const WAIT: Duration = Duration::from_secs(10);
pub(crate) const RETRY: Duration = Duration::from_millis(25);

/// Over a network, each try costs the broker a handshake.
const REMOTE_RETRY: Duration = Duration::from_millis(250);

/// Its calls have no time limit of their own, as a person may be deciding. The broker sets the limits.
#[derive(Clone)]
pub(crate) struct Link(Arc<Address>);

/// Dropping it closes the connection, which tells the broker that the caller has given up.
pub(crate) type Connection = AbortOnDropHandle<hyper::Result<()>>;

impl Link {
    pub(crate) fn new(broker: Address) -> Self {
        Self(Arc::new(broker))
    }

    pub(crate) fn address(&self) -> &Address {
        &self.0
    }

    pub(crate) async fn dial(&self) -> io::Result<wire::Connection> {
        let retry = if matches!(*self.0, Address::Socket(_)) { RETRY } else { REMOTE_RETRY };
        let dial = async {
            loop {
                if let Ok(broker) = self.0.connect().await {
                    return broker;
                }
                tokio::time::sleep(retry).await;
            }
        };
        Ok(tokio::time::timeout(WAIT, dial).await?)
    }

    pub(crate) async fn get(&self, path: &str) -> io::Result<(Response<Incoming>, Connection)> {
        self.send(Request::get(path).header(HOST, "rowhouse"), Bytes::new()).await
    }

    pub(crate) async fn post(
        &self,
        path: &str,
        body: &Value,
    ) -> io::Result<(Response<Incoming>, Connection)> {
        let head = Request::post(path).header(HOST, "rowhouse").header(CONTENT_TYPE, "application/json");
        let head = trace::header().into_iter().fold(head, |head, value| head.header(trace::HEADER, value));
        self.send(head, body.to_string().into()).await
    }

    /// A connection to `target`, which is `HOST:PORT`, if the broker allows one.
    pub(crate) async fn tunnel(&self, target: &str) -> io::Result<TokioIo<Upgraded>> {
        let (response, _connection) =
            self.send(Request::connect(target).header(HOST, target), Bytes::new()).await?;
        if !response.status().is_success() {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        hyper::upgrade::on(response).await.map(TokioIo::new).map_err(io::Error::other)
    }

    async fn send(
        &self,
        head: http::request::Builder,
        body: Bytes,
    ) -> io::Result<(Response<Incoming>, Connection)> {
        let request = head.body(Full::new(body)).map_err(io::Error::other)?;
        let socket = TokioIo::new(self.dial().await?);
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(socket).await.map_err(io::Error::other)?;
        let connection = AbortOnDropHandle::new(tokio::spawn(connection.with_upgrades()));
        Ok((sender.send_request(request).await.map_err(io::Error::other)?, connection))
    }
}
