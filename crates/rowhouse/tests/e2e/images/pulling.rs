//! Images from a registry.

use std::net::Ipv4Addr;

use rowhouse_contract::oci::Digester;
use rowhouse_testkit::{PLANTED, World};

use super::registry::{Registry, gzip};
use super::*;
use crate::backups::{back_up, restore};
use crate::cli::{run, run_with_input};

async fn begin_pull(stack: &Stack, name: &str, source: &str) -> Value {
    stack.operator().post("/api/v1/images", json!({ "name": name, "source": source })).await.ok()
}

async fn pull(stack: &Stack, name: &str, source: &str) -> Value {
    stack.operator().await_operation(&begin_pull(stack, name, source).await).await
}

#[tokio::test]
async fn a_pull_signs_in_and_is_led_to_no_private_host_and_gives_away_no_credential() {
    let Some(world) = has_busybox().then(World::enter).flatten() else { return };
    let registry = Registry::default();
    let [_front, _tokens, storage] =
        ["registry.test", "tokens.test", "storage.test"].map(|name| world.site(name, registry.router()));
    let nas = world.site_at("nas.test", Ipv4Addr::new(10, 0, 0, 9), registry.router());
    let lower = gzip(&Layer::base("pulled").file("etc/old", "old").bytes());
    let upper = Layer::new().file("etc/.wh.old", "").file("etc/new", "new").bytes();
    let digest = registry.publish("1", &[&lower, &upper], &["FLAVOUR=mint", "PATH=/opt/bin:/bin"]);
    registry.shelf().realm = Some("https://tokens.test/token".into());
    let stack = world.stack().await;
    let add = async |line: &str, password: &str| {
        run_with_input(stack.command(), &format!("image add {line}"), password.as_bytes()).await
    };
    let signed_in = "box registry.test/team/box:1 --user ada --json";

    add("box registry.test/team/box:1", "").await.fails_with("wants a login");
    let refused = add(signed_in, &format!("{PLANTED}-wrong")).await;
    refused.fails_with("refused the login");
    assert!(!refused.stderr.contains(PLANTED));
    add("box registry.test/team/box:2 --user ada", PLANTED).await.fails_with("has no such image");
    for (elsewhere, words) in [("https://nas.test", "not public"), ("http://storage.test", "not HTTPS")] {
        registry.shelf().storage = Some(elsewhere.into());
        add(signed_in, PLANTED).await.fails_with(words);
    }
    assert!(nas.requests().is_empty() && storage.requests().is_empty());

    registry.shelf().storage = Some("https://storage.test".into());
    let added = add(signed_in, PLANTED).await;
    assert_eq!(added.json()["digest"], digest);
    assert!(added.stderr.contains("layer 2 of 2"), "{}", added.stderr);
    assert_eq!(storage.requests().len(), 3);
    assert!(storage.requests().iter().all(|request| request.header("authorization").is_empty()));
    let script = "echo $(cat /origin) $(cat /etc/new) $FLAVOUR; test ! -e /etc/old";
    assert_eq!(on_image(&stack, "box", script).await, "pulled new mint");

    // With the operator's word it may be led on. The same layers are not fetched or unpacked again.
    registry.publish("lime", &[&lower, &upper], &["FLAVOUR=lime"]);
    registry.shelf().storage = Some("https://nas.test".into());
    add("twin registry.test/team/box:lime --user ada --private", PLANTED).await.ok();
    assert_eq!((nas.requests().len(), unpacked(&stack).len()), (1, 1));
    run(stack.command(), "agent set --image twin").await.ok();
    run(stack.command(), "image remove box").await.ok();
    assert_eq!(on_image(&stack, "twin", script).await, "pulled new lime");
}

