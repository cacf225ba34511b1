//! JSON that hides further documents in its strings, under the key that `serde_json` reserves.

use rowhouse_testkit::{Answer, Reply, ScriptedModel, Stack, Wire};
use serde_json::json;

use crate::gateway::{assert_answer, curl};

const KEY: &str = "$serde_json::private::RawValue";

/// Each level is within the parser's limit on depth, and together they are more than a stack holds.
fn nested(levels: usize) -> String {
    (0..levels).fold("0".to_owned(), |inner, _| {
        let inner = inner.replace('\\', r"\u005c").replace('"', r"\u0022");
        format!(r#"{}{{"{KEY}":"{inner}"}}{}"#, "[".repeat(100), "]".repeat(100))
    })
}

#[tokio::test]
async fn a_document_within_a_string_is_refused_by_the_edge_and_the_broker() {
    let (stack, model) = tokio::join!(Stack::start(), ScriptedModel::start());
    stack.add_model(&model, Wire::OpenAi).await;
    let (ada, deep) = (stack.add_member("ada").await, nested(80));
    let services = || ["edge", "broker"].map(|name| stack.service(name));
    let before = services();

    for (path, body) in [
        ("/gateway/v1/chat/completions", format!(r#"{{"model":"scripted","messages":{deep}}}"#)),
        ("/platform/call", format!(r#"{{"name":"memory","arguments":{{"action":{deep}}}}}"#)),
    ] {
        let upload = ada.request("PUT".parse().unwrap(), "/api/v1/agents/assistant/file?path=body");
        Answer::to(upload.body(body)).await.ok();
        let url = format!("http://127.0.0.1:3128{path}");
        let answer = curl(&ada, &["--noproxy", "*", "-H", "expect:", "--data-binary", "@body", &url]).await;
        assert_answer(&answer, if path.starts_with("/gateway") { 400 } else { 200 }, "is reserved");
    }

    let body = format!(r#"{{"name":"a","workflow":"w","inputs":{{"a":{deep}}}}}"#);
    let refusal = Answer::to(ada.request("POST".parse().unwrap(), "/api/v1/triggers").body(body)).await;
    assert!(refusal.problem(400).contains("is reserved"));
    let (table, jsonc) = (format!("{{ '{KEY}' = '{}' }}", nested(1)), format!("{{'{KEY}': '1'}}"));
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
    model.push(Reply::text(nested(2)));
    assert_eq!(ada.chat(&nested(2)).await.answer(), nested(2));
    assert_eq!(services(), before);
}
