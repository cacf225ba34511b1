//! Choosing an agent's harness.

use super::*;

const AGENT: &str = "/api/v1/agents/assistant";

#[tokio::test]
async fn a_change_of_harness_is_checked_audited_and_told_to_members() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (operator, ada) = (stack.operator(), stack.add_member("ada").await);
    let before = ada.chat("Hello").await;
    assert_eq!(notices(&before), "");
    assert_eq!(ada.get(AGENT).await.ok()["harness_changed_at"], Value::Null);

    ada.patch(AGENT, json!({"harness": "pi"})).await.problem(403);
    for (change, status, words) in [
        (json!({"harness": "custom"}), 422, "must name the program"),
        (json!({"harness": "pi", "harness_command": ["pi"]}), 422, "only for the harness `custom`"),
        (json!({"harness_command": [" "]}), 422, "must start with a program"),
        (json!({"harness_command": ["a\0b"]}), 422, "control character"),
        (json!({"harness_command": ["x".repeat(1000)]}), 413, "command"),
    ] {
        let problem = operator.patch(AGENT, change).await.problem(status);
        assert!(problem.contains(words), "{problem}");
    }

    let rowhouse = |arguments: &[&str]| {
        let output = operator.command().args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(rowhouse(&["agent", "harnesses"]).contains("claude-code"));
    rowhouse(&["agent", "set", "assistant", "--", "my-agent", "--acp"]);
    let seen = ada.get(AGENT).await.ok();
    assert_eq!(
        (&seen["harness"], &seen["harness_command"]),
        (&json!("custom"), &json!(["my-agent", "--acp"]))
    );
    assert!(seen["harness_changed_at"].is_string());
    assert!(
        notices(&ada.chat_in(&before.conversation, "Hello").await)
            .contains("to the program `my-agent --acp`")
    );
    rowhouse(&["agent", "set", "assistant", "--harness", "rowhouse"]);
    assert!(notices(&ada.chat_in(&before.conversation, "Hello").await).contains("to Rowhouse's own"));

    // Saving the same again is no change, and a conversation is told once.
    stack.set_agent(json!({"harness": "rowhouse", "harness_command": []})).await;
    assert_eq!(notices(&ada.chat_in(&before.conversation, "Hello").await), "");
    assert!(notices(&ada.chat("Hello").await).contains("has changed this agent's harness"));
    let audit = operator.get("/api/v1/audit?action=agent.harness").await.ok();
    let details: Vec<_> =
        audit["items"].as_array().unwrap().iter().map(|record| text(&record["detail"])).collect();
    assert_eq!(details, ["from custom to rowhouse", r#"from rowhouse to custom ["my-agent","--acp"]"#]);
}
