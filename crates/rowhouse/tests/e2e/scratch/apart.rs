//! What a scratch box never has of its member's, and what their own box never has of it.

use std::time::Duration;

use rowhouse_testkit::Reply;

use super::*;
use crate::connectors::probe;
use crate::library::{skill_file, upload};

fn platform(name: &str, arguments: Value, conversation: &str) -> String {
    on_link("/platform/call", &json!({ "name": name, "arguments": arguments, "conversation": conversation }))
}

#[tokio::test]
async fn a_scratch_box_and_its_members_own_know_nothing_of_each_other() {
    let stack = Stack::plan().movable_clock().start().await;
    let ((model, ada), operator) = (model_and_member(&stack).await, stack.operator());
    // With a small window, most tools would not be described.
    stack.change_model(json!({ "context_tokens": 200_000 })).await;
    for (who, scope, word) in [(&operator, "team", "ours"), (&ada, "member", "quokka")] {
        who.put("/api/v1/instructions", json!({ "scope": scope, "text": format!("Be {word}.") })).await.ok();
        upload(who, &format!("kind=skill&scope={scope}"), skill_file(word, "A skill.")).await.ok();
    }
    ada.post("/api/v1/memories", json!({ "title": "Profile", "text": "I keep a quokka." })).await.ok();
    ada.post("/api/v1/connectors", json!({ "name": "probe", "command": probe() })).await.ok();
    let in_connector = |script: &str| {
        on_link("/connectors/call", &json!({ "name": "probe__sh", "arguments": { "script": script } }))
    };
    assert!(ada.sh(&in_connector("echo quokka | tee ~/kept")).await.contains("quokka"));
    let own = ada.chat("Hello, wombat.").await.conversation;
    let request = model.last_request().body.to_string();
    assert!(["Be quokka.", "- quokka: A skill.", "I keep a quokka."].iter().all(|it| request.contains(it)));
    let own_homes = homes(&stack);

    let personal = ["memory", "history", "schedule", "remind", "share", "skill", "preview", "workshop"];
    let calls = personal.map(|tool| platform(tool, json!({}), "")).concat()
        + &platform("web_search", json!({}), &own);
    let steps = [
        script(
            "look",
            &format!("ls -A ~ | grep diary; ls /library/skills\n{}", in_connector("cat ~/kept; echo pong")),
        ),
        script("call", &calls),
        "[[step]]\nname = 'ask'\nprompt = 'Hello, wombat.'\n".to_owned(),
    ];
    ada.sh("echo quokka > ~/diary").await;
    let (reply, gate) = Reply::text("One two three.").pause_after(1);
    model.push(reply);
    let asked = model.requests().len();
    let grant = "connectors = ['probe/sh']\nmodels = ['default']\ntools = ['read']";
    let run = Run::of(&ada, &workflow(&steps.concat(), grant)).await;
    let request = eventually("the model is asked", async || model.requests().get(asked).cloned()).await.body;
    let tools: Vec<_> =
        request["tools"].as_array().unwrap().iter().map(|it| &it["function"]["name"]).collect();
    assert_eq!(tools, ["read", "probe__sh"]);
    let request = request.to_string();
    assert!(request.contains("Be ours.") && !request.contains("quokka"), "{request}");

    let running = run.is(&ada, "running: done done running").await;
    let looked = output(&running, 0);
    assert!(
        looked.starts_with("ours\n") && looked.contains("pong") && !looked.contains("quokka"),
        "{looked}"
    );
    assert_eq!(output(&running, 1).matches("no such tool").count(), personal.len(), "{running:#}");
    assert!(output(&running, 1).contains("no such conversation"));
    assert_eq!((homes(&stack), items(&operator, "boxes?all=true").await.len()), (own_homes + 2, 1));

    // Its turn is open, so only the box that it is in keeps the member's own from naming it.
    let theirs = running["steps"][2]["conversation"].as_str().unwrap();
    let history = async |arguments, from: &str| ada.sh(&platform("history", arguments, from)).await;
    assert!(history(json!({}), theirs).await.contains("no such conversation"));
    assert!(history(json!({ "conversation": theirs }), "").await.contains("no such conversation"));
    let path = format!("/api/v1/conversations/{theirs}");
    let steer = ada.post(&format!("{path}/messages"), json!({ "text": "And more." })).await;
    assert!(steer.problem(409).contains("takes no messages"));
    gate.open();
    run.is(&ada, "succeeded: done done done").await;

    let lists = [
        history(json!({}), "").await,
        history(json!({ "query": "wombat" }), "").await,
        Value::from(items(&ada, "conversations").await).to_string(),
        Value::from(items(&ada, "conversations/search?q=wombat").await).to_string(),
    ];
    assert!(lists.iter().all(|list| list.contains(&own) && !list.contains(theirs)), "{lists:#?}");
    let branch = ada.post(&format!("{path}/branches"), json!({ "seq": 1 })).await;
    assert!(branch.problem(409).contains("belongs to a scratch box"));
    operator.get(&path).await.problem(404);
    assert_eq!(ada.get(&path).await.ok()["scratch"], true);

    eventually("both its homes are gone", async || (homes(&stack) == own_homes).then_some(())).await;
    stack.clock().advance(Duration::from_hours(91 * 24));
    eventually("its conversation is gone", async || (ada.get(&path).await.status == 404).then_some(())).await;
    ada.get(&format!("/api/v1/conversations/{own}")).await.ok();
}
