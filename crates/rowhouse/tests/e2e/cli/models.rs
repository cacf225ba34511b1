//! `model`, and what `provider` has for local servers.

use rowhouse_testkit::{ScriptedModel, ServerKind, Stack, Wire};
use serde_json::{Value, json};

use super::run;
use crate::models::{add, model_of};

#[tokio::test]
async fn models_are_set_inspected_chosen_and_retired() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    let (operator, url) = (stack.operator(), model.url(Wire::OpenAi));
    let facts = |model: Value| json!([model["context_tokens"], model["tool_less"], model["takes_pictures"]]);
    for name in ["hosted", "llama", "silent"] {
        add(&operator, name, &url, json!({})).await;
    }

    let command = async |line: &str| run(stack.command(), line).await;
    command("model inspect llama/scripted").await.fails_with("does not say");
    command("model set llama/scripted --context-tokens 10").await.fails_with("`context_tokens`");
    let set = command("model set llama/scripted --context-tokens 5000 --tool-less true --json").await.json();
    assert_eq!(facts(set), json!([5000, true, true]));
    model.pose_as(ServerKind::LlamaCpp(16_384));
    command("provider check llama").await.ok();
    assert_eq!(model_of(&operator, "llama").await["context_tokens"], 5000);
    assert_eq!(
        facts(command("model inspect llama/scripted --json").await.json()),
        json!([16_384, true, true])
    );

    assert!(command("provider presets").await.ok().contains("llama.cpp"));
    assert_eq!(command("provider models llama --json").await.json(), json!([{"name": ScriptedModel::NAME}]));
    let added = command("model add llama second --fallback hosted/scripted --json").await.json();
    assert_eq!(added["context_tokens"], 16_384);
    assert_eq!(added["fallbacks"], json!([model_of(&operator, "hosted").await["id"]]));
    assert!(command("model set second").await.ok().contains("hosted/scripted"));
    command("model rules --member-choice true").await.ok();
    command("model default second --scope member").await.ok();
    command("model retire second --replacement silent/scripted").await.ok();
    assert_eq!(model_of(&operator, "silent").await["default_of"], json!(["member"]));
    command("model default --clear --scope member").await.ok();
    assert_eq!(model_of(&operator, "hosted").await["default"], true);

    // The scripted model wants a key, so this shows that a preset gives the API and is checked.
    command(&format!("provider add p --preset ollama --url {url} --model scripted"))
        .await
        .fails_with("needs a key");
    command("provider set llama --concurrency 3").await.ok();
    assert_eq!(command("provider queues --json").await.json()[0]["concurrency"], 3);
}
