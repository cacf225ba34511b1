//! Runs the cases of `streams.txt`, and tries the bounds of a reply.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rowhouse_contract::limits::{REPLY_BYTES, TOOL_CALLS_PER_REPLY};
use rowhouse_contract::proto::{DeltaKind, Usage};
use serde_json::json;

use super::*;
use crate::{Meter, Reply, ReplyError, ReplyReader, Stop};

const REQUEST_BYTES: usize = 400;

struct Case {
    title: &'static str,
    wire: Wire,
    events: Vec<String>,
    expected: Vec<&'static str>,
    sent_back: Option<Value>,
}

impl Case {
    fn all() -> Vec<Self> {
        include_str!("streams.txt").split("\n# ").skip(1).map(Self::parse).collect()
    }

    fn parse(text: &'static str) -> Self {
        let after = |mark| text.lines().filter_map(move |line| line.strip_prefix(mark));
        Self {
            title: text.lines().next().unwrap(),
            wire: match text.split_once(':').unwrap().0 {
                "openai" => Wire::OpenAi,
                "responses" => Wire::Responses,
                _ => Wire::Anthropic,
            },
            events: after("< ").map(expand).collect(),
            expected: after("> ").filter(|line| !line.starts_with("sent back")).collect(),
            sent_back: after("> sent back ").next().map(|json| json.parse().unwrap()),
        }
    }

    fn plain(&self) -> String {
        self.events.iter().map(|data| format!("data: {data}\n\n")).collect()
    }

    /// With comments, empty events and CRLF.
    fn noisy(&self) -> String {
        self.events.iter().map(|data| format!(": wait\r\n\r\ndata:\r\n\r\ndata:{data}\r\n\r\n")).collect()
    }
}

