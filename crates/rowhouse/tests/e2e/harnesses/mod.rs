//! Agents whose harness is not ours: real ones, and for the edge cases a puppet that does what its prompt says.

mod installing;
mod presets;
mod settings;
mod turns;

use rowhouse_testkit::{Client, ScriptedModel, Stack, Turn, Wire, needs_program};
use serde_json::{Value, json};

const PUPPET: &str = include_str!("puppet.py");
const POLICIES: &str = "/api/v1/policies";

struct Rig {
    stack: Stack,
    model: ScriptedModel,
    ada: Client,
}

impl Rig {
    /// The puppet is the agent's harness, with these abilities.
    async fn start(abilities: &[&str]) -> Option<Self> {
        if !needs_program("python3") {
            return None;
        }
        let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
        stack.add_model(&model, Wire::OpenAi).await;
        let ada = stack.add_member("ada").await;
        let save = r#"printf %s "$1" > puppet && chmod +x puppet"#;
        assert_eq!(ada.exec(&["sh", "-c", save, "sh", PUPPET]).await.exit_code, 0);
        let command = [&["./puppet"], abilities].concat();
        stack.set_agent(json!({"harness_command": command, "persona": "Be a puppet."})).await;
        Some(Self { stack, model, ada })
    }

    async fn play(&self, steps: Value) -> Turn {
        self.ada.chat(&steps.to_string()).await
    }

    /// What the puppet has been sent since the last call: each request's method, and all its prompts' text.
    async fn heard(&self) -> (Vec<String>, String) {
        let lines = self.ada.sh("cat heard; rm heard").await;
        let messages: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let methods = messages.iter().filter_map(|message| message["method"].as_str()).map(str::to_owned);
        let blocks = messages.iter().filter_map(|message| message["params"]["prompt"].as_array()).flatten();
        (methods.collect(), blocks.filter_map(|block| block["text"].as_str()).collect())
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A turn's replies, calls and results, a line each.
fn story(turn: &Turn) -> Vec<String> {
    let mut lines = Vec::new();
    for event in &turn.events {
        if event["type"] == "assistant" {
            lines.extend((event["text"] != "").then(|| format!("say {}", text(&event["text"]))));
            let calls = event["tool_calls"].as_array().unwrap().iter();
            lines.extend(calls.map(|call| format!("{} {}", text(&call["name"]), text(&call["arguments"]))));
        } else if event["type"] == "tool_result" {
            let word = if event["is_error"] == true { "error" } else { "result" };
            lines.push(format!("{word} {}", text(&event["output"]).trim_end()));
        }
    }
    lines
}

fn notices(turn: &Turn) -> String {
    turn.of_type("notice").iter().map(|notice| text(&notice["text"])).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_fails(turn: &Turn, words: &str) {
    let end = turn.end();
    assert!(
        end["outcome"] == "failed" && end.to_string().contains(words),
        "no `{words}` in {:#?}",
        turn.events
    );
}

fn on_shell(effect: &str) -> Value {
    json!({"scope": "team", "kind": "tool", "subject": "shell", "effect": effect})
}
