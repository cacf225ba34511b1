//! Checkpoints of a box's files. `conformance` has what they may hold on each backend.

mod damage;
mod keeping;
mod moving;
mod people;

use std::fs;
use std::path::{Path, PathBuf};

use rowhouse_testkit::{Client, Stack, eventually};
use serde_json::{Value, json};

use crate::cli::run;
use crate::ledger::items;

/// Every name, mode, time and content in the home.
pub(crate) const SURVEY: &str =
    "find . -mindepth 1 -printf '%p %y %m %l %Ts\\n' | sort; find . -type f -exec sha256sum {} + | sort";

/// Gives the checkpoint.
pub(crate) async fn save(member: &Client, name: &str) -> Value {
    run(member.command(), &format!("box checkpoint --json -- {name}")).await.json()
}

/// Gives the operation's result.
pub(crate) async fn restore(member: &Client, name: &str) -> Value {
    run(member.command(), &format!("box restore --json -- {name}")).await.json()
}

/// Gives the operation.
pub(crate) async fn begin_restore(member: &Client, checkpoint: &Value) -> Value {
    member.post(&format!("{}/restore", path_of(checkpoint)), json!({})).await.ok()
}

fn path_of(checkpoint: &Value) -> String {
    format!("/api/v1/checkpoints/{}", checkpoint["id"].as_str().unwrap())
}

/// The newest first.
async fn names(member: &Client) -> Vec<String> {
    items(member, "checkpoints").await.iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

async fn status(member: &Client) -> Value {
    member.get("/api/v1/checkpoints/status").await.ok()
}

async fn home_of(stack: &Stack, member: &Client) -> PathBuf {
    stack.data().join("boxes/homes").join(status(member).await["box_id"].as_str().unwrap())
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// With their sizes, the largest first. These stacks have no other objects than those of checkpoints.
fn objects(stack: &Stack) -> Vec<(u64, PathBuf)> {
    let files = entries(&stack.data().join("edge/objects")).into_iter().flat_map(|owner| entries(&owner));
    let mut files: Vec<_> = files.filter_map(|file| Some((file.metadata().ok()?.len(), file))).collect();
    files.sort_by(|a, b| b.cmp(a));
    files
}

fn stored_bytes(stack: &Stack) -> u64 {
    objects(stack).iter().map(|(size, _)| size).sum()
}

async fn await_stored_below(stack: &Stack, member: &Client, bytes: u64) {
    eventually("storage has only what checkpoints need", async || {
        let stored = stored_bytes(stack);
        (stored < bytes && status(member).await["stored_bytes"] == stored).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_checkpoint_stores_only_what_changed_and_no_plaintext_and_a_restore_can_be_undone() {
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    ada.sh("head -c 3M /dev/urandom >large; echo dear-diary >my-private-name; echo >/tmp/same-run").await;
    let (before, first) = (ada.sh(SURVEY).await, save(&ada, "first try 取").await);
    assert_eq!(first["added_bytes"], stored_bytes(&stack));
    assert!(first["size_bytes"].as_u64() > Some(3 << 20) && stored_bytes(&stack) > 3 << 20, "{first}");

    // Noise does not compress, so only encryption hides it.
    let large = fs::read(home_of(&stack, &ada).await.join("large")).unwrap();
    let plain = [&large[1 << 20..][..24], b"dear-diary", b"my-private-name"];
    let found_in = |file: &Path| {
        let pattern = stack.scratch().join("pattern");
        let is_in = |text: &&[u8]| {
            fs::write(&pattern, text.split(|byte| *byte == b'\n').max_by_key(|line| line.len()).unwrap())
                .unwrap();
            let mut grep = std::process::Command::new("grep");
            grep.env("LC_ALL", "C").args(["-rqaFf"]).args([&pattern, file]).status().unwrap().success()
        };
        plain.iter().filter(|text| is_in(text)).count()
    };
    assert_eq!(found_in(&home_of(&stack, &ada).await), 2, "the search finds the contents where they are");
    assert_eq!(found_in(&stack.data().join("edge")), 0);

    // The box has run on, and all that follows the new file has moved in the archive.
    ada.sh("test -e /tmp/same-run && echo new >a-new-file && rm my-private-name").await;
    let (after, second) = (ada.sh(SURVEY).await, save(&ada, "second").await);
    assert!(second["added_bytes"].as_u64() < Some(1 << 20), "{second}");

    run(ada.command(), "box checkpoint second").await.fails_with("belongs to another checkpoint");
    run(ada.command(), "box restore third").await.fails_with("no checkpoint `third`");
    for name in [" ", "two\nlines", &"x".repeat(65)] {
        assert!(
            ada.post("/api/v1/checkpoints", json!({ "name": name })).await.problem(422).contains("`name`")
        );
    }

    ada.sh("echo unsaved >latest").await;
    let latest = ada.sh(SURVEY).await;
    let present = restore(&ada, "first try 取").await["saved"].take();
    assert_eq!(ada.sh(&format!("test -e /tmp/same-run && exit; {SURVEY}")).await, before);
    assert_eq!((&present["kind"], &present["made_by"]), (&json!("before_restore"), &json!("ada")));
    restore(&ada, present["name"].as_str().unwrap()).await;
    assert_eq!(ada.sh(SURVEY).await, latest);

    // A reset leaves them, and then there is no present to save.
    run(ada.command(), "box reset --yes").await.ok();
    assert_eq!(restore(&ada, "second").await["saved"], Value::Null);
    assert_eq!(ada.sh(SURVEY).await, after);
    let listed = run(ada.command(), "box checkpoints").await;
    assert_eq!(listed.ok().matches("before_restore").count(), 2, "{listed:?}");
}
