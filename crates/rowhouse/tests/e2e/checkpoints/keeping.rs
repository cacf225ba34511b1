//! The timer, and how much is kept for how long.

use std::time::Duration;

use rowhouse_testkit::{Client, Stack, eventually};
use serde_json::json;

use super::{SURVEY, await_stored_below, names, objects, restore, save, status};
use crate::cli::run;
use crate::ledger::items;

/// Lets the timer fire once, and waits for what that has begun.
async fn an_hour_passes(stack: &Stack, member: &Client) {
    let due = status(member).await["next_at"].take();
    stack.clock().advance(Duration::from_mins(61));
    eventually("the timer moves on", async || (status(member).await["next_at"] != due).then_some(())).await;
}

async fn await_newer_than(member: &Client, newest: Option<&String>) -> Vec<String> {
    eventually("the timer has made one", async || {
        Some(names(member).await).filter(|all| all.first() != newest)
    })
    .await
}

#[tokio::test]
async fn the_timer_skips_a_box_that_has_not_run_and_keeps_only_its_newest() {
    let stack = Stack::plan().movable_clock().start().await;
    let ada = stack.add_member("ada").await;
    save(&ada, "named").await;
    ada.sh("head -c 1M /dev/urandom >large").await;
    ada.stop_box().await;
    for bad in ["--every 0", "--every 721", "--keep 0", "--keep 101"] {
        run(ada.command(), &format!("box checkpoints timer {bad}")).await.fails_with("must be from 1 to");
    }
    let set = run(ada.command(), "box checkpoints timer --every 1 --keep 2").await;
    assert!(set.ok().contains("every 1 h, keeping 2"), "{set:?}");
    let first = await_newer_than(&ada, Some(&"named".to_owned())).await;
    assert!(first[0].starts_with("timer-"), "{first:?}");

    // A round ends before the next begins, so by the second the first has surely made none.
    for _ in 0..2 {
        an_hour_passes(&stack, &ada).await;
    }
    assert_eq!(names(&ada).await, first);

    ada.sh("rm large; echo second >note").await;
    an_hour_passes(&stack, &ada).await;
    let second = await_newer_than(&ada, first.first()).await;
    assert_eq!(second[1..], first);
    // It has run on, with no new request.
    an_hour_passes(&stack, &ada).await;
    let third = await_newer_than(&ada, second.first()).await;
    assert_eq!(third[1..], [second[0].as_str(), "named"]);
    await_stored_below(&stack, &ada, 100_000).await;

    run(stack.command(), "quota set checkpoint_mib 1").await.ok();
    ada.sh("head -c 1100K /dev/urandom >large").await;
    an_hour_passes(&stack, &ada).await;
    let trouble =
        eventually("the failure shows", async || status(&ada).await["trouble"].as_str().map(str::to_owned));
    assert!(trouble.await.contains("quota of 1 MiB"));
    run(ada.command(), "box checkpoints timer --off").await.ok();
    assert_eq!((status(&ada).await["timer"].take(), names(&ada).await), (json!(null), third));
}

#[tokio::test]
async fn what_only_a_deleted_checkpoint_had_is_erased_and_all_go_with_their_member() {
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    run(stack.command(), "quota set disk_mib 100").await.ok();
    assert_eq!(status(&ada).await["quota_bytes"], 400 << 20);
    run(stack.command(), "quota set checkpoint_mib 5").await.ok();
    // They share a pack, of which the second is too small a part for it to be written anew but for a deletion.
    ada.sh("head -c 3M /dev/urandom >kept; head -c 800K /dev/urandom >regretted").await;
    save(&ada, "first").await;
    ada.sh("rm regretted").await;
    let saved = ada.sh(SURVEY).await;
    save(&ada, "second").await;

    ada.sh("head -c 1400K /dev/urandom >more").await;
    run(ada.command(), "box checkpoint third").await.fails_with("quota of 5 MiB");
    run(ada.command(), "box restore second").await.fails_with("could not be saved first");
    ada.sh("test -e more").await;
    run(ada.command(), "box checkpoints remove first").await.ok();
    await_stored_below(&stack, &ada, 3200 << 10).await;
    restore(&ada, "second").await;
    assert_eq!(ada.sh(SURVEY).await, saved);

    // An agent cannot end all checkpoints with one deep folder, and no restore loses that unasked.
    ada.sh("mkdir -p $(printf 'd/%.0s' $(seq 513))").await;
    assert_eq!(save(&ada, "deep").await["left_out"], 1);
    run(ada.command(), "box restore second").await.fails_with("lie too deep");
    run(ada.command(), "box restore second --discard-present").await.ok();
    assert_eq!(ada.sh(SURVEY).await, saved);

    for _ in 0..6 {
        restore(&ada, "second").await;
    }
    let presents = items(&ada, "checkpoints").await.into_iter().filter(|it| it["kind"] == "before_restore");
    assert_eq!(presents.count(), 5);
    stack.operator().delete("/api/v1/members/ada").await.ok();
    eventually("her objects have gone", async || objects(&stack).is_empty().then_some(())).await;
}
