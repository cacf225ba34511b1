//! Operations, by way of a pull from a registry that stalls, and of checkpoints.

use std::process::Stdio;

use reqwest::Method;
use rowhouse_contract::oci::Digester;
use rowhouse_testkit::{Client, PATIENCE, Stack, eventually, processes};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;

use crate::cli::run;
use crate::images::Layer;
use crate::images::registry::Registry;
use crate::ledger::{audited, items, run_sql};

const LAYER_STEP: &str = "Downloading and unpacking layer 1 of 1";

/// The reference of an image of which half arrives.
pub(crate) async fn stalling_image() -> String {
    let (registry, layer) = (Registry::default(), Layer::new().file("bin/sh", &"x".repeat(1 << 20)).bytes());
    registry.publish("1", &[&layer], &[]);
    registry.shelf().stalls_at = Some(Digester::of(&layer));
    format!("{}/team/box:1", registry.serve_on_loopback().await)
}

pub(crate) async fn begin_pull(operator: &Client, name: &str, source: &str) -> Value {
    operator.post("/api/v1/images", json!({ "name": name, "source": source })).await.ok()
}

pub(crate) fn path_of(operation: &Value) -> String {
    format!("/api/v1/operations/{}", id_of(operation))
}

fn id_of(operation: &Value) -> &str {
    operation["id"].as_str().unwrap()
}

/// All that the stream of an operation sends until it ends.
async fn frames(client: &Client, operation: &Value, after: u64) -> Vec<Value> {
    let request = client.request(Method::GET, &format!("{}/events", path_of(operation)));
    let text = request.header("last-event-id", after).send().await.unwrap().text().await.unwrap();
    text.lines()
        .filter_map(|line| line.strip_prefix("data:"))
        .map(|it| serde_json::from_str(it).unwrap())
        .collect()
}

/// A command that has printed [`LAYER_STEP`].
struct Waiting(Child, Lines<BufReader<ChildStderr>>);

impl Waiting {
    async fn start(client: &Client, arguments: &[&str]) -> Self {
        let mut command = Command::from(client.command());
        let mut child = command.args(arguments).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut remarks = BufReader::new(child.stderr.take().unwrap()).lines();
        while timeout(PATIENCE, remarks.next_line()).await.unwrap().unwrap().unwrap() != LAYER_STEP {}
        Self(child, remarks)
    }

    /// What else it printed.
    async fn failure(mut self) -> String {
        let mut rest = String::new();
        timeout(PATIENCE, self.1.get_mut().read_to_string(&mut rest)).await.unwrap().unwrap();
        assert_eq!(self.0.wait().await.unwrap().code(), Some(1), "{rest}");
        rest
    }
}