fn expand(event: &str) -> String {
    let shorthands = [
        ("{delta: ", r#"{"choices": [{"delta": "#, "]}"),
        ("{calls: ", r#"{"choices": [{"delta": {"tool_calls": "#, "}]}"),
        ("{finish: ", r#"{"choices": [{"delta": {}, "finish_reason": "#, "]}"),
    ];
    let expanded = shorthands
        .iter()
        .find_map(|(short, start, end)| event.strip_prefix(short).map(|rest| format!("{start}{rest}{end}")));
    expanded.unwrap_or(event.to_owned())
}

/// Also checks that the deltas add up to the reply, and that the gateway's meter agrees with it.
fn read<'a>(wire: Wire, chunks: impl IntoIterator<Item = &'a [u8]>) -> Result<Reply, ReplyError> {
    let (mut reader, mut meter) = (ReplyReader::new(wire, REQUEST_BYTES), Meter::new(wire, REQUEST_BYTES));
    let mut deltas = Vec::new();
    for chunk in chunks {
        meter.push(chunk);
        deltas.extend(reader.push(chunk)?);
    }
    let (reply, last) = reader.finish()?;
    deltas.extend(last);
    let joined = |kind| {
        deltas.iter().filter(|delta| delta.kind() == kind).map(|delta| &*delta.text).collect::<String>()
    };
    assert_eq!(joined(DeltaKind::Text), reply.message.text);
    assert_eq!(joined(DeltaKind::Reasoning), reply.message.reasoning);
    assert_eq!(Some(meter.finish()), reply.message.usage);
    Ok(reply)
}

fn describe(result: Result<Reply, ReplyError>) -> Vec<String> {
    let Reply { message, stop } = match result {
        Ok(reply) => reply,
        Err(ReplyError::Refused(refusal)) => return vec![format!("error {}", refusal.fault("m").cause)],
        Err(error) => return vec![format!("error {error:?}")],
    };
    let texts = [("text", &message.text), ("reasoning", &message.reasoning)];
    let texts =
        texts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{name} {text}"));
    let calls =
        message.tool_calls.iter().map(|call| format!("call [{}] {} {}", call.id, call.name, call.arguments));
    let usage = message.usage.filter(|usage| !usage.estimated);
    let usage = usage.map(|usage| format!("usage {} {}", usage.input_tokens, usage.output_tokens));
    let stop = (stop != Stop::Finished).then(|| format!("stop {stop:?}"));
    texts.chain(calls).chain(usage).chain(stop).map(|line| line.trim_end().to_owned()).collect()
}

#[test]
fn every_case_reads_as_expected_in_any_dress() {
    for case in Case::all() {
        for stream in [case.plain(), case.noisy()] {
            for size in [1, usize::MAX] {
                assert_eq!(
                    describe(read(case.wire, stream.as_bytes().chunks(size))),
                    case.expected,
                    "{}",
                    case.title
                );
            }
        }
    }
}

#[test]
fn a_whole_reply_needs_no_events_around_it() {
    for case in Case::all().iter().filter(|case| case.title.ends_with("a whole reply")) {
        assert_eq!(describe(read(case.wire, case.events[0].as_bytes().chunks(7))), case.expected);
    }
}

#[test]
fn reasoning_is_sent_back_whole_and_only_to_its_own_model() {
    for case in Case::all() {
        let Some(expected) = &case.sent_back else { continue };
        let message = read(case.wire, [case.plain().as_bytes()]).unwrap().message;
        let sent_back = |model_id: &str| {
            let reply = AssistantMessage { model_id: model_id.to_owned(), ..message.clone() };
            let list = if case.wire == Wire::Responses { "input" } else { "messages" };
            body(&model(case.wire), &log([user("Go."), Kind::Assistant(reply)]))[list][1].take()
        };
        assert_eq!(sent_back("ours"), *expected, "{}", case.title);
        let to_another = sent_back("theirs").to_string();
        assert!(
            !["reasoning", "thinking", "signature"].iter().any(|word| to_another.contains(word)),
            "{to_another}"
        );
    }
}

#[test]
fn missing_usage_is_estimated_and_marked() {
    let stream = format!("data: {}\n\ndata: [DONE]\n\n", expand(r#"{delta: {"content": "twelve bytes"}}"#));
    let usage = read(Wire::OpenAi, [stream.as_bytes()]).unwrap().message.usage;
    assert_eq!(usage, Some(Usage { input_tokens: 100, output_tokens: 3, estimated: true }));

    let mut cut_short = Meter::new(Wire::Anthropic, REQUEST_BYTES);
    cut_short.push(b"data: {\"message\": {\"usage\": {\"input_tokens\": 9, \"output_tokens\": 1}}}\n\n");
    cut_short.push(b"data: {\"delta\": {\"text\": \"twelve bytes\"}}\n\n");
    assert_eq!(cut_short.finish(), Usage { input_tokens: 9, output_tokens: 3, estimated: true });
}

#[test]
fn a_reply_is_bounded_in_size_and_in_calls() {
    let event = |delta: Value| format!("data: {}\n\n", json!({"choices": [{ "delta": delta }]}));
    let words = event(json!({"content": "a".repeat(REPLY_BYTES / 4)}));
    assert_eq!(read(Wire::OpenAi, [words.as_bytes(); 5]), Err(ReplyError::TooLarge));
    let call = |index| event(json!({"tool_calls": [{"index": index, "function": {"name": "read"}}]}));
    let calls: String = (0..=TOOL_CALLS_PER_REPLY).map(call).collect();
    assert_eq!(read(Wire::OpenAi, [calls.as_bytes()]), Err(ReplyError::TooManyCalls));
}

#[test]
fn a_reply_of_anthropic_has_at_most_1024_blocks() {
    let block = |index: usize| {
        let start = json!({"type": "content_block_start", "index": index, "content_block": {"type": "text"}});
        format!("data: {start}\n\n")
    };
    for (blocks, is_refused) in [(1024, false), (1025, true)] {
        let stream: String = (0..blocks).map(block).collect();
        assert_eq!(read(Wire::Anthropic, [stream.as_bytes()]) == Err(ReplyError::TooLarge), is_refused);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_split_gives_the_same_result(case: Index, cuts: [Index; 4]) {
        let cases = Case::all();
        let case = case.get(&cases);
        let stream = case.noisy().into_bytes();
        let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(stream.len() + 1)).chain([0, stream.len()]).collect();
        cuts.sort_unstable();
        let chunks = cuts.windows(2).map(|ends| &stream[ends[0]..ends[1]]);
        prop_assert_eq!(read(case.wire, chunks), read(case.wire, [&stream[..]]));
    }

    #[test]
    fn a_cut_stream_is_an_error_or_the_whole_reply(case: Index, cut: Index) {
        let cases = Case::all();
        let case = case.get(&cases);
        let stream = case.plain().into_bytes();
        let content = |reply: Reply| AssistantMessage { usage: None, ..reply.message };
        if let Ok(reply) = read(case.wire, [&stream[..cut.index(stream.len() + 1)]]) {
            prop_assert_eq!(Ok(content(reply)), read(case.wire, [&stream[..]]).map(content));
        }
    }

    #[test]
    fn no_mix_of_events_panics(picks: [(Index, Index); 8], wire: Index) {
        let cases: Vec<_> = Case::all().into_iter().filter(|case| !case.events.is_empty()).collect();
        let events = picks.iter().map(|(case, event)| event.get(&case.get(&cases).events));
        let mut reader = ReplyReader::new(*wire.get(&[Wire::OpenAi, Wire::Anthropic, Wire::Responses]), 0);
        for data in events {
            let _ = reader.push(format!("data: {data}\n\n").as_bytes());
        }
        let _ = reader.finish();
    }
}
