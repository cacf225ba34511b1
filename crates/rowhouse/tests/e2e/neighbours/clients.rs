//! Clients that stop sending, or stop reading.

use std::io::ErrorKind;

use futures::StreamExt;
use reqwest::Method;
use rowhouse_testkit::{
    Client, PATIENCE, Reply, ScriptedModel, Stack, Wire, eventually, needs, needs_program,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::{assert_served, attach};
use crate::ssh::Laptop;

/// More than the kernel's buffers and ours hold between a box and a client.
const FILE_BYTES: usize = 24 << 20;

const CONNECTIONS: usize = 2048;

async fn begin(stack: &Stack, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(stack.url().trim_start_matches("http://")).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

/// Sends the rest of a request, and gives the status of its answer.
async fn finish(mut stream: TcpStream, rest: &str) -> String {
    stream.write_all(rest.as_bytes()).await.unwrap();
    let line = timeout(PATIENCE, BufReader::new(stream).lines().next_line()).await.unwrap().unwrap().unwrap();
    line.split(' ').nth(1).unwrap().to_owned()
}

fn head(member: &Client, line: &str, length: usize) -> String {
    let token = member.token();
    format!("{line} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\ncontent-length: {length}\r\n\r\n")
}

/// An endless writer that leaves its process id in the file `name`.
fn writer(name: &str) -> String {
    format!("echo $$ > {name}; echo writing; exec cat /dev/zero")
}

/// Waits until that writer gets no further, which must be long before it could fill the edge.
async fn assert_held_back(member: &Client, name: &str) {
    let written = async || -> usize {
        member.sh(&format!("sed -n 's/^wchar: //p' /proc/$(cat {name})/io")).await.parse().unwrap()
    };
    eventually("the writer has to wait", async || {
        let (first, second) = (written().await, written().await);
        assert!(second < 2 * FILE_BYTES, "{name} has written {second} bytes");
        (first == second && first > 1 << 20).then_some(())
    })
    .await;
}

#[tokio::test]
async fn stalled_clients_hold_up_nobody_and_lose_nothing() {
    if !needs_program("ssh") {
        return;
    }
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);

    let laptop = Laptop::of(&ada, &stack.scratch().join("ada"), "-t ed25519").await;
    let _ssh = laptop.connect(&format!("assistant.box.rowhouse '{}'", writer("ssh"))).await;
    let request =
        json!({ "command": ["sh", "-c", writer("terminal")], "terminal": { "cols": 80, "rows": 24 } });
    let _terminal = attach(&ada, request, "writing").await;
    assert_held_back(&ada, "ssh").await;
    assert_held_back(&ada, "terminal").await;

    ada.sh(&format!("truncate -s {FILE_BYTES} large")).await;
    let download = head(&ada, "GET /api/v1/agents/assistant/file?path=large", 0);
    let download = begin(&stack, &download.replace("host:", "connection: close\r\nhost:")).await;

    // Each of these characters takes six bytes of JSON, as a delta and again in the stored reply.
    let conversation = ada.new_conversation().await;
    let path = format!("/api/v1/conversations/{conversation}");
    let mut events = ada.request(Method::GET, &format!("{path}/stream")).send().await.unwrap();
    let mut socket = ada.socket(&format!("{path}/socket")).await.unwrap();
    model.push(Reply::text(("\u{1}".repeat(10_000) + " ").repeat(60)));
    assert_eq!(ada.chat_in(&conversation, "Go on and on.").await.answer().len(), 600_060);

    let half_head = begin(&stack, "GET /healthz HTTP/1.1\r\nho").await;
    let half_body = begin(&stack, &(head(&ada, "POST /api/v1/conversations", 2) + "{")).await;
    let upload = head(&ada, "PUT /api/v1/agents/assistant/file?path=note", 4);
    let half_upload = begin(&stack, &(upload + "te")).await;

    tokio::join!(assert_served(&bob), assert_served(&ada));

    assert_eq!(finish(half_head, "st: x\r\n\r\n").await, "200");
    assert!(finish(half_body, "}").await.starts_with('2'));
    assert!(finish(half_upload, "xt").await.starts_with('2'));
    assert_eq!(ada.sh("cat note").await, "text");
    let mut downloaded = Vec::new();
    timeout(PATIENCE, BufReader::new(download).read_to_end(&mut downloaded)).await.unwrap().unwrap();
    assert_eq!(memchr::memchr_iter(0, &downloaded).count(), FILE_BYTES);
    let ends = |bytes: &[u8]| memchr::memmem::find(bytes, b"turn_ended").is_some();
    let catching_up = async {
        let mut heard = Vec::new();
        while !ends(&heard) {
            heard.drain(..heard.len().saturating_sub(16));
            heard.extend(events.chunk().await.unwrap().unwrap());
        }
        while !ends(&socket.next().await.unwrap().unwrap().into_data()) {}
    };
    timeout(PATIENCE, catching_up).await.unwrap();
}

#[tokio::test]
async fn more_stalled_connections_than_an_edge_takes_lock_nobody_out() {
    let limit = getrlimit(Resource::Nofile);
    if !needs("8,192 open files", limit.maximum.is_none_or(|most| most >= 8192)) {
        return;
    }
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    let stack = Stack::start().await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    ada.sh("mkfifo bell").await;
    // The oldest connection of all, and silent, but it is the edge that keeps it waiting.
    let command = json!({ "command": ["sh", "-c", "touch waiting; cat bell"] }).to_string();
    let long = head(&ada, "POST /api/v1/agents/assistant/exec", command.len()) + &command;
    let long = begin(&stack, &long).await;
    eventually("her command runs", async || {
        (ada.exec(&["ls", "waiting"]).await.exit_code == 0).then_some(())
    })
    .await;

    const BEYOND: usize = 16;
    let mut crowd = Vec::new();
    for _ in 0..CONNECTIONS + BEYOND {
        let half = "POST /api/v1/invites/accept HTTP/1.1\r\nhost: x\r\ncontent-length: 2\r\n\r\n{";
        crowd.push(begin(&stack, half).await);
    }
    assert_eq!(bob.on(&stack).sh("echo served").await, "served");

    // Had he waited for them to run out of time, far more would be gone.
    let is_cut =
        |stream: &&TcpStream| !stream.try_read(&mut [0]).is_err_and(|it| it.kind() == ErrorKind::WouldBlock);
    let cut = async || Some(crowd.iter().filter(is_cut).count()).filter(|&cut| cut > BEYOND);
    assert!(eventually("some have made way", cut).await < 2 * BEYOND);
    ada.on(&stack).sh("echo > bell").await;
    assert_eq!(finish(long, "").await, "200");
}