#[tokio::test]
async fn an_operation_shows_its_progress_and_ends_by_a_cancel_or_with_its_edge() {
    let (stack, source) = (Stack::start().await, stalling_image().await);
    let (me, owner) = (stack.operator(), stack.add_member_as("olga", "owner").await);

    let adding = Waiting::start(&me, &["image", "add", "slow", &source]).await;
    let first = eventually("some of the layer has come", async || {
        items(&me, "operations?state=running").await.pop().filter(|it| it["done_bytes"].as_u64() > Some(0))
    })
    .await;
    assert!(
        first["done_bytes"].as_u64() < first["total_bytes"].as_u64() && first["step"] == LAYER_STEP,
        "{first}"
    );
    assert!(
        run(me.command(), &format!("operation show {}", id_of(&first))).await.ok().contains(" of 1.0 MiB (")
    );
    let same = me.post("/api/v1/images", json!({ "name": "slow", "source": source })).await;
    assert!(same.problem(409).contains("Adding an image is still under way"));
    owner.post(&format!("{}/cancel", path_of(&first)), json!({})).await.problem(404);
    assert!(items(&owner, "operations").await.is_empty());

    processes::signal(adding.0.id().unwrap(), Signal::INT);
    assert!(adding.failure().await.contains("The operation was cancelled."));
    let all = frames(&me, &first, 0).await;
    let told: Vec<_> =
        all.iter().map(|it| json!([it["type"], it["seq"], it["operation"]["state"]])).collect();
    assert_eq!(json!(told), json!([["step", 1, null], ["step", 2, null], ["operation", null, "cancelled"]]));
    assert_eq!(frames(&me, &first, 1).await, all[1..]);

    // The name is free again.
    let second = begin_pull(&me, "slow", &source).await;
    let cancelled = run(me.command(), &format!("operation cancel --json {}", id_of(&second))).await.json();
    assert_eq!(
        (&cancelled["state"], &cancelled["fault"]["code"]),
        (&json!("cancelled"), &json!("cancelled"))
    );

    assert_eq!(audited(&me, "action=operation.cancel").await.len(), 2);
    let metrics = run(stack.command(), "metrics").await;
    let counted =
        |line: &str| line.starts_with("rowhouse_operations_total{") && line.contains(r#""cancelled""#);
    assert!(metrics.ok().lines().any(|line| counted(line) && line.ends_with(" 2.0")), "{}", metrics.ok());

    let third = begin_pull(&me, "slow", &source).await;
    let watching = Waiting::start(&me, &["operation", "watch", id_of(&third)]).await;
    processes::kill(stack.service("edge").unwrap());
    let rest = watching.failure().await;
    assert!(rest.contains("Rowhouse stopped or restarted") && !rest.contains(LAYER_STEP), "{rest}");
    run(me.command(), &format!("operation cancel {}", id_of(&third))).await.fails_with("has ended already");
    assert!(items(&me, "images").await.is_empty());

    let listed = run(me.command(), "operation list --json").await.json();
    let ids: Vec<_> = listed.as_array().unwrap().iter().map(id_of).collect();
    assert_eq!(ids, [&third, &second, &first].map(id_of));
    let page = me.get("/api/v1/operations?limit=2").await.ok();
    let rest = items(&me, &format!("operations?cursor={}", page["next_cursor"].as_str().unwrap())).await;
    assert_eq!(rest.iter().map(id_of).collect::<Vec<_>>(), [id_of(&first)]);
}

#[tokio::test]
async fn an_operation_is_seen_by_those_who_work_in_its_box_and_is_forgotten_in_time() {
    let mut stack = Stack::start().await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    let viewer = stack.add_member_as("vic", "viewer").await;
    ada.sh("echo > file").await;
    for (slug, isolated) in [("open", false), ("closed", true)] {
        ada.post("/api/v1/rooms", json!({ "slug": slug, "isolated": isolated })).await.ok();
        ada.post(&format!("/api/v1/rooms/{slug}/exec"), json!({ "command": ["true"] })).await.ok();
    }
    crate::checkpoints::save(&ada, "own").await;
    for (name, holder) in [("team", "(team default)"), ("room", "(room closed)")] {
        let boxes = items(&stack.operator(), "boxes?all=true").await;
        let bench =
            boxes.iter().find(|it| it["member"] == holder && it["agent"] == "(workbench)").expect(holder);
        let path = format!("/api/v1/checkpoints?box_id={}", id_of(bench));
        let ended = ada.await_operation(&ada.post(&path, json!({ "name": name })).await.ok()).await;
        assert_eq!(
            (&ended["state"], &ended["result"]["name"]),
            (&json!("succeeded"), &json!(name)),
            "{ended}"
        );
    }

    let subjects = async |client: &Client, query: &str| {
        let all = items(client, &format!("operations{query}")).await;
        all.iter().map(|it| it["subject"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(subjects(&ada, "").await, "room team own");
    assert_eq!(subjects(&ada, "?agent=assistant&state=succeeded").await, "own");
    for (client, seen) in [(&bob, "team"), (&stack.operator(), "team"), (&viewer, "")] {
        assert_eq!(subjects(client, "").await, seen);
    }

    stack.stop();
    run_sql(&stack, "UPDATE operations SET ended_at = 1 WHERE subject = 'own'").await;
    stack.restart().await;
    let ada = ada.on(&stack);
    eventually("the old one is gone", async || (subjects(&ada, "").await == "room team").then_some(())).await;
}
