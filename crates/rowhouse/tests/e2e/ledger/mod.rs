//! The audit log, budgets and the master key.

mod audit;
mod budgets;
mod rotation;

use rowhouse_testkit::{Client, PATIENCE, PLANTED, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};

/// The stack's database, as anyone who can get at it has it. References are not checked.
pub(crate) async fn database(stack: &Stack) -> AnyConnection {
    sqlx::any::install_default_drivers();
    let (url, setup) = match stack.postgres() {
        Some(url) => (url.to_owned(), "SET session_replication_role = replica".to_owned()),
        None => (
            format!("sqlite://{}", stack.data().join("edge/rowhouse.db").display()),
            format!("PRAGMA foreign_keys = OFF; PRAGMA busy_timeout = {}", PATIENCE.as_millis()),
        ),
    };
    let mut database = AnyConnection::connect(&url).await.unwrap();
    database.execute(AssertSqlSafe(setup)).await.unwrap();
    database
}

/// Begins a transaction that keeps the edge from writing.
fn begin(stack: &Stack) -> &'static str {
    match stack.postgres() {
        Some(_) => "BEGIN; SELECT pg_advisory_xact_lock(8245940733168939877)",
        None => "BEGIN IMMEDIATE",
    }
}

pub(crate) async fn run_sql(stack: &Stack, sql: &str) {
    let mut database = database(stack).await;
    database.execute(AssertSqlSafe(format!("{}; {sql}; COMMIT", begin(stack)))).await.unwrap();
    database.close().await.unwrap();
}

/// The first page of a list under `/api/v1/`.
pub(crate) async fn items(client: &Client, list: &str) -> Vec<Value> {
    serde_json::from_value(client.get(&format!("/api/v1/{list}")).await.ok()["items"].take()).unwrap()
}

/// The events that a query finds, oldest first, each as its actor, action, subject and detail.
pub(crate) async fn audited(owner: &Client, query: &str) -> Vec<String> {
    let line = |event: &Value| {
        ["actor", "action", "subject", "detail"].map(|field| event[field].as_str().unwrap()).join(" | ")
    };
    items(owner, &format!("audit?limit=200&{query}")).await.iter().rev().map(line).collect()
}

/// Gives all boxes the secret `TOKEN` for a server on this machine, and opens it to them. Returns its address.
pub(crate) async fn share_secret(stack: &Stack, server: &ScriptedModel) -> String {
    let (operator, host) = (stack.operator(), server.url(Wire::Anthropic).replace("http://", ""));
    operator.post("/api/v1/egress/openings", json!({ "host": host })).await.ok();
    let secret =
        json!({"scope": "org", "value": format!("{PLANTED}-token"), "hosts": [host], "plain_http": true});
    operator.put("/api/v1/secrets/TOKEN", secret).await.ok();
    host
}

/// Has a member's box send `TOKEN` to the server through the proxy.
pub(crate) async fn send_secret(member: &Client, server: &ScriptedModel) {
    crate::guardian::exempt_all(member).await;
    let curl = r#"curl -s --noproxy '' --proxy 127.0.0.1:3128 -H "authorization: $TOKEN" --json {}"#;
    member.sh(&format!("{curl} '{}/chat/completions?private-query'", server.url(Wire::OpenAi))).await;
}
