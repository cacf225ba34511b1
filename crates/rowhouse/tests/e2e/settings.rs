//! Changing providers, models and agents.

use rowhouse_testkit::{ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

#[tokio::test]
async fn a_change_to_a_provider_or_an_agent_leaves_the_rest_working() {
    let (stack, first, second) =
        (Stack::start().await, ScriptedModel::start().await, ScriptedModel::start().await);
    stack.add_model(&first, Wire::OpenAi).await;
    let operator = stack.operator();
    let change_provider = |change| operator.patch("/api/v1/providers/openai", change);
    let change_agent = |change| operator.patch("/api/v1/agents/assistant", change);
    let models = async || operator.get("/api/v1/models").await.ok()["items"].take();

    // A stored key never follows a provider to a new address.
    let url = second.url(Wire::OpenAi);
    assert!(change_provider(json!({ "url": url })).await.problem(422).contains("`key`"));
    change_provider(json!({ "url": url, "key": "wrong", "check": true })).await.problem(422);
    operator.chat("to the first").await.answer();
    let changed = change_provider(json!({ "url": url, "key": ScriptedModel::KEY })).await.ok();
    assert!(changed["has_key"] == true && !changed.to_string().contains(ScriptedModel::KEY));
    operator.chat("to the second").await.answer();
    assert_eq!(
        (first.requests().len(), second.last_request().transcript()),
        (1, vec!["user: to the second".into()])
    );

    let model = models().await[0].take();
    change_agent(json!({ "model": model["id"], "idle_seconds": null })).await.ok();
    let agent = change_agent(json!({ "cpus": 0.5 })).await.ok();
    assert_eq!(
        [&agent["model"], &agent["idle_seconds"], &agent["cpus"]],
        [&model["id"], &Value::Null, &json!(0.5)]
    );

    change_provider(json!({ "models": ["added", ScriptedModel::NAME] })).await.ok();
    assert_eq!(models().await[0], model);
    assert!(change_provider(json!({ "models": ["added"] })).await.problem(409).contains("`assistant`"));
    operator.delete("/api/v1/providers/openai").await.problem(409);
    change_agent(json!({ "model": null })).await.ok();
    change_provider(json!({ "models": ["added"] })).await.ok();
    assert_eq!(models().await[0]["default"], true);
}
