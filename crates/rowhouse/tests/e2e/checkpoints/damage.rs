//! A restore is all or nothing, whatever goes wrong.

use std::fs;
use std::path::Path;

use rowhouse_testkit::{Client, Stack, eventually, needs, processes};
use rustix::process::Signal;
use serde_json::Value;

use super::{SURVEY, begin_restore, entries, home_of, names, objects, restore, save};
use crate::cli::run;
use crate::crashes::await_return;
use crate::ledger::items;

/// Nanoseconds and inodes too, which show that a file has not been written again.
const IDENTITIES: &str = "find . -mindepth 1 -printf '%p %i %T@\\n' | sort";

async fn exactly(member: &Client) -> String {
    member.sh(&format!("{SURVEY}; {IDENTITIES}")).await
}

fn flip_a_bit(file: &Path) {
    let mut bytes = fs::read(file).unwrap();
    let at = bytes.len() * 3 / 4;
    bytes[at] ^= 1;
    fs::write(file, bytes).unwrap();
}

#[tokio::test]
async fn a_damaged_chunk_leaves_the_home_as_it_was_and_is_never_relied_on_again() {
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    save(&ada, "empty").await;
    let older = objects(&stack);
    ada.sh("head -c 1M /dev/urandom >large").await;
    let saved = ada.sh(SURVEY).await;
    save(&ada, "full").await;
    let new: Vec<_> = objects(&stack).into_iter().filter(|object| !older.contains(object)).collect();
    let [(_, pack), (_, manifest)] = &new[..] else { panic!("{new:?}") };

    // The present shares a damaged chunk, and is about to be replaced.
    flip_a_bit(pack);
    let present = restore(&ada, "empty").await["saved"].take();
    assert!(present["added_bytes"].as_u64() > Some(1 << 20), "{present}");
    // That has stored the chunk again, for the older checkpoint too.
    run(ada.command(), "box restore full --discard-present").await.ok();
    assert_eq!(ada.sh(SURVEY).await, saved);

    ada.sh("rm large; echo since >note").await;
    let (as_it_was, checkpoints) = (exactly(&ada).await, names(&ada).await);
    eventually("the damaged pack has gone", async || (!pack.exists()).then_some(())).await;
    let pack = &objects(&stack)[0].1;
    let cut_short = |file: &Path| fs::write(file, &fs::read(file).unwrap()[..100_000]).unwrap();
    let remove = |file: &Path| fs::remove_file(file).unwrap();
    let harms: [fn(&Path); 4] = [flip_a_bit, cut_short, remove, flip_a_bit];
    for (file, harm) in [pack, pack, pack, manifest].into_iter().zip(harms) {
        let sound = fs::read(file).unwrap();
        harm(file);
        run(ada.command(), "box restore full").await.fails_with("damaged or missing");
        assert_eq!((exactly(&ada).await, names(&ada).await), (as_it_was.clone(), checkpoints.clone()));
        assert!(stack.log().contains(file.file_name().unwrap().to_str().unwrap()));
        fs::write(file, sound).unwrap();
    }
    // Nothing was cleared away while it could not be read.
    restore(&ada, "full").await;
    assert_eq!(ada.sh(SURVEY).await, saved);
}

fn is_unpacking(home: &Path) -> bool {
    entries(home).iter().any(|stage| stage.join("filled/.files.in-transit").exists())
}

/// There must be one.
fn guests(stack: &Stack) -> Vec<u32> {
    let is_a_guest = |pid: &u32| processes::status(*pid, "NSpid").is_some_and(|ids| ids.ends_with("\t1"));
    let all = processes::descendants(stack.service("orchestrator").unwrap());
    let guests: Vec<_> = all.into_iter().filter(is_a_guest).collect();
    assert!(!guests.is_empty());
    guests
}

async fn audited(stack: &Stack, action: &str) -> usize {
    items(&stack.operator(), "audit").await.iter().filter(|record| record["action"] == action).count()
}

/// Begins a restore, and freezes a service while the checkpoint is being unpacked. Gives the operation.
async fn freeze_in_mid_restore(stack: &Stack, member: &Client, checkpoint: &Value, service: &str) -> Value {
    let (home, pid) = (home_of(stack, member).await, stack.service(service).unwrap());
    loop {
        let operation = begin_restore(member, checkpoint).await;
        let path = format!("/api/v1/operations/{}", operation["id"].as_str().unwrap());
        while !is_unpacking(&home) && member.get(&path).await.ok()["state"] == "running" {}
        processes::signal(pid, Signal::STOP);
        if is_unpacking(&home) {
            return operation;
        }
        // This test was too slow, so it takes the restore back.
        processes::signal(pid, Signal::CONT);
        let ended = member.await_operation(&operation).await;
        restore(member, ended["result"]["saved"]["id"].as_str().unwrap()).await;
    }
}

