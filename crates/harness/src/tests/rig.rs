//! A running turn, with the test in the place of the edge and of the gateway.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, SinkExt, StreamExt};
use rowhouse_contract::proto::turn_input::Kind as Input;
use rowhouse_contract::proto::turn_output::Kind as Output;
use rowhouse_contract::proto::{
    Api, AssistantMessage, Cancel, Fault, HistoryEvent, Model, Stored, TurnInput, TurnOutput, TurnStart,
    UserMessage, history_event,
};
use rowhouse_contract::wire::Address;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Barrier, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::{LiveOutput, ToolOutput, ToolSpec, Tools, run_turn};

const PATIENCE: Duration = Duration::from_secs(30);

/// `meet` returns only once two calls of it are running. `wait` returns when it is cancelled.
struct TwoTools {
    started: AtomicUsize,
    meeting: Arc<Barrier>,
}

impl Tools for TwoTools {
    fn specs(&self, names: &[String]) -> Vec<ToolSpec> {
        let spec = |name: &String| ToolSpec {
            name: name.clone(),
            description: String::new(),
            parameters: json!({}),
        };
        names.iter().map(spec).collect()
    }

    fn connector_tools(&self) -> BoxFuture<'_, crate::Offer> {
        std::future::ready(crate::Offer::default()).boxed()
    }

    fn park(&self, _: String) -> BoxFuture<'static, Result<String, Fault>> {
        std::future::ready(Err(Fault::new("The disk is full.", ""))).boxed()
    }

    fn call(
        &self,
        name: &str,
        _: Value,
        live: LiveOutput,
        cancel: CancellationToken,
    ) -> BoxFuture<'static, ToolOutput> {
        self.started.fetch_add(1, Ordering::Relaxed);
        let output =
            |text: &str| ToolOutput { text: text.to_owned(), is_error: false, attachments: Vec::new() };
        if name == "wait" {
            live.push("waiting");
            return cancel.cancelled_owned().map(move |()| output("stopped")).boxed();
        }
        let meeting = Arc::clone(&self.meeting);
        async move { meeting.wait().map(|_| output("met")).await }.boxed()
    }
}

pub(super) struct Rig {
    gateway: UnixListener,
    tools: Arc<TwoTools>,
    inputs: futures::channel::mpsc::Sender<TurnInput>,
    outputs: mpsc::Receiver<TurnOutput>,
    _folder: TempDir,
}

impl Rig {
    /// Starts a turn whose prompt is "Go.".
    pub(super) async fn start(step_limit: u32) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        let gateway = UnixListener::from_std(rowhouse_contract::sockets::bind(&link).unwrap()).unwrap();
        let tools = Arc::new(TwoTools { started: 0.into(), meeting: Arc::new(Barrier::new(2)) });
        let ((inputs, from_edge), (to_edge, outputs)) =
            (futures::channel::mpsc::channel(8), mpsc::channel(64));
        let offered: Arc<dyn Tools> = tools.clone();
        tokio::spawn(run_turn(Address::Socket(link), |_| offered, from_edge.boxed(), to_edge));

