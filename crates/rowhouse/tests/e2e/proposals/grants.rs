//! Telling grants that are used from those that are not, by real traffic.

use axum::Router;
use rowhouse_testkit::{PLANTED, Reply, ScriptedModel, Wire, World, eventually, needs_program};
use serde_json::json;

use super::{DAY, decide, items, review, run_to, sorted, titled, workflow_text};
use crate::connectors::server::Server;

/// Its script names no host, so only its traffic shows which it needs. One step's turn never comes.
const FEED: &str = r#"name = "feed"
description = "Reads the feed."
[inputs.site]
default = "feed"
[[step]]
name = "read"
script = 'curl -fsS "https://$SITE.test/"'
env = { SITE = "{{ inputs.site }}" }
[[step]]
name = "rarely"
when = { value = "steps.read.output", empty = true }
script = "curl https://backup.test/"
[grant]
hosts = ['GET feed.test', 'backup.test', 'spare.test'] # all that it may reach
"#;

#[tokio::test]
async fn only_what_no_box_has_used_for_a_month_is_withdrawn_and_an_undo_needs_no_secret() {
    let Some(world) = needs_program("curl").then(World::enter).flatten() else { return };
    let hello = || Router::new().fallback(async || "Hello");
    let [_docs, _feed, _api, old] =
        ["docs", "feed", "api", "old"].map(|name| world.site(&format!("{name}.test"), hello()));
    let _crm = world.site("crm.test", Server::default().router());
    let (stack, model) = (world.plan().movable_clock().start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let ada = stack.add_member("ada").await;
    ada.put("/api/v1/optimizer", json!({ "weekly": false })).await.ok();

    for host in ["docs.test", "idle.test", "late.test", "backup.test"] {
        ada.post("/api/v1/egress/rules", json!({ "effect": "allow", "host": host })).await.ok();
    }
    for (name, host, scope) in
        [("API", "api", "member"), ("OLD", "old", "member"), ("BOTH", "x", "member"), ("BOTH", "x", "team")]
    {
        let secret = json!({ "value": format!("{PLANTED}-{name}"), "hosts": [format!("{host}.test")], "scope": scope });
        let who = if scope == "team" { &stack.operator() } else { &ada };
        who.put(&format!("/api/v1/secrets/{name}"), secret).await.ok();
    }
    for name in ["crm", "unloved"] {
        ada.post("/api/v1/connectors", json!({ "name": name, "url": "https://crm.test/mcp" })).await.ok();
    }
    ada.post("/api/v1/workflows", json!({ "text": FEED })).await.ok();

    model.push(Reply::tool("crm__echo", json!({})));
    ada.chat("Go.").await.answer();
    ada.sh(r#"curl -fsS https://docs.test/ && curl -fsS -H "Authorization: $API" https://api.test/"#).await;
    for _ in 0..4 {
        run_to(&ada, "workflows/feed", "succeeded").await;
    }
    let until_reported = async |host: &str| {
        eventually(host, async || items(&ada, &format!("activity?q={host}")).await.pop()).await;
    };
    for host in ["docs.test", "api.test", "feed.test"] {
        until_reported(host).await;
    }

    stack.clock().advance(29 * DAY);
    assert!(review(&ada).await.is_empty());
    stack.clock().advance(2 * DAY);
    let unused = [
        "Withdraw the connector unloved",
        "Withdraw the rule “allow idle.test”",
        "Withdraw the rule “allow late.test”",
        "Withdraw the secret OLD",
    ];
    assert_eq!(sorted(&review(&ada).await, "title"), unused);
    run_to(&ada, "workflows/feed", "succeeded").await;
    let mut open = review(&ada).await;

    let _late = world.site("late.test", hello());
    ada.sh("curl -fsS https://late.test/").await;
    until_reported("late.test").await;
    assert!(
        decide(&ada, titled(&open, "late.test"), "accept").await.problem(409).contains("has been used since")
    );
    open.retain(|proposal| proposal["title"] != unused[2]);

    let send_old = async || ada.sh(r#"curl -fs -H "Authorization: $OLD" https://old.test/; true"#).await;
    let rules = async || sorted(&items(&ada, "egress/rules").await, "host").join(" ");
    let agents = async || items(&ada, "connectors").await[1]["agents"].clone();
    for proposal in &open {
        decide(&ada, proposal, "accept").await.ok();
    }
    assert_eq!((rules().await.as_str(), agents().await), ("backup.test docs.test late.test", json!([])));
    assert_eq!(ada.sh("printenv OLD; true").await, "");
    let narrowed =
        FEED.replace("['GET feed.test', 'backup.test', 'spare.test']", r#"["GET feed.test", "backup.test"]"#);
    assert_eq!(workflow_text(&ada, "feed").await, narrowed);
    run_to(&ada, "workflows/feed", "succeeded").await;

    for proposal in &open {
        decide(&ada, proposal, "undo").await.ok();
    }
    assert_eq!(
        (rules().await.as_str(), agents().await),
        ("backup.test docs.test idle.test late.test", json!(null))
    );
    assert_eq!(workflow_text(&ada, "feed").await, FEED);
    assert_eq!(send_old().await, "Hello");
    assert_eq!(old.last().header("authorization"), format!("{PLANTED}-OLD"));
}
