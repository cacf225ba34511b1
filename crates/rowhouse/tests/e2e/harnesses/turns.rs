//! What becomes of all that an ACP program may do in a turn.

use rowhouse_testkit::eventually;

use super::*;
use crate::grants::{attend, decide, held_approval};

async fn await_call(member: &Client, conversation: &str, command: &str) {
    let is_it = |event: &Value| event["tool_calls"].to_string().contains(command);
    eventually("the call is logged", async || {
        member.events(conversation).await.iter().any(is_it).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_harness_reaches_the_model_and_our_tools_and_its_updates_become_events() {
    let Some(rig) = Rig::start(&["mcp"]).await else { return };
    let turn = rig.play(json!([["ask_the_model", "say: Hello"]])).await;
    assert_eq!(turn.answer(), "Hello (rowhouse-placeholder)");
    assert_eq!(rig.model.requests().len(), 1);
    assert!(rig.heard().await.1.contains("<instructions>\nBe a puppet."));

    let tools = rig.play(json!([["mcp", "tools/list", {}]])).await;
    assert!(tools.answer().contains(r#""name":"memory""#) && !tools.answer().contains(r#""name":"shell""#));
    let save = json!({"name": "memory", "arguments": {"action": "save", "title": "Tea", "text": "Ada likes oolong."}});
    rig.play(json!([["mcp", "tools/call", save]])).await.answer();
    let search = json!({"name": "memory", "arguments": {"action": "search", "query": "tea"}});
    assert!(rig.play(json!([["mcp", "tools/call", search]])).await.answer().contains("oolong"));

    let edit = json!({"toolCallId": "c", "title": "Edit a file", "kind": "edit", "status": "completed",
        "content": [{"type": "diff", "path": "/a", "oldText": "x", "newText": "y"}]});
    let plan = json!({"entries": [{"content": "Look", "priority": "high", "status": "in_progress"}]});
    let overlapping = json!([
        ["say", "First "],
        ["update", "plan", plan],
        ["say", "this."],
        ["start", "a", "slow"],
        ["say", "Meanwhile."],
        ["start", "b", "quick"],
        ["end", "b", "no", "failed"],
        ["end", "a", "yes"],
        ["update", "tool_call", edit],
        ["start", "d", "forgotten"],
        ["say", "Done."],
    ]);
    let turn = rig.play(overlapping).await;
    assert_eq!(turn.answer(), "Done.");
    assert!(notices(&turn).contains("Plan: Look (now)"));
    let expected = [
        "say First this.",
        r#"shell {"command":"slow"}"#,
        "result yes",
        "say Meanwhile.",
        r#"shell {"command":"quick"}"#,
        "error no",
        r#"edit {"path":"/a","old":"x","new":"y"}"#,
        "result Changed /a.",
        r#"shell {"command":"forgotten"}"#,
        "error [The harness stopped without a result for this call.]",
        "say Done.",
    ];
    assert_eq!(story(&turn), expected);

    // However a harness orders its updates, the edge must find nothing to object to.
    rig.stack.set_agent(json!({"step_limit": 1000})).await;
    for seed in 0..6 {
        let turn = rig.play(json!([["chaos", seed], ["say", "The end."]])).await;
        assert!(turn.answer().ends_with("The end."), "seed {seed}");
    }
    rig.stack.set_agent(json!({"step_limit": 1})).await;
    let endless =
        rig.play(json!([["start", "a", "x"], ["end", "a", ""], ["start", "b", "x"], ["hang"]])).await;
    assert_eq!(endless.end()["outcome"], "step_limit");
}

#[tokio::test]
async fn a_harness_resumes_by_id_and_is_given_a_transcript_when_it_cannot() {
    let Some(rig) = Rig::start(&["load"]).await else { return };
    let (ada, conversation) = (&rig.ada, &rig.ada.new_conversation().await);
    let say = async |word: &str| {
        assert_eq!(ada.chat_in(conversation, &json!([["say", word]]).to_string()).await.answer(), word);
        rig.heard().await
    };
    let first = ada.chat_in(conversation, r#"[["start", "a", "ls"], ["end", "a", "apples"]]"#).await;
    assert!(notices(&first).contains("takes no MCP server"));
    assert_eq!(rig.heard().await.0, ["initialize", "session/new", "session/prompt"]);

    ada.stop_box().await;
    let (methods, prompt) = say("two").await;
    assert_eq!(methods, ["initialize", "session/load", "session/prompt"]);
    assert_eq!(prompt, r#"[["say","two"]]"#);

    rig.stack.set_agent(json!({"persona": "Be brief."})).await;
    let prompt = say("three").await.1;
    assert!(prompt.contains("Be brief.") && !prompt.contains("<transcript>"), "{prompt}");

    ada.sh("touch amnesia").await;
    let (methods, prompt) = say("four").await;
    assert_eq!(methods, ["initialize", "session/load", "session/new", "session/prompt"]);
    assert!(
        prompt.contains("Be brief.")
            && prompt.contains("Result: apples\n")
            && prompt.contains("You: three\n")
    );
    ada.sh("rm amnesia").await;

    // Our own harness takes that history, and the puppet's session then lacks a turn.
    rig.stack.set_agent(json!({"harness": "rowhouse"})).await;
    assert_eq!(ada.chat_in(conversation, "say: ours").await.answer(), "ours");
    assert!(rig.model.last_request().transcript().contains(&"result: apples".to_owned()));
    rig.stack.set_agent(json!({"harness_command": ["./puppet", "load"]})).await;
    let (methods, prompt) = say("five").await;
    assert!(methods[1] == "session/new" && prompt.contains("You: ours\n"), "{prompt}");

    // Nobody knows what it had saved when it died.
    assert_fails(&ada.chat_in(conversation, r#"[["crash", "Oops"]]"#).await, "exited with code 1");
    rig.heard().await;
    assert_eq!(say("six").await.0[1], "session/new");
}

#[tokio::test]
async fn a_harness_is_cancelled_and_steered() {
    let Some(rig) = Rig::start(&["load"]).await else { return };
    let (ada, conversation) = (&rig.ada, &rig.ada.new_conversation().await);
    for (command, last_step, next_start) in
        [("obeys", "await_cancel", "session/load"), ("deaf", "hang", "session/new")]
    {
        let receipt =
            ada.send(conversation, &json!([["start", "a", command], [last_step]]).to_string()).await;
        await_call(ada, conversation, command).await;
        ada.post(&format!("/api/v1/conversations/{conversation}/cancel"), json!({})).await.ok();
        assert_eq!(ada.finish(conversation, &receipt).await.end()["outcome"], "cancelled");
        let is_running =
            async || ada.exec(&["sh", "-c", "grep -qs 'pupp[e]t' /proc/*/cmdline"]).await.exit_code == 0;
        eventually("the harness is gone", async || (!is_running().await).then_some(())).await;
        assert_eq!(rig.heard().await.0.last().unwrap(), "session/cancel");
        ada.chat_in(conversation, r#"[["say", "Again."]]"#).await.answer();
        assert_eq!(rig.heard().await.0[1], next_start);
    }

    // The running tool finishes. Only then is the harness interrupted, and given the message.
    ada.sh("mkfifo gate").await;
    let steps =
        json!([["start", "a", "gated"], ["await_file", "gate"], ["end", "a", "through"], ["await_cancel"]]);
    let receipt = ada.send(conversation, &steps.to_string()).await;
    await_call(ada, conversation, "gated").await;
    assert_eq!(ada.send(conversation, r#"[["say", "Steered."]]"#).await["steered"], true);
    ada.sh("echo > gate").await;
    let turn = ada.finish(conversation, &receipt).await;
    assert_eq!(turn.answer(), "Steered.");
    assert_eq!(story(&turn), [r#"shell {"command":"gated"}"#, "result through", "say Steered."]);
    assert_eq!(rig.heard().await.0[2..], ["session/prompt", "session/cancel", "session/prompt"]);
}

#[tokio::test]
async fn a_harness_that_asks_permission_is_answered_by_the_policy_or_its_member() {
    let Some(rig) = Rig::start(&[]).await else { return };
    let ask = async || story(&rig.play(json!([["start", "a", "rm -r old"], ["ask", "a"]])).await).remove(1);
    assert_eq!(ask().await, "result allow_once");

    rig.stack.operator().post(POLICIES, on_shell("ask")).await.ok();
    let _attending = attend(&rig.ada).await;
    for (decision, expected) in [("once", "result allow_once"), ("deny", "error ")] {
        let answer = async {
            let approval = held_approval(&rig.ada, 1).await;
            assert_eq!(approval["arguments"], r#"{"command":"rm -r old"}"#);
            decide(&rig.ada, &approval, decision).await
        };
        let result = tokio::join!(ask(), answer).0;
        assert!(result.starts_with(expected), "{result}");
    }

    rig.stack.operator().post(POLICIES, on_shell("deny")).await.ok();
    assert!(ask().await.contains("denied by the team's policy"));
    assert!(rig.ada.sh("tail -n 1 heard").await.contains("reject_once"));
    rig.stack.set_agent(json!({"tools": ["read"]})).await;
    assert!(ask().await.contains("does not have the tool `shell`"));
}

#[tokio::test]
async fn what_a_harness_cannot_do_is_said_with_a_remedy() {
    let Some(rig) = Rig::start(&[]).await else { return };
    assert_fails(&rig.play(json!([["fail", -32603, "Out of tea"]])).await, "The harness failed: Out of tea");
    assert_fails(&rig.play(json!([["fail", -32000, "Log in"]])).await, "connect it to the agent over MCP");
    assert_fails(&rig.play(json!([["say", "x", 33 << 20]])).await, "more than 32 MiB");
    let crashed = rig.play(json!([["say", "Half"], ["crash", "Segfault"]])).await;
    assert_fails(&crashed, "Segfault");
    assert_eq!(crashed.of_type("assistant")[0]["partial"], true);

    for (stop, remark) in
        [("end_turn", "without an answer"), ("max_tokens", "token limit"), ("cancelled", "before it")]
    {
        let turn = rig.play(json!([["stop", stop]])).await;
        assert!(turn.answer().is_empty() && notices(&turn).contains(remark), "{:#?}", turn.events);
    }

    let conversation = rig.play(json!([["say", "Hello."]])).await.conversation;
    let receipt =
        rig.ada.post(&format!("/api/v1/conversations/{conversation}/compact"), json!({})).await.ok();
    assert_fails(&rig.ada.finish(&conversation, &receipt).await, "keeps its own context");

    for (program, words) in
        [("no-such-harness", "command not found"), ("true", "exited with code 0"), ("cat", "not speak ACP")]
    {
        rig.stack.set_agent(json!({"harness_command": [program]})).await;
        assert_fails(&rig.ada.chat("Hello").await, words);
    }
    for (harness, words) in
        [("claude-code", "only the `anthropic` API"), ("codex", "only the `responses` API")]
    {
        rig.stack.set_agent(json!({"harness": harness})).await;
        assert_fails(&rig.ada.chat("Hello").await, words);
    }
    rig.stack.set_agent(json!({"harness": "pi"})).await;
    rig.stack.operator().post(POLICIES, on_shell("ask")).await.ok();
    assert_fails(&rig.ada.chat("Hello").await, "Pi cannot be made to ask");
    assert!(rig.model.requests().is_empty());
}
