//! A workflow's run goes on at another edge when its own dies.

use rowhouse_testkit::{Reply, eventually};
use rustix::process::Signal;
use serde_json::json;

use super::Pair;
use crate::workflows::Run;

const TEXT: &str = "name = 'relay'\n\
                    [[step]]\nname = 'before'\nscript = 'echo once >> seen'\n\
                    [[step]]\nname = 'think'\nprompt = 'Go.'\n\
                    [[step]]\nname = 'after'\nscript = 'cat seen'";

#[tokio::test]
async fn a_run_whose_edge_dies_goes_on_at_the_other_after_its_last_finished_step() {
    let Some(pair) = Pair::start().await else { return };
    let [ada, at_second] = pair.member("ada").await;
    let survivor = pair.rows("SELECT edge_id FROM leases WHERE name = 'upkeep'").remove(0);

    // Either edge may claim a run, so runs are let through until the doomed one has one.
    let (run, _gate) = eventually("the doomed edge is in the middle of a run", async || {
        let ((reply, gate), calls) = (Reply::text("Thought.").pause_after(1), pair.model.requests().len());
        pair.model.push(reply);
        let run = Run::of(&at_second, TEXT).await;
        eventually("the model is called", async || (pair.model.requests().len() > calls).then_some(())).await;
        if pair.rows("SELECT edge_id FROM workflow_runs WHERE state = 'running'") != [survivor.as_str()] {
            return Some((run, gate));
        }
        gate.open();
        run.is(&ada, "succeeded: done done done").await;
        None
    })
    .await;
    pair.second.signal(Signal::KILL);

    let ended = run.is(&ada, "succeeded: done done done").await;
    assert_eq!((&ended["result"], &ended["steps"][1]["cut_offs"]), (&json!("once"), &json!(1)));
}
