//! The event log, and turns that outlive their clients.

use futures::StreamExt;
use reqwest::Method;
use rowhouse_testkit::{Client, PATIENCE, Reply, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};
use tokio::time::timeout;

async fn start() -> (Stack, ScriptedModel, Client, String) {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let ada = stack.add_member("ada").await;
    let conversation = ada.new_conversation().await;
    (stack, model, ada, conversation)
}

/// A client of a conversation's SSE stream.
pub(crate) struct Follower {
    response: reqwest::Response,
    unread: Vec<u8>,
}

impl Follower {
    pub(crate) async fn join(client: &Client, conversation: &str, last_event_id: Option<u64>) -> Self {
        let mut request =
            client.request(Method::GET, &format!("/api/v1/conversations/{conversation}/stream"));
        if let Some(id) = last_event_id {
            request = request.header("last-event-id", id);
        }
        Self { response: request.send().await.unwrap().error_for_status().unwrap(), unread: Vec::new() }
    }

    async fn next(&mut self) -> Value {
        // Keep-alives renew the client's own timeout.
        timeout(PATIENCE, self.read_frame()).await.expect("the stream sends a frame")
    }

    async fn read_frame(&mut self) -> Value {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(self.response.chunk().await.unwrap().expect("the stream stays open"));
                continue;
            };
            let message = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            let field = |name| message.lines().find_map(|line| line.strip_prefix(name));
            let Some(data) = field("data: ") else { continue };
            let frame: Value = serde_json::from_str(data).unwrap();
            assert_eq!(field("event: "), frame["type"].as_str());
            assert_eq!(field("id: ").map(|id| id.parse().unwrap()), frame["seq"].as_u64());
            return frame;
        }
    }

    pub(crate) async fn next_event(&mut self) -> Value {
        loop {
            let frame = self.next().await;
            if frame["type"] != "delta" {
                return frame;
            }
        }
    }

    /// Reads up to a delta that completes `text`.
    pub(crate) async fn until_draft(&mut self, text: &str) -> String {
        let mut draft = String::new();
        while !draft.contains(text) {
            let frame = self.next().await;
            assert_ne!(frame["type"], "turn_ended", "{frame}");
            if frame["type"] == "delta" {
                draft.push_str(frame["text"].as_str().unwrap());
            }
        }
        draft
    }

    /// The text of all deltas, and the events, up to the end of a turn.
    pub(crate) async fn until_end(&mut self) -> (String, Vec<Value>) {
        let (mut text, mut events) = (String::new(), Vec::<Value>::new());
        while events.last().is_none_or(|event| event["type"] != "turn_ended") {
            match self.next().await {
                delta if delta["type"] == "delta" => text.push_str(delta["text"].as_str().unwrap()),
                event => events.push(event),
            }
        }
        (text, events)
    }
}

