use rowhouse_testkit::{Reply, ScriptedModel, Stack, Wire, eventually, processes};
use serde_json::json;

use super::screen::Screen;
use super::{run, run_with_input};

#[tokio::test]
async fn one_turn_prints_the_answer_alone() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    run(stack.command(), "chat hello").await.fails_with("model");
    assert_eq!(run(stack.command(), "conversation list --json").await.json(), json!([]));
    stack.add_model(&model, Wire::OpenAi).await;

    model.push(Reply::text("Let me look.").and_tool("shell", json!({"command": r"printf 'a\033[2Jb'"})));
    model.push(Reply::text("All is well."));
    let ran = run(stack.command(), "chat -- How is it?").await;
    assert_eq!(ran.ok(), "All is well.\n");
    let (first_line, work) = ran.stderr.split_once('\n').unwrap();
    assert_eq!(work, "Let me look.\n● shell: printf 'a\\033[2Jb'\n  │ a␛[2Jb\n");

    let id = first_line.strip_prefix("conversation ").unwrap();
    let turn = run_with_input(stack.command(), &format!("chat --json --conversation {id}"), b"say: yes\n")
        .await
        .json();
    assert_eq!((&turn["answer"], &turn["outcome"]), (&json!("yes"), &json!("completed")));
    let transcript = run(stack.command(), &format!("conversation show {id}")).await;
    assert_eq!(transcript.ok(), format!("› How is it?\n{work}All is well.\n› say: yes\nyes\n"));

    model.push(Reply::text("It went\nwell."));
    let ran = run(stack.command(), &format!("chat --conversation {id} --compact -- the mood")).await;
    assert!(ran.ok().is_empty() && ran.stderr.ends_with("stays whole.\n  │ It went\n  │ well.\n"), "{ran:?}");
    assert!(model.last_request().transcript()[0].ends_with("the mood"));
    run(stack.command(), &format!("chat --conversation {id} --compact"))
        .await
        .fails_with("compacted already");

    model.push(Reply::status(400, r#"{"error": {"message": "Not today."}}"#));
    run(stack.command(), "chat hello").await.fails_with("Not today.");
    run(stack.command(), &format!("conversation delete {id}")).await.ok();
    run(stack.command(), &format!("chat --conversation {id} hello")).await.fails_with("conversation");
}

#[tokio::test]
async fn an_interactive_chat_shows_live_work_cancels_and_rejoins() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::Anthropic).await;
    let mut screen = Screen::open(stack.command(), "chat");
    screen.see("› ").await;
    screen.press("run: echo $((6 * 7)); sleep 999\r").await;
    screen.see("● shell: echo").await;
    screen.see("│ 42").await;
    screen.press("\x03").await;
    screen.see("The turn was cancelled.").await;

    let (reply, gate) = Reply::text("early\x1b[2J late").pause_after(1);
    model.push(reply);
    screen.see("› ").await;
    screen.press("And now?\r").await;
    screen.see("early␛[2J").await;
    screen.terminate();
    screen.close().await;

    let id =
        run(stack.command(), "conversation list --json").await.json()[0]["id"].as_str().unwrap().to_owned();
    let mut screen = Screen::open(stack.command(), &format!("chat --conversation {id}"));
    screen.see("› And now?").await;
    screen.see("early␛[2J").await;
    gate.open();
    assert_eq!(screen.see("late").await.trim(), "late");
    screen.see("› ").await;
    screen.press("/compact\r").await;
    screen.see("● Compacted.").await;
    screen.see("› ").await;
    screen.press("\x04").await;
    screen.see(&id).await;
    assert_eq!(screen.close().await, Some(0));
}

#[tokio::test]
async fn chat_reconnects_and_shows_nothing_twice() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let mut screen = Screen::open(stack.command(), "chat -- run: echo begun; sleep 999");
    screen.see("│ begun").await;
    processes::kill(eventually("the edge runs", async || stack.service("edge")).await);
    let rest = screen.see("\x1b[31m").await;
    assert!(!rest.contains("● shell"), "{rest}");
    assert_eq!(screen.close().await, Some(1));
}
