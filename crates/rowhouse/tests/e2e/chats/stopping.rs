//! Stops, halts and crashes.

use super::*;
use crate::backups::{back_up, restore};

#[tokio::test]
async fn any_member_stops_a_chats_agents_and_an_admin_halts_all() {
    let rig = Rig::start().await;
    let (Rig { ada, bob, model, .. }, admin) = (&rig, rig.stack.add_member_as("root", "admin").await);
    let gate = rig.hold_assistant().await;
    post(bob, "@assistant say: Never.").await;
    run(bob.command(), "room stop site").await.ok();
    until_said(ada, "assistant was stopped.").await;
    eventually("the call is given up", async || gate.is_over().then_some(())).await;
    assert_eq!(model.requests().len(), 1);

    let running_agents = async || {
        let boxes = admin.get("/api/v1/boxes?all=true").await.ok();
        let is_at_work = |it: &&Value| it["agent"] == "assistant" && it["state"] == "running";
        boxes["items"].as_array().unwrap().iter().filter(is_at_work).count()
    };
    let _gate = rig.hold_assistant().await;
    assert_eq!(running_agents().await, 1);
    run(bob.command(), "room halt").await.fails_with("Only an admin");
    run(admin.command(), "room halt").await.ok();
    until_said(ada, "assistant was stopped.").await;
    assert_eq!(running_agents().await, 0);
    assert!(say(ada, "site", "@critic say: Never.").await[0].contains("root has halted the agents"));
    ada.post(&format!("{SITE}/compact"), json!({})).await.problem(409);
    assert_eq!(model.requests().len(), 2);

    run(admin.command(), "room resume").await.ok();
    assert_eq!(say(ada, "site", "@critic say: Back.").await, ["critic: Back."]);
    assert!(rig.stack.operator().get("/api/v1/audit").await.ok().to_string().contains("rooms.halt"));
}

#[tokio::test]
async fn after_a_crash_a_cut_turn_is_told_of_and_not_repeated_and_one_that_waited_runs() {
    let mut rig = Rig::start().await;
    let _gate = rig.hold_assistant().await;
    post(&rig.bob, "@assistant say: Still here.").await;
    let backup = back_up(&rig.stack, "--with-key").await;
    // Or it might start the edge again before it is killed itself.
    rowhouse_testkit::processes::signal(rig.stack.pid(), rustix::process::Signal::STOP);
    rowhouse_testkit::processes::kill(rig.stack.service("edge").unwrap());
    rig.stack.kill();
    rig.stack.restart().await;

    let said = until_said(&rig.ada.on(&rig.stack), "assistant: Still here.").await;
    assert!(said[said.len() - 2].starts_with("assistant could not finish. Rowhouse stopped"), "{said:?}");

    // A copy cannot know that its original went on to answer.
    let plan = Stack::plan();
    restore(&plan, &backup).await.ok();
    let copy = plan.start().await;
    until_said(&rig.ada.on(&copy), "assistant could not finish. It was asked before Rowhouse was restored")
        .await;
    assert_eq!(rig.model.requests().len(), 2);
}

#[tokio::test]
async fn a_turn_that_cannot_start_says_why_and_a_deleted_room_ends_its_turns() {
    let rig = Rig::start().await;
    let gate = rig.hold_assistant().await;
    post(&rig.bob, "@assistant say: Never.").await;
    rig.stack.operator().patch("/api/v1/members/bob", json!({ "role": "viewer" })).await.ok();
    gate.open();
    until_said(&rig.ada, "assistant could not finish. Only a member who is more than a viewer").await;

    let gate = rig.hold_assistant().await;
    rig.ada.delete(SITE).await.ok();
    eventually("the call is given up", async || gate.is_over().then_some(())).await;
    assert_eq!(rig.model.requests().len(), 2);
}
