//! Connectors, from the API through the broker to a model's tool call.

mod import;
mod local;
mod oauth;
pub(crate) mod peers;
mod remote;
pub(crate) mod server;

use rowhouse_testkit::{Client, Reply, ScriptedModel, Stack, Turn, Wire};
use serde_json::{Value, json};

const CONNECTORS: &str = "/api/v1/connectors";

/// The command of a local connector with the tools `sh`, `die`, `flood` and `bloat`.
pub(crate) fn probe() -> Value {
    json!(["python3", "-c", include_str!("probe.py")])
}

async fn model_for(stack: &Stack) -> ScriptedModel {
    let model = ScriptedModel::start().await;
    stack.add_model(&model, Wire::OpenAi).await;
    model
}

/// Has the model call a tool in a turn of its own. `Err` is a result that is marked as an error.
async fn call(
    member: &Client,
    model: &ScriptedModel,
    tool: &str,
    arguments: Value,
) -> Result<String, String> {
    model.push(Reply::tool(tool, arguments));
    result(&member.chat("Go.").await)
}

fn result(turn: &Turn) -> Result<String, String> {
    let [result] = turn.of_type("tool_result")[..] else { panic!("not one result: {:#?}", turn.events) };
    let output = result["output"].as_str().unwrap().to_owned();
    if result["is_error"] == true { Err(output) } else { Ok(output) }
}

fn notices(turn: &Turn) -> String {
    turn.of_type("notice")
        .iter()
        .map(|notice| notice["text"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join("\n")
}

/// The connectors' tools in the model's last request.
fn offered(model: &ScriptedModel) -> Vec<Value> {
    let tools = model.last_request().body["tools"].as_array().unwrap().clone();
    let functions = tools.into_iter().map(|tool| tool["function"].clone());
    functions.filter(|tool| tool["name"].as_str().unwrap().contains("__")).collect()
}

/// As a program in the box would: past the harness, which knows only the tools that were offered.
async fn call_on_link(member: &Client, body: &str) -> Value {
    let exec = member.exec(&["curl", "-sS", "-d", body, "http://127.0.0.1:3128/connectors/call"]).await;
    serde_json::from_str(&exec.stdout).unwrap_or_else(|_| panic!("{exec:?}"))
}

fn tools_of(connector: &str) -> String {
    format!("{CONNECTORS}/{connector}/tools")
}

async fn set_policy(member: &Client, subject: &str, effect: &str) {
    member
        .post("/api/v1/policies", json!({ "kind": "connector", "subject": subject, "effect": effect }))
        .await
        .ok();
}
