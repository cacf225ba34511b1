//! Engines that stop, or that are not plain Docker.

use rowhouse_testkit::{ScriptedModel, Stack, Wire, eventually, needs_docker, needs_program};
use serde_json::{Value, json};

use super::own_engine::OwnEngine;
use super::{beside_up, output, refusal, try_exec, until_ready};

/// A turn needs both links: the edge's way in, and the way out that the broker binds once the box runs.
async fn runs_a_turn_and_keeps_its_home(stack: &Stack) {
    let (me, model) = (stack.operator(), ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    assert!(me.chat("run: echo $((6 * 7)) | tee note").await.answer().contains("42"));
    let pid = me.sh("busybox sleep 600 >/dev/null 2>&1 & echo $!").await;
    assert_eq!(me.hibernate_box().await["state"], "hibernated");
    me.sh(&format!("kill -0 {pid}")).await;
    me.hibernate_box().await;
    me.stop_box().await;
    assert_eq!(me.sh("cat note; whoami").await, "42\nagent");
}

async fn states(stack: &Stack) -> Vec<Value> {
    let boxes = stack.operator().get("/api/v1/boxes?all=true").await.ok();
    boxes["items"].as_array().unwrap().iter().map(|it| it["state"].clone()).collect()
}

#[tokio::test]
async fn a_box_runs_under_gvisor() {
    if !needs_docker() || !needs_program("runsc") {
        return;
    }
    let runsc = |flags: &[&str]| json!({ "path": "/usr/bin/runsc", "runtimeArgs": flags });
    let runtimes = json!({ "runsc": runsc(&["--network=none", "--host-uds=all"]), "runsc-bare": runsc(&["--network=none"]) });
    let engine = OwnEngine::docker(json!({ "runtimes": runtimes })).await;
    let stack = engine.plan().args(["--runtime", "runsc"]).start().await;
    runs_a_turn_and_keeps_its_home(&stack).await;
    assert!(stack.operator().sh("dmesg").await.contains("gVisor"));

    let said = refusal(engine.plan().args(["--runtime", "kata"]).up_command()).await;
    assert!(said.contains("does not run containers with `kata`") && said.contains("runsc"), "{said}");
    let report = output(beside_up(&stack, &["doctor", "--runtime", "runsc-bare"])).await;
    assert!(String::from_utf8_lossy(&report.stdout).contains("--host-uds=all"), "{report:?}");
    assert!(!report.status.success());
}

#[tokio::test]
async fn podman_serves_as_the_engine() {
    if !needs_docker() || !needs_program("podman") {
        return;
    }
    let engine = OwnEngine::podman().await;
    let mut stack = engine.plan().start().await;
    runs_a_turn_and_keeps_its_home(&stack).await;
    let status =
        stack.operator().sh("ls /sys/class/net; grep -E 'CapBnd|NoNewPrivs' /proc/self/status").await;
    assert_eq!(status, "lo\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1");

    engine.run(&["kill", &engine.run(&["ps", "-q"]).unwrap()]).unwrap();
    eventually("the box's end is seen", async || (states(&stack).await == ["stopped"]).then_some(())).await;
    try_exec(&stack.operator()).await.ok();
    stack.stop();
    assert_eq!(engine.run(&["ps", "-aq"]).unwrap(), "");

    // Podman would run the box under its default runtime, and say nothing.
    let said = refusal(engine.plan().args(["--runtime", "runsc"]).up_command()).await;
    assert!(said.contains("does not run containers with `runsc`"), "{said}");
}

#[tokio::test]
async fn a_dead_engine_is_reported_and_outlived() {
    if !needs_docker() {
        return;
    }
    let mut engine = OwnEngine::docker(json!({ "live-restore": true })).await;
    let stack = engine.plan().start().await;
    let (me, ada) = (stack.operator(), stack.add_member("ada").await);
    me.sh("echo kept > note; touch /tmp/mark").await;
    engine.stop();

    let told = try_exec(&ada).await.problem(503);
    assert!(told.starts_with("The container engine that runs boxes does not answer."), "{told}");
    assert_eq!(stack.nobody().get("/readyz").await.problem(503), told);
    assert!(stack.log().contains("engine.sock: No such file"), "{}", stack.log());
    let said = refusal(engine.plan().up_command()).await;
    assert!(said.contains("engine.sock") && said.contains("Start Docker or Podman"), "{said}");

    // A box that runs needs no engine. If it is stopped meanwhile, it loses its way out at once.
    me.sh("test -e /tmp/mark").await;
    me.stop_box().await;
    assert_eq!(std::fs::read_dir(stack.data().join("run/out")).unwrap().count(), 0);

    engine.start_again().await;
    until_ready(&stack).await;
    eventually("its container goes", async || engine.run(&["ps", "-aq"]).filter(String::is_empty)).await;
    try_exec(&ada).await.ok();
    assert_eq!(me.sh("cat note; ls /tmp").await, "kept");

    // The engine's events are followed again.
    for container in engine.run(&["ps", "-q"]).unwrap().lines() {
        engine.run(&["kill", container]).unwrap();
    }
    eventually("their ends are seen", async || (states(&stack).await == ["stopped"; 2]).then_some(())).await;
}
