//! Previews, of a small server that shows what it is sent. A real Vite is in the browser tests.

mod origins;
mod running;
mod walls;

use std::net::SocketAddr;

use reqwest::{Method, RequestBuilder, Upgraded, Url};
use rowhouse_testkit::{Answer, Client, Stack};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const PREVIEWS: &str = "/api/v1/previews";

/// Each start of the server takes a port of its own choice.
pub(crate) fn server() -> String {
    format!("python3 -c '{}'", include_str!("server.py"))
}

/// `place` may name a room, and may change the name or the command.
async fn start(member: &Client, place: Value) -> Value {
    let mut body = json!({ "name": "site", "command": server() });
    body.as_object_mut().unwrap().extend(place.as_object().unwrap().clone());
    member.post(PREVIEWS, body).await.ok()
}

fn path_of(preview: &Value, rest: &str) -> String {
    format!("{PREVIEWS}/{}{rest}", preview["id"].as_str().unwrap())
}

async fn add_room(member: &Client, room: Value) {
    member.post("/api/v1/rooms", room).await.ok();
}

/// Someone at one address of a preview. Every name leads to the loopback, as wildcard DNS would have it.
#[derive(Clone)]
pub(crate) struct Visitor {
    url: Url,
    http: reqwest::Client,
    credential: Option<(&'static str, String)>,
}

impl Visitor {
    pub(crate) fn stranger(url: &Value) -> Self {
        let url: Url = url.as_str().unwrap().parse().unwrap();
        let http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        // An idle connection would keep the box awake.
        let http = http
            .pool_max_idle_per_host(0)
            .resolve(url.host_str().unwrap(), SocketAddr::from(([127, 0, 0, 1], 0)));
        Self { url, http: http.build().unwrap(), credential: None }
    }

    pub(crate) fn with_token(member: &Client, url: &Value) -> Self {
        Self {
            credential: Some(("authorization", format!("Bearer {}", member.token()))),
            ..Self::stranger(url)
        }
    }

    /// As a browser is let in: by a ticket, which it trades for a cookie.
    async fn with_pass(member: &Client, address: &Value) -> Self {
        let ticket = member.post("/api/v1/preview-tickets", json!({ "at": address["at"] })).await.ok();
        let visitor = Self::stranger(&address["url"]);
        let entered = visitor.get(ticket["url"].as_str().unwrap()).await;
        let cookie = entered.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
        Self { credential: Some(("cookie", cookie)), ..visitor }
    }

    fn request(&self, method: Method, path: &str, headers: &[(&str, &str)]) -> RequestBuilder {
        let credential = self.credential.iter().map(|(name, value)| (*name, value.as_str()));
        let request = self.http.request(method, self.url.join(path).unwrap());
        credential
            .chain(headers.iter().copied())
            .fold(request, |request, (name, value)| request.header(name, value))
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        self.get_with(path, &[]).await
    }

    async fn get_with(&self, path: &str, headers: &[(&str, &str)]) -> Answer {
        Answer::to(self.request(Method::GET, path, headers)).await
    }

    /// As when a person follows a link.
    async fn open(&self, path: &str) -> Answer {
        self.get_with(path, &[("accept", "text/html")]).await
    }

    pub(crate) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(crate) fn upgrade(&self, origin: &str) -> RequestBuilder {
        self.request(
            Method::GET,
            "/",
            &[("connection", "upgrade"), ("upgrade", "websocket"), ("origin", origin)],
        )
    }

    /// It has carried bytes both ways.
    async fn socket(&self) -> Upgraded {
        let mut socket = self.upgrade(&self.origin()).send().await.unwrap().upgrade().await.unwrap();
        assert!(echoes(&mut socket).await);
        socket
    }
}

async fn echoes(socket: &mut Upgraded) -> bool {
    socket.write_u8(7).await.is_ok() && socket.read_u8().await.is_ok_and(|byte| byte == 7)
}

async fn with_members() -> (Stack, Client, Client) {
    let stack = Stack::start().await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    (stack, ada, bob)
}
