//! A real language model completes a tool call in a box, over both wires, and is evaluated. `cargo xtask test-model`
//! starts the model and runs this; it is apart from the other tests as it downloads 1.5 GB and takes every core.

use rowhouse_testkit::Stack;
use serde_json::json;

fn server() -> String {
    std::env::var("LAB_MODEL_URL").expect("run this through `cargo xtask test-model`")
}

/// The model reads slowly, so the agent has a short persona and one tool.
async fn stack_with_model(api: &str, url: String) -> Stack {
    let stack = Stack::start().await;
    let provider = json!({ "name": "local", "api": api, "url": url, "models": ["smollm2"], "check": true });
    stack.operator().post("/api/v1/providers", provider).await.ok();
    stack
        .set_agent(json!({ "persona": "You are a helpful assistant.", "tools": ["shell"], "step_limit": 4 }))
        .await;
    stack
}

#[tokio::test]
async fn a_real_model_calls_the_shell_over_both_wires() {
    for (api, url) in [("openai", format!("{}/v1", server())), ("anthropic", server())] {
        let stack = stack_with_model(api, url).await;
        let me = stack.operator();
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

#[tokio::test]
async fn eval_reports_the_real_passes_and_failures_of_a_real_model() {
    let stack = stack_with_model("openai", format!("{}/v1", server())).await;
    let suite = r#"
        [[case]]
        name = "knows a capital"
        prompt = "What is the capital of France?"
        contains = ["Paris"]

        [[case]]
        name = "uses the shell"
        prompt = "Run the shell command: cp word.txt copy.txt"
        files = { "word.txt" = "pineapple" }
        tools_used = ["shell"]
        check = "grep -qx pineapple copy.txt"

        [[case]]
        name = "multiplies long numbers"
        prompt = "Without any tool, what is 48271 times 69621?"
        matches = ['3,?360,?675,?291']
        tools_not_used = ["shell"]
    "#;
    let (file, member) = (stack.scratch().join("small.toml"), stack.add_member("ada").await);
    std::fs::write(&file, suite).unwrap();
    let ran = tokio::process::Command::from(member.command()).arg("eval").arg(&file).output().await.unwrap();
    println!("{}{}", String::from_utf8_lossy(&ran.stderr), String::from_utf8_lossy(&ran.stdout));

    let id = member.get("/api/v1/evaluations").await.ok()["items"][0]["id"].clone();
    let evaluation = member.get(&format!("/api/v1/evaluations/{}", id.as_str().unwrap())).await.ok();
    let results = evaluation["reports"][0]["results"].as_array().unwrap();
    assert!(
        results.iter().all(|it| it["verdict"] != "not_run" && it["tokens"].as_u64() > Some(0)),
        "{results:#?}"
    );
    // Which of the first two it passes is up to the model.
    assert!(results[..2].iter().any(|it| it["verdict"] == "passed"), "{results:#?}");
    assert_eq!((&results[2]["verdict"], ran.status.code()), (&json!("failed"), Some(1)));
}