        let mut rig = Self { gateway, tools, inputs, outputs, _folder: folder };
        let model = Some(Model { api: Api::Openai.into(), ..Model::default() });
        let tools = vec!["meet".to_owned(), "wait".to_owned()];
        rig.send(Input::History(user(1, "Go."))).await;
        rig.send(Input::Start(TurnStart { model, tools, step_limit, ..TurnStart::default() })).await;
        rig
    }

    pub(super) fn tools_started(&self) -> usize {
        self.tools.started.load(Ordering::Relaxed)
    }

    pub(super) async fn stored(&mut self) {
        self.send(Input::Stored(Stored::default())).await;
    }

    pub(super) async fn cancel(&mut self) {
        self.send(Input::Cancel(Cancel {})).await;
    }

    pub(super) async fn steer(&mut self, seq: u64, text: &str) {
        self.send(Input::Steer(user(seq, text))).await;
    }

    pub(super) fn stop_listening(&mut self) {
        self.outputs.close();
    }

    pub(super) async fn output(&mut self) -> Output {
        timeout(PATIENCE, self.outputs.recv()).await.unwrap().unwrap().kind.unwrap()
    }

    /// Skips to the next reply, and says that it is stored.
    pub(super) async fn store_reply(&mut self) -> AssistantMessage {
        loop {
            if let Output::Assistant(reply) = self.output().await {
                self.stored().await;
                return reply;
            }
        }
    }

    /// Stores every further reply, and returns a line for each output up to the end.
    pub(super) async fn finish(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        loop {
            lines.push(match self.output().await {
                Output::Delta(delta) => format!("text {}", delta.text),
                Output::Assistant(reply) => {
                    self.stored().await;
                    format!("reply {}", reply.text)
                }
                Output::ToolResult(result) => format!("result {}", result.output),
                Output::Notice(text) => format!("notice {text}"),
                Output::Fallback(fallback) => format!("fallback to {}", fallback.model_id),
                Output::Compaction(compaction) => format!("compaction {}", compaction.summary),
                Output::SideCall(call) => {
                    self.stored().await;
                    format!("side call {}", call.name)
                }
                Output::SideResult(result) => format!("side result {}", result.output),
                Output::End(end) => {
                    lines
                        .push(end.fault.as_ref().map_or(format!("{:?}", end.outcome()), ToString::to_string));
                    return lines;
                }
            });
        }
    }

    /// The turn's next request to the gateway.
    pub(super) async fn request(&self) -> Request {
        let mut socket = BufReader::new(timeout(PATIENCE, self.gateway.accept()).await.unwrap().unwrap().0);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(socket.read_line(&mut head).await.unwrap(), 0);
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        socket.read_exact(&mut body).await.unwrap();
        Request { socket, body: serde_json::from_slice(&body).unwrap() }
    }

    async fn send(&mut self, kind: Input) {
        self.inputs.send(TurnInput { kind: Some(kind) }).await.unwrap();
    }
}

pub(super) struct Request {
    socket: BufReader<UnixStream>,
    body: Value,
}

impl Request {
    pub(super) fn contents(&self) -> Vec<&str> {
        let messages = self.body["messages"].as_array().unwrap();
        messages.iter().map(|message| message["content"].as_str().unwrap_or_default()).collect()
    }

    pub(super) async fn stream(mut self, events: &[String]) {
        let body: String = events.iter().map(|data| format!("data: {data}\n\n")).collect();
        self.socket.write_all(format!("HTTP/1.1 200 OK\r\n\r\n{body}").as_bytes()).await.unwrap();
    }

    pub(super) async fn refuse(mut self, status: u16, retry_after: u64, body: &str) {
        let response = format!("HTTP/1.1 {status} No\r\nretry-after: {retry_after}\r\n\r\n{body}");
        self.socket.write_all(response.as_bytes()).await.unwrap();
    }

    pub(super) async fn hung_up(mut self) {
        assert_eq!(timeout(PATIENCE, self.socket.read(&mut [0])).await.unwrap().unwrap(), 0);
    }
}

pub(super) fn says(text: &str) -> [String; 2] {
    reply(json!({ "content": text }))
}

/// Each call is a tool's name and its arguments.
pub(super) fn calls(calls: &[(&str, &str)]) -> [String; 2] {
    let call = |(index, (name, arguments))| json!({"index": index, "function": {"name": name, "arguments": arguments}});
    reply(json!({"tool_calls": calls.iter().copied().enumerate().map(call).collect::<Value>()}))
}

fn reply(delta: Value) -> [String; 2] {
    [json!({"choices": [{ "delta": delta }]}).to_string(), "[DONE]".to_owned()]
}

fn user(seq: u64, text: &str) -> HistoryEvent {
    HistoryEvent {
        seq,
        kind: Some(history_event::Kind::User(UserMessage { text: text.to_owned(), attachments: Vec::new() })),
    }
}
