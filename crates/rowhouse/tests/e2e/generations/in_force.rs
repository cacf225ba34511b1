//! Which scope each setting's value comes from.

use rowhouse_testkit::Client;
use serde_json::{Value, json};

use super::{configured, expect_config, items};

/// Its value, the scope that it comes from, and the one that locks it.
async fn setting(client: &Client, agent: &str, name: &str) -> Value {
    let all = items(client, &format!("settings-in-force?agent={agent}")).await;
    all.iter()
        .find(|it| it["name"] == name)
        .map(|it| json!([it["value"], it["from"], it["locked_by"]]))
        .into()
}

#[tokio::test]
async fn each_setting_names_the_scope_that_its_value_comes_from() {
    let (stack, _model) = configured().await;
    let (owner, ada) = (stack.operator(), stack.add_member_as("ada", "admin").await);
    let set = async |by: &Client, scope, effect, locked: bool| {
        let policy =
            json!({ "scope": scope, "kind": "tool", "subject": "shell", "effect": effect, "locked": locked });
        by.post("/api/v1/policies", policy).await.ok();
    };
    assert_eq!(setting(&ada, "assistant", "model").await, json!(["openai/scripted", "org", null]));
    assert_eq!(setting(&ada, "coder", "model").await, json!(["openai/scripted", "agent", null]));
    assert_eq!(setting(&ada, "coder", "mode").await, json!(["closed", "org", null]));
    assert_eq!(setting(&ada, "coder", "approver").await, json!(["member", null, null]));
    assert_eq!(setting(&ada, "assistant", "tool shell").await, json!(["allow", null, null]));
    assert_eq!(setting(&ada, "coder", "tool shell").await, json!(["ask", "agent", null]));

    set(&ada, "member", "allow", false).await;
    assert_eq!(setting(&ada, "coder", "tool shell").await, json!(["allow", "member", null]));
    assert_eq!(setting(&owner, "coder", "tool shell").await, json!(["ask", "agent", null]));
    set(&owner, "org", "deny", true).await;
    assert_eq!(setting(&ada, "coder", "tool shell").await, json!(["deny", "org", "org"]));
    expect_config(&stack, "in-force --agent coder", 0, "openai/scripted  agent");
    ada.get("/api/v1/settings-in-force?agent=nobody").await.problem(404);
}
