//! Several brokers behind one address.

use std::fs;

use rowhouse_testkit::{Client, PATIENCE, PLANTED, Service, Services, eventually};
use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, Executor, SqliteConnection};

/// An edge and two brokers that are both on its roster.
async fn start() -> (Services, Client) {
    let mut services = Services::plan(1, 2);
    for service in services.edges.iter_mut().chain(&mut services.brokers) {
        service.start().await;
    }
    let operator = services.edges[0].operator();
    operator.put("/api/v1/secrets/TOKEN", json!({ "value": PLANTED, "hosts": ["example.com"] })).await.ok();
    until_level(&services).await;
    (services, operator)
}

/// The number of the newest audit record that a broker has on its disk.
fn head(broker: &Service) -> Option<i64> {
    let heads: Value =
        serde_json::from_slice(&fs::read(broker.data().join("broker/audit-heads.json")).ok()?).ok()?;
    heads.as_object()?.values().next()?["seq"].as_i64()
}

async fn until_level(services: &Services) -> i64 {
    let heads = || services.brokers.iter().map(head);
    eventually("every broker has the newest head", async || {
        heads().min()?.filter(|&least| heads().max() == Some(Some(least)))
    })
    .await
}

#[tokio::test]
async fn one_broker_carries_on_for_another_and_its_heads_catch_what_is_cut_off_the_log() {
    let (mut services, operator) = start().await;
    let verify = async || operator.post("/api/v1/audit/verification", json!({})).await;
    assert_eq!(verify().await.ok()["ok"], true);

    services.brokers[0].kill();
    let before = head(&services.brokers[0]).unwrap();
    operator.post("/api/v1/members", json!({ "name": "ada" })).await.ok();
    let newest = head(&services.brokers[1]).unwrap();
    assert!(newest > before);

    // The broker that comes back can learn of the records that are removed only from the other.
    let file = SqliteConnectOptions::new().filename(services.edges[0].data().join("edge/rowhouse.db"));
    let mut database = SqliteConnection::connect_with(&file.busy_timeout(PATIENCE)).await.unwrap();
    database.execute(sqlx::query("DELETE FROM audit WHERE seq > $1").bind(before)).await.unwrap();
    services.brokers[0].start().await;
    assert_eq!(until_level(&services).await, newest);
    services.brokers[1].stop();
    operator.post("/api/v1/members", json!({ "name": "bob" })).await.ok();
    let verdict =
        eventually("the brokers answer", async || Some(verify().await).filter(|it| it.status == 200)).await;
    assert!(verdict.body["problem"]["cause"].as_str().unwrap().contains("missing"), "{verdict:?}");
}

#[tokio::test]
async fn a_master_key_is_replaced_only_once_every_broker_has_the_new_one() {
    let (mut services, operator) = start().await;
    let rotate = async || operator.post("/api/v1/key-rotations", json!({})).await;
    assert!(rotate().await.problem(503).contains("no new one"));

    let file = services.credentials("broker").join("master.key");
    let (old, new) = (fs::read(&file).unwrap(), rowhouse_broker::new_key_file());
    let resealed_by_now =
        async || operator.get("/api/v1/audit?action=key.rotate").await.ok()["items"].clone();
    fs::write(&file, [&new[..], &old].concat()).unwrap();
    services.brokers[0].start().await;
    eventually("the edge sees that the brokers differ", async || {
        rotate().await.problem(503).contains("Not every broker").then_some(())
    })
    .await;
    assert_eq!(resealed_by_now().await, json!([]));

    services.brokers[1].start().await;
    eventually("the key is replaced", async || (rotate().await.status == 200).then_some(())).await;
    assert!(resealed_by_now().await.to_string().contains("1 resealed, 0 unreadable"));

    // Without the old key, the secret still opens: it can be sealed once more.
    fs::write(&file, [&rowhouse_broker::new_key_file()[..], &new].concat()).unwrap();
    for broker in &mut services.brokers {
        broker.start().await;
    }
    eventually("the key is replaced again", async || (rotate().await.status == 200).then_some(())).await;
    assert_eq!(resealed_by_now().await.to_string().matches("1 resealed, 0 unreadable").count(), 2);
}

#[tokio::test]
async fn a_master_key_is_not_replaced_from_a_database_that_it_was_not_made_for() {
    let (mut services, _) = start().await;
    services.edges[0].stop();
    let folder = services.edges[0].data().join("edge");
    fs::rename(&folder, folder.with_extension("real")).unwrap();
    services.edges[0].start().await;

    let file = services.credentials("broker").join("master.key");
    fs::write(&file, [&rowhouse_broker::new_key_file()[..], &fs::read(&file).unwrap()].concat()).unwrap();
    for broker in &mut services.brokers {
        broker.start().await;
    }
    let operator = services.edges[0].operator();
    eventually("the edge has heard from the brokers", async || {
        let refusal = operator.post("/api/v1/key-rotations", json!({})).await.problem(503);
        refusal.contains("another database").then_some(())
    })
    .await;
}
