//! Who may do what with the checkpoints of a shared box, and a restore as another edge sees it.

use rowhouse_testkit::{Client, Stack, eventually};
use serde_json::{Value, json};

use super::{begin_restore, path_of, save};
use crate::cli::run;
use crate::edges::Pair;
use crate::ledger::items;

async fn in_room(member: &Client, room: &str, script: &str) -> Value {
    let command = json!({ "command": ["sh", "-c", script] });
    member.post(&format!("/api/v1/rooms/{room}/exec"), command).await.ok()["stdout"].take()
}

#[tokio::test]
async fn all_who_share_a_box_may_save_it_and_only_an_admin_among_them_may_restore_it() {
    let stack = Stack::start().await;
    let (ada, admin) = (stack.add_member("ada").await, stack.add_member_as("admin", "admin").await);
    ada.post("/api/v1/rooms", json!({ "slug": "site" })).await.ok();
    ada.post("/api/v1/rooms", json!({ "slug": "own", "isolated": true })).await.ok();
    for room in ["site", "own"] {
        in_room(&ada, room, "echo old | tee ~/note page").await;
    }
    let boxes = items(&admin, "boxes?all=true").await;
    let id = |kind: &str, holder: &str| {
        let found =
            boxes.iter().find(|it| it["kind"] == kind && it["member"].as_str().unwrap().contains(holder));
        found.unwrap()["id"].as_str().unwrap().to_owned()
    };
    let (workbench, isolated, tree) = (id("workbench", "team"), id("workbench", "room"), id("rooms", "team"));

    let checkpoint =
        run(ada.command(), &format!("box checkpoint first --json --box {workbench}")).await.json();
    in_room(&ada, "site", "echo new | tee ~/note page").await;
    for refused in ["restore first", "checkpoints remove first", "checkpoints timer --every 1"] {
        run(ada.command(), &format!("box {refused} --box {workbench}")).await.fails_with("Only an admin");
    }
    run(admin.command(), &format!("box restore first --box {workbench}")).await.ok();
    assert_eq!(
        in_room(&ada, "site", "cat ~/note page").await,
        "old\nnew\n",
        "the rooms' files are left alone"
    );
    admin.delete(&path_of(&checkpoint)).await.ok();
    let audit = items(&stack.operator(), "audit").await;
    for action in ["box.restore", "checkpoint.remove"] {
        assert!(
            audit.iter().any(|it| it["action"] == action && it["detail"] == checkpoint["id"]),
            "{audit:?}"
        );
    }

    run(ada.command(), &format!("box checkpoint first --box {tree}"))
        .await
        .fails_with("no other has checkpoints");
    let hidden = run(ada.command(), &format!("box checkpoint first --json --box {isolated}")).await.json();
    admin.get(&format!("/api/v1/checkpoints?box_id={isolated}")).await.problem(404);
    admin.post(&format!("{}/restore", path_of(&hidden)), json!({})).await.problem(404);
}

#[tokio::test]
async fn a_command_at_another_edge_waits_for_a_restore() {
    let Some(pair) = Pair::start().await else { return };
    let [ada, elsewhere] = pair.member("ada").await;
    ada.sh("echo old >note; head -c 40M /dev/zero >large").await;
    let checkpoint = save(&ada, "first").await;
    elsewhere.sh("echo new >note").await;

    let operation = begin_restore(&ada, &checkpoint).await;
    let path = format!("/api/v1/operations/{}", operation["id"].as_str().unwrap());
    eventually("the box has been stopped for it", async || {
        let has_ended = ada.get(&path).await.ok()["state"] != "running";
        (has_ended || items(&ada, "boxes").await[0]["state"] == "stopped").then_some(())
    })
    .await;
    assert_eq!(elsewhere.sh("cat note; ls -A").await, "old\nlarge\nnote");
    assert_eq!(ada.await_operation(&operation).await["state"], "succeeded");
}
