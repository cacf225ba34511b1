//! The commits that chance would seldom hit: those by which a run is queued, claimed and begun, and a file kept.

use reqwest::Method;
use rowhouse_testkit::{Answer, Client, Postgres, ScriptedModel, Stack, Wire, eventually};
use serde_json::json;

use super::outcome::all_items;
use super::relay::Relay;

const WORKFLOW: &str = "name = \"chore\"\n[[step]]\nname = \"only\"\nscript = \"true\"\n";

#[tokio::test]
async fn no_run_is_stuck_and_no_file_is_empty_after_a_commit_whose_answer_was_lost() {
    if !Postgres::is_installed() {
        return;
    }
    let (server, model) = (Postgres::start().await, ScriptedModel::start().await);
    let relay = Relay::to(&server);
    let stack = Stack::plan().database(&relay.url).start().await;
    stack.add_model(&model, Wire::OpenAi).await;
    let ada = stack.add_member("ada").await;
    let schedule = json!({ "name": "chore", "prompt": "say: done", "when": { "every_minutes": 600 } });
    ada.post("/api/v1/schedules", schedule).await.ok();
    ada.post("/api/v1/workflows", json!({ "text": WORKFLOW })).await.ok();

    relay.lose_answer(1);
    let kept =
        Answer::to(ada.request(Method::POST, "/api/v1/attachments?name=note").body("whole")).await.ok();
    relay.await_loss().await;
    let content = format!("/api/v1/attachments/{}/content", kept["id"].as_str().unwrap());
    assert_eq!(ada.get(&content).await.ok(), "whole");

    for (path, commits) in [("/api/v1/schedules/chore/runs", 4), ("/api/v1/workflows/chore/runs", 2)] {
        for commit in 1..=commits {
            relay.lose_answer(commit);
            let answer = Answer::to(ada.request(Method::POST, path).json(&json!({}))).await;
            assert!(answer.status < 300 || answer.body["code"] == "database_unavailable", "{answer:?}");
            relay.await_loss().await;
            await_ends(&ada, path).await;
        }
    }
}

async fn await_ends(member: &Client, path: &str) {
    eventually(&format!("each of {path} has ended"), async || {
        let runs = all_items(member, &format!("{path}?limit=200")).await;
        runs.iter().all(|run| run["ended_at"].is_string()).then_some(())
    })
    .await;
}