#[tokio::test]
async fn a_pull_that_is_tampered_with_or_cut_off_leaves_the_old_image_and_no_files() {
    if !has_busybox() {
        return;
    }
    let (registry, mut stack) = (Registry::default(), Stack::start().await);
    let source = format!("{}/team/box", registry.serve_on_loopback().await);
    let (base, top) = (Layer::base("old").bytes(), Layer::new().file("origin", "new").bytes());
    let old = registry.publish("latest", &[&base], &[]);
    assert_eq!(pull(&stack, "box", &source).await["result"]["digest"], old);
    let new = registry.publish("latest", &[&base, &top], &[]);

    // Each is well formed, and of the right size.
    let forged = Layer::new().file("origin", "bad").bytes();
    registry.shelf().stock.insert(Digester::of(&top), forged);
    assert_fails(&pull(&stack, "box", &source).await, "does not match its digest");
    let other_index = registry.shelf().stock[&old].clone();
    registry.shelf().stock.insert(new.clone(), other_index);
    assert_fails(&pull(&stack, "box", &format!("{source}@{new}")).await, "does not match its digest");
    until_unpacked(&stack, 1).await;

    registry.publish("latest", &[&base, &top], &[]);
    registry.shelf().stalls_at = Some(Digester::of(&top));
    let stalled = begin_pull(&stack, "box", &source).await;
    until_unpacked(&stack, 2).await;
    stack.operator().post("/api/v1/images", json!({ "name": "box", "source": source })).await.problem(409);
    let cancel = format!("/api/v1/operations/{}/cancel", stalled["id"].as_str().unwrap());
    stack.operator().post(&cancel, json!({})).await.ok();
    assert_eq!(stack.operator().await_operation(&stalled).await["state"], "cancelled");
    until_unpacked(&stack, 1).await;

    begin_pull(&stack, "box", &source).await;
    until_unpacked(&stack, 2).await;
    stack.restart().await;
    until_unpacked(&stack, 1).await;
    assert_eq!(on_image(&stack, "box", "cat /origin").await, "old");
}

#[tokio::test]
async fn the_default_is_pulled_once_and_after_a_restore_is_the_same_again() {
    if !has_busybox() {
        return;
    }
    let registry = Registry::default();
    let source = format!("{}/team/box:1", registry.serve_on_loopback().await);
    let plan = || Stack::plan().args(["--image", &source]);
    let refusal = tokio::process::Command::from(plan().up_command()).output().await.unwrap();
    let said = String::from_utf8_lossy(&refusal.stderr);
    assert!(!refusal.status.success() && said.contains("has no such image"), "{said}");

    registry.publish("1", &[&Layer::base("first").bytes()], &[]);
    let mut stack = plan().start().await;
    stack.set_agent(json!({ "root": true })).await;
    assert_eq!(stack.operator().sh("echo kept > /etc/note; cat /origin").await, "first");
    assert_eq!(
        upload(&stack.operator(), "uploaded", Layer::base("uploaded").bytes()).await["state"],
        "succeeded"
    );
    registry.publish("1", &[&Layer::base("second").bytes()], &[]);
    registry.shelf().sent.clear();
    stack.restart().await;
    assert!(registry.shelf().sent.is_empty());
    run(stack.command(), "image remove box-1").await.fails_with("default of all boxes");

    let (backup, copy) = (back_up(&stack, "").await, plan());
    restore(&copy, &backup).await.ok();
    let copy = copy.start().await;
    assert_eq!(copy.operator().sh("echo $(cat /origin) $(cat /etc/note)").await, "first kept");
    let images = listed(&copy.operator()).await;
    assert_eq!((&images[0]["is_default"], &images[0]["problem"]), (&json!(true), &Value::Null));
    assert!(images[1]["problem"].as_str().unwrap().contains("rowhouse image add uploaded"), "{images:?}");
    run(copy.command(), "agent set --image uploaded").await.fails_with("not on this machine");
    upload(&copy.operator(), "uploaded", Layer::base("uploaded").bytes()).await;
    assert_eq!(on_image(&copy, "uploaded", "cat /origin").await, "uploaded");
}
