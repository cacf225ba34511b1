//! A Bot API server that is as strict as Telegram's documentation, and the people on its other side.

mod methods;
mod routes;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::{Plan, eventually};

/// It serves one bot, under any id. At `/v1` it is also a provider whose transcript of a recording is its bytes.
pub struct BotApi {
    origin: String,
    shared: Shared,
    server: JoinHandle<()>,
}

/// A person's private chat with the bot.
#[derive(Clone)]
pub struct Chat {
    pub id: i64,
    shared: Shared,
}

#[derive(Default)]
struct State {
    /// Those that are not confirmed yet.
    updates: Vec<Value>,
    last_id: i64,
    /// The bot's, as they are now. One with a file has its name as `photo` or `document`, and its `size`.
    messages: Vec<Value>,
    /// People's messages that the bot has not deleted.
    said: Vec<Value>,
    /// Each method, its parameters, and the status of its answer.
    calls: Vec<(String, Value, u16)>,
    /// By method: the status and the `retry_after`.
    refusals: HashMap<String, (u16, Option<u64>)>,
    files: HashMap<String, Vec<u8>>,
    webhook: Option<Value>,
    /// The number of the newest poll, which ends any other.
    newest_poll: u64,
}

#[derive(Clone, Default)]
struct Shared {
    state: Arc<Mutex<State>>,
    changes: watch::Sender<()>,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while it holds the state")
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut self.lock());
        self.changes.send_replace(());
        outcome
    }
}

impl State {
    fn next_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }
}

impl Plan {
    pub fn telegram(self, api: &BotApi) -> Self {
        self.env("ROWHOUSE_TELEGRAM_API", api.url())
    }
}

impl BotApi {
    /// It holds [`crate::PLANTED`]. With another secret after the colon, every call gets a 401.
    pub const TOKEN: &str = "4242:pl4nt3d-s3cr3t-Xq7Lm2Vb9Kd4Tz8RwNc3H";

    /// Refuses, in [`Self::refuse`], any message that has entities.
    pub const STYLED: &str = "styled";

    pub async fn start() -> Self {
        let listener = TcpListener::bind(("127.0.0.1", 0)).await.expect("a free port");
        let origin = format!("http://{}", listener.local_addr().expect("it has an address"));
        let shared = Shared::default();
        let routes = routes::all(shared.clone());
        let server = tokio::spawn(async { axum::serve(listener, routes).await.expect("it serves for ever") });
        Self { origin, shared, server }
    }

    pub fn url(&self) -> &str {
        &self.origin
    }

    pub fn chat(&self, id: i64) -> Chat {
        Chat { id, shared: self.shared.clone() }
    }

    /// Hands out an update as it is, even one that has been handed out before.
    pub fn deliver(&self, update: Value) {
        self.shared.change(|state| state.updates.push(update));
    }

    /// Gives the `file_id`.
    pub fn keep_file(&self, bytes: &[u8]) -> String {
        self.shared.change(|state| {
            let id = format!("file_{}", state.next_id());
            state.files.insert(id.clone(), bytes.to_vec());
            id
        })
    }

    /// From now on, and a poll that is waiting too.
    pub fn refuse(&self, method: &str, status: u16, retry_after: Option<u64>) {
        self.shared.change(|state| state.refusals.insert(method.to_owned(), (status, retry_after)));
    }

    pub fn relent(&self) {
        self.shared.change(|state| state.refusals.clear());
    }

    /// The parameters of those that have been answered with this status.
    pub fn calls(&self, method: &str, status: u16) -> Vec<Value> {
        let state = self.shared.lock();
        state
            .calls
            .iter()
            .filter(|call| call.0 == method && call.2 == status)
            .map(|call| call.1.clone())
            .collect()
    }

    /// The parameters of `setWebhook`, while it holds. The test itself calls that address.
    pub fn webhook(&self) -> Option<Value> {
        self.shared.lock().webhook.clone()
    }

    /// Waits until the bot has confirmed every update.
    pub async fn drained(&self) {
        eventually("every update is confirmed", async || self.shared.lock().updates.is_empty().then_some(()))
            .await;
    }
}

impl Drop for BotApi {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Chat {
    /// The update for a message with these fields, which is not sent.
    pub fn update(&self, mut message: Value) -> Value {
        let id = self.shared.lock().next_id();
        message["message_id"] = id.into();
        message["from"] = self.user();
        if message["chat"].is_null() {
            message["chat"] = json!({ "id": self.id, "type": "private" });
        }
        json!({ "update_id": id, "message": message })
    }

    /// Gives the update.
    pub fn send(&self, message: Value) -> Value {
        let update = self.update(message);
        self.shared.change(|state| {
            state.said.push(update["message"].clone());
            state.updates.push(update.clone());
        });
        update
    }

    pub fn say(&self, text: &str) -> Value {
        self.send(json!({ "text": text }))
    }

    /// Sends the data of the button whose label has `label`, even if the message is in another's chat.
    pub fn press(&self, message: &Value, label: &str) {
        let rows = message["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
        let mut buttons = rows.filter_map(Value::as_array).flatten();
        let button = buttons.find(|button| button["text"].as_str().is_some_and(|text| text.contains(label)));
        let data = &button.unwrap_or_else(|| panic!("no button {label:?} in {message}"))["callback_data"];
        let replied_to = &message["reply_parameters"]["message_id"];
        let mut message =
            json!({ "message_id": message["message_id"], "chat": { "id": self.id, "type": "private" } });
        self.shared.change(|state| {
            if let Some(earlier) = state.said.iter().find(|it| it["message_id"] == *replied_to) {
                message["reply_to_message"] = earlier.clone();
            }
            let id = state.next_id();
            let query =
                json!({ "id": id.to_string(), "from": self.user(), "message": message, "data": data });
            state.updates.push(json!({ "update_id": id, "callback_query": query }));
        });
    }

    /// The bot's messages as they are now, oldest first.
    pub fn messages(&self) -> Vec<Value> {
        self.shared.lock().messages.iter().filter(|message| message["chat_id"] == self.id).cloned().collect()
    }

    pub fn texts(&self) -> Vec<String> {
        self.messages().iter().filter_map(|message| Some(message["text"].as_str()?.to_owned())).collect()
    }

    /// Waits for a message that has `part` anywhere, in its buttons too, and gives the newest.
    pub async fn sees(&self, part: &str) -> Value {
        let has_it = |message: &Value| message.to_string().contains(part);
        eventually(&format!("the chat shows {part:?}"), async || self.messages().into_iter().rfind(has_it))
            .await
    }

    fn user(&self) -> Value {
        json!({ "id": self.id, "is_bot": false, "first_name": "Someone", "username": format!("user{}", self.id) })
    }
}
