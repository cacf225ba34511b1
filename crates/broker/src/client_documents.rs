//! Fetches the document in which an MCP client describes itself, for the edge's consent page.
//!
//! A stranger chooses the address, so it must be a public one, and a failure says nothing of what was there.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http::header::ACCEPT;
use http_body_util::{BodyExt, Limited};
use rowhouse_contract::proto::client_documents_server::ClientDocuments;
use rowhouse_contract::proto::{ClientDocument, ClientDocumentAddress, Fault};
use tokio::time::timeout;
use tonic::{Code, Request, Response, Status};

use crate::dialer::{Dialer, Reach};
use crate::outbound::Outbound;

/// A document, which is a name and a few addresses.
const DOCUMENT_BYTES: usize = 16 << 10;

/// For the whole of it. A person waits meanwhile.
const FETCH_WAIT: Duration = Duration::from_secs(10);

pub(crate) struct ClientDocumentService(Outbound);

impl ClientDocumentService {
    pub(crate) fn new(dialer: &Arc<Dialer>) -> Self {
        Self(Outbound::new(dialer))
    }

    /// An error completes "The client's description …".
    async fn get(&self, url: &str) -> Result<Bytes, &'static str> {
        let request = http::Request::get(url).header(ACCEPT, "application/json").body(Bytes::new());
        let request = request.ok().filter(|request| request.uri().scheme_str() == Some("https"));
        let response = self.0.send(Reach::Public, request.ok_or("has no HTTPS address")?).await;
        let response = response.map_err(|_| "is not on a public host that this server can reach")?;
        if response.status() != StatusCode::OK {
            return Err("is not at the address that it gave");
        }
        let body = Limited::new(response.into_body(), DOCUMENT_BYTES).collect().await;
        body.map(|body| body.to_bytes()).map_err(|_| "broke off, or is too large")
    }
}

#[tonic::async_trait]
impl ClientDocuments for ClientDocumentService {
    async fn fetch(
        &self,
        request: Request<ClientDocumentAddress>,
    ) -> Result<Response<ClientDocument>, Status> {
        let json = timeout(FETCH_WAIT, self.get(&request.get_ref().url)).await;
        let json = json.unwrap_or(Err("did not arrive in time")).map_err(|why| {
            let remedy = "Try again, or give the client a token from the MCP page in place of signing in.";
            Fault::new(format!("The client's description {why}."), remedy)
                .into_status(Code::FailedPrecondition)
        })?;
        Ok(Response::new(ClientDocument { json: json.into() }))
    }
}
