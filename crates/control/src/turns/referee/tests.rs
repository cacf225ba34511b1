use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::turns::tests::outputs::{
    compaction, delta, end, reply, result, side_call, side_result, tool_delta,
};

/// With a step limit of three, after the prompt with `seq` 5.
fn referee() -> Referee {
    let mut referee =
        Referee::new(Model { id: "model_1".into(), name: "real".into(), ..Model::default() }, 3);
    referee.begin_run(5);
    referee
}

fn judge(referee: &mut Referee, kind: Kind) -> Result<Ruling> {
    referee.judge(TurnOutput { kind: Some(kind) })
}

#[test]
fn a_box_falls_back_only_down_its_chain_and_is_stamped_so() {
    let model = |name: &str| Model { id: name.into(), name: name.into(), ..Model::default() };
    let mut referee = Referee::new(Model { fallbacks: vec![model("b"), model("c")], ..model("a") }, 3);
    let to = |id: &str| Kind::Fallback(proto::Fallback { model_id: id.into(), cause: "Down.".into() });
    assert!(judge(&mut referee, to("other")).is_err());
    let notice = EventBody::Notice { text: "Switched from `a` to `c`. Down.".into() };
    assert_eq!(judge(&mut referee, to("c")).unwrap(), Ruling::Store(notice));
    assert!(judge(&mut referee, to("b")).is_err());
    let Ok(Ruling::Reply(entry)) = judge(&mut referee, reply("Hi", &[])) else { panic!("it is a reply") };
    assert!(matches!(entry.body, EventBody::Assistant { model, .. } if model == "c"));
}

#[test]
fn each_breach_ends_the_turn_at_that_output() {
    let (half, completed) = ("x".repeat(REPLY_BYTES / 2 + 1), || end(TurnOutcome::Completed));
    let many: Vec<String> = (0..=TOOL_CALLS_PER_REPLY).map(|call| call.to_string()).collect();
    let many: Vec<&str> = many.iter().map(String::as_str).collect();
    let hidden =
        AssistantMessage { replay: half.clone(), reasoning: half.clone(), ..AssistantMessage::default() };
    let cases = [
        (vec![result("a", "")], "no open tool call"),
        (vec![reply("", &["a"]), result("b", "")], "no open tool call"),
        (vec![reply("", &["a"]), result("a", ""), result("a", "")], "no open tool call"),
        (vec![reply("", &["a", "a"])], "id of its own"),
        (vec![reply("", &["a"]), result("a", ""), reply("", &["a"])], "id of its own"),
        (vec![reply("", &[""])], "id of its own"),
        (vec![reply("", &[&"a".repeat(CALL_ID_BYTES + 1)])], "id of its own"),
        (vec![reply("", &["a"]), reply("", &[])], "before its tool calls"),
        (vec![reply("", &["a"]), delta("early")], "before its tool calls"),
        (vec![reply("", &many)], "too large"),
        (vec![Kind::Assistant(hidden)], "too large"),
        (vec![delta(&half), delta(&half)], "too large"),
        (vec![reply("1", &[]), reply("2", &[]), reply("3", &[]), reply("4", &[])], "step limit of 3"),
        (vec![reply("1", &[]), reply("2", &[]), reply("3", &[]), delta("4")], "step limit of 3"),
        (vec![completed()], "complete before it was"),
        (vec![reply("", &["a"]), completed()], "complete before it was"),
        (vec![reply("1", &[]), delta("2"), completed()], "complete before it was"),
        (vec![end(TurnOutcome::Failed)], "without saying why"),
        (vec![Kind::Delta(proto::Delta { kind: 99, text: "a".into(), call_id: "".into() })], "no known kind"),
        (vec![reply("", &["a"]), compaction(1)], "compacted before"),
        (vec![compaction(1), completed()], "complete before it was"),
        (vec![side_call("a", "s")], "side call for no open tool call"),
        (vec![side_call("", "s"), side_call("", "s")], "id of its own"),
        (vec![reply("", &["a"]), side_call("a", "s"), result("s", "")], "no open tool call"),
        (vec![reply("", &["a"]), side_result("a")], "no open tool call"),
        (vec![side_call("", "s"), side_result("s"), side_result("s")], "no open tool call"),
        (vec![Kind::Notice("again".into()); TURN_NOTICES + 1], "too many notices"),
    ];
    for (index, (mut outputs, expected)) in cases.into_iter().enumerate() {
        let (mut referee, last) = (referee(), outputs.pop().unwrap());
        assert!(outputs.into_iter().all(|output| judge(&mut referee, output).is_ok()), "case {index}");
        let error = judge(&mut referee, last).err().map(|error| error.to_string());
        assert!(error.as_ref().is_some_and(|error| error.contains(expected)), "case {index}: {error:?}");
    }
}

