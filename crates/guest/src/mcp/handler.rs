//! Listing and calling tools, in MCP's terms.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ResourceContents, ServerCapabilities, ServerConfig,
    Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use rowhouse_contract::CONNECTOR_TOOL_SEPARATOR;
use rowhouse_contract::proto::Attachment;
use rowhouse_harness::{LiveOutput, ToolOutput, ToolSpec};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::Server;

/// A client may run these side by side, and without asking its user.
const ONLY_READ: [&str; 3] = ["read", "search", "history"];

/// How often a client that has asked for progress hears that its call still runs, which puts off its time-out.
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("rowhouse", env!("CARGO_PKG_VERSION")));
        info.instructions = self.instructions.as_deref().map(str::to_owned);
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut specs = self.tools.specs(&self.names);
        if self.connectors
            && let Some(offer) = context.ct.run_until_cancelled(self.tools.connector_tools()).await
        {
            specs.extend(offer.specs);
        }
        Ok(ListToolsResult::with_all_items(specs.into_iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = &*request.name;
        // Which tools its connectors have is for the broker to say.
        let may_be_connector = self.connectors && name.contains(CONNECTOR_TOOL_SEPARATOR);
        if !may_be_connector && !self.names.iter().any(|offered| offered == name) {
            let message =
                format!("This agent has no tool `{name}`. List the tools again, and use one of those.");
            return Err(ErrorData::invalid_params(message, None));
        }
        let cancel = context.ct.child_token();
        let _open = self.session.as_ref().map(|it| self.calls.add(it, context.id.clone(), cancel.clone()));
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let output = tokio::select! {
            output = self.tools.call(name, arguments, LiveOutput::discard(), cancel) => output,
            never = report_progress(&context) => match never {},
        };
        Ok(result(output).into())
    }
}

async fn report_progress(context: &RequestContext<RoleServer>) -> std::convert::Infallible {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    let start = Instant::now();
    loop {
        sleep(PROGRESS_EVERY).await;
        let seconds = start.elapsed().as_secs();
        let progress = ProgressNotificationParam::new(token.clone(), seconds as f64);
        // A client that has gone cancels the call, which ends this too.
        let _ = context.peer.notify_progress(progress.with_message(format!("Running for {seconds} s"))).await;
    }
}

fn tool(ToolSpec { name, description, parameters }: ToolSpec) -> Tool {
    let annotations = ONLY_READ.contains(&name.as_str()).then(|| ToolAnnotations::new().read_only(true));
    let schema = if let Value::Object(schema) = parameters { schema } else { serde_json::Map::new() };
    let mut tool = Tool::new(name, description, schema);
    tool.annotations = annotations;
    tool
}

fn result(output: ToolOutput) -> CallToolResult {
    let attachments = output.attachments.into_iter().filter(|it| !it.data.is_empty()).map(attachment);
    let content = [ContentBlock::text(output.text)].into_iter().chain(attachments).collect();
    if output.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
}

fn attachment(Attachment { path, media_type, data, .. }: Attachment) -> ContentBlock {
    let data = BASE64_STANDARD.encode(data);
    if media_type.starts_with("image/") {
        return ContentBlock::image(data, media_type);
    }
    // The path is in the text beside it. As a `file:` address, it would name a file on the client's machine.
    let name: String =
        path.chars().map(|it| if it.is_ascii_alphanumeric() || it == '.' { it } else { '-' }).collect();
    ContentBlock::resource(
        ResourceContents::blob(data, format!("rowhouse:{name}")).with_mime_type(media_type),
    )
}
