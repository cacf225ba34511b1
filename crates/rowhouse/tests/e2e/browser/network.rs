//! The browser is a program of the box: it is there if it is installed, and is held to the box's grant.

use axum::Router;
use axum::extract::RawQuery;
use axum::routing::get;
use rowhouse_testkit::PLANTED;

use super::*;
use crate::grants::{attend, decide, held_approval, site};

#[tokio::test]
async fn the_browser_is_offered_once_installed_and_is_held_to_rules_approvals_and_certificates() {
    let Some(world) = enter() else { return };
    let echo = Router::new().fallback(get(async |RawQuery(query): RawQuery| query.unwrap_or_default()));
    let (keyed, impostor) =
        (world.site("api.example.com", echo.clone()), world.impostor("fake.example.com", echo));
    let (denied, asked) = (site(&world, "denied.example.com"), site(&world, "asked.example.com"));
    let agent = Agent::on(without(&world, &["chromium", "openbox"]).start().await).await;
    let (member, surfer) = (&agent.member, Surfer::new(&agent).await);

    let is_offered = async || {
        member.chat("Hello.").await.answer();
        let request = agent.model.last_request();
        request.body["tools"].as_array().unwrap().iter().any(|tool| tool["function"]["name"] == "browser")
    };
    let install = async |script: &str| {
        let path = ".local/bin/chromium";
        member
            .sh(&format!("mkdir -p .local/bin; printf '#!/bin/sh\n{script}\n' > {path}; chmod +x {path}"))
            .await;
    };
    assert!(!is_offered().await);
    install("echo libnss3.so is missing; exit 127").await;
    assert!(is_offered().await);
    surfer.fails(open("example.com"), "Chromium did not start: libnss3.so is missing").await;
    install(r#"exec /usr/lib/chromium/chromium "$@""#).await;

    // The broker stands in for a host that has a secret, with a certificate of its own authority.
    let secret = json!({"value": format!("{PLANTED}-key"), "hosts": ["api.example.com"], "query": "key"});
    member.put("/api/v1/secrets/KEY", secret).await.ok();
    let query = format!("key={}", member.sh("printenv KEY").await);
    surfer.gets_to(open(&format!("api.example.com/?{query}")), &format!("\n{query}")).await;
    assert_eq!(keyed.requests()[0].path, format!("/?key={PLANTED}-key"));

    allow(&agent, "fake.example.com").await;
    member.post("/api/v1/egress/rules", json!({"effect": "deny", "host": "denied.example.com"})).await.ok();
    surfer.fails(open("fake.example.com"), "ERR_CERT_AUTHORITY_INVALID").await;
    surfer.fails(open("denied.example.com"), "rule `deny denied.example.com`").await;
    assert!(denied.requests().is_empty() && impostor.requests().is_empty());

    let _attending = attend(member).await;
    let approve = async {
        let approval = held_approval(member, 1).await;
        assert!(asked.requests().is_empty());
        decide(member, &approval, "always").await;
    };
    tokio::join!(surfer.gets_to(open("asked.example.com"), "hello"), approve);

    member.sh("echo '<h1>Mine</h1>' > mine.html").await;
    surfer.gets_to(open("./mine.html"), "# Mine").await;
}
