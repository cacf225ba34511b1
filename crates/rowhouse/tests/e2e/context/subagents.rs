//! Sub-agents: a context of their own, the parent's rules, and every call on record.

use rowhouse_testkit::eventually;

use super::*;
use crate::crashes::kill_and_await_return;

fn delegate(task: &str) -> Reply {
    Reply::tool("subagent", json!({ "task": task }))
}

fn is_subagents(request: &Request) -> bool {
    request.body.to_string().contains("You are a sub-agent")
}

#[tokio::test]
async fn sub_agents_work_side_by_side_in_view_of_the_member_and_the_parent_sees_only_their_reports() {
    let Bench { ada, model, stack, .. } = &Bench::start(Wire::Anthropic).await;
    stack.set_agent(json!({"persona": "Be brief."})).await;
    // Neither end of a pipe opens without the other.
    ada.sh("mkfifo pipe").await;
    model
        .push(delegate("run: cat pipe").and_tool("subagent", json!({"task": "run: echo $((6 * 7)) > pipe"})));
    let turn = ada.chat("Only the parent knows this.").await;
    turn.answer();
    assert!(outputs(&turn).contains(&"The tool said: 42\n"), "{:?}", outputs(&turn));
    let mut parents: Vec<_> = turn.of_type("side_call").iter().map(|it| it["parent"].to_string()).collect();
    parents.sort();
    let calls = turn.of_type("assistant")[0]["tool_calls"].as_array().unwrap();
    assert_eq!(parents, calls.iter().map(|call| call["id"].to_string()).collect::<Vec<_>>());
    assert_eq!((turn.of_type("side_result").len(), turn.of_type("assistant").len()), (2, 2));

    let own = model.requests().into_iter().find(is_subagents).unwrap();
    assert!(own.body.to_string().contains("Be brief.") && !own.body.to_string().contains("Only the parent"));
    ada.chat_in(&turn.conversation, "And?").await.answer();
    assert!(!model.last_request().transcript().contains(&"call: shell".to_owned()));

    // It has no tool that its parent lacks, starts no further sub-agent, and policies hold for it and of it.
    stack.set_agent(json!({"tools": ["write", "subagent"]})).await;
    let deny = async |tool| {
        ada.post("/api/v1/policies", json!({"kind": "tool", "subject": tool, "effect": "deny"})).await.ok()
    };
    deny("write").await;
    for task in
        ["run: true", r#"call: subagent {"task": "x"}"#, r#"call: write {"path": "a", "content": ""}"#]
    {
        model.push(delegate(task));
        assert_eq!(ada.chat("Go.").await.of_type("side_result")[0]["is_error"], true, "{task}");
    }
    deny("subagent").await;
    model.push(delegate("say: Started."));
    assert_eq!(ada.chat("Go.").await.of_type("tool_result")[0]["is_error"], true);
}

#[tokio::test]
async fn a_sub_agent_compacts_by_itself_and_is_stopped_after_its_steps() {
    let bench = Bench::small(Wire::OpenAi).await;
    let Bench { ada, model, .. } = &bench;
    bench.enforce_window(|request| is_subagents(request).then(|| shell("echo >> ran; seq 500")));
    model.push(delegate("Never stop."));
    let turn = ada.chat("Go.").await;
    turn.answer();
    assert!(outputs(&turn)[0].contains("used up its 30 steps") && outputs(&turn)[0].contains("echo >> ran"));
    assert_eq!((turn.of_type("side_call").len(), ada.sh("wc -l < ran").await.as_str()), (29, "29"));
    assert!(model.requests().iter().any(is_for_summary));
    assert_eq!((turn.of_type("compaction").len(), bench.refused()), (0, 0));

    bench.enforce_window(|_| None);
    model.push(
        (0..16).fold(delegate("say: ok"), |reply, _| reply.and_tool("subagent", json!({"task": "say: ok"}))),
    );
    assert_eq!(outputs(&ada.chat("Go.").await).iter().filter(|output| **output == "ok").count(), 16);
}

#[tokio::test]
async fn a_sub_agents_call_is_on_record_when_a_cancel_or_a_crash_comes_and_is_not_run_again() {
    let Bench { mut ada, model, stack, .. } = Bench::start(Wire::OpenAi).await;
    let conversation = ada.new_conversation().await;
    for (round, ending) in [("1", "cancelled"), ("2", "interrupted")] {
        model.push(delegate("run: echo $$ > pid; echo >> ran; exec sleep 600"));
        let receipt = ada.send(&conversation, "Go.").await;
        let has_run = async || (ada.sh("cat ran 2>/dev/null | wc -l").await == round).then_some(());
        eventually("the command runs", has_run).await;
        assert_eq!(ada.events(&conversation).await.last().unwrap()["type"], "side_call");
        if ending == "cancelled" {
            ada.post(&format!("/api/v1/conversations/{conversation}/cancel"), json!({})).await.ok();
            ada.sh("while kill -0 $(cat pid) 2>/dev/null; do sleep 0.02; done").await;
        } else {
            kill_and_await_return(&stack, "edge").await;
            ada = ada.on(&stack);
        }
        let turn = ada.finish(&conversation, &receipt).await;
        assert_eq!(turn.end()["outcome"], ending);
        let told = if ending == "cancelled" { "exec sleep 600" } else { "may or may not have run" };
        assert!(outputs(&turn)[0].contains(told), "{:?}", outputs(&turn));
    }
    assert_eq!(ada.chat_in(&conversation, "say: Still here.").await.answer(), "Still here.");
    assert_eq!(ada.sh("wc -l < ran").await, "2");
}
