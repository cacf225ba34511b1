//! Titles, the list, pages of events and exports.

use rowhouse_testkit::{Client, Reply, ScriptedModel, Stack, Wire, eventually};
use serde_json::{Value, json};

use super::{CONVERSATIONS, all, matches, path, run, start};

async fn title(client: &Client, conversation: &str) -> Value {
    client.get(&path(conversation)).await.ok()["title"].take()
}

#[tokio::test]
async fn a_model_writes_a_title_once_and_never_over_a_members_own() {
    let stack = Stack::plan().env("ROWHOUSE_MODEL_TITLES", "true").start().await;
    let model = ScriptedModel::start().await;
    stack.add_model(&model, Wire::Anthropic).await;
    let ada = stack.add_member("ada").await;
    let chat = async |text: &str, title: Reply| {
        let calls = model.requests().len() + 2;
        model.push(Reply::text("An answer."));
        model.push(title);
        let conversation = ada.chat(text).await.conversation;
        eventually("a title is asked for", async || (model.requests().len() == calls).then_some(())).await;
        conversation
    };

    // The turn has ended while its title is still being written.
    let (slow, gate) = Reply::text("Too late").pause_after(0);
    let renamed = chat("First", slow).await;
    run(&ada, &["rename", &renamed, "My own"]).await;
    gate.open();
    let refused = chat("Second", Reply::error(400, "invalid_request_error", "No.")).await;
    let titled = chat("Third", Reply::text("Title: \"Otters of Wales\".")).await;
    let request = model.last_request();
    assert_eq!(request.transcript(), ["user: User: Third\n\nAssistant: An answer."]);
    assert!(request.body["tools"].is_null());
    eventually("it has its title", async || (title(&ada, &titled).await == "Otters of Wales").then_some(()))
        .await;
    assert_eq!(matches(&ada, "otter").await[0]["found_in"], "title");

    for conversation in [&renamed, &refused, &titled] {
        assert_eq!(ada.chat_in(conversation, "say: More.").await.answer(), "More.");
    }
    assert_eq!(
        (title(&ada, &renamed).await, title(&ada, &refused).await),
        (json!("My own"), json!("Second"))
    );
    assert_eq!(ada.events(&refused).await.len(), 6);
    assert_eq!(model.requests().len(), 9);
}

#[tokio::test]
async fn conversations_are_pinned_archived_paged_backwards_and_exported() {
    let (_stack, _model, ada) = start().await;
    let mut ids = Vec::new();
    for text in ["a", "b", "c", "d"] {
        ids.push(ada.chat(text).await.conversation);
    }
    let titles = async |query: &str| -> String {
        let listed = all(&ada, &format!("{CONVERSATIONS}?{query}")).await;
        listed.iter().map(|it| it["title"].as_str().unwrap()).collect()
    };
    run(&ada, &["pin", &ids[0]]).await;
    run(&ada, &["archive", &ids[2]]).await;
    assert_eq!((titles("").await, titles("archived=true").await), ("adb".into(), "c".into()));
    assert_eq!(titles("project=none").await, "");
    ada.chat_in(&ids[2], "run: printf '````\\n'").await;
    assert_eq!(titles("").await, "acdb");
    run(&ada, &["unpin", &ids[0]]).await;
    assert_eq!(titles("").await, "cdba");
    ada.patch(&path(&ids[0]), json!({ "title": " " })).await.problem(422);

    let (id, events) = (&ids[2], ada.events(&ids[2]).await);
    let newest = format!("{}/events?order=newest", path(id));
    assert!(all(&ada, &newest).await.iter().eq(events.iter().rev()));
    for (cursor, count) in [(0, 0), (1, 0), (3, 2), (u64::MAX, events.len())] {
        let page = ada.get(&format!("{newest}&cursor={cursor}")).await.ok();
        assert_eq!((page["items"].as_array().unwrap().len(), &page["next_cursor"]), (count, &Value::Null));
    }

    let about = ada.patch(&path(id), json!({ "title": "../\"Café\" <i>" })).await.ok();
    let exported: Value = serde_json::from_str(&run(&ada, &["export", id, "--json"]).await).unwrap();
    assert_eq!(exported, json!({ "conversation": about, "events": events }));
    let file = ada.get(&format!("{}/export", path(id))).await;
    assert!(file.headers["content-disposition"].to_str().unwrap().ends_with("''Caf%C3%A9-i.md"));
    let markdown = run(&ada, &["export", id]).await;
    assert_eq!(file.body, markdown);
    for part in [
        "# ../\"Café\" \\<i\\>\n",
        "\n> c\n",
        "\nYou said: c\n",
        " UTC\n\nCalled shell:",
        "\n`````\n````\n`````\n",
    ] {
        assert!(markdown.contains(part), "{part} is not in {markdown}");
    }
}
