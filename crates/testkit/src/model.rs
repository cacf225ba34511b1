//! A model provider on a loopback port that says what a test tells it to, on every wire.
//!
//! It shares no code with the product's own wire formats, and it refuses a malformed history as real
//! providers do.

mod local;
mod reply;
mod request;
mod responses;
mod wires;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

pub use self::local::ServerKind;
pub use self::reply::{Gate, Reply};
pub use self::request::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    OpenAi,
    Anthropic,
    Responses,
}

/// With no reply queued it answers the last message:
///
/// | message | reply |
/// | --- | --- |
/// | `run: CMD` | a call of `shell` |
/// | `call: TOOL JSON` | a call of `TOOL` with those arguments |
/// | a tool's result | `The tool said: OUTPUT` |
/// | `say: TEXT` | `TEXT` |
/// | any other | `You said: MESSAGE` |
pub struct ScriptedModel {
    origin: String,
    script: Shared,
    server: JoinHandle<()>,
}

type Rule = Box<dyn FnMut(&Request) -> Option<Reply> + Send>;

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    rule: Option<Rule>,
    requests: Vec<Request>,
    calls: usize,
    is_forgetful: bool,
    server: ServerKind,
    /// As Ollama, it has been asked to load its model.
    is_loaded: bool,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Script>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Script> {
        self.0.lock().expect("nothing panics while it holds the script")
    }
}

impl ScriptedModel {
    /// Any other key gets a 401.
    /// It holds [`crate::PLANTED`], so every test that uses a model also shows that its key went nowhere.
    pub const KEY: &str = "sk-pl4nt3d-s3cr3t-7Qm2xV9pLk4TzR8wNc3HbY6d";
    /// Any other model gets a 404.
    pub const NAME: &str = "scripted";
    /// The usage that it reports for each reply.
    pub const INPUT_TOKENS: u64 = 11;
    pub const OUTPUT_TOKENS: u64 = 7;

    pub async fn start() -> Self {
        Self::start_on([127, 0, 0, 1].into()).await
    }

    /// For a broker that has another loopback than the test.
    pub async fn start_on(address: std::net::IpAddr) -> Self {
        let listener = TcpListener::bind((address, 0)).await.expect("a free port");
        let origin = format!("http://{}", listener.local_addr().expect("it has an address"));
        let script = Shared::default();
        let routes = routes(script.clone());
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        let server = tokio::spawn(async { axum::serve(listener, routes).await.expect("it serves for ever") });
        Self { origin, script, server }
    }

    /// The same model, for a site in a [`crate::World`].
    pub fn router(&self) -> Router {
        routes(self.script.clone())
    }

    /// As that wire's own SDK takes it.
    pub fn url(&self, wire: Wire) -> String {
        match wire {
            Wire::OpenAi | Wire::Responses => format!("{}/v1", self.origin),
            Wire::Anthropic => self.origin.clone(),
        }
    }

    /// Queues the reply to the next request that has the right key and model.
    pub fn push(&self, reply: Reply) {
        self.script.lock().replies.push_back(reply);
    }

    /// From now on, `rule` is asked first about each request that is not refused.
    pub fn answer_by(&self, rule: impl FnMut(&Request) -> Option<Reply> + Send + 'static) {
        self.script.lock().rule = Some(Box::new(rule));
    }

    /// Every call for a reply so far, the refused ones too.
    pub fn requests(&self) -> Vec<Request> {
        self.script.lock().requests.clone()
    }

    /// For a long run, whose requests would fill the memory.
    pub fn keep_no_requests(&self) {
        self.script.lock().is_forgetful = true;
    }

    pub fn last_request(&self) -> Request {
        self.script.lock().requests.last().expect("the model has been called").clone()
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn routes(script: Shared) -> Router {
    Router::new()
        .route("/v1/chat/completions", post(|s, h, b| infer(Wire::OpenAi, s, h, b)))
        .route("/v1/messages", post(|s, h, b| infer(Wire::Anthropic, s, h, b)))
        .route("/v1/responses", post(|s, h, b| infer(Wire::Responses, s, h, b)))
        .route("/v1/messages/count_tokens", post(count_tokens))
        .merge(local::routes())
        .route("/v1/models", get(list_models))
        .layer(DefaultBodyLimit::disable())
        .with_state(script)
}

async fn infer(
    wire: Wire,
    State(script): State<Shared>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let request = Request { wire, headers, body };
    let mut script = script.lock();
    script.calls += 1;
    if !script.is_forgetful {
        script.requests.push(request.clone());
    }
    let refusal = wrong_key(wire, &request.headers).or_else(|| request.refusal());
    let ruled = refusal.or_else(|| script.rule.as_mut()?(&request));
    let reply = ruled.or_else(|| script.replies.pop_front()).unwrap_or_else(|| request.default_reply());
    reply.into_response(wire, request.body["stream"] == true, script.calls)
}

async fn count_tokens(headers: HeaderMap) -> Response {
    match wrong_key(Wire::Anthropic, &headers) {
        Some(refusal) => refusal.into_response(Wire::Anthropic, false, 0),
        None => Json(json!({"input_tokens": ScriptedModel::INPUT_TOKENS})).into_response(),
    }
}

async fn list_models(State(script): State<Shared>, headers: HeaderMap) -> Response {
    let wire = if headers.contains_key("anthropic-version") { Wire::Anthropic } else { Wire::OpenAi };
    match wrong_key(wire, &headers) {
        Some(refusal) => refusal.into_response(wire, false, 0),
        None => Json(json!({"object": "list", "data": [script.lock().server.entry()]})).into_response(),
    }
}

/// Like OpenAI's, the refusal quotes both ends of the key.
fn wrong_key(wire: Wire, headers: &HeaderMap) -> Option<Reply> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let key = match wire {
        Wire::OpenAi | Wire::Responses => {
            header("authorization").and_then(|value| value.strip_prefix("Bearer "))
        }
        Wire::Anthropic => header("x-api-key"),
    };
    let key = key.unwrap_or_default();
    let (start, end) = (&key[..key.len().min(8)], &key[key.len().saturating_sub(4)..]);
    let message = format!("Incorrect API key provided: {start}********{end}.");
    (key != ScriptedModel::KEY).then(|| Reply::error(401, "authentication_error", &message))
}
