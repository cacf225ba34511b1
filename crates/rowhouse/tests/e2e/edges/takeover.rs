//! An edge dies, freezes, comes or goes, and so does the database.

use rowhouse_testkit::{Client, Reply, eventually, processes};
use rustix::process::Signal;
use serde_json::json;

use super::{Pair, Second};
use crate::conversations::{Follower, types};
use crate::crashes::TOOL;
use crate::operations::{begin_pull, path_of, stalling_image};

const JOB_HOLDERS: &str = "SELECT edge_id FROM leases WHERE name IN ('upkeep', 'discarded boxes')";

#[tokio::test]
async fn a_killed_edges_turn_is_ended_by_another_and_the_client_resumes_there() {
    let Some(mut pair) = Pair::start().await else { return };
    let [survivor, doomed] = pair.member("ada").await;
    let (conversation, other) = (doomed.new_conversation().await, survivor.new_conversation().await);
    let mut follower = Follower::join(&doomed, &conversation, None).await;
    doomed.send(&conversation, &format!("run: {TOOL}")).await;
    let mut seen = vec![follower.next_event().await, follower.next_event().await];
    survivor.sh("until [ -s runs ]; do sleep 0.02; done").await;
    doomed.send(&conversation, "say: steered").await;
    let (reply, gate) = Reply::text("not disturbed").pause_after(1);
    pair.model.push(reply);
    let receipt = survivor.send(&other, "Hello.").await;

    // An operation is cancelled from another edge, and ended by that one when its own is gone.
    let (operator, source) = (pair.first.operator(), stalling_image().await);
    let token = operator.post("/api/v1/tokens", json!({})).await.ok();
    let at_second = Client::new(&pair.second.url, token["token"].as_str());
    let (cancelled, lost) =
        (begin_pull(&at_second, "a", &source).await, begin_pull(&at_second, "b", &source).await);
    operator.post(&format!("{}/cancel", path_of(&cancelled)), json!({})).await.ok();
    assert_eq!(operator.await_operation(&cancelled).await["state"], "cancelled");

    pair.second.signal(Signal::KILL);
    assert_eq!(operator.await_operation(&lost).await["state"], "interrupted");
    seen.extend(Follower::join(&survivor, &conversation, Some(2)).await.until_end().await.1);
    assert_eq!(types(&seen), ["user", "assistant", "user", "tool_result", "turn_ended"]);
    assert_eq!([&seen[3]["is_error"], &seen[4]["outcome"]], [&json!(true), &json!("interrupted")]);
    assert_eq!(seen, survivor.events(&conversation).await);
    assert_eq!(survivor.chat_in(&conversation, "say: again").await.answer(), "again");
    assert_eq!(survivor.sh("cat runs").await, "ran");

    // An edge that starts, and one that is told to stop, end no turn but their own.
    pair.second.child.wait().unwrap();
    pair.second = Second::start(&pair.first, &pair.database).await;
    let leaving = pair.second.client(&survivor).send(&conversation, "run: sleep 600").await;
    pair.second.signal(Signal::TERM);
    assert!(pair.second.child.wait().unwrap().success());
    assert_eq!(survivor.finish(&conversation, &leaving).await.end()["outcome"], "interrupted");
    assert_eq!(pair.rows("SELECT id FROM edges").len(), 1);
    gate.open();
    assert_eq!(survivor.finish(&other, &receipt).await.answer(), "not disturbed");
}

#[tokio::test]
async fn a_frozen_edge_that_has_lost_its_turn_stores_nothing_and_starts_no_tool() {
    let Some(pair) = Pair::start().await else { return };
    let [awake, frozen] = pair.member("ada").await;
    let conversation = frozen.new_conversation().await;
    let tool = json!({ "command": "echo ran >> runs" });
    let (reply, gate) = Reply::text("one two").and_tool("shell", tool).pause_after(1);
    pair.model.push(reply);
    let mut follower = Follower::join(&frozen, &conversation, None).await;
    let receipt = frozen.send(&conversation, "go").await;
    follower.until_draft("one").await;

    // The whole reply is waiting for the edge when it wakes.
    pair.second.signal(Signal::STOP);
    gate.open();
    assert_eq!(awake.finish(&conversation, &receipt).await.end()["outcome"], "interrupted");
    awake.chat_in(&conversation, "say: meanwhile").await;
    let before = awake.events(&conversation).await;
    pair.second.signal(Signal::CONT);

    let seen = [follower.until_end().await.1, follower.until_end().await.1].concat();
    assert_eq!(seen, before[1..]);
    eventually("the edge is back", async || (pair.rows("SELECT id FROM edges").len() == 2).then_some(()))
        .await;
    let next = frozen.chat_in(&conversation, "run: ls").await;
    assert!(!next.answer().contains("runs"));
    assert_eq!(awake.events(&conversation).await, [before, next.events].concat());
}

#[tokio::test]
async fn one_edge_has_each_job_and_another_takes_it_over() {
    let Some(pair) = Pair::start().await else { return };
    let [_, ada] = pair.member("ada").await;
    ada.sh("echo kept > file").await;
    let holders = pair.rows(JOB_HOLDERS);
    assert!(holders.len() == 2 && holders[0] == holders[1], "{holders:?}");

    // As if the edge had stopped between deciding to delete the home and doing so.
    let holder = pair.first.service("edge").unwrap();
    processes::signal(holder, Signal::STOP);
    pair.rows("INSERT INTO discarded_boxes SELECT id, 0 FROM boxes RETURNING id");
    eventually("the other edge has both jobs, and has deleted the home", async || {
        let now = pair.rows(JOB_HOLDERS);
        let has_both = now.len() == 2 && !now.contains(&holders[0]);
        (has_both && pair.rows("SELECT id FROM discarded_boxes").is_empty()).then_some(())
    })
    .await;
    assert_eq!(ada.sh("ls").await, "");

    let successors = pair.rows(JOB_HOLDERS);
    processes::signal(holder, Signal::CONT);
    eventually("the edge is back", async || {
        pair.rows("SELECT id FROM edges").contains(&holders[0]).then_some(())
    })
    .await;
    assert_eq!(pair.rows(JOB_HOLDERS), successors);
    pair.second.signal(Signal::TERM);
    eventually("the jobs go back", async || (pair.rows(JOB_HOLDERS) == holders).then_some(())).await;
}

#[tokio::test]
async fn a_turn_waits_for_a_database_that_is_away_for_longer_than_any_lease() {
    let Some(mut pair) = Pair::start().await else { return };
    let [other, owner] = pair.member("ada").await;
    let conversation = owner.new_conversation().await;
    let (reply, gate) = Reply::text("written while it was away").pause_after(1);
    pair.model.push(reply);
    let receipt = owner.send(&conversation, "go").await;
    Follower::join(&other, &conversation, None).await.until_draft("written").await;

    pair.database.stop();
    gate.open();
    assert!(other.get("/api/v1/conversations").await.problem(503).contains("database"));
    // This is said once an edge has been deaf for as long as a lease lasts.
    eventually("both edges have lapsed", async || {
        [pair.first.log(), pair.second.log()].iter().all(|log| log.contains("hears no notices")).then_some(())
    })
    .await;
    pair.database.start_again().await;

    let turn = other.finish(&conversation, &receipt).await;
    assert_eq!((turn.answer(), turn.events.len()), ("written while it was away", 3));
    let mut follower = Follower::join(&other, &conversation, Some(3)).await;
    owner.send(&conversation, "say: heard again").await;
    assert_eq!(follower.until_end().await.1[1]["text"], "heard again");
}