#[tokio::test]
async fn a_kill_in_mid_restore_leaves_the_home_as_it_was_or_wholly_restored() {
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    ada.sh("mkdir kept; echo old >kept/note; head -c 60M /dev/zero >large").await;
    let (saved, checkpoint) = (ada.sh(SURVEY).await, save(&ada, "first").await);
    ada.sh("rm large; echo new >kept/note; echo new >other").await;
    let (as_it_was, home) = (ada.sh(SURVEY).await, home_of(&stack, &ada).await);

    let (operation, edge) =
        (freeze_in_mid_restore(&stack, &ada, &checkpoint, "edge").await, stack.service("edge").unwrap());
    processes::kill(edge);
    await_return(&stack, "edge", edge).await;
    eventually("the stage goes with no start of the box", async || (entries(&home).len() == 2).then_some(()))
        .await;
    assert_eq!(ada.await_operation(&operation).await["state"], "interrupted");
    assert_eq!(ada.sh(SURVEY).await, as_it_was);

    let operation = freeze_in_mid_restore(&stack, &ada, &checkpoint, "edge").await;
    let orchestrator = stack.service("orchestrator").unwrap();
    guests(&stack).into_iter().for_each(processes::kill);
    processes::signal(stack.service("edge").unwrap(), Signal::CONT);
    assert_eq!(ada.await_operation(&operation).await["state"], "failed");
    assert_eq!(ada.sh(SURVEY).await, as_it_was);

    // The decision takes no orchestrator, and putting the files in place does.
    let decisions = async || audited(&stack, "box.restore").await;
    let before = decisions().await;
    freeze_in_mid_restore(&stack, &ada, &checkpoint, "orchestrator").await;
    eventually("the restore is decided", async || (decisions().await > before).then_some(())).await;
    assert!(home.join("other").exists());
    let edge = stack.service("edge").unwrap();
    [edge, orchestrator].into_iter().for_each(processes::kill);
    await_return(&stack, "orchestrator", orchestrator).await;
    await_return(&stack, "edge", edge).await;
    assert_eq!(ada.sh(SURVEY).await, saved);
}

#[tokio::test]
async fn a_reset_waits_for_a_restore() {
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    ada.sh("head -c 60M /dev/zero >large").await;
    let (checkpoint, home) = (save(&ada, "first").await, home_of(&stack, &ada).await);

    let operation = freeze_in_mid_restore(&stack, &ada, &checkpoint, "edge").await;
    let tell_guests = |signal| guests(&stack).into_iter().for_each(|pid| processes::signal(pid, signal));
    tell_guests(Signal::STOP);
    processes::signal(stack.service("edge").unwrap(), Signal::CONT);
    let thaw = async {
        eventually("the reset has begun", async || (audited(&stack, "box.reset").await > 0).then_some(()))
            .await;
        tell_guests(Signal::CONT);
    };
    tokio::join!(run(ada.command(), "box reset --yes"), thaw).0.ok();
    assert_eq!(ada.await_operation(&operation).await["state"], "succeeded");
    assert!(!home.exists());
}

#[tokio::test]
async fn a_full_disk_in_mid_restore_leaves_the_home_as_it_was() {
    if !needs("root", processes::is_root()) {
        return;
    }
    // The homes are on a file system of 16 MiB, which only this server sees.
    let plan = Stack::plan();
    let (up, homes) = (plan.up_command(), plan.data_path().join("boxes"));
    fs::create_dir_all(&homes).unwrap();
    let script = r#"mount -t tmpfs -o size=16m,mode=700,uid=65530 none "$0" && exec "$@""#;
    let mut command = std::process::Command::new("unshare");
    command.args(["--mount", "sh", "-c", script]).arg(&homes).arg(up.get_program()).args(up.get_args());
    command.env_clear().envs(up.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let stack = plan.start_with(command).await;
    let ada = stack.add_member("ada").await;
    assert_eq!(ada.sh("df --output=size -BM . | tail -1").await.trim(), "16M");

    ada.sh("head -c 10M /dev/zero >large").await;
    let saved = ada.sh(SURVEY).await;
    save(&ada, "first").await;
    ada.sh("echo since >note").await;
    let as_it_was = exactly(&ada).await;
    run(ada.command(), "box restore first").await.fails_with("no room");
    assert_eq!(exactly(&ada).await, as_it_was);

    run(ada.command(), "box reset --yes").await.ok();
    restore(&ada, "first").await;
    assert_eq!(ada.sh(SURVEY).await, saved);
}
