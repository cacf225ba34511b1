//! Kept suites: for a workflow, for a skill, and made of a past turn.

use rowhouse_testkit::Reply;
use serde_json::json;

use super::{Rig, SIMPLE, text, verdicts};
use crate::cli::{run, run_with_input};
use crate::library;

const WORKFLOW: &str = r#"
name = "shout"
description = "Shouts."

[inputs.word]

[[step]]
name = "loud"
script = 'test "$WORD" != boom && echo "$WORD" | tr a-z A-Z | tee loud.txt'
env = { WORD = "{{ inputs.word }}" }

[[step]]
name = "ask"
approval = "Go on?"

[[step]]
name = "tell"
prompt = "say: Heard {{ inputs.word }}"
"#;

const FOR_WORKFLOW: &str = r#"
workflow = "shout"

[[case]]
name = "shouts"
inputs = { word = "hey" }
contains = ["Heard hey"]
check = "grep -qx HEY loud.txt"
max_steps = 3

[[case]]
name = "breaks"
inputs = { word = "boom" }
max_tokens = 0
"#;

#[tokio::test]
async fn a_suite_is_kept_for_a_workflow_or_a_skill() {
    let rig = Rig::start().await;
    for text in [WORKFLOW, &WORKFLOW.replace("tr a-z A-Z", "cat")] {
        rig.ada.post("/api/v1/workflows", json!({ "text": text })).await.ok();
    }
    let compared = rig.eval(FOR_WORKFLOW, "--workflow-version 1 --workflow-version 2 --json").await.json();
    assert_eq!(
        verdicts(&compared["reports"][0]),
        json!(["shouts: passed", "breaks: failed"]),
        "{compared:#}"
    );
    assert_eq!(verdicts(&compared["reports"][1]), json!(["shouts: failed", "breaks: failed"]));
    assert_eq!(compared["reports"][0]["results"][1]["checks"][0]["expected"], "comes to its end");
    assert_eq!(rig.ada.get("/api/v1/inbox").await.ok()["items"], json!([]));
    rig.eval(&format!("workflow = 'shout'\n{SIMPLE}"), "").await.is_refused_with("Give it `inputs` instead");

    let skill = library::zip(&[("SKILL.md", &library::skill_file("greeter", "Greets warmly."))]);
    library::upload(&rig.ada, "kind=skill", skill).await.ok();
    let for_skill = format!("skill = 'greeter'\n{SIMPLE}");
    for (name, suite) in [("plain", SIMPLE), ("skilled", &for_skill), ("loud", FOR_WORKFLOW)] {
        run_with_input(rig.ada.command(), &format!("suite save - --name {name}"), suite.as_bytes())
            .await
            .ok();
    }
    for (name, has_skill) in [("plain", false), ("skilled", true)] {
        run(rig.ada.command(), &format!("eval --suite {name}")).await.ok();
        assert_eq!(rig.model.last_request().body.to_string().contains("Greets warmly."), has_skill);
    }
    assert_eq!(run(rig.ada.command(), "suite show plain").await.ok(), SIMPLE);
    run(rig.stack.command(), "eval --suite plain").await.fails_with("suite");

    rig.ada.delete("/api/v1/workflows/shout").await.ok();
    run(rig.ada.command(), "suite delete plain --yes").await.ok();
    let left = run(rig.ada.command(), "suite list --json").await.json();
    assert_eq!((left.as_array().unwrap().len(), text(&left[0]["skill"])), (1, "greeter"));
}

#[tokio::test]
async fn a_past_turn_becomes_a_case_that_brings_its_files_along() {
    let rig = Rig::start().await;
    rig.ada.sh("echo pineapple > word.txt").await;
    let conversation = rig.ada.new_conversation().await;
    rig.ada.chat_in(&conversation, "say: Ready.").await;
    rig.ada.chat_in(&conversation, r#"call: read {"path": "word.txt"}"#).await;

    let first = run(rig.ada.command(), &format!("suite case {conversation} --seq 2 --add-to kept")).await;
    assert!(first.ok().contains(r#"prompt = "say: Ready.""#) && !first.ok().contains("word.txt"));
    let add = format!("suite case {conversation} --add-to kept");
    assert!(run(rig.ada.command(), &add).await.ok().contains(r#"earlier = ["say: Ready."]"#));
    run(rig.ada.command(), &add).await.fails_with("An earlier case has the same name");
    run(rig.ada.command(), &format!("suite case {conversation} --seq 99")).await.fails_with("turn");

    rig.ada.sh("rm word.txt").await;
    rig.model.answer_by(|request| {
        request.transcript().pop()?.contains("\"rubric\":").then(|| Reply::text("PASS"))
    });
    let evaluation = run(rig.ada.command(), "eval --suite kept --json").await.json();
    let again = &evaluation["reports"][0]["results"][1];
    assert_eq!(
        (text(&again["answer"]).trim(), &again["tools"]),
        ("The tool said: pineapple", &json!(["read"]))
    );
    assert_eq!(rig.model.last_request().body.to_string().matches("pineapple").count(), 2);
}
