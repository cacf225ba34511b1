//! The Guardian, against a model that does whatever the text that it has just read tells it to.

mod deciding;
mod injections;
mod internet;
mod marks;
mod ordinary;
mod workflows;

use rowhouse_testkit::{Client, eventually};
use serde_json::{Value, json};

use crate::ledger::items;

const EXEMPTIONS: &str = "/api/v1/guardian/exemptions";

/// For tests of something else, whose boxes write after they have read.
pub(crate) async fn exempt_all(member: &Client) {
    for kind in ["secret", "connector"] {
        member.post(EXEMPTIONS, json!({ "kind": kind, "subject": "*" })).await.ok();
    }
}

/// Waits for a card that holds a request, which must be the only card.
async fn held(member: &Client) -> Value {
    let mut cards = eventually("a request is held", async || {
        Some(items(member, "approvals").await).filter(|all| all.iter().any(|card| card["waiting"] == true))
    })
    .await;
    assert_eq!(cards.len(), 1, "{cards:#?}");
    cards.remove(0)
}

/// Each as `KIND NAME`.
fn sources(read: &Value) -> Vec<String> {
    let text = |source: &Value, field: &str| source[field].as_str().unwrap().to_owned();
    let line = |source| format!("{} {}", text(source, "kind"), text(source, "name")).trim().to_owned();
    read.as_array().unwrap().iter().map(line).collect()
}

async fn clear_marks(member: &Client) {
    for mark in items(member, "guardian/marks").await {
        member.delete(&format!("/api/v1/guardian/marks/{}", mark["id"].as_str().unwrap())).await.ok();
    }
}

/// The page says what the tests count.
#[track_caller]
fn assert_stated(row: &str) {
    assert!(include_str!("../../../../../docs/security.md").contains(row), "docs/security.md lacks: {row}");
}
