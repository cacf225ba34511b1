//! `web_fetch`, in a private internet.

use axum::Router;
use axum::extract::RawQuery;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, Redirect};
use axum::routing::get;
use rowhouse_testkit::{PLANTED, World};
use serde_json::json;

use crate::attachments::PNG;
use crate::grants::{attend, decide, held_approval, site};
use crate::tools::Agent;

const PAGE: &str =
    "<title>Tea</title><script>track()</script><h1>Green</h1><p>See <a href=../black>black</a>.";

fn pages() -> Router {
    let long: String = (0..4000).map(|line| format!("line {line} 取\n")).collect();
    let endless = || futures::stream::repeat_with(|| Ok::<_, std::io::Error>("more\n".repeat(10_000)));
    Router::new()
        .route("/tea/green", get(Html(PAGE)))
        .route("/old", get(Redirect::permanent("/tea/green")))
        .route("/loop", get(Redirect::temporary("/loop")))
        .route("/away", get(Redirect::temporary("https://denied.example.com/")))
        .route("/sjis", get(([(CONTENT_TYPE, "text/html; charset=Shift_JIS")], &b"<p>\x93\xfa\x96\x7b"[..])))
        .route("/long", get(long))
        .route("/endless", get(async move || axum::body::Body::from_stream(endless())))
        .route("/picture", get(PNG))
        .route("/archive", get(&b"PK\x03\x04\0\0"[..]))
        .route("/echo", get(async |RawQuery(query): RawQuery| query.unwrap_or_default()))
        .fallback(async || (StatusCode::NOT_FOUND, Html("<p>No such <b>page</b>.")))
}

async fn fetch(agent: &Agent, url: &str) -> Result<String, String> {
    agent.call("web_fetch", json!({ "url": url })).await
}

#[tokio::test]
async fn a_page_comes_as_markdown_in_its_own_encoding_and_in_parts() {
    let Some(world) = World::enter() else { return };
    world.site("example.com", pages());
    let agent = Agent::on(world.stack().await).await;
    agent.member.put("/api/v1/egress/settings", json!({"mode": "open"})).await.ok();

    let markdown = "Title: Tea\n\n# Green\n\nSee [black](https://example.com/black).";
    assert_eq!(fetch(&agent, "example.com/tea/green").await.unwrap(), markdown);
    let moved = fetch(&agent, "https://example.com/old").await.unwrap();
    assert_eq!(moved, format!("[Redirected to https://example.com/tea/green]\n{markdown}"));
    assert_eq!(fetch(&agent, "http://example.com/sjis").await.unwrap(), "日本");
    for (path, why) in
        [("none", "404 Not Found.\nNo such **page**."), ("loop", "redirects"), ("archive", "curl")]
    {
        let error = fetch(&agent, &format!("example.com/{path}")).await.unwrap_err();
        assert!(error.contains(why), "{error}");
    }

    let (mut offset, mut lines) = (0, 0);
    loop {
        let part =
            agent.call("web_fetch", json!({"url": "example.com/long", "offset": offset})).await.unwrap();
        assert!(part.starts_with(&format!("line {lines} 取\n")));
        lines += part.matches("取\n").count();
        let Some((_, next)) = part.split_once("offset=") else { break };
        offset = next.trim_end_matches(".]").parse().unwrap();
    }
    assert!(lines == 4000 && offset > 0);
    assert!(fetch(&agent, "example.com/endless").await.unwrap().contains("Go on with offset="));

    let saved = fetch(&agent, "example.com/picture").await.unwrap();
    let (path, _) = saved.split_once(" is a picture").unwrap();
    assert_eq!(agent.member.sh(&format!("wc -c < {path}")).await, PNG.len().to_string());
}

#[tokio::test]
async fn a_fetch_is_held_to_the_rules_and_approvals_and_has_the_secrets_of_its_box() {
    let Some(world) = World::enter() else { return };
    let (allowed, denied) = (world.site("example.com", pages()), site(&world, "denied.example.com"));
    let (asked, impostor) = (site(&world, "asked.example.com"), world.impostor("fake.example.com", pages()));
    let agent = Agent::on(world.stack().await).await;
    let member = &agent.member;
    member.put("/api/v1/egress/settings", json!({"mode": "ask"})).await.ok();
    for (effect, host) in [("deny", "denied.example.com"), ("allow", "fake.example.com")] {
        member.post("/api/v1/egress/rules", json!({"effect": effect, "host": host})).await.ok();
    }
    let secret = json!({"value": format!("{PLANTED}-key"), "hosts": ["example.com"], "query": "key"});
    member.put("/api/v1/secrets/KEY", secret).await.ok();

    let echoed = fetch(&agent, "https://example.com/echo?key=$KEY").await.unwrap();
    assert_eq!(allowed.last().path, format!("/echo?key={PLANTED}-key"));
    assert_eq!(echoed, format!("key={}", member.sh("printenv KEY").await));

    for url in ["https://denied.example.com", "http://denied.example.com", "https://example.com/away"] {
        let refusal = fetch(&agent, url).await.unwrap_err();
        assert!(refusal.contains("denied.example.com") && refusal.contains("rule"), "{refusal}");
    }
    assert!(fetch(&agent, "fake.example.com").await.unwrap_err().contains("certificate"));
    assert!(denied.requests().is_empty() && impostor.requests().is_empty());

    let _attending = attend(member).await;
    let approve = async {
        let approval = held_approval(member, 1).await;
        assert!(asked.requests().is_empty());
        decide(member, &approval, "once").await;
    };
    assert_eq!(tokio::join!(fetch(&agent, "asked.example.com"), approve).0.unwrap(), "hello");
}
