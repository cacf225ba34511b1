//! A box's tools over MCP. No stack here has a model.

mod clients;
pub(crate) mod oauth;
mod requests;

use reqwest::{Method, RequestBuilder};
use rowhouse_testkit::{Answer, Client, eventually};
use serde_json::{Value, json};

const ADDRESS: &str = "/mcp/assistant";
const CLIENTS: &str = "/api/v1/mcp-clients";

/// A request of revision 2025-11-25, with the id 1.
fn post_to(client: &Client, path: &str, method: &str, params: Value) -> RequestBuilder {
    let mut message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
    if !method.starts_with("notifications/") {
        message["id"] = 1.into();
    }
    let request = client.request(Method::POST, path).header("accept", "application/json, text/event-stream");
    request.header("mcp-protocol-version", "2025-11-25").json(&message)
}

pub(crate) fn post(client: &Client, method: &str, params: Value) -> RequestBuilder {
    post_to(client, ADDRESS, method, params)
}

pub(crate) fn call(client: &Client, tool: &str, arguments: Value) -> RequestBuilder {
    post(client, "tools/call", json!({ "name": tool, "arguments": arguments }))
}

/// The reply, whether it came by itself or, being slow, as an event.
async fn reply(request: RequestBuilder) -> Value {
    let body = Answer::to(request).await.ok();
    match body.as_str() {
        Some(events) => serde_json::from_str(events.rsplit_once("data: ").unwrap().1).unwrap(),
        None => body,
    }
}

/// A tool's text. `Err` is one that is marked as an error.
pub(crate) async fn text(request: RequestBuilder) -> Result<String, String> {
    let reply = reply(request).await;
    let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}"));
    if reply["result"]["isError"] == true { Err(text.to_owned()) } else { Ok(text.trim_end().to_owned()) }
}

async fn sh(client: &Client, command: &str) -> String {
    text(call(client, "shell", json!({ "command": command }))).await.unwrap()
}

/// Of a request for the list of tools.
pub(crate) async fn status(client: &Client) -> u16 {
    Answer::to(post(client, "tools/list", json!({}))).await.status
}

/// A client with a token for `assistant`, and the path that revokes it.
async fn let_in(member: &Client) -> (Client, String) {
    let made = member.post(CLIENTS, json!({ "agent": "assistant" })).await.ok();
    (Client::new(member.url(), made["token"].as_str()), format!("{CLIENTS}/{}", made["id"].as_str().unwrap()))
}

/// A command that runs until it is ended, and leaves its process id in the file `name`.
fn endless(name: &str) -> Value {
    json!({ "command": format!("echo $$ > {name}.new; mv {name}.new {name}; exec sleep 1000"), "timeout_s": 1000 })
}

async fn is_running(member: &Client, name: &str) -> bool {
    member.exec(&["sh", "-c", &format!("test -e {name} && kill -0 $(cat {name})")]).await.exit_code == 0
}

async fn until_running(member: &Client, name: &str, running: bool) {
    let what = if running { "the command runs" } else { "the command has ended" };
    eventually(what, async || (is_running(member, name).await == running).then_some(())).await;
}
