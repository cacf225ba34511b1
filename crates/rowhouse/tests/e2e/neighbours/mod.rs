//! What one box or one client does to itself, it does to nobody else.

mod boxes;
mod clients;

use futures::{SinkExt, StreamExt};
use rowhouse_testkit::{Client, PATIENCE, Socket};
use serde_json::Value;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

/// A command, and a turn that runs another: between them they need each service, the database and the box.
async fn assert_served(member: &Client) {
    assert_eq!(member.sh("echo 41 > number; cat number").await, "41");
    assert!(member.chat("run: echo $(($(cat number) + 1))").await.answer().contains("42"));
}

/// Starts a program that goes on for as long as the socket is open, and reads until it has printed `wanted`.
async fn attach(member: &Client, request: Value, wanted: &str) -> Socket {
    let mut socket = member.socket("/api/v1/agents/assistant/attach").await.unwrap();
    socket.send(Message::text(request.to_string())).await.unwrap();
    let mut shown = String::new();
    let reading = async {
        while !shown.contains(wanted) {
            match socket.next().await.unwrap().unwrap() {
                Message::Binary(frame) => shown += &String::from_utf8_lossy(&frame[1..]),
                Message::Text(text) => assert!(text.contains("progress"), "{text} after {shown}"),
                _ => {}
            }
        }
    };
    assert!(timeout(PATIENCE, reading).await.is_ok(), "gave up waiting for {wanted:?} in: {shown}");
    socket
}
