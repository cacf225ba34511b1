//! What a model is sent of a conversation, against one that enforces its window and the pairing of calls.

mod budgets;
mod compaction;
mod prompts;
mod subagents;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rowhouse_testkit::{Client, Reply, Request, ScriptedModel, Stack, Turn, Wire};
use serde_json::{Value, json};

const WINDOW: usize = 8000;

struct Bench {
    stack: Stack,
    model: ScriptedModel,
    ada: Client,
    /// The requests that the model has refused as too long.
    refused: Arc<AtomicUsize>,
}

impl Bench {
    async fn start(wire: Wire) -> Self {
        let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
        stack.add_model(&model, wire).await;
        Self { ada: stack.add_member("ada").await, stack, model, refused: Arc::default() }
    }

    /// With a model whose settings name its window.
    async fn small(wire: Wire) -> Self {
        let bench = Self::start(wire).await;
        bench.stack.change_model(json!({ "context_tokens": WINDOW })).await;
        bench.enforce_window(|_| None);
        bench
    }

    /// What fits goes to `rule` first. A summary holds nothing of the conversation, so nothing survives by it.
    fn enforce_window(&self, mut rule: impl FnMut(&Request) -> Option<Reply> + Send + 'static) {
        let refused = self.refused.clone();
        self.model.answer_by(move |request| {
            let reply_tokens = request.body["max_tokens"].as_u64().unwrap_or(0) as usize;
            if request.body.to_string().len() / 4 + reply_tokens > WINDOW {
                refused.fetch_add(1, Ordering::Relaxed);
                let message = format!("This model's maximum context length is {WINDOW} tokens.");
                return Some(Reply::error(400, "invalid_request_error", &message));
            }
            rule(request).or_else(|| is_for_summary(request).then(|| Reply::text("THE-SUMMARY")))
        });
    }

    fn refused(&self) -> usize {
        self.refused.load(Ordering::Relaxed)
    }

    async fn compact(&self, conversation: &str, body: Value) -> rowhouse_testkit::Answer {
        self.ada.post(&format!("/api/v1/conversations/{conversation}/compact"), body).await
    }
}

fn is_for_summary(request: &Request) -> bool {
    request.transcript().first().is_some_and(|first| first.contains("<transcript>"))
}

fn tool_names(request: &Request) -> Vec<String> {
    let tools = request.body["tools"].as_array().into_iter().flatten();
    tools.map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap().to_owned()).collect()
}

fn types(turn: &Turn) -> Vec<&str> {
    turn.events.iter().map(|event| event["type"].as_str().unwrap()).collect()
}

fn outputs(turn: &Turn) -> Vec<&str> {
    turn.of_type("tool_result").iter().map(|result| result["output"].as_str().unwrap()).collect()
}

fn shell(command: &str) -> Reply {
    Reply::tool("shell", json!({ "command": command }))
}

/// About this many tokens, in few pieces of a stream.
fn filler(tokens: usize) -> String {
    format!("{} ", "lorem-ipsum-".repeat(33)).repeat(tokens / 100)
}