pub(crate) fn types(events: &[Value]) -> Vec<&str> {
    events.iter().map(|event| event["type"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_turn_goes_on_without_its_client_and_anyone_can_rejoin_it_with_no_gap_or_double() {
    let (_stack, model, ada, conversation) = start().await;
    let (reply, gate) = Reply::text("one two three four").pause_after(2);
    model.push(reply);
    let mut leaves = Follower::join(&ada, &conversation, None).await;
    ada.send(&conversation, "count").await;
    let so_far = leaves.until_draft("one two").await;
    drop(leaves);
    assert_eq!(ada.get(&format!("/api/v1/conversations/{conversation}")).await.ok()["running"], true);

    let mut socket =
        ada.socket(&format!("/api/v1/conversations/{conversation}/socket?after=1")).await.unwrap();
    let first: Value =
        serde_json::from_str(socket.next().await.unwrap().unwrap().to_text().unwrap()).unwrap();
    assert_eq!(first, json!({ "type": "delta", "kind": "text", "call_id": null, "text": so_far }));

    let mut rejoins = Follower::join(&ada, &conversation, None).await;
    assert_eq!(rejoins.next().await["text"], "count");
    assert_eq!(rejoins.next().await, first);
    gate.open();
    let (rest, events) = rejoins.until_end().await;
    assert_eq!(so_far + &rest, "one two three four");
    assert_eq!(events, ada.events(&conversation).await[1..]);

    let mut resumes = Follower::join(&ada, &conversation, Some(2)).await;
    assert_eq!(resumes.next().await["seq"], 3);
    ada.send(&conversation, "again").await;
    assert_eq!(types(&resumes.until_end().await.1), ["user", "assistant", "turn_ended"]);
}

#[tokio::test]
async fn a_message_during_a_turn_steers_it() {
    let (_stack, model, ada, conversation) = start().await;
    let (reply, gate) = Reply::text("first answer").pause_after(1);
    model.push(reply);
    let mut follower = Follower::join(&ada, &conversation, None).await;
    let started = ada.send(&conversation, "start").await;
    follower.until_draft("first").await;
    let steered = ada.send(&conversation, "also this").await;
    assert_eq!((&steered["steered"], &steered["turn"]), (&json!(true), &started["turn"]));
    gate.open();

    let turn = ada.finish(&conversation, &started).await;
    assert_eq!(types(&turn.events), ["user", "user", "assistant", "assistant", "turn_ended"]);
    assert_eq!(turn.answer(), "You said: also this");
    assert_eq!(
        model.last_request().transcript(),
        ["user: start", "assistant: first answer", "user: also this"]
    );
}

#[tokio::test]
async fn no_message_goes_unanswered_however_it_races_the_end_of_a_turn() {
    let (_stack, _model, ada, conversation) = start().await;
    let mut follower = Follower::join(&ada, &conversation, None).await;
    for round in 0..10 {
        ada.send(&conversation, "first").await;
        while follower.next().await["text"] != "first" {}
        follower.next().await;
        let receipt = ada.send(&conversation, &format!("racer {round}")).await;
        assert!(ada.finish(&conversation, &receipt).await.answer().ends_with(&format!("racer {round}")));
    }
}

#[tokio::test]
async fn a_cancel_keeps_the_partial_reply_ends_the_tool_and_leaves_a_history_that_a_model_takes() {
    let (_stack, model, ada, conversation) = start().await;
    let cancel =
        async || ada.post(&format!("/api/v1/conversations/{conversation}/cancel"), json!({})).await.ok();
    cancel().await;
    let mut follower = Follower::join(&ada, &conversation, None).await;

    let (reply, _gate) = Reply::text("half a thought").pause_after(1);
    model.push(reply);
    ada.send(&conversation, "think").await;
    let draft = follower.until_draft("half").await;
    cancel().await;
    let (_, events) = follower.until_end().await;
    assert_eq!((&events[0]["text"], &events[0]["partial"]), (&json!(draft), &json!(true)));
    assert_eq!(events[1]["outcome"], "cancelled");

    ada.send(&conversation, "run: echo $$ > pid; echo $((6 * 7)); exec sleep 600").await;
    follower.until_draft("42").await;
    cancel().await;
    let (_, events) = follower.until_end().await;
    assert_eq!((types(&events), &events[0]["is_error"]), (vec!["tool_result", "turn_ended"], &json!(true)));
    ada.sh("while kill -0 $(cat pid) 2>/dev/null; do sleep 0.02; done").await;

    assert!(ada.chat_in(&conversation, "still there?").await.answer().ends_with("still there?"));
}

#[tokio::test]
async fn history_opens_without_waking_the_box_and_survives_a_restart_in_mid_turn() {
    let (mut stack, model, ada, conversation) = start().await;
    ada.chat_in(&conversation, "run: echo kept").await.answer();
    let (reply, _gate) = Reply::text("cut short").pause_after(1);
    model.push(reply);
    let mut follower = Follower::join(&ada, &conversation, Some(5)).await;
    ada.send(&conversation, "and now").await;
    follower.until_draft("cut").await;

    stack.restart().await;
    let ada = ada.on(&stack);
    let events = ada.events(&conversation).await;
    let first = ["user", "assistant", "tool_result", "assistant", "turn_ended"];
    assert_eq!(types(&events), [&first[..], &["user", "assistant", "turn_ended"]].concat());
    assert_eq!((&events[6]["partial"], &events[7]["outcome"]), (&json!(true), &json!("interrupted")));
    assert_eq!(Follower::join(&ada, &conversation, None).await.until_end().await.1, events[..5]);
    let page = ada.get(&format!("/api/v1/conversations/{conversation}/events?limit=2&cursor=3")).await.ok();
    assert_eq!(page, json!({ "items": events[3..5], "next_cursor": "5" }));
    assert_eq!(ada.get("/api/v1/boxes").await.ok()["items"][0]["state"], "stopped");
}

#[tokio::test]
async fn conversations_are_listed_by_activity_and_go_with_their_agent() {
    let stack = Stack::start().await;
    let ada = stack.operator();
    let older = ada.new_conversation().await;
    let refused = ada.post(&format!("/api/v1/conversations/{older}/messages"), json!({ "text": "hi" })).await;
    assert_eq!((refused.status, &refused.body["code"]), (409, &json!("no_model")));
    assert_eq!(ada.events(&older).await, [] as [Value; 0]);

    let model = ScriptedModel::start().await;
    stack.add_model(&model, Wire::Anthropic).await;
    ada.post("/api/v1/agents", json!({ "name": "brief", "step_limit": 1 })).await.ok();
    let newer = ada.post("/api/v1/conversations", json!({ "agent": "brief" })).await.ok();
    let newer = newer["id"].as_str().unwrap();
    assert_eq!(ada.chat_in(newer, "run: true").await.end()["outcome"], "step_limit");
    ada.chat_in(&older, "A title\nand more").await.answer();

    let first = ada.get("/api/v1/conversations?limit=1").await.ok();
    assert_eq!(first["items"][0]["title"], "A title");
    let second = ada
        .get(&format!("/api/v1/conversations?cursor={}", first["next_cursor"].as_str().unwrap()))
        .await
        .ok();
    assert_eq!((&second["items"][0]["id"], &second["next_cursor"]), (&json!(newer), &Value::Null));

    let follower = Follower::join(&ada, newer, None).await;
    ada.delete("/api/v1/agents/brief").await.ok();
    tokio::time::timeout(rowhouse_testkit::PATIENCE, follower.response.text())
        .await
        .expect("the stream ends")
        .unwrap();
    ada.get(&format!("/api/v1/conversations/{newer}")).await.problem(404);
    assert_eq!(ada.get("/api/v1/boxes").await.ok()["items"].as_array().unwrap().len(), 1);
}
