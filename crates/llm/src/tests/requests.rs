//! Logs as they happen, and the requests that are made of them.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::history::{Message, assign_call_ids, repair};
use crate::{ToolSpec, items_of, text_of};

fn repaired(kinds: Vec<Kind>, wire: Wire) -> String {
    let log = log(kinds);
    let describe = |message: &Message<'_>| match message {
        Message::User(text) => format!("user {text}"),
        Message::Files(files) => format!("{} files", files.len()),
        Message::Assistant(answer) => {
            let first_word = |text: &str| text.split([' ', ':']).next().unwrap().to_owned();
            let calls = answer.calls.iter().map(|call| format!(" {}={}", call.id, first_word(call.output)));
            format!("model{}{}", answer.text, calls.collect::<String>())
        }
    };
    repair(&log, wire, "ours", 0).iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_log_is_repaired() {
    let cases = [
        // Results in the order of their calls; a missing one made up; a stray and a second one dropped.
        (
            vec![
                user("1"),
                assistant("", &["a", "b", "c"], 1),
                result("c", "C"),
                result("x", "X"),
                result("a", "A"),
                result("a", "again"),
            ],
            "user 1, model a=A b=This c=C",
        ),
        // A steer that the reply did not see, and one that came while its tool ran.
        (
            vec![
                user("1"),
                user("2"),
                assistant("", &["a"], 1),
                user("3"),
                result("a", "A"),
                assistant("!", &[], 4),
                user("4"),
            ],
            "user 1, model a=A, user 2, user 3, model!, user 4",
        ),
        (vec![user("1"), user("2"), assistant("!", &[], 1)], "user 1, model!, user 2"),
        (vec![user("1"), user("2"), assistant("!", &[], 0), user("3")], "user 1, user 2, model!, user 3"),
        (vec![user("1"), assistant(" \n", &[], 1), user(" "), user("2")], "user 1, user 2"),
        // An id that a server uses in every reply; its later result does not answer the earlier call.
        (
            vec![user("1"), assistant("", &["a"], 1), user("2"), assistant("", &["a"], 3), result("a", "")],
            "user 1, model a=This, user 2, model call00001=(no",
        ),
        (
            vec![result("a", "A"), assistant("!", &[], 0)],
            "user (Earlier messages are left out.), model!, user Continue.",
        ),
    ];
    for (kinds, expected) in cases {
        assert_eq!(repaired(kinds, Wire::OpenAi), expected);
    }
}

#[test]
fn ids_suit_the_wire() {
    let kinds = || vec![user("1"), assistant("", &["functions.shell:0", &"x".repeat(41)], 1)];
    assert_eq!(repaired(kinds(), Wire::OpenAi), "user 1, model functions.shell:0=This call00001=This");
    assert_eq!(repaired(kinds(), Wire::Anthropic), "user 1, model call00000=This call00001=This");
}

#[test]
fn a_new_reply_gets_ids_that_no_earlier_call_has() {
    let Kind::Assistant(mut reply) = assistant("", &["", "a", "b", "b"], 1) else { unreachable!() };
    assign_call_ids(&mut reply, &log([assistant("", &["a", "call00002"], 0)]), Wire::OpenAi);
    let ids: Vec<_> = reply.tool_calls.iter().map(|call| &call.id).collect();
    assert_eq!(ids, ["call00003", "call00004", "b", "call00005"]);
}

#[test]
fn each_wire_gets_its_own_form() {
    let call = ToolCall { id: "a".to_owned(), name: "no.such".to_owned(), arguments: "{oops".to_owned() };
    let reply = AssistantMessage { tool_calls: vec![call], ..AssistantMessage::default() };
    let history = log([user("Go."), Kind::Assistant(reply), result("a", "A"), user("Stop.")]);
    let (schema, arguments) = (json!({"type": "object"}), json!({"malformed_arguments": "{oops"}));
    let tools =
        [ToolSpec { name: "shell".to_owned(), description: "Runs.".to_owned(), parameters: schema.clone() }];
    let body = |wire| {
        let model = model(wire);
        Prompt { system: "Be brief.", tools: &tools, ..prompt(&model, &history) }
            .body(&Dialect::new(&model).unwrap())
    };

    let function = json!({"name": "no_such", "arguments": arguments.to_string()});
    let openai = json!({
        "model": "m", "stream": true, "stream_options": {"include_usage": true},
        "tools": [{"type": "function", "function": {"name": "shell", "description": "Runs.", "parameters": schema}}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Go."},
            {"role": "assistant", "content": null, "tool_calls": [{"id": "a", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": "a", "content": "A"},
            {"role": "user", "content": "Stop."},
        ],
    });
    assert_eq!(body(Wire::OpenAi), openai);

    let anthropic = json!({
        "model": "m", "stream": true, "max_tokens": 32000,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "tools": [{"name": "shell", "description": "Runs.", "input_schema": schema}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Go.", "cache_control": {"type": "ephemeral"}}]},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "no_such", "input": arguments}]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": "A", "is_error": false},
                {"type": "text", "text": "Stop.", "cache_control": {"type": "ephemeral"}},
            ]},
        ],
    });
    assert_eq!(body(Wire::Anthropic), anthropic);
}

#[test]
fn the_output_limit_has_the_name_that_the_model_takes() {
    for (name, field) in
        [("gpt-5", "max_completion_tokens"), ("gpt-oss:20b", "max_tokens"), ("qwen3", "max_tokens")]
    {
        let model = Model { name: name.to_owned(), max_output_tokens: 50, ..model(Wire::OpenAi) };
        assert_eq!(body(&model, &[])[field], 50, "{name}");
    }
}

fn any_event() -> impl Strategy<Value = Kind> {
    prop_oneof![
        "[ a]?".prop_map(|text| user(&text)),
        ("[ a]?", prop::collection::vec("[ab.]?", 0..3), 0..12_u64).prop_map(|(text, ids, seen)| {
            assistant(&text, &ids.iter().map(String::as_str).collect::<Vec<_>>(), seen)
        }),
        ("[ab.]?", "[ a]?").prop_map(|(id, output)| result(&id, &output)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Anthropic's rules are the stricter ones.
    #[test]
    fn any_log_becomes_a_well_formed_request(kinds in prop::collection::vec(any_event(), 0..12)) {
        let said = kinds.iter().filter(|kind| **kind == user("a")).count();
        let body = body(&model(Wire::Anthropic), &log(kinds));
        let (mut ids, mut open, mut heard) = (HashSet::new(), Vec::new(), 0);
        for (position, message) in items_of(&body["messages"]).iter().enumerate() {
            prop_assert_eq!(&message["role"], ["user", "assistant"][position % 2]);
            let blocks = items_of(&message["content"]);
            let results: Vec<_> = blocks.iter().map_while(|block| block["tool_use_id"].as_str()).collect();
            prop_assert_eq!(&results, &open);
            open = blocks.iter().filter_map(|block| block["id"].as_str()).collect();
            prop_assert!(open.iter().all(|id| ids.insert(*id) && !id.is_empty() && !id.contains('.')));
            let texts = || blocks.iter().filter(|block| block["type"] == "text").map(|block| text_of(&block["text"]));
            prop_assert!(!blocks.is_empty() && texts().all(|text| !text.trim().is_empty()));
            heard += texts().filter(|text| *text == "a" && position % 2 == 0).count();
        }
        prop_assert!(open.is_empty());
        prop_assert_eq!(heard, said);
    }
}
