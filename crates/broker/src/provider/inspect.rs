//! What a server tells of its models: above all the context window that it really gives them.
//!
//! Hosted providers say it in their lists. A local server lists what a model was trained for at most, and runs it
//! with less. Ollama then cuts a longer prompt without a word.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rowhouse_contract::json;
use rowhouse_contract::proto::ModelFacts;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{Provider, Providers};

/// For all the models of one check. A local server may have to load each.
const INSPECTION_TIME: Duration = Duration::from_secs(50);

/// What is parsed of one model: its entry in a list, or a local server's answer.
const ANSWER_BYTES: usize = 512 << 10;

/// Where lists have the window: OpenRouter's and others', vLLM's, Groq's, Mistral's and Anthropic's.
const WINDOW_FIELDS: [&str; 5] =
    ["context_length", "max_model_len", "context_window", "max_context_length", "max_input_tokens"];

/// One model in a provider's list.
pub(super) struct Entry {
    pub(super) id: String,
    facts: ModelFacts,
}

impl Entry {
    pub(super) fn read(json: &str) -> Option<Self> {
        let entry: Value = json::from_str(Some(json).filter(|json| json.len() <= ANSWER_BYTES)?).ok()?;
        let can = &entry["capabilities"];
        let facts = ModelFacts {
            name: String::new(),
            context_tokens: WINDOW_FIELDS.iter().find_map(|field| tokens(&entry[field])),
            takes_tools: lists(&entry["supported_parameters"], "tools").or(can["function_calling"].as_bool()),
            takes_pictures: lists(&entry["architecture"]["input_modalities"], "image")
                .or(can["vision"].as_bool())
                .or(can["image_input"]["supported"].as_bool()),
        };
        Some(Self { id: entry["id"].as_str()?.to_owned(), facts })
    }
}

/// One for each of `names`. What is not told in time stays unset.
pub(super) async fn facts(
    providers: &Providers,
    provider: &Provider,
    entries: &[Entry],
    names: &[String],
) -> Vec<ModelFacts> {
    let (server, deadline) = (Server { providers, provider }, Instant::now() + INSPECTION_TIME);
    let mut all = Vec::new();
    for name in names {
        let listed = entries.iter().find(|entry| entry.id == *name).map(|entry| entry.facts.clone());
        let mut facts = listed.unwrap_or_default();
        if facts.context_tokens.is_none() && Instant::now() < deadline {
            let ask = async {
                if server.ollama(name, &mut facts).await.is_none() {
                    server.llama_cpp(name, &mut facts).await;
                }
            };
            _ = timeout_at(deadline, ask).await;
        }
        all.push(ModelFacts { name: name.clone(), ..facts });
    }
    all
}

/// Nothing but its answers says what kind of server it is.
struct Server<'a> {
    providers: &'a Providers,
    provider: &'a Provider,
}

impl Server<'_> {
    /// `None` if it is not Ollama. Its window depends on its settings and its memory, and shows only while the
    /// model is loaded. A request with no prompt loads it as our calls would, whatever window another program gave it.
    async fn ollama(&self, name: &str, facts: &mut ModelFacts) -> Option<()> {
        self.ask("/api/ps", None).await.filter(|ps| ps["models"].is_array())?;
        let shown = self.ask("/api/show", Some(json!({ "model": name }))).await.unwrap_or_default();
        facts.takes_tools = lists(&shown["capabilities"], "tools");
        facts.takes_pictures = lists(&shown["capabilities"], "vision");
        self.ask("/api/generate", Some(json!({"model": name, "stream": false}))).await;
        let loaded = self.ask("/api/ps", None).await.unwrap_or_default();
        facts.context_tokens = loaded_window(&loaded, name).or_else(|| configured_window(&shown));
        Some(())
    }

    async fn llama_cpp(&self, name: &str, facts: &mut ModelFacts) {
        let route = format!("/props?model={}", utf8_percent_encode(name, NON_ALPHANUMERIC));
        let Some(props) = self.ask(&route, None).await else { return };
        // That of one slot, which is what one call gets.
        facts.context_tokens = tokens(&props["default_generation_settings"]["n_ctx"]);
        facts.takes_pictures = props["modalities"]["vision"].as_bool().or(facts.takes_pictures);
    }

    async fn ask(&self, route: &str, body: Option<Value>) -> Option<Value> {
        let response = self.providers.ask_server(self.provider, route, body).await.ok();
        let response = response.filter(|response| response.status().is_success())?;
        json::from_slice(&response.short_body(ANSWER_BYTES).await).ok()
    }
}

fn loaded_window(loaded: &Value, name: &str) -> Option<u32> {
    let is_it = |model: &&Value| model["name"] == name || model["name"] == format!("{name}:latest");
    tokens(&loaded["models"].as_array()?.iter().find(is_it)?["context_length"])
}

/// From a line such as `num_ctx 8192`.
fn configured_window(shown: &Value) -> Option<u32> {
    shown["parameters"]
        .as_str()?
        .lines()
        .find_map(|line| line.trim().strip_prefix("num_ctx")?.trim().parse().ok())
}

fn tokens(count: &Value) -> Option<u32> {
    count.as_u64().and_then(|count| u32::try_from(count).ok()).filter(|&count| count > 0)
}

/// `None` if there is no list.
fn lists(list: &Value, word: &str) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_provider_s_list_is_read() {
        let router = json!({
            "context_length": 9, "supported_parameters": ["seed"], "architecture": {"input_modalities": ["image"]},
        });
        let cases = [
            (router, (Some(9), Some(false), Some(true))),
            (json!({"max_model_len": 9}), (Some(9), None, None)),
            (
                json!({"max_context_length": 9, "capabilities": {"function_calling": true, "vision": false}}),
                (Some(9), Some(true), Some(false)),
            ),
            (
                json!({"max_input_tokens": 9, "capabilities": {"image_input": {"supported": true}}}),
                (Some(9), None, Some(true)),
            ),
            // What a model was trained for is not what its server gives it.
            (json!({"meta": {"n_ctx_train": 9}}), (None, None, None)),
            (json!({"context_length": -1, "context_window": 0, "capabilities": "all"}), (None, None, None)),
        ];
        for (mut entry, expected) in cases {
            entry["id"] = "m".into();
            let facts = Entry::read(&entry.to_string()).unwrap().facts;
            assert_eq!((facts.context_tokens, facts.takes_tools, facts.takes_pictures), expected, "{entry}");
        }
        assert_eq!(configured_window(&json!({"parameters": "stop \"x\"\nnum_ctx    8192"})), Some(8192));
    }
}
