//! Starting, stopping, dying, being adopted, and what lasts through it all.

use futures::future::join_all;
use rowhouse_testkit::{Client, eventually, processes};
use serde_json::json;

use super::rig::{Rig, box_of, leave_process, try_to_run};
use crate::lifecycle::{RUN_NAME, until_stopped};

async fn until_gone(pid: u32) {
    eventually("the process ends", async || (!processes::is_alive(pid)).then_some(())).await;
}

pub(super) async fn a_box_starts_once_and_stops_when_told_or_idle(rig: &Rig) {
    let ada = rig.add_member("ada").await;
    let mut runs = join_all((0..10).map(|_| ada.sh(RUN_NAME))).await;
    runs.dedup();
    assert_eq!(runs.len(), 1);
    assert_eq!(ada.sh("pwd; echo $HOME; uname -n").await, "/home/agent\n/home/agent\nassistant");

    let pid = leave_process(&ada).await;
    ada.stop_box().await;
    assert!(!processes::is_alive(pid), "`stop` returns once the box has stopped");
    assert_eq!(box_of(&ada).await["state"], "stopped");
    assert_ne!(ada.sh(RUN_NAME).await, runs[0]);

    let pid = leave_process(&ada).await;
    rig.set_agent(json!({ "idle_seconds": 1, "idle_mode": "stop" })).await;
    until_stopped(&ada).await;
    until_gone(pid).await;
}

pub(super) async fn a_home_outlasts_its_box_and_goes_with_its_member(rig: &Rig) {
    let ada = rig.add_member("ada").await;
    ada.sh(
        "mkdir -p a/shut; echo kept > a/shut/note; ln -s a/shut/note link; chmod 0 a/shut; touch /tmp/lost",
    )
    .await;
    ada.stop_box().await;
    assert_eq!(ada.sh("chmod 700 a/shut; cat link; chmod 0 a/shut; ls /tmp").await, "kept");

    let (id, pid) = (box_of(&ada).await["id"].as_str().unwrap().to_owned(), leave_process(&ada).await);
    assert!(rig.has_home(&id));
    rig.operator().delete("/api/v1/members/ada").await.ok();
    until_gone(pid).await;
    eventually("the home is deleted", async || (!rig.has_home(&id)).then_some(())).await;
    assert_eq!(rig.add_member("ada").await.sh("ls").await, "");
}

pub(super) async fn a_box_that_dies_says_so_and_starts_again(rig: &Rig) {
    let ada = rig.add_member("ada").await;
    let run = ada.sh(&format!("echo kept > note; {RUN_NAME}")).await;
    let guest = guest_of(&ada).await;
    let kill = async {
        eventually("the command runs", async || (ada.sh("ls").await.contains("begun")).then_some(())).await;
        processes::kill(guest);
    };
    let (answer, ()) = tokio::join!(try_to_run(&ada, "touch begun; busybox sleep 600"), kill);
    assert!(answer.problem(502).contains("stopped unexpectedly"));

    until_stopped(&ada).await;
    assert_ne!(ada.sh(RUN_NAME).await, run);
    assert_eq!(ada.sh("cat note").await, "kept");
}

pub(super) async fn a_new_orchestrator_adopts_a_box_with_its_idle_time(rig: &Rig) {
    let (ada, bob) = (rig.add_member("ada").await, rig.add_member("bob").await);
    let (run, pid) = (ada.sh(RUN_NAME).await, leave_process(&ada).await);
    rig.restart_orchestrator().await;
    assert_eq!(box_of(&ada).await["state"], "running");
    assert_eq!(ada.sh(RUN_NAME).await, run);
    ada.stop_box().await;
    assert!(!processes::is_alive(pid));

    // The command holds the box until it is cut off, and no later hold tells the new orchestrator the time.
    let pid = leave_process(&bob).await;
    let holding = crate::lifecycle::attach(&bob, false).await;
    rig.set_agent(json!({ "idle_seconds": 2, "idle_mode": "stop" })).await;
    drop(holding);
    rig.restart_orchestrator().await;
    until_gone(pid).await;
}

pub(super) async fn a_box_with_an_older_guest_ends_its_work_and_then_starts_anew(rig: &Rig) {
    let ada = rig.add_member("ada").await;
    let (run, pid) = (ada.sh(RUN_NAME).await, leave_process(&ada).await);
    let work = try_to_run(&ada, "touch begun; until [ -e go ]; do busybox sleep 0.1; done; echo done");
    let upgrade = async {
        eventually("the command runs", async || (ada.sh("ls").await.contains("begun")).then_some(())).await;
        rig.set_agent(json!({ "idle_seconds": 2, "idle_mode": "hibernate" })).await;
        rig.backdate_guest(box_of(&ada).await["id"].as_str().unwrap());
        rig.restart_orchestrator().await;
        assert_eq!(ada.sh(RUN_NAME).await, run);
        ada.sh("touch go").await;
    };
    assert_eq!(tokio::join!(work, upgrade).0.ok()["stdout"], "done\n");

    // A box of this version would hibernate, and keep the process.
    until_gone(pid).await;
    assert_ne!(ada.sh(RUN_NAME).await, run);
    assert_eq!(ada.sh("ls go").await, "go");
}

/// A process that is left behind becomes the guest's child.
async fn guest_of(member: &Client) -> u32 {
    let pid = leave_process(member).await;
    let parent = || processes::status(pid, "PPid")?.parse().ok();
    let is_guest = |&parent: &u32| processes::status(parent, "NSpid").is_some_and(|ids| ids.ends_with("\t1"));
    eventually("the process is an orphan", async || parent().filter(is_guest)).await
}
