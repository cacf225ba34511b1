//! Edit and retry.

use rowhouse_testkit::eventually;
use serde_json::{Value, json};

use super::{CONVERSATIONS, all, matches, path, run, start};

#[tokio::test]
async fn a_branch_has_all_before_its_message_and_leaves_the_original_whole() {
    let (_stack, model, ada) = start().await;
    let original = ada.chat("run: echo first").await.conversation;
    let second = ada.chat_in(&original, "say: second").await.events[0]["seq"].as_u64().unwrap();
    let (before, branches) = (ada.events(&original).await, format!("{}/branches", path(&original)));
    let finished = async |id: &str| {
        eventually("the turn ends", async || {
            (ada.get(&path(id)).await.ok()["running"] == false).then_some(())
        })
        .await;
        model.last_request().transcript()
    };

    let branch = ada.post(&branches, json!({ "seq": second, "text": "say: edited" })).await.ok();
    assert_eq!((&branch["branched_from"], &branch["branched_at"]), (&json!(original), &json!(second)));
    let branch = branch["id"].as_str().unwrap();
    let start =
        ["user: run: echo first", "call: shell", "result: first", "assistant: The tool said: first\n"];
    assert_eq!(finished(branch).await, [&start[..], &["user: say: edited"]].concat());
    let copied = second as usize - 1;
    assert_eq!(ada.events(branch).await[..copied], before[..copied]);
    let retried = run(&ada, &["retry", &original]).await;
    assert_eq!(finished(retried.trim()).await, [&start[..], &["user: say: second"]].concat());
    let anew = ada.post(&branches, json!({ "seq": 1, "text": "Anew" })).await.ok();
    assert_eq!(anew["title"], "Anew");
    assert_eq!(finished(anew["id"].as_str().unwrap()).await, ["user: Anew"]);
    assert_eq!(ada.events(&original).await, before);

    for bad in [
        json!({ "seq": 0 }),
        json!({ "seq": 2 }),
        json!({ "seq": u64::MAX }),
        json!({ "seq": 1, "text": " " }),
    ] {
        ada.post(&branches, bad).await.problem(422);
    }
    assert_eq!(all(&ada, &format!("{CONVERSATIONS}?")).await.len(), 4);

    // A message is found once however many copies it has, and for as long as one is left.
    let found_in = async |words: &str| -> Vec<Value> {
        matches(&ada, words).await.iter().map(|it| it["conversation"]["id"].clone()).collect()
    };
    assert_eq!(found_in("first").await, [original.as_str(); 2]);
    ada.delete(&path(&original)).await.ok();
    assert_eq!(found_in("first").await, [branch; 2]);
    assert_eq!(found_in("second").await, [retried.trim(); 2]);
    assert_eq!(ada.get(&path(branch)).await.ok()["branched_from"], Value::Null);
    ada.delete(&path(branch)).await.ok();
    assert_eq!(found_in("first").await, [retried.trim(); 2]);
    assert!(found_in("edited").await.is_empty());

    // A branch at a message that steered a turn, while a call of that turn is still open.
    let running = ada.new_conversation().await;
    ada.send(&running, "run: sleep 600").await;
    eventually("the call is made", async || (ada.events(&running).await.len() == 2).then_some(())).await;
    let steering = ada.send(&running, "say: meanwhile").await;
    let branch =
        ada.post(&format!("{}/branches", path(&running)), json!({ "seq": steering["seq"] })).await.ok();
    assert_eq!(finished(branch["id"].as_str().unwrap()).await.last().unwrap(), "user: say: meanwhile");
    let events = ada.events(branch["id"].as_str().unwrap()).await;
    let kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["user", "assistant", "tool_result", "turn_ended", "user", "assistant", "turn_ended"]);
    assert_eq!(ada.get(&path(&running)).await.ok()["running"], true);
}
