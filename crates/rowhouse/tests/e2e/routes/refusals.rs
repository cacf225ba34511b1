//! What a faulty request is told.

use reqwest::Method;
use rowhouse_testkit::Stack;

#[tokio::test]
async fn every_refusal_is_a_problem_with_cause_and_remedy() {
    let stack = Stack::start().await;
    let operator = stack.operator();
    let raw = |method: Method, path: &str, body: &'static str| operator.request(method, path).body(body);
    let cases = [
        (raw(Method::GET, "/api/v1/nothing", ""), 404, "no such route"),
        (raw(Method::GET, "/assets/nothing.js", ""), 404, "no such route"),
        (raw(Method::PUT, "/api/v1/me", ""), 405, "method"),
        (raw(Method::POST, "/api/v1/members", "{"), 400, "EOF"),
        (raw(Method::POST, "/api/v1/members", r#"{"name": "a", "rank": 1}"#), 422, "`rank`"),
        (raw(Method::POST, "/api/v1/members", r#"{"name": "a/b"}"#), 422, "`name`"),
        (raw(Method::POST, "/api/v1/agents", r#"{"name": "assistant"}"#), 409, "another agent"),
        (raw(Method::PATCH, "/api/v1/agents/assistant", r#"{"tools": ["fly"]}"#), 422, "`tools`"),
        (raw(Method::PATCH, "/api/v1/agents/assistant", r#"{"memory_mib": 1}"#), 422, "`memory_mib`"),
        (raw(Method::POST, "/api/v1/agents/assistant/exec", r#"{"command": []}"#), 422, "`command`"),
        (raw(Method::GET, "/api/v1/agents/%ff", ""), 400, "UTF-8"),
        (raw(Method::GET, "/api/v1/agents/assistant/attach", ""), 400, "WebSocket"),
        (raw(Method::GET, "/api/v1/members?limit=many", ""), 400, "limit"),
        (raw(Method::GET, "/api/v1/conversations?cursor=x", ""), 422, "`cursor`"),
        (raw(Method::GET, "/api/v1/me", "").header("x-rowhouse-team", "other"), 404, "team"),
    ];
    for (request, status, expected) in cases {
        let answer = rowhouse_testkit::Answer::to(request).await;
        assert_eq!(answer.headers["content-type"], "application/problem+json");
        let message = answer.problem(status);
        assert!(message.contains(expected), "{message}");
    }
}
