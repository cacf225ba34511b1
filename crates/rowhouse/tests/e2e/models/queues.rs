//! A provider with a cap on its calls.

use rowhouse_testkit::{Reply, ScriptedModel, Stack, Wire, eventually, needs_program};
use serde_json::json;

use super::add;
use crate::gateway::{assert_answer, curl};
use crate::model_streams::notices;

#[tokio::test]
async fn people_wait_in_plain_view_and_before_background_calls() {
    if !needs_program("curl") {
        return;
    }
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    let (ada, bob) = (stack.operator(), stack.add_member("bob").await);
    add(&ada, "local", &model.url(Wire::OpenAi), json!({"concurrency": 1})).await;
    let until = async |running: u32, waiting: u32| {
        eventually("the queue has that length", async || {
            let queue = bob.get("/api/v1/model-queues").await.ok()["items"][0].take();
            (queue["running"] == running && queue["waiting"] == waiting).then_some(())
        })
        .await;
    };
    let start_waiting = async |text: &str| {
        let conversation = bob.new_conversation().await;
        let receipt = bob.send(&conversation, text).await;
        eventually("the member is told", async || {
            bob.events(&conversation).await.iter().any(|event| event["type"] == "notice").then_some(())
        })
        .await;
        (conversation, receipt)
    };

    let (reply, gate) = Reply::text("Slowly does it").pause_after(1);
    model.push(reply);
    let slow = ada.new_conversation().await;
    ada.send(&slow, "first").await;
    until(1, 0).await;

    let chore =
        json!({"model": ScriptedModel::NAME, "messages": [{"role": "user", "content": "title"}]}).to_string();
    let url = "http://127.0.0.1:3128/gateway/v1/chat/completions";
    let arguments = ["--noproxy", "*", "-H", "x-rowhouse-priority: background", "-d", &chore, url];
    let people = async {
        until(1, 1).await;
        let (given_up, _) = start_waiting("never mind").await;
        until(1, 2).await;
        bob.post(&format!("/api/v1/conversations/{given_up}/cancel"), json!({})).await.ok();
        until(1, 1).await;

        let (conversation, receipt) = start_waiting("second").await;
        until(1, 2).await;
        assert_eq!(model.requests().len(), 1);
        gate.open();
        bob.finish(&conversation, &receipt).await
    };
    let (background, turn) = tokio::join!(curl(&ada, &arguments), people);
    assert_answer(&background, 200, "You said: title");
    assert_eq!(notices(&turn), ["Waiting for the model `scripted`: 1 call is ahead of this one."]);
    let order: Vec<_> = model.requests().iter().map(|request| request.transcript().concat()).collect();
    assert_eq!(order, ["user: first", "user: second", "user: title"]);
    until(0, 0).await;
}
