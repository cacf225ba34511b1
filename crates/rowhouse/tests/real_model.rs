//! A real language model completes a tool call in a box, over both wires. `cargo xtask test-model` starts the
//! model and runs this; it is apart from the other tests as it downloads 1.5 GB and takes every core.

use rowhouse_testkit::Stack;
use serde_json::json;

#[tokio::test]
async fn a_real_model_calls_the_shell_over_both_wires() {
    let server = std::env::var("LAB_MODEL_URL").expect("run this through `cargo xtask test-model`");
    for (api, url) in [("openai", format!("{server}/v1")), ("anthropic", server)] {
        let stack = Stack::start().await;
        let me = stack.operator();
        let provider =
            json!({ "name": "local", "api": api, "url": url, "models": ["smollm2"], "check": true });
        me.post("/api/v1/providers", provider).await.ok();
        stack
            .set_agent(
                json!({ "persona": "You are a helpful assistant.", "tools": ["shell"], "step_limit": 4 }),
            )
            .await;
        // Only a command that really ran in the box can come up with this.
        me.sh("echo pineapple > word.txt").await;

        let turn = me.chat("Run the shell command: cat word.txt").await;
        let results = turn.of_type("tool_result");
        let output = results.first().and_then(|result| result["output"].as_str());
        assert!(output.is_some_and(|output| output.contains("pineapple")), "{turn:#?}");
        println!(
            "{api}: {} -> {output:?} -> {:?}",
            turn.of_type("assistant")[0]["tool_calls"],
            turn.answer()
        );
    }
}
