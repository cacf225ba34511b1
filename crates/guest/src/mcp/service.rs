//! The server for a member's own client, whose requests the edge passes in.

use std::sync::Arc;

use futures::stream::BoxStream;
use http::header::HOST;
use http_body_util::BodyExt;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::guest_mcp_server::GuestMcp;
use rowhouse_contract::proto::mcp_reply::Kind;
use rowhouse_contract::proto::{McpHead, McpPost, McpReply};
use rowhouse_harness::Tools;
use tokio_stream::StreamExt;
use tonic::{Request, Response, Status};

use super::{OpenCalls, SESSION, Server, slow};
use crate::settings::Settings;

pub(crate) struct Service {
    tools: Arc<dyn Tools>,
    settings: Arc<Settings>,
    calls: OpenCalls,
}

impl Service {
    pub(crate) fn new(tools: Arc<dyn Tools>, settings: Arc<Settings>) -> Self {
        Self { tools, settings, calls: OpenCalls::default() }
    }
}

#[tonic::async_trait]
impl GuestMcp for Service {
    type PostStream = BoxStream<'static, Result<McpReply, Status>>;

    async fn post(&self, request: Request<McpPost>) -> Result<Response<Self::PostStream>, Status> {
        let McpPost { headers, body, tools, settings, instructions } = request.into_inner();
        self.settings.apply(settings).await;
        // The edge has checked where the request came from.
        let request = http::Request::post("/").header(HOST, "localhost");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let request = request.body(body).map_err(|error| Status::invalid_argument(error.to_string()))?;

        let connectors = self.settings.current().connectors;
        let mut server = Server::new(self.tools.clone(), &tools, connectors, self.calls.clone());
        server.instructions = Some(instructions.into());
        let reply = server.answer(request).await;

        let session = reply.headers().get(SESSION).and_then(|session| session.to_str().ok());
        let head = McpHead {
            status: reply.status().as_u16().into(),
            body: slow::body_of(&reply).into(),
            session: session.unwrap_or_default().to_owned(),
        };
        let kinds = async_stream::stream! {
            yield Kind::Head(head);
            let mut body = reply.into_body().into_data_stream();
            while let Some(Ok(mut piece)) = body.next().await {
                while !piece.is_empty() {
                    yield Kind::Chunk(piece.split_to(piece.len().min(CHUNK_BYTES)));
                }
            }
        };
        Ok(Response::new(Box::pin(kinds.map(|kind| Ok(McpReply { kind: Some(kind) })))))
    }
}
