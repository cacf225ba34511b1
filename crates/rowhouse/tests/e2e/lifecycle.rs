//! Boxes start on demand, stop when idle, and are capped in number.

use futures::{SinkExt, StreamExt};
use rowhouse_testkit::{Client, Reply, ScriptedModel, Socket, Stack, Wire, eventually, processes};
use serde_json::{Value, json};

/// Names one run of a box: `/tmp` is new with each start.
pub(crate) const RUN_NAME: &str =
    "[ -L /tmp/run ] || ln -s $(cat /proc/sys/kernel/random/uuid) /tmp/run 2>/dev/null; readlink /tmp/run";

pub(crate) async fn state_of(member: &Client) -> Value {
    member.get("/api/v1/boxes").await.ok()["items"][0]["state"].take()
}

pub(crate) async fn is_running(member: &Client) -> bool {
    state_of(member).await == "running"
}

pub(crate) async fn until_state(member: &Client, state: &str) {
    eventually(&format!("the box is {state}"), async || (state_of(member).await == state).then_some(()))
        .await;
}

pub(crate) async fn until_stopped(member: &Client) {
    until_state(member, "stopped").await;
}

/// Holds the member's box for as long as the socket is open.
pub(crate) async fn attach(member: &Client, terminal: bool) -> Socket {
    let mut socket = member.socket("/api/v1/agents/assistant/attach").await.unwrap();
    let terminal = terminal.then(|| json!({ "cols": 80, "rows": 24 }));
    let start = json!({ "command": ["sh", "-c", "echo here; cat"], "terminal": terminal });
    socket.send(start.to_string().into()).await.unwrap();
    assert!(socket.next().await.unwrap().unwrap().is_binary());
    socket
}

#[tokio::test]
async fn fifty_first_requests_start_one_box_whose_home_outlasts_it() {
    let stack = Stack::start().await;
    let me = stack.operator();
    let spawner = processes::children(stack.service("orchestrator").unwrap())[0];

    let mut runs = futures::future::join_all((0..50).map(|_| me.sh(RUN_NAME))).await;
    runs.dedup();
    assert_eq!((runs.len(), processes::children(spawner).len()), (1, 1));

    me.sh("echo kept > note; sleep 600 >/dev/null 2>&1 &").await;
    let inside = processes::descendants(spawner);
    me.stop_box().await;
    assert!(inside.len() > 1 && !inside.into_iter().any(processes::is_alive));
    assert_ne!(me.sh(RUN_NAME).await, runs[0]);
    assert_eq!(me.sh("cat note").await, "kept");
}

#[tokio::test]
async fn an_idle_box_stops_and_one_with_a_turn_an_exec_or_a_terminal_does_not() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    stack.set_agent(json!({ "idle_seconds": 1, "idle_mode": "stop" })).await;
    let members =
        futures::future::join_all(["turn", "exec", "terminal", "idle"].map(|name| stack.add_member(name)))
            .await;
    let [in_turn, in_exec, in_terminal, idle] = &members[..] else { unreachable!() };

    let (reply, gate) = Reply::text("one two").pause_after(1);
    model.push(reply);
    let conversation = in_turn.new_conversation().await;
    let receipt = in_turn.send(&conversation, "hello").await;
    eventually("the turn calls the model", async || model.requests().pop()).await;
    let sockets = [attach(in_exec, false).await, attach(in_terminal, true).await];

    // This box is used last, so by the time that it stops the others' time has run out too.
    idle.sh("sleep 600 >/dev/null 2>&1 &").await;
    until_stopped(idle).await;
    for member in [in_turn, in_exec, in_terminal] {
        assert!(is_running(member).await);
    }

    gate.open();
    assert_eq!(in_turn.finish(&conversation, &receipt).await.answer(), "one two");
    drop(sockets);
    for member in &members {
        until_stopped(member).await;
    }
}

#[tokio::test]
async fn at_the_cap_the_longest_idle_box_makes_way_and_a_busy_or_staying_one_does_not() {
    let stack = Stack::plan().args(["--max-boxes", "2"]).start().await;
    let members = futures::future::join_all(["ann", "bob", "cyd"].map(|name| stack.add_member(name))).await;
    let [ann, bob, cyd] = &members[..] else { unreachable!() };
    let use_box = async |member: &Client| {
        member.sh("sleep 600 >/dev/null 2>&1 &").await;
        let is_idle = async || member.get("/api/v1/boxes").await.ok()["items"][0]["busy"] == false;
        eventually("the box is idle", async || is_idle().await.then_some(())).await;
    };
    let running = async || futures::future::join_all(members.iter().map(is_running)).await;
    let refusal = async || {
        let answer = bob.post("/api/v1/agents/assistant/exec", json!({ "command": ["true"] })).await;
        assert!(answer.problem(503).contains("max_boxes"));
    };

    for member in [ann, bob, ann, cyd] {
        use_box(member).await;
    }
    assert_eq!(running().await, [true, false, true]);

    let sockets = [attach(ann, false).await, attach(cyd, false).await];
    refusal().await;
    stack.set_agent(json!({ "idle_seconds": null })).await;
    drop(sockets);
    use_box(ann).await;
    refusal().await;

    stack.set_agent(json!({ "idle_seconds": 1, "idle_mode": "stop" })).await;
    until_stopped(cyd).await;
    use_box(bob).await;
}
