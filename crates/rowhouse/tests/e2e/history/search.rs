//! Search, by a member and by an agent.

use rowhouse_testkit::{Client, Reply};
use serde_json::{Value, json};

use super::{CONVERSATIONS, all, matches, path, run, start};

/// Each as `WHERE: SNIPPET`, with brackets around what matched.
async fn found(client: &Client, words: &str) -> Vec<String> {
    let stretch = |it: &Value| match (it["text"].as_str().unwrap(), it["is_match"] == true) {
        (text, true) => format!("[{text}]"),
        (text, false) => text.to_owned(),
    };
    let line = |it: &Value| {
        let snippet: String = it["snippet"].as_array().unwrap().iter().map(stretch).collect();
        format!("{}: {snippet}", it["found_in"].as_str().unwrap())
    };
    matches(client, words).await.iter().map(line).collect()
}

#[tokio::test]
async fn a_member_finds_what_was_said_in_their_own_conversations_until_it_is_deleted() {
    let (stack, model, ada) = start().await;
    let bo = stack.add_member("bo").await;
    model.push(Reply::text("Zanzibar is warm in July. Zanzibar has reefs."));
    let trip = ada.chat("Should we go to Zanzibar\0 or to a <b>café</b> in 東京都?").await.conversation;
    ada.patch(&path(&trip), json!({ "title": "Zanzibar", "archived": true })).await.ok();
    bo.chat("say: Zanzibar for Bo").await;

    let asked = "user: Should we go to [Zanzibar] or to a <b>café</b> in 東京都?";
    let answered = "assistant: [Zanzibar] is warm in July. [Zanzibar] has reefs.";
    assert_eq!(found(&ada, "zanzibar").await, ["title: [Zanzibar]", answered, asked]);
    assert_eq!(
        found(&ada, "\"CAFE' OR\0 東京*").await,
        ["user: Should we go to Zanzibar [or] to a <b>[café]</b> in [東京]都?"]
    );
    let reef = &matches(&ada, "reef").await[0];
    assert_eq!((&reef["conversation"]["id"], &reef["seq"]), (&json!(trip), &json!(2)));
    for (client, words) in
        [(&ada, "bo"), (&ada, ""), (&ada, "*"), (&bo, "reef"), (&stack.operator(), "zanzibar")]
    {
        assert_eq!(found(client, words).await, [""; 0], "{words}");
    }
    let table = run(&ada, &["search", "warm", "july"]).await;
    assert!(table.contains(&trip) && table.contains("is warm in July"), "{table}");

    let huge = format!("{}needle {}", "hay ".repeat(60_000), "straw ".repeat(1000));
    model.push(Reply::text("Noted."));
    ada.chat(&huge).await;
    let snippets = found(&ada, "needle").await;
    assert!(snippets[0].contains("hay [needle] straw") && snippets[0].len() < 300, "{snippets:?}");

    ada.delete(&path(&trip)).await.ok();
    assert_eq!(found(&ada, "zanzibar").await, [""; 0]);
    assert_eq!(found(&bo, "zanzibar").await.len(), 2);
}

#[tokio::test]
async fn an_agent_recalls_only_its_own_conversations_with_its_own_member() {
    let (stack, model, ada) = start().await;
    stack.operator().post("/api/v1/agents", json!({ "name": "other" })).await.ok();
    let bo = stack.add_member("bo").await;
    let with_other = ada.post(CONVERSATIONS, json!({ "agent": "other" })).await.ok();
    let with_other = with_other["id"].as_str().unwrap();
    ada.chat_in(with_other, "The safe opens with 1111.").await;
    let of_bo = bo.chat("The safe opens with 2222.").await.conversation;
    model.push(Reply::text("Long. ".repeat(2000)));
    let own = ada.chat("The safe opens with 3333.").await.conversation;
    ada.chat_in(&own, "say: It is behind the painting.").await;
    assert_eq!(all(&ada, &format!("{CONVERSATIONS}/search?q=1111&agent=assistant")).await, [Value::Null; 0]);
    assert_eq!(matches(&ada, "1111").await.len(), 2);

    let history = async |arguments: Value| {
        model.push(Reply::tool("history", arguments));
        model.push(Reply::text("Done."));
        let turn = ada.chat("How is the safe opened?").await;
        let result = turn.of_type("tool_result")[0];
        (result["output"].as_str().unwrap().to_owned(), result["is_error"] == true)
    };
    let (hits, _) = history(json!({ "query": "how do I open my safe" })).await;
    assert!(hits.starts_with(&format!("conversation={own} from=1 ")) && hits.contains("3333"), "{hits}");
    assert!(!["1111", "2222", "How is"].iter().any(|foreign| hits.contains(foreign)), "{hits}");

    let (start, _) = history(json!({ "conversation": own })).await;
    assert!(start.contains("[1] user: The safe opens with 3333.") && start.contains("… (cut)"), "{start}");
    assert!(start.ends_with("assistant: It is behind the painting.\n"), "{start}");
    let (long, _) = history(json!({ "conversation": own, "from": 2 })).await;
    assert!(long.len() > 12_000 && long.ends_with("It goes on at from=3."), "{long}");

    let (latest, _) = history(json!({})).await;
    assert!(latest.contains(&own) && !latest.contains(with_other) && !latest.contains(&of_bo), "{latest}");
    let unknown = history(json!({ "conversation": "none" })).await;
    assert!(unknown.1);
    for foreign in [with_other, &of_bo] {
        assert_eq!(history(json!({ "conversation": foreign })).await, unknown);
    }
}
