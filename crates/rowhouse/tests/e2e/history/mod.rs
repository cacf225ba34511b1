//! What a member does with past conversations.

mod branches;
mod keeping;
mod search;

use rowhouse_testkit::{Client, ScriptedModel, Stack, Wire};
use serde_json::Value;

const CONVERSATIONS: &str = "/api/v1/conversations";

async fn start() -> (Stack, ScriptedModel, Client) {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let ada = stack.add_member("ada").await;
    (stack, model, ada)
}

fn path(conversation: &str) -> String {
    format!("{CONVERSATIONS}/{conversation}")
}

/// Every item of a list whose `path` has a query, by pages of two.
async fn all(client: &Client, path: &str) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = client.get(&format!("{path}&limit=2&cursor={cursor}")).await.ok();
        items.extend_from_slice(page["items"].as_array().unwrap());
        let Some(next) = page["next_cursor"].as_str() else { return items };
        cursor = next.to_owned();
    }
}

async fn matches(client: &Client, words: &str) -> Vec<Value> {
    let words: String = url::form_urlencoded::byte_serialize(words.as_bytes()).collect();
    all(client, &format!("{CONVERSATIONS}/search?q={words}")).await
}

/// What `rowhouse conversation …` printed.
async fn run(client: &Client, arguments: &[&str]) -> String {
    let mut command = client.command();
    command.arg("conversation").args(arguments);
    let output = tokio::process::Command::from(command).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}
