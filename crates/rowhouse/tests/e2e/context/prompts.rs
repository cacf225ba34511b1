//! How large a request is, how much of it repeats the last, and which tools it describes.

use super::*;
use crate::connectors::server::Server;
use crate::library::{skill_file, upload};

fn bytes(request: &Request) -> usize {
    request.body.to_string().len()
}

/// Gives each feature that has words in the prompt something to say, and makes the project `Garden`.
async fn turn_everything_on(Bench { ada, model, stack, .. }: &Bench) {
    let search = json!({"kind": "searxng", "url": model.url(Wire::OpenAi), "check": false});
    stack.operator().put("/api/v1/web-search", search).await.ok();
    ada.put("/api/v1/instructions", json!({"text": "Be brief."})).await.ok();
    ada.post("/api/v1/memories", json!({"title": "Profile", "text": "Ada grows roses."})).await.ok();
    ada.post("/api/v1/projects", json!({"name": "Garden", "instructions": "Use metric units."})).await.ok();
    upload(ada, "kind=skill&file_name=SKILL.md", skill_file("pruning", "Use when pruning.")).await.ok();
    upload(ada, "kind=shared&file_name=soil.txt", "Loam.").await.ok();
}

/// Gives the conversation.
async fn hi_in_the_project(ada: &Client) -> String {
    let conversation = ada.post("/api/v1/conversations", json!({"project": "Garden"})).await.ok();
    let turn = ada.chat_in(conversation["id"].as_str().unwrap(), "hi").await;
    turn.answer();
    turn.conversation
}

/// A request in the order in which a provider caches it, without the marks that say how far.
fn as_cached(request: &Request) -> String {
    let messages = request.body["messages"].as_array().unwrap();
    let parts = [&request.body["tools"], &request.body["system"]].into_iter().chain(messages);
    let text: String = parts.map(Value::to_string).collect();
    let mark = r#""cache_control":{"type":"ephemeral"}"#;
    text.replace(&format!("{mark},"), "").replace(&format!(",{mark}"), "")
}

#[tokio::test]
async fn each_request_starts_with_the_bytes_of_the_last_across_steps_turns_and_stops() {
    for wire in [Wire::OpenAi, Wire::Anthropic] {
        let bench @ Bench { ada, model, .. } = &Bench::start(wire).await;
        turn_everything_on(bench).await;
        let conversation = hi_in_the_project(ada).await;
        let large = json!({"command": "seq 99999"});
        model.push(shell("sleep 0.1; date +%N").and_tool("shell", large.clone()).and_tool("shell", large));
        model.push(Reply::text("Done."));
        let turn = ada.chat_in(&conversation, "Go.").await;
        assert!(outputs(&turn).iter().any(|output| output.contains("The whole text is in")));
        ada.stop_box().await;
        ada.chat_in(&conversation, "call: todo {\"list\": \"[ ] Rest\"}").await.answer();
        ada.chat_in(&conversation, "Bye.").await.answer();

        let requests = model.requests();
        assert_eq!(requests.len(), 6);
        for (step, pair) in requests.windows(2).enumerate() {
            assert!(as_cached(&pair[1]).starts_with(&as_cached(&pair[0])), "{wire:?}, after request {step}");
        }
        let marks = requests[5].body.to_string().matches("cache_control").count();
        assert_eq!(marks, if wire == Wire::Anthropic { 3 } else { 0 });
    }
}

#[tokio::test]
async fn hi_takes_at_most_10_kb_and_fifty_connector_tools_add_at_most_1_kb_until_one_is_needed() {
    let bench @ Bench { ada, model, stack, .. } = &Bench::start(Wire::OpenAi).await;
    turn_everything_on(bench).await;
    hi_in_the_project(ada).await;
    let plain = model.last_request();
    println!("The request for \"hi\" has {} bytes, with {:?}.", bytes(&plain), tool_names(&plain));
    assert_eq!(tool_names(&plain), rowhouse_contract::CORE_TOOLS);
    for words in ["Be brief.", "grows roses", "metric units", "when pruning", "soil"] {
        assert!(plain.body["messages"][0]["content"].as_str().unwrap().contains(words), "{words}");
    }
    assert!(bytes(&plain) <= 10_000, "{}", plain.body);

    let server = Server::default();
    let tool = |name: String| {
        let schema =
            json!({"type": "object", "properties": {"id": {"type": "string", "description": filler(100)}}});
        json!({"name": name, "description": filler(100), "inputSchema": schema})
    };
    let names = (0..48).map(|number| format!("update_record_{number}")).chain(["send_invoice".to_owned()]);
    server.script().tools = names.map(tool).collect();
    let url = format!("{}/mcp", server.serve_on_loopback().await);
    stack
        .operator()
        .post("/api/v1/connectors", json!({"name": "crm", "scope": "team", "url": url}))
        .await
        .ok();
    let conversation = hi_in_the_project(ada).await;
    let added = bytes(&model.last_request()) - bytes(&plain);
    println!("50 connector tools add {added} bytes.");
    assert!(
        added <= 1000 && model.last_request().body.to_string().contains("crm (50): echo update_record_0")
    );

    let loaded = || tool_names(&model.last_request()).split_off(tool_names(&plain).len());
    model.push(Reply::tool("find_tools", json!({"query": "weather"})));
    model.push(Reply::tool("find_tools", json!({"query": "invoices"})));
    model.push(Reply::tool("crm__send_invoice", json!({"id": "7"})));
    let turn = ada.chat_in(&conversation, "Bill them.").await;
    assert!(
        outputs(&turn)[0].starts_with("No tool matches.") && outputs(&turn)[1].contains("crm__send_invoice")
    );
    assert_eq!(server.script().ran[0]["name"], "send_invoice");
    ada.chat_in(&conversation, "Thanks.").await.answer();
    assert_eq!(loaded(), ["find_tools", "crm__send_invoice"]);
    ada.chat("hi").await.answer();
    assert_eq!(loaded(), ["find_tools"]);
}

#[tokio::test]
async fn a_small_window_gets_a_lean_prompt_and_a_tool_less_model_gets_no_tools() {
    let bench = Bench::small(Wire::OpenAi).await;
    let Bench { ada, model, stack, .. } = &bench;
    let conversation = ada.chat("hi").await.conversation;
    let lean = model.last_request();
    println!("The lean request for \"hi\" has {} bytes.", bytes(&lean));
    assert_eq!(tool_names(&lean), ["shell", "read", "write", "edit", "memory", "find_tools"]);
    assert!(bytes(&lean) <= 4500, "{}", lean.body);
    ada.chat_in(&conversation, r#"call: find_tools {"query": "todo"}"#).await.answer();
    assert_eq!(tool_names(&model.last_request())[6..], ["todo"]);

    stack.change_model(json!({"tool_less": true})).await;
    let before = model.requests().len();
    assert_eq!(ada.chat_in(&conversation, "say: Words only.").await.answer(), "Words only.");
    assert!(model.last_request().transcript()[3].starts_with("assistant: [Called find_tools"));
    let receipt = bench.compact(&conversation, json!({})).await.ok();
    assert_eq!(types(&ada.finish(&conversation, &receipt).await), ["notice", "compaction", "turn_ended"]);
    for request in &model.requests()[before..] {
        assert!(request.body.get("tools").is_none() && !request.body.to_string().contains("tool_call"));
    }
}