#[test]
fn a_box_cannot_say_which_model_wrote_a_reply_or_claim_a_message_it_was_not_sent() {
    let mut referee = referee();
    assert!(referee.shows_message(7) && !referee.shows_message(5));
    let forged = AssistantMessage {
        model_id: "another".into(),
        seen_through: u64::MAX,
        ..AssistantMessage::default()
    };
    let Ok(Ruling::Reply(entry)) = judge(&mut referee, Kind::Assistant(forged)) else { panic!("not stored") };
    assert_eq!(
        entry.context,
        Some(ReplyContext { model_id: "model_1".into(), replay: "".into(), seen_through: 7 })
    );
}

#[test]
fn a_tool_s_output_is_cut_to_its_bounds() {
    let mut referee = referee();
    judge(&mut referee, reply("", &["a"])).unwrap();
    assert_eq!(judge(&mut referee, tool_delta("other", "x")).unwrap(), Ruling::Ignore);
    assert!(matches!(
        judge(&mut referee, tool_delta("a", &"x".repeat(TOOL_DELTA_BYTES))),
        Ok(Ruling::Show(_))
    ));
    assert_eq!(judge(&mut referee, tool_delta("a", "x")).unwrap(), Ruling::Ignore);
    let expected = EventBody::ToolResult {
        call_id: "a".into(),
        output: "x".repeat(TOOL_OUTPUT_BYTES),
        is_error: false,
        attachments: Vec::new(),
    };
    assert!(judge(&mut referee, result("a", &"x".repeat(1 << 20))).unwrap() == Ruling::Store(expected));
}

#[test]
fn a_flood_of_what_is_ignored_or_allowed_still_ends_the_turn() {
    let big = "x".repeat(REPLY_BYTES);
    let floods = [
        (tool_delta("none", &big), TURN_DELTA_BYTES / REPLY_BYTES),
        (reply(&big, &[]), TURN_STORED_BYTES / REPLY_BYTES),
        (reply("", &[]), TURN_EVENTS),
        (compaction(1), TURN_EVENTS),
    ];
    for (output, allowed) in floods {
        let mut referee = Referee::new(Model::default(), u32::MAX);
        let refusal = (0..=allowed).find_map(|_| judge(&mut referee, output.clone()).err());
        assert!(matches!(refusal, Some(Error::TurnTooLong)));
    }
}

fn outputs() -> impl Strategy<Value = Kind> {
    prop_oneof![
        prop::collection::vec("[a-f]", 0..3)
            .prop_map(|ids| reply("", &ids.iter().map(String::as_str).collect::<Vec<_>>())),
        "[a-f]".prop_map(|id| result(&id, "")),
        "[a-f]".prop_map(|id| tool_delta(&id, "x")),
        Just(delta("x")),
        Just(end(TurnOutcome::Completed)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_sent_the_log_pairs_each_result_with_one_call(outputs in prop::collection::vec(outputs(), 0..12)) {
        let (mut referee, mut open, mut replies) = (referee(), Vec::new(), 0);
        for ruling in outputs.into_iter().map_while(|output| judge(&mut referee, output).ok()) {
            match ruling {
                Ruling::Reply(Entry { body: EventBody::Assistant { tool_calls, .. }, .. }) => {
                    replies += 1;
                    prop_assert!(open.is_empty() && replies <= 3);
                    open = tool_calls;
                }
                Ruling::Store(EventBody::ToolResult { call_id, .. }) => {
                    prop_assert_eq!(open.extract_if(.., |call| call.id == call_id).count(), 1);
                }
                Ruling::End(_) => prop_assert!(open.is_empty() && replies > 0),
                _ => {}
            }
        }
    }
}
