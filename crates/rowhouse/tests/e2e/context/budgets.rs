//! Texts that are too long for the window go to files.

use super::*;
use crate::attachments::{PNG, upload};

fn parked_path(text: &str) -> &str {
    text.split_once("The whole text is in ").and_then(|(_, rest)| rest.split_once(". ")).expect(text).0
}

#[tokio::test]
async fn results_that_fit_alone_and_not_together_go_to_files_that_the_model_is_told_of() {
    let bench = Bench::small(Wire::Anthropic).await;
    let Bench { ada, model, .. } = &bench;
    let command = |at: usize| format!("seq {at}001 {at}700");
    assert_eq!(outputs(&ada.chat(&format!("run: {}", command(1))).await)[0].lines().count(), 700);

    let more = |reply: Reply, at| reply.and_tool("shell", json!({"command": command(at)}));
    model.push((2..10).fold(shell("yes 取 | head -n 5000 | tr -d '\\n'"), more));
    let turn = ada.chat("Run them all.").await;
    turn.answer();
    assert_eq!((bench.refused(), turn.of_type("compaction").len()), (0, 0));

    ada.stop_box().await;
    let sent = model.last_request().transcript();
    let results: Vec<_> = sent.iter().filter_map(|line| line.strip_prefix("result: ")).collect();
    assert!(
        results[0].starts_with("取取")
            && results[0].ends_with("取取")
            && results[0].contains("Part of line 1")
    );
    assert!(results[0].contains("`cut -b 1-") && results[1].contains("lines at a time"));
    assert_eq!(ada.sh(&format!("wc -c < {}", parked_path(results[0]))).await, "15000");
    for (at, result) in (2..10).zip(&results[1..]) {
        assert!(
            result.starts_with(&format!("{at}001\n")) && result.ends_with(&format!("\n{at}700")),
            "{result}"
        );
        ada.sh(&format!("{} | cmp - {}", command(at), parked_path(result))).await;
    }
    let read = json!({"path": parked_path(results[1]), "offset": 350, "limit": 1});
    assert!(outputs(&ada.chat(&format!("call: read {read}")).await)[0].starts_with("2350\n"));

    // More than any result holds is cut twice, and the model still learns where all of it is.
    let turn = ada.chat("run: seq 300000").await;
    let (_, rest) = outputs(&turn)[0].split_once("All that the command printed is in ").unwrap();
    ada.sh(&format!("seq 300000 | cmp - {}", rest.split_once(".]").unwrap().0)).await;
}

#[tokio::test]
async fn a_message_or_instructions_larger_than_the_window_go_to_a_file_too() {
    let bench = Bench::small(Wire::OpenAi).await;
    let Bench { ada, model, stack, .. } = &bench;
    let message = format!("Look: {} What is it?", filler(30_000));
    model.push(Reply::text("Latin."));
    let turn = ada.chat(&message).await;
    assert_eq!((turn.answer(), &turn.events[0]["text"]), ("Latin.", &json!(message)));
    let sent = model.last_request().transcript().remove(0);
    assert!(sent.starts_with("user: Look: ") && sent.ends_with("What is it?"));
    assert_eq!(ada.sh(&format!("cat {}", parked_path(&sent))).await, message);
    assert_eq!(ada.chat_in(&turn.conversation, "say: Next.").await.answer(), "Next.");

    stack.set_agent(json!({"persona": filler(6000)})).await;
    let turn = ada.chat("say: Hello.").await;
    assert!(turn.of_type("notice")[0]["text"].as_str().unwrap().starts_with("The instructions take"));
    assert_eq!(
        types(&ada.chat_in(&turn.conversation, "say: Again.").await),
        ["user", "assistant", "turn_ended"]
    );
    assert_eq!(bench.refused(), 0);
}

#[tokio::test]
async fn pictures_that_the_window_has_no_room_for_are_only_named() {
    let bench = Bench::small(Wire::OpenAi).await;
    let Bench { ada, model, stack, .. } = &bench;
    stack.change_model(json!({"takes_pictures": true})).await;
    let mut ids = Vec::new();
    for number in 0..8 {
        ids.push(upload(ada, &format!("{number}.png"), PNG).await["id"].clone());
    }
    let (conversation, message) =
        (ada.new_conversation().await, json!({"text": "Look.", "attachments": ids}));
    let receipt = ada.post(&format!("/api/v1/conversations/{conversation}/messages"), message).await.ok();
    let turn = ada.finish(&conversation, &receipt).await;
    turn.answer();
    assert!(turn.of_type("notice")[0]["text"].as_str().unwrap().contains("no room for"));

    let sent = model.last_request().body.to_string();
    let (shown, named) = (sent.matches(";base64,").count(), sent.matches("It is not shown to you").count());
    assert!((1..=3).contains(&shown) && shown + named == 8, "{shown} shown and {named} named");
}
