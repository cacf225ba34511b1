//! The server for a harness that runs in the box.
//!
//! It asks for no credential. Any program in the box can do what these tools do, as a grant is the whole box's.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rowhouse_contract::limits::MCP_REQUEST_BYTES;
use rowhouse_harness::Tools;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::{OpenCalls, Reply, Server};
use crate::accept;

/// Connections at once. More wait in the port's backlog.
const CONNECTIONS: usize = 64;

/// Dropping it closes the port and cancels the calls that came through it.
pub(crate) struct Loopback {
    address: SocketAddr,
    _serving: AbortOnDropHandle<()>,
}

impl Loopback {
    /// Offers those of the box's own tools that are named, and its connectors' too if `connectors` is set.
    pub(crate) async fn open(tools: Arc<dyn Tools>, names: &[String], connectors: bool) -> io::Result<Self> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, server) =
            (port.local_addr()?, Server::new(tools, names, connectors, OpenCalls::default()));
        Ok(Self { address, _serving: AbortOnDropHandle::new(tokio::spawn(serve(port, server))) })
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }
}

async fn serve(port: TcpListener, server: Server) {
    let mut connections = JoinSet::new();
    loop {
        if connections.len() >= CONNECTIONS {
            connections.join_next().await;
        }
        let (client, server) = (accept::next(|| port.accept()).await, server.clone());
        let _ = client.set_nodelay(true);
        let service = service_fn(move |request| answer(server.clone(), request));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(client), service));
    }
}

async fn answer(server: Server, request: Request<Incoming>) -> io::Result<Reply> {
    let (head, body) = request.into_parts();
    let Ok(body) = Limited::new(body, MCP_REQUEST_BYTES).collect().await else {
        let words = format!("The request broke off, or is larger than {MCP_REQUEST_BYTES} bytes. Send less.");
        let mut refusal = Response::new(Full::from(words).boxed());
        *refusal.status_mut() = StatusCode::PAYLOAD_TOO_LARGE;
        return Ok(refusal);
    };
    Ok(server.answer(Request::from_parts(head, body.to_bytes())).await)
}
