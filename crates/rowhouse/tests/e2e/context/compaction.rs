//! Compaction: by itself, in mid-turn, after a refusal, and at a member's wish.

use futures::StreamExt;
use rowhouse_testkit::{PATIENCE, eventually};

use super::*;

#[tokio::test]
async fn five_hundred_turns_fit_a_window_of_8000_tokens_and_early_facts_are_found_at_the_end() {
    let bench = Bench::small(Wire::OpenAi).await;
    let Bench { ada, model, .. } = &bench;
    bench.enforce_window(|request| {
        let transcript = request.transcript();
        let may_save = is_for_summary(request) && transcript.len() == 1 && tool_names(request) == ["memory"];
        let fact = json!({"action": "save", "title": "Cat", "text": "Ada's cat is called Marzipan."});
        (may_save && transcript[0].contains("USER: My cat")).then(|| Reply::tool("memory", fact))
    });
    let conversation = ada.new_conversation().await;
    let mut frames = ada.socket(&format!("/api/v1/conversations/{conversation}/socket")).await.unwrap();
    let mut take_turn = async |text: &str| {
        ada.send(&conversation, text).await;
        let mut answer = String::new();
        loop {
            let frame = tokio::time::timeout(PATIENCE, frames.next()).await.unwrap().unwrap().unwrap();
            let frame: Value = serde_json::from_slice(&frame.into_data()).unwrap_or_default();
            match frame["type"].as_str() {
                Some("assistant") => answer = frame["text"].as_str().unwrap().to_owned(),
                Some("turn_ended") if frame["outcome"] == "completed" => return answer,
                Some("turn_ended") => panic!("{text}: {frame}"),
                _ => {}
            }
        }
    };

    for turn in 1..=500 {
        let (text, expected) = match turn {
            3 => (
                r#"call: memory {"action": "save", "title": "Locker", "text": "The locker's code is 7391."}"#,
                "",
            ),
            4 => ("My cat is called Marzipan.", ""),
            499 => (r#"call: memory {"action": "search", "query": "locker code"}"#, "7391"),
            500 => (r#"call: memory {"action": "search", "query": "cat"}"#, "Marzipan"),
            _ if turn % 25 == 0 => {
                model.push(shell("seq 9000").and_tool("shell", json!({"command": "seq 2000; false"})));
                model.push(Reply::text("Counted."));
                ("Count.", "Counted.")
            }
            _ if turn % 10 == 0 => ("run: echo $((6 * 7))", "42"),
            _ => (&*format!("Turn {turn}. {}", filler(100)), "You said"),
        };
        assert!(take_turn(text).await.contains(expected), "turn {turn}");
    }

    assert_eq!(bench.refused(), 0);
    assert!(!model.last_request().transcript()[0].contains("Marzipan"));
    for request in model.requests().iter().filter(|request| !is_for_summary(request)) {
        let place = request.transcript().iter().position(|line| line.contains("THE-SUMMARY"));
        assert!(matches!(place, None | Some(0)), "the summary comes before what was kept");
    }
    let events = ada.events(&conversation).await;
    let count = |kind: &str| events.iter().filter(|event| event["type"] == kind).count();
    assert_eq!((count("user"), count("side_call"), count("side_result")), (500, 1, 1));
    assert!((20..100).contains(&count("compaction")), "{}", count("compaction"));
}

#[tokio::test]
async fn a_long_turn_is_compacted_between_its_steps_and_keeps_its_request_and_its_list() {
    let bench = Bench::small(Wire::Anthropic).await;
    let Bench { ada, model, stack, .. } = &bench;
    model.push(Reply::tool("todo", json!({"list": "[x] Start\n[>] Count the sheep"})));
    model.push(Reply::tool("todo", json!({"list": "no mark"})));
    for step in 0..20 {
        let command = format!("echo {step} >> ran; seq {step} 600");
        model.push(shell(&command).and_tool("shell", json!({"command": "echo beside"})));
    }
    model.push(Reply::text("Done."));
    let turn = ada.chat("Count to the very end.").await;
    assert_eq!((turn.answer(), outputs(&turn)[0], bench.refused()), ("Done.", "1 of 2 done.", 0));
    assert_eq!(ada.sh("wc -l < ran").await, "20");

    let compactions = turn.of_type("compaction");
    assert!(
        compactions.len() >= 2 && compactions.iter().all(|it| it["trigger"] == "automatic"),
        "{compactions:?}"
    );
    let sent = model.last_request().transcript();
    for kept in ["THE-SUMMARY", "[>] Count the sheep", "Count to the very end."] {
        assert!(sent[0].contains(kept), "{}", sent[0]);
    }
    assert_eq!(sent[1], "call: shell");

    // The next turn is sent from the log what this one had in memory.
    stack.change_model(json!({"context_tokens": 2 * WINDOW})).await;
    ada.stop_box().await;
    model.answer_by(|_| None);
    ada.chat_in(&turn.conversation, "say: ok").await.answer();
    assert_eq!(
        model.last_request().transcript(),
        [sent, vec!["assistant: Done.".into(), "user: say: ok".into()]].concat()
    );
}

#[tokio::test]
async fn an_overflow_teaches_the_window_is_retried_a_few_times_and_wipes_nothing() {
    let bench = Bench::start(Wire::OpenAi).await;
    let Bench { ada, model, .. } = &bench;
    let conversation = ada.new_conversation().await;
    for part in 0..5 {
        model.push(Reply::text("Read."));
        ada.chat_in(&conversation, &format!("Part {part}. {}", filler(2000))).await.answer();
    }

    bench.enforce_window(|_| None);
    let before = model.requests().len();
    let turn = ada.chat_in(&conversation, "say: It fits.").await;
    assert_eq!(types(&turn), ["user", "notice", "compaction", "assistant", "turn_ended"]);
    let compaction = turn.of_type("compaction")[0];
    assert_eq!((turn.answer(), &compaction["trigger"]), ("It fits.", &json!("overflow")));
    assert_eq!(compaction["learned_window"]["tokens"], WINDOW);
    let read: Vec<_> = model.requests().split_off(before).into_iter().filter(is_for_summary).collect();
    assert!(read.len() > 1 && read[1].transcript()[0].contains("THE-SUMMARY"), "it is read in parts");
    assert!((0..5).all(|part| read.iter().any(|it| it.transcript()[0].contains(&format!("Part {part}.")))));

    for _ in 0..4 {
        ada.chat_in(&conversation, &filler(1000)).await.answer();
    }
    assert_eq!(bench.refused(), 1, "later turns know the window");

    let (events, before) = (ada.events(&conversation).await, model.requests().len());
    model.answer_by(|request| {
        let refusal = Reply::error(400, "invalid_request_error", "prompt is too long");
        Some(if is_for_summary(request) { Reply::text("Short.") } else { refusal })
    });
    let failed = ada.chat_in(&conversation, "Hopeless.").await;
    assert!(
        failed.end()["cause"].as_str().unwrap().contains("too long for the context window"),
        "{failed:?}"
    );
    let tries = model.requests()[before..].iter().filter(|request| !is_for_summary(request)).count();
    assert!((2..=4).contains(&tries), "{tries}");
    assert!(ada.events(&conversation).await.starts_with(&events));
    bench.enforce_window(|_| None);
    assert_eq!(ada.chat_in(&conversation, "say: Back.").await.answer(), "Back.");
}

#[tokio::test]
async fn a_member_compacts_and_a_message_that_comes_meanwhile_is_answered() {
    let bench = Bench::start(Wire::OpenAi).await;
    let Bench { ada, model, .. } = &bench;
    let conversation = ada.new_conversation().await;
    assert!(bench.compact(&conversation, json!({})).await.problem(409).contains("nothing"));
    ada.chat_in(&conversation, "run: echo $((6 * 7))").await;
    bench.compact(&conversation, json!({"focus": "x".repeat(2000)})).await.problem(413);

    // One that is cancelled changes nothing.
    let (reply, _gate) = Reply::text("Half a summary").pause_after(1);
    model.push(reply);
    let receipt = bench.compact(&conversation, json!({})).await.ok();
    eventually("the summary is asked for", async || is_for_summary(&model.last_request()).then_some(()))
        .await;
    assert!(bench.compact(&conversation, json!({})).await.problem(409).contains("A turn is running"));
    ada.post(&format!("/api/v1/conversations/{conversation}/cancel"), json!({})).await.ok();
    assert_eq!(types(&ada.finish(&conversation, &receipt).await), ["notice", "turn_ended"]);

    // Only `memory` is within reach, whatever the transcript talks the model into.
    let (reply, gate) = shell("touch obeyed").pause_after(0);
    model.push(reply);
    model.push(Reply::text("It was 42."));
    let before = model.requests().len();
    let receipt = bench.compact(&conversation, json!({"focus": "the number"})).await.ok();
    eventually("the summary is asked for", async || (model.requests().len() > before).then_some(())).await;
    let asked = model.last_request().transcript().remove(0);
    assert!(asked.contains("TOOL RESULT: 42") && asked.ends_with("the number"), "{asked}");
    assert_eq!(ada.send(&conversation, "say: And then?").await["steered"], true);
    gate.open();

    let turn = ada.finish(&conversation, &receipt).await;
    assert_eq!(
        types(&turn),
        ["notice", "user", "side_call", "side_result", "compaction", "assistant", "turn_ended"]
    );
    assert_eq!((turn.answer(), &turn.of_type("side_result")[0]["is_error"]), ("And then?", &json!(true)));
    assert_eq!(ada.exec(&["test", "-e", "obeyed"]).await.exit_code, 1);
    let sent = model.last_request().transcript();
    assert!(sent.len() == 2 && sent[0].ends_with("It was 42."), "{sent:?}");
}

#[tokio::test]
async fn a_summary_that_is_written_beside_a_call_of_memory_is_kept() {
    let bench = Bench::start(Wire::OpenAi).await;
    let Bench { ada, model, .. } = &bench;
    let conversation = ada.chat("My cat is called Marzipan.").await.conversation;
    let (summary, fact) =
        ("Ada has named her cat.", json!({"action": "save", "title": "Cat", "text": "Marzipan"}));
    model.push(Reply::text(summary).and_tool("memory", fact));
    model.push(Reply::text("Saved."));
    let receipt = bench.compact(&conversation, json!({})).await.ok();
    assert_eq!(ada.finish(&conversation, &receipt).await.of_type("compaction")[0]["summary"], summary);
}
