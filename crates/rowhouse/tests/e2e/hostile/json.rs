//! JSON that hides a further document in a string, under the key that `serde_json` reserves.

use rowhouse_testkit::{Answer, Reply, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

use crate::gateway::{assert_answer, curl};

const KEY: &str = "$serde_json::private::RawValue";

fn hiding(document: &Value) -> String {
    json!({ KEY: document.to_string() }).to_string()
}

#[tokio::test]
async fn a_document_within_a_string_is_refused_by_the_edge_and_the_broker() {
    let (stack, model) = tokio::join!(Stack::start(), ScriptedModel::start());
    stack.add_model(&model, Wire::OpenAi).await;
    let ada = stack.add_member("ada").await;
    // Each has more values than the gateway, or a tool, takes.
    let [hidden, small] =
        [70_000, 1000].map(|count| hiding(&vec![json!({ "role": "user", "content": "a" }); count].into()));

    for (path, body) in [
        ("/gateway/v1/chat/completions", format!(r#"{{"model":"scripted","messages":{hidden}}}"#)),
        ("/platform/call", format!(r#"{{"name":"memory","arguments":{{"more":{small}}}}}"#)),
    ] {
        let upload = ada.request("PUT".parse().unwrap(), "/api/v1/agents/assistant/file?path=body");
        Answer::to(upload.body(body)).await.ok();
        let url = format!("http://127.0.0.1:3128{path}");
        let answer = curl(&ada, &["--noproxy", "*", "-H", "expect:", "--data-binary", "@body", &url]).await;
        assert_answer(&answer, if path.starts_with("/gateway") { 400 } else { 200 }, "is reserved");
    }

    let hidden = hiding(&json!([1]));
    let body = format!(r#"{{"name":"a","workflow":"w","inputs":{{"a":{hidden}}}}}"#);
    let refusal = Answer::to(ada.request("POST".parse().unwrap(), "/api/v1/triggers").body(body)).await;
    assert!(refusal.problem(400).contains("is reserved"));
    let (table, jsonc) = (format!("{{ '{KEY}' = '1' }}"), format!("{{'{KEY}': '1'}}"));
    for (path, body) in [
        ("workflows", json!({ "text": format!("name = 'w'\n[inputs.a]\ndefault = {table}") })),
        ("connector-imports", json!({ "config": jsonc })),
    ] {
        assert!(
            ada.post(&format!("/api/v1/{path}"), body).await.problem(422).contains("is reserved"),
            "{path}"
        );
    }

    // As text it is only text.
    model.push(Reply::text(&hidden));
    assert_eq!(ada.chat(&hidden).await.answer(), hidden);
}
