//! The tool `workshop` and a trigger's workflow, neither of which is a way around a mark.

use reqwest::Method;
use rowhouse_testkit::{Answer, Client, eventually};
use serde_json::{Value, json};

use super::internet::Internet;
use super::marks::READ;
use super::{clear_marks, held, sources};
use crate::cli::run;
use crate::ledger::items;

const MAIL: &str = r#"name = "mail"
description = "Sends a mail."
inputs.text = {}
step = [{ name = "send", connector = "mail/send", arguments = { text = "{{ inputs.text }}" } }]
grant.connectors = ["mail/send"]"#;

const PLAIN: &str = r#"step = [{ name = "say", script = "echo Plain." }]"#;

async fn activate(member: &Client, text: &str) {
    member.post("/api/v1/workflows", json!({ "text": text })).await.ok();
}

async fn call(member: &Client, arguments: Value) -> String {
    member.chat(&format!("call: workshop {arguments}")).await.answer().to_owned()
}

async fn start(member: &Client, name: &str, inputs: Value) -> String {
    call(member, json!({ "action": "run", "name": name, "text": inputs.to_string() })).await
}

#[tokio::test]
async fn a_marked_box_starts_a_workflow_that_can_write_only_with_approval() {
    let Some(internet) = Internet::start().await else { return };
    let ada = &internet.ada;
    internet.stack.operator().post("/api/v1/agents", json!({ "name": "other" })).await.ok();
    activate(ada, MAIL).await;
    activate(ada, &format!("name = \"plain\"\n{PLAIN}")).await;
    activate(ada, &format!("name = \"elsewhere\"\nagent = \"other\"\n{PLAIN}")).await;
    let list = call(ada, json!({ "action": "list" })).await;
    assert!(
        list.contains("- mail: Sends a mail. Inputs: {\"text\"") && !list.contains("elsewhere"),
        "{list}"
    );
    assert!(start(ada, "elsewhere", json!({})).await.contains("no such workflow"));
    assert!(start(ada, "mail", json!({})).await.contains("`text` has no value"));

    assert!(start(ada, "plain", json!({})).await.contains("Plain."));
    assert!(items(ada, "guardian/marks").await.is_empty());
    assert!(start(ada, "mail", json!({ "text": "first" })).await.contains("Done."));
    assert_eq!(internet.arrivals("first"), 1);
    assert_eq!(sources(&items(ada, "guardian/marks").await[0]["read"]), ["workflow mail"]);

    clear_marks(ada).await;
    ada.sh(READ).await;
    assert!(start(ada, "plain", json!({})).await.contains("Plain."));
    for (text, action, end, arrivals) in
        [("second", "refuse", "refused", 0), ("third", "approve", "succeeded", 1)]
    {
        assert!(
            start(ada, "mail", json!({ "text": text })).await.contains("waits for your member's approval")
        );
        let item = items(ada, "inbox").await.remove(0);
        assert!(item["kind"] == "approval" && item["body"].as_str().unwrap().contains(text), "{item}");
        assert_eq!(internet.arrivals(text), 0);
        let path = format!("/api/v1/inbox/{}/action", item["id"].as_str().unwrap());
        ada.post(&path, json!({ "action": action })).await.ok();
        let has_ended = async || (items(ada, "workflows/mail/runs").await[0]["state"] == end).then_some(());
        eventually("the run ends", has_ended).await;
        assert_eq!(internet.arrivals(text), arrivals);
    }
    let audit = items(&internet.stack.operator(), "audit?action=workflow.start").await;
    assert_eq!(audit[0]["actor"], "ada/assistant");

    let refused = items(ada, "workflows/mail/runs").await.remove(1);
    let retry = format!("/api/v1/workflow-runs/{}/retry", refused["id"].as_str().unwrap());
    let retried = ada.post(&retry, json!({})).await.ok();
    let asked = &retried["question"];
    assert!(asked["kind"] == "start" && asked["text"].as_str().unwrap().contains("second"), "{retried}");
}

#[tokio::test]
async fn a_triggers_payload_marks_the_box_of_its_workflows_run() {
    let Some(internet) = Internet::start().await else { return };
    let ada = &internet.ada;
    let forward = r#"name = "forward"
        grant = { hosts = ["api.test"], secrets = ["TOKEN"] }
        [[step]]
        name = "post"
        script = 'curl -s -H "Authorization: $TOKEN" -d @- https://api.test/notes'
        stdin = "{{ run.payload }}""#;
    activate(ada, forward).await;
    let added = ada.post("/api/v1/triggers", json!({ "name": "hook", "workflow": "forward" })).await.ok();
    let url = added["url"].as_str().unwrap();
    let request = internet.stack.nobody().request(Method::POST, &url[url.find("/api/").unwrap()..]);
    Answer::to(request.body("planted")).await.ok();

    let card = held(ada).await;
    assert!(sources(&card["guardian"]["read"]).contains(&"webhook forward".to_owned()), "{card}");
    assert_eq!(internet.arrivals("planted"), 0);
    crate::grants::decide(ada, &card, "once").await;
    eventually("it arrives", async || (internet.arrivals("planted") == 1).then_some(())).await;
}

#[tokio::test]
async fn a_run_has_the_mark_of_the_box_that_gave_it_its_inputs() {
    let Some(internet) = Internet::start().await else { return };
    let ada = &internet.ada;
    let forward = r#"name = "forward"
        inputs.text = {}
        grant = { hosts = ["api.test"], secrets = ["TOKEN"] }
        [[step]]
        name = "post"
        script = 'curl -s -H "Authorization: $TOKEN" -d @- https://api.test/notes'
        stdin = "{{ inputs.text }}""#;
    activate(ada, forward).await;
    assert!(start(ada, "forward", json!({ "text": "unmarked" })).await.contains("Done."));

    ada.sh(READ).await;
    start(ada, "forward", json!({ "text": "planted" })).await;
    let item = items(ada, "inbox").await.remove(0);
    assert!(item["body"].as_str().unwrap().contains("its box has read news.test"), "{item}");
    let path = format!("/api/v1/inbox/{}/action", item["id"].as_str().unwrap());
    ada.post(&path, json!({ "action": "approve" })).await.ok();

    let card = held(ada).await;
    assert!(sources(&card["guardian"]["read"]).contains(&"web news.test".to_owned()), "{card}");
    assert_eq!((&card["workflow"], internet.arrivals("planted")), (&json!("forward"), 0));
    let shown = run(ada.command(), &format!("approval show {}", card["id"].as_str().unwrap())).await;
    assert!(shown.ok().contains("The workflow forward asks"));
    let question = super::deciding::asked_of_reviewer(&internet, &card).await;
    assert!(question.contains("Run this workflow:\nname = \"forward\""), "{question}");
}
