//! `web_search`, with a stand-in for each service.

use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use axum::{Json, Router};
use rowhouse_testkit::PLANTED;
use serde_json::{Value, json};

use crate::cli::{run, run_with_input};
use crate::grants::{attend, decide, held_approval};
use crate::tools::Agent;

pub(crate) const SETTINGS: &str = "/api/v1/web-search";

/// Answers in the form of all three services at once, and carelessly quotes the key that it was sent.
#[derive(Clone, Default)]
pub(crate) struct Service(Arc<Mutex<Vec<String>>>);

impl Service {
    /// Gives its URL.
    pub(crate) async fn serve(&self) -> String {
        let seen = Arc::clone(&self.0);
        let answer = async move |request: Request| {
            let (head, body) = request.into_parts();
            let key =
                ["authorization", "x-subscription-token"].iter().find_map(|name| head.headers.get(*name));
            let key = key.map_or("", |key| key.to_str().unwrap());
            let body = axum::body::to_bytes(body, 1 << 20).await.unwrap();
            seen.lock().unwrap().push(format!(
                "{} {} [{key}] {}",
                head.method,
                head.uri,
                str::from_utf8(&body).unwrap()
            ));
            let found = |field: &str| {
                let result = json!({"title": "Tea &amp;\ncake", "url": "https://example.com/tea", field: format!("For [{key}]")});
                json!([{"title": "No address"}, result])
            };
            match head.uri.path() {
                "/moved/search" => Redirect::temporary("/search").into_response(),
                "/closed/search" => (StatusCode::FORBIDDEN, key.to_owned()).into_response(),
                _ => Json(json!({"results": found("content"), "web": {"results": found("description")}}))
                    .into_response(),
            }
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async { axum::serve(listener, Router::new().fallback(answer)).await });
        url
    }

    /// `METHOD PATH [KEY] BODY` of each request since the last call.
    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

async fn is_offered(agent: &Agent) -> bool {
    agent.member.chat("Hello.").await.answer();
    let tools = agent.model.last_request().body["tools"].clone();
    tools.as_array().unwrap().iter().any(|tool| tool["function"]["name"] == "web_search")
}

#[tokio::test]
async fn each_service_is_asked_in_its_own_way_and_its_key_stays_in_the_broker() {
    let (agent, service, key) = (Agent::start().await, Service::default(), format!("{PLANTED}-search"));
    let url = service.serve().await;
    assert!(!is_offered(&agent).await);

    let query = "q=tea%20%26%20cake%3F";
    for (kind, key, request, quoted) in [
        ("searxng", "", format!("GET /search?{query}&format=json [] "), ""),
        (
            "brave",
            &key,
            format!("GET /res/v1/web/search?{query}&text_decorations=false [{key}] "),
            "[key removed]",
        ),
        (
            "tavily",
            &key,
            format!("POST /search [Bearer {key}] {}", json!({"query": "tea & cake?", "max_results": 8})),
            "Bearer [key removed]",
        ),
    ] {
        let line = format!("web-search set {kind} --url {url}/ --json");
        let set = run_with_input(agent.stack.command(), &line, key.as_bytes()).await.json();
        assert_eq!(set, json!({"kind": kind, "url": url, "has_key": !key.is_empty()}));
        assert_eq!(service.take().len(), 1, "it is tried first");
        let found = agent.call("web_search", json!({"query": " tea &\ncake?"})).await.unwrap();
        assert_eq!(found, format!("1. Tea & cake\nhttps://example.com/tea\nFor [{quoted}]"));
        assert_eq!(service.take(), [request]);
    }
    assert!(!agent.stack.stored().contains(&key));

    let policy = json!({"kind": "tool", "subject": "web_search", "effect": "ask"});
    agent.member.post("/api/v1/policies", policy).await.ok();
    let _attending = attend(&agent.member).await;
    for (decision, searches) in [("once", 1), ("deny", 0)] {
        let answer = async { decide(&agent.member, &held_approval(&agent.member, 1).await, decision).await };
        let (found, _) = tokio::join!(agent.call("web_search", json!({"query": "tea"})), answer);
        assert_eq!((usize::from(found.is_ok()), service.take().len()), (searches, searches));
    }
    run(agent.stack.command(), "web-search remove").await.ok();
    assert!(!is_offered(&agent).await);
}

#[tokio::test]
async fn a_service_that_fails_or_is_an_owners_and_private_is_not_stored() {
    let (agent, service) = (Agent::start().await, Service::default());
    let (url, owner) = (service.serve().await, agent.stack.add_member_as("olga", "owner").await);
    let searxng = |path: &str| json!({"kind": "searxng", "url": format!("{url}{path}"), "key": PLANTED});
    for (who, request, why, requests) in [
        (&owner, json!({"kind": "searxng", "url": url}), "not public", 0),
        (&owner, searxng(""), "in the clear", 0),
        (&agent.member, json!({"kind": "brave", "url": url}), "needs a key", 0),
        (&agent.member, searxng(&format!("/?key={PLANTED}")), "no query", 0),
        (&agent.member, searxng("/moved"), "redirect", 1),
        (&agent.member, searxng("/closed/search"), "search.formats", 1),
    ] {
        let problem = who.put(SETTINGS, request).await.problem(422);
        assert!(problem.contains(why), "{problem}");
        assert_eq!(service.take().len(), requests, "{why}");
    }
    assert_eq!(owner.get(SETTINGS).await.ok()["service"], Value::Null);

    // Leaving out the check opens nothing.
    owner.put(SETTINGS, json!({"kind": "searxng", "url": url, "check": false})).await.ok();
    assert!(agent.call("web_search", json!({"query": "tea"})).await.unwrap_err().contains("not public"));
    assert!(service.take().is_empty());
}
