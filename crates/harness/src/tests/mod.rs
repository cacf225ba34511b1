//! The loop between a stand-in edge, gateway and dispatcher, for the orders of events that a whole stack
//! cannot be made to produce on demand.

mod rig;

use rowhouse_contract::limits::{CHUNK_BYTES, TOOL_DELTA_BYTES};
use rowhouse_contract::proto::turn_output::Kind as Output;
use rowhouse_contract::proto::{Fault, TurnOutcome};
use rowhouse_llm::gateway_error_body;
use serde_json::json;
use tokio::sync::mpsc;

use self::rig::{Rig, calls, says};
use crate::LiveOutput;

#[tokio::test]
async fn tools_wait_for_their_call_to_be_stored_and_then_run_together() {
    let mut rig = Rig::start(5).await;
    rig.request().await.stream(&calls(&[("meet", "{}"), ("meet", "{}")])).await;
    assert!(matches!(rig.output().await, Output::Assistant(reply) if reply.seen_through == 1));
    // One thread runs the test and the turn, so this is time enough for a tool to start.
    tokio::task::yield_now().await;
    assert_eq!(rig.tools_started(), 0);

    rig.stored().await;
    let next = rig.request().await;
    assert_eq!(next.contents(), ["Go.", "", "met", "met"]);
    next.stream(&says("Done.")).await;
    assert_eq!(rig.finish().await, ["result met", "result met", "text Done.", "reply Done.", "Completed"]);
}

#[tokio::test]
async fn a_call_that_is_not_offered_or_does_not_parse_does_not_run() {
    let mut rig = Rig::start(1).await;
    rig.request().await.stream(&calls(&[("hidden", "{}"), ("meet", "{oops"), ("meet", "[]")])).await;
    let told = rig.finish().await;
    assert!(told[1].contains("no tool called `hidden`"), "{told:?}");
    assert!(told[2..4].iter().all(|result| result.contains("not a JSON object")), "{told:?}");
    assert_eq!((told[4].as_str(), rig.tools_started()), ("StepLimit", 0));
}

#[tokio::test]
async fn a_steer_during_the_final_reply_makes_one_more_step() {
    let mut rig = Rig::start(5).await;
    let first = rig.request().await;
    rig.steer(2, "Also this.").await;
    first.stream(&says("One.")).await;
    assert_eq!(rig.store_reply().await.seen_through, 1);
    let second = rig.request().await;
    assert_eq!(second.contents(), ["Go.", "One.", "Also this."]);
    second.stream(&says("Two.")).await;
    assert_eq!(rig.store_reply().await.seen_through, 2);
    assert_eq!(rig.finish().await, ["Completed"]);
}

#[tokio::test]
async fn a_cancel_during_a_reply_hangs_up_on_the_model() {
    let mut rig = Rig::start(5).await;
    let request = rig.request().await;
    rig.cancel().await;
    request.hung_up().await;
    assert_eq!(rig.finish().await, ["Cancelled"]);
}

#[tokio::test]
async fn a_cancel_before_the_call_is_stored_runs_no_tool() {
    let mut rig = Rig::start(5).await;
    rig.request().await.stream(&calls(&[("wait", "{}")])).await;
    assert!(matches!(rig.output().await, Output::Assistant(_)));
    rig.cancel().await;
    assert_eq!((rig.finish().await, rig.tools_started()), (vec!["Cancelled".to_owned()], 0));
}

#[tokio::test]
async fn a_cancel_during_a_tool_keeps_its_result() {
    let mut rig = Rig::start(5).await;
    rig.request().await.stream(&calls(&[("wait", "{}")])).await;
    rig.store_reply().await;
    assert!(matches!(rig.output().await, Output::Delta(delta) if delta.text == "waiting"));
    rig.cancel().await;
    assert_eq!(rig.finish().await, ["result stopped", "Cancelled"]);
}

#[tokio::test]
async fn a_turn_that_nobody_listens_to_ends() {
    let mut rig = Rig::start(5).await;
    let request = rig.request().await;
    rig.stop_listening();
    request.hung_up().await;
}

#[tokio::test]
async fn a_broker_that_restarts_before_or_during_a_reply_is_waited_for() {
    let mut rig = Rig::start(5).await;
    drop(rig.request().await);
    assert!(
        matches!(rig.output().await, Output::Notice(text) if text.contains("broker") && text.contains("1 of 5"))
    );
    rig.request().await.stream(&says("Half")[..1]).await;
    rig.request().await.stream(&says("Whole")).await;
    let cut = "notice The model's reply broke off before its end. Trying again in 1 s (2 of 5).";
    assert_eq!(rig.finish().await, ["text Half", cut, "text Whole", "reply Whole", "Completed"]);
}

#[tokio::test]
async fn retries_are_bounded_and_end_in_the_gateway_s_own_words() {
    let (mut rig, fault) = (Rig::start(5).await, Fault::new("It is down.", "Start it."));
    for _ in 0..6 {
        rig.request().await.refuse(502, 0, &gateway_error_body(&fault)).await;
    }
    for retry in 1..=5 {
        assert_eq!(
            rig.output().await,
            Output::Notice(format!("It is down. Trying again in 0 s ({retry} of 5)."))
        );
    }
    let Output::End(end) = rig.output().await else { panic!("the turn goes on") };
    assert_eq!((end.outcome(), end.fault), (TurnOutcome::Failed, Some(fault)));
}

#[tokio::test]
async fn a_long_retry_after_ends_the_turn_and_a_short_one_can_be_cancelled() {
    let body = json!({"error": {"message": "Slow down."}}).to_string();
    let mut rig = Rig::start(5).await;
    rig.request().await.refuse(429, 600, &body).await;
    assert!(rig.finish().await[0].ends_with("Try again in 10 minutes, as the provider asks."));

    let mut rig = Rig::start(5).await;
    rig.request().await.refuse(429, 60, &body).await;
    assert!(matches!(rig.output().await, Output::Notice(text) if text.contains("in 60 s")));
    rig.cancel().await;
    assert_eq!(rig.finish().await, ["Cancelled"]);
}

#[test]
fn live_output_is_bounded_and_stops_at_the_result() {
    let (outputs, mut received) = mpsc::channel(64);
    let (live, closed) =
        (LiveOutput::new(outputs.downgrade(), "a".into()), LiveOutput::new(outputs.downgrade(), "b".into()));
    closed.close();
    closed.push("late");
    live.push(&"a".repeat(TOOL_DELTA_BYTES + 1));
    live.push("more");
    let sizes: Vec<_> = std::iter::from_fn(|| match received.try_recv().ok()?.kind? {
        Output::Delta(delta) => Some(delta.text.len()),
        _ => None,
    })
    .collect();
    assert_eq!(sizes, [CHUNK_BYTES; TOOL_DELTA_BYTES / CHUNK_BYTES]);
}
