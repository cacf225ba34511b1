//! Which model a member gets, what is known of it, and what happens when it is busy or fails.

mod fallbacks;
mod harnesses;
mod queues;
mod scopes;
mod settings;

use rowhouse_testkit::{Client, ScriptedModel};
use serde_json::{Value, json};

const PROVIDERS: &str = "/api/v1/providers";

/// Adds a provider of the scripted model with these further fields, and gives its first model's id.
pub(crate) async fn add(who: &Client, name: &str, url: &str, more: Value) -> String {
    let mut provider = json!({"name": name, "api": "openai", "url": url, "key": ScriptedModel::KEY, "models": [ScriptedModel::NAME]});
    provider.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    who.post(PROVIDERS, provider).await.ok();
    model_of(who, name).await["id"].as_str().unwrap().to_owned()
}

pub(crate) async fn model_of(who: &Client, provider: &str) -> Value {
    let models = who.get("/api/v1/models").await.ok();
    models["items"].as_array().unwrap().iter().find(|model| model["provider"] == provider).unwrap().clone()
}

fn path(model: &str) -> String {
    format!("/api/v1/models/{model}")
}
