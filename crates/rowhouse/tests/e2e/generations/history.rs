//! What makes a generation, and what it tells.

use futures::future::join_all;
use rowhouse_testkit::Stack;
use serde_json::json;

use super::{add_skill, configured, each, expect_config, exported, items, newest, roll_back};
use crate::ledger::run_sql;
use crate::library::stored;

#[tokio::test]
async fn each_change_is_a_generation_with_its_author_and_its_diff() {
    let (stack, _model) = configured().await;
    let (owner, admin) = (stack.operator(), stack.add_member_as("ada", "admin").await);
    let mut all = items(&owner, "generations").await;
    all.reverse();
    let actions = "org.add provider.add model.rules model.price agent.add agent.access egress.settings rule.add \
                   policy.set connector.add connector.add instructions.set skill.add";
    assert_eq!(each(&all, "action").join(" "), actions);
    assert!(all.iter().zip(1..).all(|(generation, number)| generation["number"] == number));

    admin.patch("/api/v1/agents/assistant", json!({ "step_limit": 7 })).await.ok();
    let shown = owner.get("/api/v1/generations/14").await.ok();
    assert_eq!(shown["generation"]["author"], "ada");
    assert_eq!(shown["generation"]["summary"], json!(["changed agent default/assistant"]));
    expect_config(&stack, "show 14", 0, "  -step_limit = 50\n  +step_limit = 7\n");
    add_skill(&admin, "Reviews prose.").await;
    expect_config(&stack, "show 15", 0, "  -description: Reviews code.\n  +description: Reviews prose.\n");
    expect_config(&stack, "log -n 1", 0, "changed skill review of team default");
    expect_config(&stack, "show 16", 1, "generation");

    // Each reply is searched for the planted key and token, which these say that they have.
    for number in [2, 10] {
        let shown = owner.get(&format!("/api/v1/generations/{number}")).await.ok();
        assert!(shown["changes"][0]["diff"].as_str().unwrap().contains("+# has a credential"), "{shown}");
    }
}

#[tokio::test]
async fn what_changes_nothing_or_is_a_members_own_makes_no_generation() {
    let (stack, _model) = configured().await;
    let (owner, ada) = (stack.operator(), stack.add_member("ada").await);
    let before = (newest(&owner).await, exported(&owner).await);

    stack.set_agent(json!({ "step_limit": 50 })).await;
    add_skill(&owner, "Reviews code.").await;
    owner.patch("/api/v1/agents/assistant", json!({ "step_limit": 9, "memory_mib": 1 })).await.problem(422);
    assert!(stack.command().args(["key", "rotate"]).output().unwrap().status.success());
    ada.put("/api/v1/instructions", json!({ "text": "Mine." })).await.ok();
    ada.post("/api/v1/egress/rules", json!({ "effect": "deny", "host": "ads.test" })).await.ok();
    ada.post("/api/v1/connectors", json!({ "name": "own", "command": ["true"] })).await.ok();
    assert_eq!((newest(&owner).await, exported(&owner).await), before);
}

#[tokio::test]
async fn changes_that_come_at_once_get_a_number_each() {
    let stack = Stack::start().await;
    let owner = stack.operator();
    let add = |number| owner.post("/api/v1/agents", json!({ "name": format!("agent-{number}") }));
    join_all((0..12).map(add)).await.into_iter().for_each(|answer| _ = answer.ok());

    let first = owner.get("/api/v1/generations?limit=8").await.ok();
    let rest = items(&owner, &format!("generations?cursor={}", first["next_cursor"].as_str().unwrap())).await;
    let all = first["items"].as_array().unwrap().iter().chain(&rest);
    let told: Vec<_> = all.map(|it| json!([it["number"], it["change_count"]])).collect();
    assert_eq!(told, (1..=13).rev().map(|number| json!([number, 1])).collect::<Vec<_>>());
}

#[tokio::test]
async fn the_oldest_generations_go_with_the_files_that_only_they_needed() {
    let stack = Stack::start().await;
    let owner = stack.operator();
    for description in ["In the second.", "From the third on."] {
        add_skill(&owner, description).await;
    }
    stack.set_agent(json!({ "description": "The fourth." })).await;
    // It would take a minute to make the thousand that are kept.
    run_sql(&stack, "INSERT INTO generations SELECT org_id, 1001, at, author, action, note FROM generations WHERE number = 4").await;
    stack.set_agent(json!({ "description": "Number 1002." })).await;
    owner.get("/api/v1/generations/3").await.ok();
    stack.set_agent(json!({ "description": "Number 1003." })).await;
    owner.get("/api/v1/generations/3").await.problem(404);
    assert_eq!(stored(&stack, "edge/objects"), 2);

    // It deletes what upkeep would within minutes.
    let changes = roll_back(&owner, 4, json!({})).await.ok()["changes"].take();
    assert_eq!(each(changes.as_array().unwrap(), "title"), ["agent default/assistant"]);
    assert_eq!(stored(&stack, "edge/objects"), 1);
    assert!(owner.sh("cat /library/skills/review/SKILL.md").await.contains("From the third on."));
}
