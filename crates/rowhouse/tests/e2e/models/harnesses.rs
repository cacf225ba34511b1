//! What other harnesses ask of the gateway.

use rowhouse_testkit::{Client, ScriptedModel, Stack, Wire, needs_program};
use serde_json::{Value, json};

use super::{add, path};
use crate::gateway::{assert_answer, curl, usage};

const GATEWAY: &str = "http://127.0.0.1:3128/gateway/v1";

async fn post(member: &Client, route: &str, body: &Value) -> String {
    let betas =
        "anthropic-beta: claude-code-20250219, mcp-client-2025-11-20,context-1m-2025-08-07,effort-2025-11-24";
    let (body, url) = (body.to_string(), format!("{GATEWAY}/{route}"));
    curl(member, &["--noproxy", "*", "-H", "x-api-key: placeholder", "-H", betas, "-d", &body, &url]).await
}

#[tokio::test]
async fn the_gateway_passes_what_other_harnesses_need_and_no_way_out() {
    if !needs_program("curl") {
        return;
    }
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    let member = stack.operator();
    let first = add(&member, "a", &model.url(Wire::Anthropic), json!({"api": "anthropic"})).await;
    let second = add(&member, "r", &model.url(Wire::Responses), json!({"api": "responses"})).await;
    add(&member, "other", &model.url(Wire::OpenAi), json!({"models": ["not-granted"]})).await;
    member.patch(&path(&first), json!({"fallbacks": [second]})).await.ok();

    let listed = curl(&member, &["--noproxy", "*", &format!("{GATEWAY}/models")]).await;
    assert!(listed.contains(r#""id":"scripted""#) && !listed.contains("not-granted"), "{listed}");

    let mut request = json!({
        "model": "claude-haiku-4-5", "max_tokens": 9, "messages": [{"role": "user", "content": "say: Title"}],
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
    });
    assert_answer(&post(&member, "messages?beta=true", &request).await, 200, "Title");
    let sent = model.last_request();
    assert_eq!(sent.body["model"], ScriptedModel::NAME);
    assert_eq!(sent.headers["anthropic-beta"], "claude-code-20250219,effort-2025-11-24");
    assert_answer(
        &post(&member, "messages/count_tokens?beta=true", &request).await,
        200,
        r#"{"input_tokens":11}"#,
    );
    request["mcp_servers"] = json!([]);
    assert_answer(&post(&member, "messages/count_tokens", &request).await, 403, "`mcp_servers`");
    assert_answer(&post(&member, "messages", &json!({"model": "claude-opus-5"})).await, 403, "may not use");

    let tools = json!([{"type": "namespace", "name": "n", "tools": [{"type": "custom", "name": "patch"}]}]);
    let mut request = json!({
        "model": ScriptedModel::NAME, "stream": true, "store": true, "client_metadata": {"a": "b"}, "tools": tools,
        "include": ["reasoning.encrypted_content"],
        "input": [{"type": "reasoning", "id": "rs_stored", "summary": []}, {"role": "user", "content": "say: Hi"}],
    });
    assert_answer(&post(&member, "responses", &request).await, 200, "response.completed");
    let sent = model.last_request().body;
    assert!(
        sent["store"] == false && sent["tools"] == tools && !sent.to_string().contains("rs_stored"),
        "{sent}"
    );
    request["tools"] = json!([{"type": "web_search"}]);
    assert_answer(&post(&member, "responses", &request).await, 403, "has the provider run `web_search`");

    assert_eq!(model.requests().len(), 2);
    assert_eq!(
        usage(&member, 2).await,
        (2 * ScriptedModel::INPUT_TOKENS, 2 * ScriptedModel::OUTPUT_TOKENS, false)
    );
}
