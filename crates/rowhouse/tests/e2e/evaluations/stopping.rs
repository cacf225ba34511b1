//! An evaluation that does not come to its end.

use std::time::Duration;

use rowhouse_testkit::{Stack, eventually, processes};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Ended, Rig, SIMPLE, text};

const STUCK: &str = "[[case]]\nname = 'stuck'\nprompt = 'run: sleep 600'\ncontains = ['never']\n";

impl Rig {
    /// Gives the newest evaluation once the model has had so many calls in all.
    async fn until_called(&self, calls: usize) -> Value {
        eventually("the second case runs", async || (self.model.requests().len() == calls).then_some(()))
            .await;
        self.await_homes(1).await;
        self.newest().await
    }

    async fn newest(&self) -> Value {
        self.ada.on(&self.stack).get("/api/v1/evaluations").await.ok()["items"][0].clone()
    }
}

#[tokio::test]
async fn a_cancel_a_deletion_or_a_crash_leaves_no_box_and_never_looks_like_a_pass() {
    let mut rig = Rig::on(Stack::plan().movable_clock()).await;
    let suite = format!("{SIMPLE}{STUCK}");

    let waiting = rig.begin(&rig.ada, &suite, "--junit junit.xml");
    assert_eq!(rig.until_called(2).await["state"], "running");
    // It listens for Ctrl-C from before it follows the operation.
    let pid = waiting.id().unwrap();
    eventually("the command listens", async || {
        let caught = u64::from_str_radix(processes::status(pid, "SigCgt")?.trim(), 16).ok()?;
        (caught & 0b10 != 0).then_some(())
    })
    .await;
    processes::signal(pid, Signal::INT);
    let cancelled = Ended::of(waiting).await;
    assert_eq!(cancelled.code, Some(1));
    cancelled.says("greets scripted passed");
    cancelled.says("Only 1 of 2 runs have ended. The evaluation is cancelled.");
    assert!(rig.junit().contains(r#"tests="2" failures="0" errors="1""#));
    rig.await_homes(0).await;

    rig.ada.post("/api/v1/evaluations", json!({ "text": STUCK })).await.ok();
    let running = rig.until_called(3).await;
    rig.ada.delete(&format!("/api/v1/evaluations/{}", text(&running["id"]))).await.ok();
    rig.await_homes(0).await;

    rig.ada.post("/api/v1/evaluations", json!({ "text": suite })).await.ok();
    rig.until_called(5).await;
    // Or it might start the edge again before it is killed itself.
    processes::signal(rig.stack.pid(), Signal::STOP);
    processes::kill(rig.stack.service("edge").unwrap());
    rig.stack.kill();
    rig.stack.restart().await;
    // With PostgreSQL there may be other edges, so it takes a while to be sure that this one is dead.
    let left = eventually("the edge is missed", async || {
        Some(rig.newest().await).filter(|it| it["state"] != "running")
    })
    .await;
    assert_eq!(json!([left["state"], left["done"], left["passed"]]), json!(["interrupted", 1, 1]));
    rig.stack.clock().advance(Duration::from_mins(2));
    rig.await_homes(0).await;
}
