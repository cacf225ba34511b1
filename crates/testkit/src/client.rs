//! The REST API as one member sees it.

use std::process::{Command, Stdio};

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, tungstenite};

use crate::stack::Stack;
use crate::waiting::{PATIENCE, eventually};

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    token: Option<String>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// A body that is not JSON is here as a string.
    pub body: Value,
}

#[derive(Debug, serde::Deserialize)]
pub struct Exec {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
    pub note: Option<String>,
}

/// A turn that has ended.
#[derive(Debug)]
pub struct Turn {
    pub conversation: String,
    pub events: Vec<Value>,
}

impl Client {
    pub fn new(url: &str, token: Option<&str>) -> Self {
        Self::trusting(b"", url, token)
    }

    /// For an `https` address. `authorities` is PEM.
    pub fn trusting(authorities: &[u8], url: &str, token: Option<&str>) -> Self {
        let authorities = reqwest::Certificate::from_pem_bundle(authorities).expect("certificates");
        let http = reqwest::Client::builder().no_proxy().tls_certs_only(authorities).read_timeout(PATIENCE);
        Self {
            http: http.build().expect("an HTTP client"),
            url: url.to_owned(),
            token: token.map(str::to_owned),
        }
    }

    /// The same member, on a stack that has been restarted.
    pub fn on(&self, stack: &Stack) -> Self {
        Self::new(stack.url(), self.token.as_deref())
    }

    /// Somebody else, over the same connections.
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self.clone() }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token(&self) -> &str {
        self.token.as_deref().expect("this client is somebody")
    }

    /// The command-line client, as this member.
    pub fn command(&self) -> Command {
        let mut command = Command::new(crate::stack::binary());
        command
            .env_clear()
            .env("ROWHOUSE_URL", &self.url)
            .env("ROWHOUSE_TOKEN", self.token())
            .stdin(Stdio::null());
        command
    }

    /// `path` is whole, as in `/api/v1/me`. [`Answer::to`] sends the request.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::DELETE, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::PATCH, path).json(&body)).await
    }

    pub async fn socket(&self, path: &str) -> Result<Socket, tungstenite::Error> {
        let mut request = format!("{}{path}", self.url.replacen("http", "ws", 1)).into_client_request()?;
        if let Some(token) = &self.token {
            request.headers_mut().insert("authorization", format!("Bearer {token}").parse()?);
        }
        Ok(tokio_tungstenite::connect_async(request).await?.0)
    }

    /// Runs a program in this member's box with the agent `assistant`.
    pub async fn exec(&self, command: &[&str]) -> Exec {
        let result = self.post("/api/v1/agents/assistant/exec", json!({ "command": command })).await.ok();
        serde_json::from_value(result).expect("the result of an exec")
    }

    /// Runs a script that must succeed, and gives its output without the white space at its end.
    pub async fn sh(&self, script: &str) -> String {
        let exec = self.exec(&["sh", "-c", script]).await;
        assert_eq!(exec.exit_code, 0, "{script}: {exec:?}");
        exec.stdout.trim_end().to_owned()
    }

    pub async fn hibernate_box(&self) -> Value {
        self.post("/api/v1/agents/assistant/hibernate", json!({})).await.ok()
    }

    pub async fn stop_box(&self) {
        self.post("/api/v1/agents/assistant/stop", json!({})).await.ok();
    }

    /// Waits for the end of an operation, whichever that is, and gives it as it is then.
    pub async fn await_operation(&self, operation: &Value) -> Value {
        let path =
            format!("/api/v1/operations/{}", operation["id"].as_str().expect("an operation has an id"));
        eventually("the operation ends", async || {
            Some(self.get(&path).await.ok()).filter(|it| it["state"] != "running")
        })
        .await
    }

    pub async fn new_conversation(&self) -> String {
        let conversation = self.post("/api/v1/conversations", json!({})).await.ok();
        conversation["id"].as_str().expect("a conversation has an id").to_owned()
    }

    /// Sends a message and gives its receipt.
    pub async fn send(&self, conversation: &str, text: &str) -> Value {
        self.post(&format!("/api/v1/conversations/{conversation}/messages"), json!({ "text": text }))
            .await
            .ok()
    }

    /// Every stored event.
    pub async fn events(&self, conversation: &str) -> Vec<Value> {
        let (mut events, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self
                .get(&format!("/api/v1/conversations/{conversation}/events?limit=200{cursor}"))
                .await
                .ok();
            events.extend(page["items"].as_array().expect("a page has items").iter().cloned());
            match page["next_cursor"].as_str() {
                Some(next) => cursor = format!("&cursor={next}"),
                None => return events,
            }
        }
    }

    /// Waits for the end of the turn that `receipt` is for.
    pub async fn finish(&self, conversation: &str, receipt: &Value) -> Turn {
        eventually("the turn ends", async || {
            let mut events = self.events(conversation).await;
            events.retain(|event| event["turn"] == receipt["turn"]);
            (events.last()?["type"] == "turn_ended")
                .then(|| Turn { conversation: conversation.to_owned(), events })
        })
        .await
    }

    /// One whole turn in a conversation.
    pub async fn chat_in(&self, conversation: &str, text: &str) -> Turn {
        self.finish(conversation, &self.send(conversation, text).await).await
    }

    /// One whole turn in a new conversation.
    pub async fn chat(&self, text: &str) -> Turn {
        self.chat_in(&self.new_conversation().await, text).await
    }
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.expect("the edge answers");
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.expect("the edge sends the whole body");
        assert!(
            !crate::planted::is_in(format!("{headers:?}{text}").as_bytes()),
            "a planted secret is in: {text}"
        );
        Self { status, headers, body: serde_json::from_str(&text).unwrap_or(Value::String(text)) }
    }

    /// The body of an answer that must be a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.body);
        self.body
    }

    /// The cause and the remedy of an answer that must be a problem with this status.
    #[track_caller]
    pub fn problem(self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.body);
        match (self.body["detail"].as_str(), self.body["remedy"].as_str()) {
            (Some(cause), Some(remedy)) if !cause.is_empty() && !remedy.is_empty() => {
                format!("{cause} {remedy}")
            }
            _ => panic!("no cause or no remedy: {}", self.body),
        }
    }
}

impl Turn {
    pub fn of_type(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }

    /// The `turn_ended` event.
    pub fn end(&self) -> &Value {
        self.events.last().expect("a turn has events")
    }

    /// The last reply of a turn that must have completed.
    #[track_caller]
    pub fn answer(&self) -> &str {
        assert_eq!(self.end()["outcome"], "completed", "{:#?}", self.events);
        self.of_type("assistant").last().and_then(|reply| reply["text"].as_str()).expect("a reply")
    }
}
