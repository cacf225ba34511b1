//! Versions, what is remembered, and what goes with a workflow.

use std::fs;
use std::path::Path;

use rowhouse_testkit::{Client, Stack, eventually};
use serde_json::json;

use super::{Run, WORKFLOWS, activate, inbox};
use crate::ledger::{audited, items};

fn saying(word: &str) -> String {
    format!(
        "name = 'say'\n[[step]]\nname = 'ask'\napproval = 'Now?'\n[[step]]\nname = 'say'\nscript = 'echo {word}'"
    )
}

async fn result(member: &Client, run: Run) -> String {
    run.is(member, "waiting: waiting pending").await;
    run.decide(member, true).await;
    super::text(&run.is(member, "succeeded: done done").await["result"]).to_owned()
}

#[tokio::test]
async fn a_run_keeps_its_version_and_only_the_member_in_full_activates_one() {
    let stack = Stack::start().await;
    let ada = &stack.add_member("ada").await;
    let (early, refused) = (Run::of(ada, &saying("pelican")).await, Run::of(ada, &saying("pelican")).await);
    assert_eq!(
        ada.post("/api/v1/workflow-checks", json!({ "text": saying("heron") })).await.ok()["replaces"],
        1
    );
    let late = Run::of(ada, &saying("heron")).await;
    assert_eq!([result(ada, early).await, result(ada, late).await], ["pelican", "heron"]);

    refused.is(ada, "waiting: waiting pending").await;
    refused.decide(ada, false).await;
    refused.is(ada, "refused: refused pending").await;
    assert!(
        ada.post(&refused.path("/retry"), json!({})).await.problem(409).contains("no longer the active one")
    );
    let back = "/api/v1/workflows/say/versions/1/activate";
    assert_eq!(ada.post(back, json!({})).await.ok()["version"], 1);
    ada.post(&refused.path("/retry"), json!({})).await.ok();
    assert_eq!(result(ada, refused).await, "pelican");

    let token = ada.post("/api/v1/tokens", json!({ "scopes": ["chat", "box", "read"] })).await.ok();
    let narrow = Client::new(stack.url(), token["token"].as_str());
    assert_eq!(narrow.post(back, json!({})).await.status, 403);
    assert_eq!(narrow.post(WORKFLOWS, json!({ "text": saying("crow") })).await.status, 403);
    let flawed = ada.post(WORKFLOWS, json!({ "text": saying("crow").replace("script", "scirpt") })).await;
    assert!(flawed.body.to_string().contains("Line 7: unknown field `scirpt`"), "{}", flawed.body);
    let versions = items(&narrow, "workflows/say/versions").await;
    let listed: Vec<_> =
        versions.iter().map(|it| json!([it["number"], it["active"], it["plan"]["text"]])).collect();
    assert_eq!(listed, [json!([2, false, saying("heron")]), json!([1, true, saying("pelican")])]);

    let records = audited(&stack.operator(), "").await.join("\n");
    assert!(records.contains("workflow.activate") && !records.contains("pelican"), "{records}");
}

fn holds(folder: &Path, name: &str) -> bool {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.into_iter().any(|it| {
        it.file_name() == name || it.file_type().is_ok_and(|it| it.is_dir()) && holds(&it.path(), name)
    })
}

#[tokio::test]
async fn old_runs_are_forgotten_and_a_box_goes_with_its_run_or_its_workflow() {
    let stack = Stack::start().await;
    let ada = &stack.add_member("ada").await;
    let file_is = async |there: bool| {
        eventually("the run's file comes or goes", async || {
            (holds(stack.data(), "left-by-a-run") == there).then_some(())
        })
        .await;
    };
    let busy = "name = 'busy'\n[[step]]\nname = 'a'\nscript = 'touch left-by-a-run; sleep 600'";
    let (first, second) = (Run::of(ada, busy).await, Run::of(ada, busy).await);
    file_is(true).await;
    second.is(ada, "queued: pending").await;

    // Each waits behind the first, and is cancelled there.
    ada.post(&second.path("/cancel"), json!({})).await.ok();
    for _ in 0..100 {
        ada.post(&Run::start(ada, "busy", json!({})).await.path("/cancel"), json!({})).await.ok();
    }
    assert_eq!(ada.get(&second.path("")).await.status, 404);
    ada.post(&first.path("/cancel"), json!({})).await.ok();
    first.is(ada, "cancelled: cancelled").await;
    file_is(false).await;
    assert_eq!(
        ada.get("/api/v1/workflows/busy/runs?limit=200").await.ok()["items"].as_array().unwrap().len(),
        100
    );

    let last = Run::start(ada, "busy", json!({})).await;
    file_is(true).await;
    activate(ada, &saying("pelican")).await;
    Run::start(ada, "say", json!({})).await.is(ada, "waiting: waiting pending").await;
    assert_eq!(inbox(ada).await.len(), 1);
    for name in ["busy", "say"] {
        ada.delete(&format!("{WORKFLOWS}/{name}")).await.ok();
    }
    file_is(false).await;
    assert_eq!(ada.get(&last.path("")).await.status, 404);
    assert!(inbox(ada).await.is_empty());
}
