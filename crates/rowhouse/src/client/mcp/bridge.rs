//! MCP on standard input and output, carried to `/mcp/{agent}`.
//!
//! Each line becomes a request of its own, so the bridge outlasts a server that restarts. None is ever sent
//! twice, as its tool may have run.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};

use anyhow::{Result, anyhow};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::future::{AbortHandle, abortable};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, TryStreamExt};
use reqwest::RequestBuilder;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use rowhouse_contract::limits::MCP_REQUEST_BYTES;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use crate::client::api::{Api, Problem};
use crate::client::output::{OutputClosed, print};

/// One message from the server, which allows a reply no more.
const REPLY_BYTES: usize = 16 << 20;

/// Where a request names its revision, from 2026-07-28 on.
const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

/// JSON-RPC's codes.
const PARSE_ERROR: i32 = -32700;
const SERVER_ERROR: i32 = -32000;

pub(super) async fn run(api: &Api) -> Result<()> {
    let agent = api.agent().await.map_err(|error| match error.downcast_ref() {
        Some(Problem { status: 401, .. }) => {
            anyhow!("{error} With an MCP token, name its agent with --agent.")
        }
        _ => error,
    })?;
    let (mut lines, mut running) = (read_lines(), FuturesUnordered::new());
    let mut cancels = HashMap::<Value, AbortHandle>::new();
    let mut revision = None;
    loop {
        tokio::select! {
            Some(line) = lines.recv() => {
                let Ok(message @ Value::Object(_)) = serde_json::from_slice(&line) else {
                    let why = format!("The line is not one JSON-RPC message of at most {MCP_REQUEST_BYTES} bytes.");
                    emit(&error(&Value::Null, PARSE_ERROR, &why))?;
                    continue;
                };
                if message["method"] == "notifications/cancelled" {
                    // Under every revision, the server cancels a call whose connection closes.
                    if let Some(call) = cancels.get(&message["params"]["requestId"]) {
                        call.abort();
                    }
                    continue;
                }
                let request = with_headers(api.mcp(&agent), &message, revision.as_deref()).body(line);
                let id = message["id"].clone();
                let (call, cancel) = abortable(carry(api, request, id.clone()));
                cancels.insert(id.clone(), cancel);
                running.push(call.map(|outcome| (id, outcome)));
            }
            Some((id, outcome)) = running.next() => {
                cancels.remove(&id);
                let reply = outcome.ok().transpose()?.unwrap_or_default();
                // Only the reply to `initialize` has one.
                if let Some(agreed) = reply["result"]["protocolVersion"].as_str() {
                    revision = Some(agreed.to_owned());
                }
            }
            // The input has ended, and all that was asked is answered.
            else => return Ok(()),
        }
    }
}

/// On a thread of its own, as the runtime would not end while a read of its own waits. A line that is too long
/// comes empty.
fn read_lines() -> mpsc::Receiver<Vec<u8>> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        loop {
            let mut line = Vec::new();
            let Ok(1..) = (&mut input).take(MCP_REQUEST_BYTES as u64).read_until(b'\n', &mut line) else {
                break;
            };
            if line.len() == MCP_REQUEST_BYTES && !line.ends_with(b"\n") {
                line.clear();
                let _ = input.skip_until(b'\n');
            } else if line.trim_ascii().is_empty() {
                continue;
            }
            if sender.blocking_send(line).is_err() {
                break;
            }
        }
    });
    lines
}

/// Over HTTP, a request repeats in its headers some of what it says.
fn with_headers(request: RequestBuilder, message: &Value, agreed: Option<&str>) -> RequestBuilder {
    let request = request
        .header(ACCEPT, "application/json, text/event-stream")
        .header(CONTENT_TYPE, "application/json");
    let agreed = agreed.filter(|_| message["method"] != "initialize");
    let repeated = [
        ("mcp-protocol-version", message["params"]["_meta"][REVISION_KEY].as_str().or(agreed)),
        ("mcp-method", message["method"].as_str()),
        ("mcp-name", message["params"]["name"].as_str().or(message["params"]["uri"].as_str())),
    ];
    repeated.into_iter().fold(request, |request, (name, value)| match value {
        Some(value) if value.bytes().all(|byte| byte.is_ascii_graphic()) => request.header(name, value),
        Some(value) => request.header(name, format!("=?base64?{}?=", BASE64_STANDARD.encode(value))),
        None => request,
    })
}

/// Prints the reply and returns it. A request gets one whatever happens, or its client would wait for ever.
async fn carry(api: &Api, request: RequestBuilder, id: Value) -> Result<Value> {
    let mut reply = match exchange(api, request).await {
        Err(closed) if closed.is::<OutputClosed>() => return Err(closed),
        _ if id.is_null() => return Ok(Value::Null),
        Ok(reply) => reply,
        Err(failure) => error(&id, SERVER_ERROR, &failure.to_string()),
    };
    // The edge refuses a request without reading its id.
    reply["id"] = id;
    emit(&reply).map(|()| reply)
}

/// Prints the notifications that come before the reply.
async fn exchange(api: &Api, request: RequestBuilder) -> Result<Value> {
    let response = request.send().await.map_err(|error| api.unreachable(error))?;
    let status = response.status();
    let body = StreamReader::new(response.bytes_stream().map_err(io::Error::other));
    let mut lines = FramedRead::new(body, LinesCodec::new_with_max_length(REPLY_BYTES));
    // The server writes each message on one line, alone or as an event's data.
    while let Some(line) = lines.next().await {
        let line = line.map_err(|_| {
            anyhow!("The reply broke off, as the box stopped or the access ended. The tool may or may not have run.")
        })?;
        let message: Value =
            serde_json::from_str(line.strip_prefix("data:").unwrap_or(&line)).unwrap_or_default();
        if message.get("result").or(message.get("error")).is_some() {
            return Ok(message);
        }
        if message.get("method").is_some() {
            emit(&message)?;
        }
    }
    Err(anyhow!(
        "{} answered {status}, with no reply. Check the request, and that this is Rowhouse.",
        api.server()
    ))
}

fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

fn emit(message: &Value) -> Result<()> {
    print(&format!("{message}\n"))
}
