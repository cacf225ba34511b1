//! Which roles may use which agent.

use rowhouse_testkit::{Client, ScriptedModel, Stack, Wire};
use serde_json::json;

use super::listed;
use super::suspension::{assert_ends, open_terminal};

#[tokio::test]
async fn an_agent_that_is_reserved_is_closed_to_lower_roles_by_every_way_in() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (operator, ada, admin) =
        (stack.operator(), stack.add_member("ada").await, stack.add_member_as("admin", "admin").await);
    let reserve = async |by: &Client, role: &str| {
        by.put("/api/v1/agent-access/assistant", json!({ "least_role": role })).await
    };
    admin.post("/api/v1/agents", json!({ "name": "open" })).await.ok();
    let conversation = ada.chat("hello").await.conversation;
    let mcp =
        Client::new(stack.url(), ada.post("/api/v1/mcp-clients", json!({})).await.ok()["token"].as_str());
    let ways_in = async || {
        let chat = json!({ "model": "assistant", "messages": [{ "role": "user", "content": "hello" }] });
        let answers = [
            ada.post("/api/v1/agents/assistant/exec", json!({ "command": ["true"] })).await,
            ada.get("/api/v1/agents/assistant/files").await,
            ada.post("/api/v1/conversations", json!({ "agent": "assistant" })).await,
            ada.post(&format!("/api/v1/conversations/{conversation}/messages"), json!({ "text": "more" }))
                .await,
            ada.post("/v1/chat/completions", chat).await,
            mcp.post("/mcp/assistant", json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" })).await,
        ];
        answers.map(|answer| answer.status == 403)
    };
    let path = "/api/v1/agents/assistant/attach";
    let (hers, his) = (open_terminal(&ada, path).await, open_terminal(&admin, path).await);
    assert_eq!(ways_in().await, [false; 6]);

    reserve(&admin, "owner").await.problem(403);
    reserve(&admin, "viewer").await.problem(422);
    reserve(&admin, "admin").await.ok();
    assert_ends(hers).await;
    assert_eq!(ways_in().await, [true; 6]);
    assert_eq!(
        [listed(&ada, "/api/v1/boxes", "state").await, listed(&admin, "/api/v1/boxes", "state").await],
        [["stopped"], ["running"]]
    );
    assert_eq!(listed(&ada, "/api/v1/agents", "name").await, ["open"]);
    assert_eq!(ada.post("/api/v1/conversations", json!({})).await.ok()["agent"], "open");
    assert!(!ada.events(&conversation).await.is_empty());

    operator.patch("/api/v1/members/admin", json!({ "role": "member" })).await.ok();
    assert_ends(his).await;
    reserve(&operator, "member").await.ok();
    assert_eq!(ways_in().await, [false; 6]);
}
