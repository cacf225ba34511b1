//! Terminals that outlive their sockets.

use futures::{SinkExt, StreamExt};
use rowhouse_testkit::{Client, PATIENCE, Socket, Stack};
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use crate::cli::run;

pub(crate) const LIST: &str = "/api/v1/workbench/terminals";
pub(crate) const LIVE: u8 = 1;
const PAST: u8 = 2;

/// Opens or joins the member's terminal of that name.
pub(crate) async fn keep(member: &Client, name: &str) -> Socket {
    join(member, "/api/v1/workbench/attach", name).await
}

async fn join(member: &Client, path: &str, name: &str) -> Socket {
    let mut socket = member.socket(path).await.unwrap();
    let request = json!({ "command": ["sh"], "terminal": { "cols": 80, "rows": 24 }, "keep": name });
    socket.send(Message::text(request.to_string())).await.unwrap();
    socket
}

/// Types a line, and reads until one of the two streams has shown `wanted`.
pub(crate) async fn expect(socket: &mut Socket, line: &str, stream: u8, wanted: &str) {
    socket.send(Message::binary(format!("{line}\n"))).await.unwrap();
    let mut shown = String::new();
    while !shown.contains(wanted) {
        match timeout(PATIENCE, socket.next()).await.expect(wanted).unwrap().unwrap() {
            Message::Binary(frame) if frame[0] == stream => shown += &String::from_utf8_lossy(&frame[1..]),
            Message::Text(text) => assert!(text.contains("progress"), "{text} after {shown}"),
            _ => {}
        }
    }
}

pub(crate) async fn ending(mut socket: Socket) -> Value {
    loop {
        if let Message::Text(text) = timeout(PATIENCE, socket.next()).await.unwrap().unwrap().unwrap() {
            return serde_json::from_str(&text).unwrap();
        }
    }
}

#[tokio::test]
async fn a_kept_terminal_outlives_its_socket_and_is_only_its_own_persons() {
    let stack = Stack::start().await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    assert_eq!(ada.get(LIST).await.ok()["items"], json!([]));
    assert_eq!(stack.operator().get("/api/v1/boxes?all=true").await.ok()["items"], json!([]));

    let mut first = keep(&ada, "build").await;
    expect(&mut first, "n=$((6*7)); echo was-$n", LIVE, "was-42").await;
    drop(first);
    let mut again = keep(&ada, "build").await;
    expect(&mut again, "", PAST, "was-42").await;
    expect(&mut again, "echo is-$n-$USER", LIVE, "is-42-ada").await;

    for other in [&bob, &stack.operator()] {
        assert_eq!(other.get(LIST).await.ok()["items"], json!([]));
        other.delete(&format!("{LIST}/build")).await.problem(404);
    }
    let mut bobs = keep(&bob, "build").await;
    expect(&mut bobs, "echo is-$n-$USER", LIVE, "is--bob").await;

    assert!(run(ada.command(), "workbench terminals").await.ok().contains("build"));
    run(ada.command(), "workbench close build").await.ok();
    assert_eq!(ending(again).await["exit_code"], 129);
    assert_eq!(ada.get(LIST).await.ok()["items"], json!([]));
    assert_eq!(run(ada.command(), "exec --workbench printenv USER").await.ok().trim(), "ada");

    for (path, name) in [("/api/v1/agents/assistant/attach", "build"), ("/api/v1/workbench/attach", "../x")] {
        assert_eq!(ending(join(&ada, path, name).await).await["problem"]["code"], "invalid");
    }
    run(ada.command(), "workbench stop").await.ok();
    assert_eq!(ending(bobs).await["type"], "error");
    assert_eq!(bob.get(LIST).await.ok()["items"], json!([]));
}
