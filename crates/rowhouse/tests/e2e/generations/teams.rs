//! Generations among several orgs, teams and roles.

use rowhouse_testkit::{Client, Stack};
use serde_json::{Value, json};

use super::{apply, configured, each, exported, items, newest, notices, roll_back};
use crate::orgs::{add_org, add_team, add_to};

async fn least_role(admin: &Client, agent: &str) -> Value {
    items(admin, "agent-access").await.into_iter().find(|it| it["agent"] == agent).unwrap()["least_role"]
        .take()
}

#[tokio::test]
async fn an_admin_sees_and_changes_their_team_alone_and_each_org_counts_for_itself() {
    let (stack, _model) = configured().await;
    let owner = stack.operator();
    let before_lab = newest(&owner).await;
    add_team(&owner, "lab").await;
    let (admin, stranger) =
        (add_to(&owner, "lab", "lin", "admin").await, add_org(&owner, "acme", "sam").await);
    admin.patch("/api/v1/agents/assistant", json!({ "step_limit": 3 })).await.ok();
    stack.set_agent(json!({ "step_limit": 4 })).await;

    assert_eq!(each(&items(&admin, "generations").await, "action"), ["agent.change", "team.add"]);
    assert_eq!(each(&items(&stranger, "generations").await, "action"), ["org.add"]);
    for outsider in [&admin, &stranger] {
        outsider.get(&format!("/api/v1/generations/{before_lab}")).await.problem(404);
        roll_back(outsider, before_lab, json!({})).await.problem(404);
        outsider.get("/api/v1/config/folder?path=teams/default/skills/review").await.problem(404);
    }
    owner.get("/api/v1/config/folder?path=teams/default/skills/review").await.ok();
    let paths = ["teams/lab/agents/assistant/agent.toml", "teams/lab/team.toml"];
    assert_eq!(each(exported(&admin).await["files"].as_array().unwrap(), "path"), paths);
    for path in ["org.toml", "teams/default/team.toml", "teams/nowhere/team.toml"] {
        apply(&admin, path, "[egress]\nmode = \"open\"").await.problem(403);
    }

    let step_limit =
        async |client: &Client| client.get("/api/v1/agents/assistant").await.ok()["step_limit"].take();
    let told = notices(&roll_back(&owner, before_lab, json!({})).await.ok());
    assert!(told.contains("lab was made later"), "{told}");
    assert_eq!([step_limit(&owner).await, step_limit(&admin).await], [50, 3]);
    stack.set_agent(json!({ "step_limit": 4 })).await;
    roll_back(&admin, before_lab + 1, json!({})).await.ok();
    assert_eq!([step_limit(&owner).await, step_limit(&admin).await], [4, 50]);

    owner.delete("/api/v1/teams/lab").await.ok();
    assert_eq!(roll_back(&owner, before_lab + 1, json!({})).await.ok()["applied"], true);
    admin.get("/api/v1/me").await.problem(401);
    assert_eq!(each(&items(&owner, "teams").await, "name"), ["default"]);
    owner.delete("/api/v1/orgs/acme").await.ok();
}

#[tokio::test]
async fn a_connector_follows_its_agent_when_another_team_takes_the_name() {
    let (stack, _model) = configured().await;
    let owner = stack.operator();
    let then = newest(&owner).await;
    owner.patch("/api/v1/teams/default", json!({ "name": "first" })).await.ok();
    add_team(&owner, "default").await;
    apply(&owner, "teams/default/agents/coder/agent.toml", "[agent]").await.ok();
    owner.delete("/api/v1/connectors/local?in_team=first").await.ok();

    roll_back(&owner, then, json!({})).await.ok();
    let org = exported(&owner).await["files"][0]["text"].take();
    assert!(org.as_str().unwrap().contains(r#"agents = ["first/coder"]"#), "{org}");
}

#[tokio::test]
async fn who_may_use_an_agent_is_part_of_it_and_an_admin_opens_nothing_of_an_owners() {
    let stack = Stack::start().await;
    let (owner, admin, ada) =
        (stack.operator(), stack.add_member_as("lin", "admin").await, stack.add_member("ada").await);
    let file = "teams/default/agents/assistant/agent.toml";
    ada.sh("true").await;

    apply(&admin, file, "[agent]\nleast_role = \"Admin\"").await.ok();
    assert_eq!(each(&items(&ada, "boxes").await, "state"), ["stopped"]);
    ada.post("/api/v1/agents/assistant/exec", json!({ "command": ["true"] })).await.problem(403);
    let refusal = apply(&admin, file, "[agent]\nleast_role = \"viewer\"").await.problem(422);
    assert!(refusal.contains("line 2: `least_role` must be"), "{refusal}");
    roll_back(&admin, 1, json!({})).await.ok();
    ada.sh("true").await;

    apply(&admin, file, "[agent]\nleast_role = \"owner\"").await.problem(403);
    apply(&owner, file, "[agent]\nleast_role = \"owner\"").await.ok();
    let reserved = newest(&owner).await;
    apply(&admin, file, "[agent]").await.problem(403);
    assert!(notices(&roll_back(&admin, 1, json!({})).await.ok()).contains("only an owner"));
    assert_eq!(least_role(&admin, "assistant").await, "owner");
    owner.delete("/api/v1/agents/assistant").await.ok();
    roll_back(&admin, reserved, json!({})).await.ok();
    assert_eq!(least_role(&admin, "assistant").await, "owner");
}
