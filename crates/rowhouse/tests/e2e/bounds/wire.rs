//! Requests that are kept open, on connections that the trial has in its own hands.

use std::net::TcpListener;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::*;

/// Headers after which the edge says `100 Continue` once it waits for a body, which never comes.
pub(super) const BODY_TO_COME: &str = "content-length: 1000\r\nexpect: 100-continue\r\n";

pub(super) const WEBSOCKET: &str = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\n\
                                    sec-websocket-key: dGhlIHNhbXBsZSBub25jZQ==\r\n";

pub(super) struct Call(BufReader<TcpStream>);

impl Call {
    pub(super) async fn raw(address: &str, bytes: &[u8]) -> Self {
        let mut call = Self(BufReader::new(TcpStream::connect(address).await.unwrap()));
        call.write(bytes).await;
        call
    }

    /// Sends the head of a request, with further `headers` that each end their line.
    pub(super) async fn begin(client: &Client, line: &str, headers: &str) -> Self {
        let request = request(client, line).build().unwrap();
        let (url, method, token) = (request.url(), request.method(), client.token());
        let (host, path) = (url.authority(), &url[url::Position::BeforePath..]);
        let head = format!(
            "{method} {path} HTTP/1.1\r\nhost: {host}\r\nauthorization: Bearer {token}\r\n{headers}\r\n"
        );
        Self::raw(host, head.as_bytes()).await
    }

    /// The other side may have hung up, which the next read shows.
    pub(super) async fn write(&mut self, bytes: &[u8]) {
        _ = self.0.write_all(bytes).await;
    }

    /// Of the next answer, however long that takes.
    pub(super) async fn status(&mut self) -> u16 {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut head).await.unwrap(), 0, "it ended after {head:?}");
        }
        head[9..12].parse().unwrap()
    }

    /// Reads until it has had these bytes.
    pub(super) async fn until(&mut self, wanted: &[u8]) -> String {
        let mut heard = Vec::new();
        while memchr::memmem::find(&heard, wanted).is_none() {
            let read = self.0.read_buf(&mut heard).await.unwrap();
            assert_ne!(read, 0, "it ended after {:.1000}", String::from_utf8_lossy(&heard));
        }
        String::from_utf8_lossy(&heard).into_owned()
    }

    /// Reads until the other side hangs up.
    pub(super) async fn end(mut self) {
        _ = self.0.read_to_end(&mut Vec::new()).await;
    }
}

/// So many such requests are kept open, one more gets 429, and its place comes back when another ends.
pub(super) async fn at_once(client: &Client, bound: usize, line: &str, headers: &str, words: &str) {
    let open = async || {
        let mut call = Call::begin(client, line, headers).await;
        (timeout(PATIENCE, call.status()).await.unwrap(), call)
    };
    attempt(async {
        let mut calls = Vec::new();
        for number in 1..=bound {
            let (status, call) = open().await;
            assert!(status < 300, "{line} number {number}: {status}");
            calls.push(call);
        }
        let mut one_more = request(client, line).body("{}");
        let named = headers.lines().filter(|_| headers != BODY_TO_COME).filter_map(|it| it.split_once(": "));
        for (name, value) in named {
            one_more = one_more.header(name, value);
        }
        refused(timeout(PATIENCE, Answer::to(one_more)).await.expect(line), 429, words);
        calls.pop();
        eventually("the place is free", async || (open().await.0 < 300).then_some(())).await;
    })
    .await;
}

/// A server that takes connections and never says a word, for as long as the listener is kept, and its address.
pub(super) fn silent_server() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

/// Gives its origin.
pub(super) async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    origin
}
