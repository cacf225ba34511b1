//! Links to a conversation or a screen: what they show, to whom, and how they end.

mod conversations;
mod endings;
mod screens;

use futures::StreamExt;
use reqwest::Method;
use rowhouse_testkit::{Answer, Client, PATIENCE, Socket, Stack};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

const SHARES: &str = "/api/v1/shares";
const RULES: &str = "/api/v1/share-rules";
const SECRET_HEADER: &str = "x-rowhouse-share";

/// What a viewer has been sent.
struct Link {
    id: String,
    secret: String,
}

impl Link {
    async fn make(member: &Client, request: Value) -> Self {
        Self::of(&member.post(SHARES, request).await.ok())
    }

    fn of(made: &Value) -> Self {
        let (_, secret) = made["url"].as_str().unwrap().split_once("/shared#").unwrap();
        Self { id: made["share"]["id"].as_str().unwrap().to_owned(), secret: secret.to_owned() }
    }

    fn path(&self, rest: &str) -> String {
        format!("/api/v1/shared/{}/{rest}", self.id)
    }

    async fn open(&self, viewer: &Client) -> Answer {
        viewer.post("/api/v1/shared", json!({ "secret": self.secret })).await
    }

    async fn get(&self, viewer: &Client, rest: &str) -> Answer {
        Answer::to(viewer.request(Method::GET, &self.path(rest)).header(SECRET_HEADER, &self.secret)).await
    }

    async fn socket(&self, viewer: &Client, rest: &str) -> Socket {
        let (parts, url) =
            (viewer.request(Method::GET, "").build().unwrap(), viewer.url().replacen("http", "ws", 1));
        let mut request = format!("{url}{}", self.path(rest)).into_client_request().unwrap();
        request.headers_mut().extend(parts.headers().clone());
        request.headers_mut().insert(SECRET_HEADER, self.secret.parse().unwrap());
        tokio_tungstenite::connect_async(request).await.unwrap().0
    }

    async fn revoke(&self, member: &Client) -> Answer {
        member.delete(&format!("{SHARES}/{}", self.id)).await
    }
}

async fn allow_anyone(stack: &Stack) {
    stack.operator().patch(RULES, json!({ "conversations": "anyone", "screens": "anyone" })).await.ok();
}

/// The text messages of a socket, up to the first that holds `last` or, without it, until the server closes.
async fn hear(socket: &mut Socket, last: Option<&str>) -> String {
    let mut heard = String::new();
    let reading = async {
        while last.is_none_or(|last| !heard.contains(last)) {
            match socket.next().await {
                Some(Ok(Message::Text(text))) => heard += &text,
                Some(Ok(Message::Close(_)) | Err(_)) | None => {
                    return assert_eq!(last, None, "closed after {heard}");
                }
                Some(Ok(_)) => {}
            }
        }
    };
    let outcome = tokio::time::timeout(PATIENCE, reading).await;
    assert!(outcome.is_ok(), "gave up waiting for {last:?} after {heard}");
    heard
}
