//! How long an overlay lasts, and what it counts against.

use rowhouse_contract::ids::BoxId;
use rowhouse_testkit::{Client, Stack, eventually};
use serde_json::json;

use super::{add_image, give_root, small_image};
use crate::backups::{back_up, restore};
use crate::cli::run;
use crate::crashes::kill_and_await_return;
use crate::ledger::{audited, items};

/// Adds a file, deletes one of the image's, and puts a folder of its own in the place of another.
const CHANGE: &str =
    "set -e; echo kept > diary; touch /opt/new; rm /opt/doomed; rm -r /opt/old; mkdir /opt/old";
const SURVEY: &str = "echo $(id -un) $(cat /origin) $(cat diary) $(cd /opt && find * | sort)";

async fn has_overlay(stack: &Stack, member: &Client) -> bool {
    let info = items(member, "boxes").await.remove(0);
    let overlay = info["id"].as_str().unwrap().parse::<BoxId>().unwrap().overlay();
    let is_stored = stack.data().join("boxes/homes").join(overlay.as_str()).exists();
    assert_eq!(info["has_overlay"], is_stored);
    is_stored
}

#[tokio::test]
async fn an_overlay_lasts_as_long_as_its_image_and_root_do_and_the_home_outlasts_it() {
    let (Some(first), Some(second)) = (small_image("first"), small_image("second")) else { return };
    let mut stack = Stack::plan().unprivileged().start().await;
    let [first, second] = [("first", first), ("second", second)].map(|(name, image)| {
        let readable = stack.scratch().join(name);
        std::fs::copy(image.archive(), &readable).map(|_| readable).unwrap()
    });
    give_root(&stack, &first).await;
    let ada = stack.add_member("ada").await;
    ada.sh(CHANGE).await;
    assert_eq!(
        ada.sh("echo $FLAVOUR $USER $HOME $SHELL $(hostname -i)").await,
        "plain root /home/agent /bin/sh 127.0.1.1"
    );

    stack.restart().await;
    let ada = ada.on(&stack);
    assert_eq!(ada.sh(SURVEY).await, "root first kept new old");

    // An adopted box still holds its overlay, and is stopped before that is deleted.
    ada.sh("touch /tmp/same-run").await;
    kill_and_await_return(&stack, "orchestrator").await;
    ada.sh("test -e /tmp/same-run").await;
    run(ada.command(), "box reset --system").await.ok();
    assert!(!has_overlay(&stack, &ada).await);
    assert_eq!(ada.sh(SURVEY).await, "root first kept doomed old old/inner");
    assert_eq!(audited(&stack.operator(), "action=box.reset_system").await.len(), 1);

    ada.sh(CHANGE).await;
    add_image(&stack, &second).await;
    assert_eq!(ada.sh(SURVEY).await, "root first kept new old");
    ada.stop_box().await;
    assert_eq!(ada.sh(SURVEY).await, "root second kept doomed old old/inner");
    ada.sh("echo changed > /opt/only-in-the-overlay").await;
    let mut find = std::process::Command::new("find");
    find.arg(stack.data().join("boxes")).args([
        "-name",
        "only-in-the-overlay",
        "-o",
        "-path",
        "*/upper/opt/new",
    ]);
    let mut count = || String::from_utf8(find.output().unwrap().stdout).unwrap().lines().count();
    eventually("the first overlay is off the disk", async || (count() == 1).then_some(())).await;

    stack.set_agent(json!({ "root": false })).await;
    ada.stop_box().await;
    assert_eq!(ada.sh(SURVEY).await, "agent second kept doomed old old/inner");
    let writable = "for place in / /opt /etc /run /var/tmp ~; do if touch $place/x 2>/dev/null; then echo $place; fi; done";
    assert_eq!(ada.sh(writable).await, "/var/tmp\n/home/agent");
    assert_eq!(ada.sh("grep CapEff /proc/self/status | tr -s '\t0' ' 0'").await, "CapEff: 0");
    assert!(!has_overlay(&stack, &ada).await);
    eventually("so is the second", async || (count() == 0).then_some(())).await;

    stack.set_agent(json!({ "root": true })).await;
    ada.stop_box().await;
    ada.sh(CHANGE).await;
    assert!(has_overlay(&stack, &ada).await);
    run(ada.command(), "box reset").await.ok();
    assert!(!has_overlay(&stack, &ada).await);
}

#[tokio::test]
async fn an_overlay_comes_back_from_a_backup_with_what_it_had_deleted() {
    let Some(image) = small_image("first") else { return };
    let stack = Stack::start().await;
    give_root(&stack, &image.archive()).await;
    let ada = stack.add_member("ada").await;
    ada.sh(CHANGE).await;

    let plan = Stack::plan();
    restore(&plan, &back_up(&stack, "").await).await.ok();
    let copy = plan.start().await;
    let ada = ada.on(&copy);
    // No image is in a backup, and a start that fails for want of one must not cost the overlay.
    let refused = ada.post("/api/v1/agents/assistant/exec", json!({ "command": ["true"] })).await;
    assert!(refused.body.to_string().contains("image add"), "{refused:?}");
    add_image(&copy, &image.archive()).await;
    assert_eq!(ada.sh(SURVEY).await, "root first kept new old");
}

#[tokio::test]
async fn an_overlay_and_what_is_deleted_from_it_count_against_the_disk_quota() {
    let Some(image) = small_image("first") else { return };
    let stack = Stack::start().await;
    give_root(&stack, &image.archive()).await;
    let ada = stack.add_member("ada").await;
    // Each is under the quota, and any two are. The renamed folder is above the home's mount.
    let fill = "set -e; fill() { head -c 4194304 /dev/urandom; }; fill > /opt/large
        exec 3> /opt/gone 4> gone; rm /opt/gone gone; fill >&3; fill >&4; sync /opt/large
        mv /home /elsewhere; mkdir -p /home/agent; sleep 600 >/dev/null 2>&1 &";
    ada.sh(fill).await;
    run(stack.command(), "quota set disk_mib 10").await.ok();
    let record = async || audited(&stack.operator(), "action=box.stop").await.pop();
    assert!(eventually("it is stopped", record).await.contains("13 MiB, with a quota of 10"));

    let used = async || items(&ada, "boxes").await[0]["disk_bytes"].as_u64().unwrap() >> 20;
    assert_eq!(used().await, 4);
    run(ada.command(), "box reset --system").await.ok();
    eventually("the room is free", async || (used().await == 0).then_some(())).await;
}
