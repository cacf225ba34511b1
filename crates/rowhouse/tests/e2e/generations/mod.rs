//! Numbered generations of an org's configuration.

mod files;
mod history;
mod in_force;
mod rollback;
mod saved;
mod teams;

use rowhouse_testkit::{Answer, Client, PLANTED, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

use crate::library::{skill_file, upload};

/// A stack whose configuration has one item of every kind, and the model that its provider leads to.
async fn configured() -> (Stack, ScriptedModel) {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    let owner = stack.operator();
    stack.add_model(&model, Wire::OpenAi).await;
    owner.patch("/api/v1/model-rules", json!({ "team_providers": true })).await.ok();
    owner.put("/api/v1/models/scripted/price", json!({ "input_price": 0.15, "output_price": 2 })).await.ok();
    let id = &items(&owner, "models").await[0]["id"];
    let agent =
        json!({ "name": "coder", "model": id, "cpus": 0.5, "persona": "Say \"héllo\".\n\nUse C:\\." });
    owner.post("/api/v1/agents", agent).await.ok();
    owner.put("/api/v1/agent-access/coder", json!({ "least_role": "admin" })).await.ok();
    owner.put("/api/v1/egress/settings", json!({ "scope": "org", "mode": "closed" })).await.ok();
    let rule = json!({ "scope": "team", "effect": "allow", "host": "example.com", "methods": ["GET"] });
    owner.post("/api/v1/egress/rules", rule).await.ok();
    let policy =
        json!({ "scope": "agent", "agent": "coder", "kind": "tool", "subject": "shell", "effect": "ask" });
    owner.post("/api/v1/policies", policy).await.ok();
    let url = model.url(Wire::OpenAi) + "/mcp";
    let remote = json!({ "name": "tickets", "scope": "team", "url": url, "token": PLANTED });
    owner.post("/api/v1/connectors", remote).await.ok();
    let local = json!({ "name": "local", "scope": "org", "command": ["true"], "env": { "Level": "2" }, "agents": ["coder"] });
    owner.post("/api/v1/connectors", local).await.ok();
    owner.put("/api/v1/instructions", json!({ "scope": "org", "text": "Be brief." })).await.ok();
    add_skill(&owner, "Reviews code.").await;
    (stack, model)
}

async fn add_skill(admin: &Client, description: &str) {
    upload(admin, "kind=skill&scope=team&file_name=SKILL.md", skill_file("review", description)).await.ok();
}

async fn items(client: &Client, list: &str) -> Vec<Value> {
    client.get(&format!("/api/v1/{list}")).await.ok()["items"].as_array().unwrap().clone()
}

async fn newest(client: &Client) -> u64 {
    items(client, "generations").await[0]["number"].as_u64().unwrap()
}

async fn roll_back(client: &Client, generation: u64, request: Value) -> Answer {
    client.post(&format!("/api/v1/generations/{generation}/rollback"), request).await
}

/// The export's files and folders.
async fn exported(client: &Client) -> Value {
    let export = client.get("/api/v1/config").await.ok();
    json!({ "files": export["files"], "folders": export["folders"] })
}

async fn apply(client: &Client, path: &str, text: &str) -> Answer {
    client.post("/api/v1/config", json!({ "files": [{ "path": path, "text": text }] })).await
}

/// One field of each element.
fn each<'a>(list: impl IntoIterator<Item = &'a Value>, field: &str) -> Vec<&'a str> {
    list.into_iter().map(|it| it[field].as_str().unwrap()).collect()
}

fn notices(outcome: &Value) -> String {
    each(outcome["notices"].as_array().unwrap(), "text").join("\n")
}

/// The exit code of `rowhouse config …`, and all that it printed.
fn config(stack: &Stack, line: &str) -> (i32, String) {
    let output = stack.command().arg("config").args(line.split(' ')).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn expect_config(stack: &Stack, line: &str, code: i32, text: &str) {
    let (exited, printed) = config(stack, line);
    assert!(exited == code && printed.contains(text), "config {line} exited {exited}: {printed}");
}

/// Changes a file in the stack's scratch folder.
fn edit(stack: &Stack, path: &str, old: &str, new: &str) {
    let path = stack.scratch().join(path);
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(text.contains(old), "{text}");
    std::fs::write(path, text.replace(old, new)).unwrap();
}
