//! Memory and projects, as people and their agents use them.

mod privacy;
mod projects;
mod recall;

use rowhouse_testkit::{Client, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

const MEMORIES: &str = "/api/v1/memories";

async fn start() -> (Stack, ScriptedModel, Client) {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let ada = stack.add_member("ada").await;
    (stack, model, ada)
}

/// A conversation in which the scripted model is told which tools to call.
struct Talk<'a> {
    member: &'a Client,
    id: String,
}

impl<'a> Talk<'a> {
    async fn new(member: &'a Client, project: Option<&str>) -> Self {
        let conversation = member.post("/api/v1/conversations", json!({ "project": project })).await.ok();
        Self { member, id: conversation["id"].as_str().unwrap().to_owned() }
    }

    async fn call(&self, tool: &str, arguments: Value) -> Result<String, String> {
        let turn = self.member.chat_in(&self.id, &format!("call: {tool} {arguments}")).await;
        turn.answer();
        let result = turn.of_type("tool_result")[0];
        let output = result["output"].as_str().unwrap().to_owned();
        if result["is_error"] == true { Err(output) } else { Ok(output) }
    }

    async fn memory(&self, arguments: Value) -> Result<String, String> {
        self.call("memory", arguments).await
    }

    async fn save(&self, title: &str, text: &str) -> String {
        self.memory(json!({"action": "save", "title": title, "text": text})).await.unwrap()
    }

    async fn search(&self, query: &str) -> String {
        self.memory(json!({"action": "search", "query": query})).await.unwrap()
    }

    /// The system prompt of its next turn.
    async fn prompt(&self, model: &ScriptedModel) -> String {
        self.member.chat_in(&self.id, "hi").await.answer();
        let first = model.last_request().body["messages"][0].clone();
        first["content"].as_str().filter(|_| first["role"] == "system").unwrap_or_default().to_owned()
    }
}

async fn listed(member: &Client, query: &str) -> Vec<Value> {
    member.get(&format!("{MEMORIES}?{query}")).await.ok()["items"].as_array().unwrap().clone()
}

async fn titles(member: &Client, query: &str) -> Vec<String> {
    listed(member, query).await.iter().map(|item| item["title"].as_str().unwrap().to_owned()).collect()
}

fn path_of(memory: &Value) -> String {
    format!("{MEMORIES}/{}", memory["id"].as_str().unwrap())
}
