//! What a request does about its model's cache, window and tools.

use serde_json::json;

use super::*;
use crate::{Refusal, ToolSpec};

#[test]
fn a_cache_key_goes_to_openai_s_models_until_it_is_refused() {
    let history = log([user("Go.")]);
    for (name, key) in [("gpt-5", json!("conv_1")), ("gpt-oss:20b", Value::Null), ("qwen3", Value::Null)] {
        let model = Model { name: name.to_owned(), ..model(Wire::OpenAi) };
        let (prompt, mut dialect) = (prompt(&model, &history), Dialect::new(&model).unwrap());
        assert_eq!(prompt.body(&dialect)["prompt_cache_key"], key, "{name}");
        let refusal = Refusal::new(400, b"Unrecognized request argument supplied: prompt_cache_key");
        assert_eq!(dialect.adapt(&refusal, &prompt).is_some(), key.is_string());
        assert_eq!(prompt.body(&dialect).get("prompt_cache_key"), None);
    }
}

#[test]
fn anthropic_gets_three_marks_however_long_the_conversation_and_none_for_a_single_question() {
    let history = log((0..5).flat_map(|_| [user("Go."), assistant("Yes.", &[], 0)]));
    let model = model(Wire::Anthropic);
    for (cache_key, marks) in [("conv_1", 3), ("", 0)] {
        let prompt = Prompt { system: "Be brief.", cache_key, ..prompt(&model, &history) };
        let body = prompt.body(&Dialect::new(&model).unwrap());
        assert_eq!(body.to_string().matches("cache_control").count(), marks);
    }
}

#[test]
fn the_window_lowers_a_limit_on_output_and_adds_none() {
    for (wire, limit) in [(Wire::Anthropic, json!(2000)), (Wire::OpenAi, Value::Null)] {
        let model = model(wire);
        let prompt = Prompt { reply_limit: Some(2000), ..prompt(&model, &[]) };
        assert_eq!(prompt.body(&Dialect::new(&model).unwrap())["max_tokens"], limit);
    }
}

#[test]
fn a_tool_less_model_reads_earlier_calls_as_text() {
    let history = log([
        user("Go."),
        assistant("", &["a"], 1),
        result("a", "A"),
        assistant("Done.", &[], 1),
        user("Why?"),
    ]);
    let tools = [ToolSpec { name: "shell".to_owned(), description: String::new(), parameters: json!({}) }];
    let model = Model { tool_less: true, ..model(Wire::OpenAi) };
    let body = Prompt { tools: &tools, ..prompt(&model, &history) }.body(&Dialect::new(&model).unwrap());
    let expected = [
        json!({"role": "user", "content": "Go."}),
        json!({"role": "assistant", "content": "[Called shell {}]"}),
        json!({"role": "user", "content": "[The call's result:]\nA"}),
        json!({"role": "assistant", "content": "Done."}),
        json!({"role": "user", "content": "Why?"}),
    ];
    assert_eq!((&body["messages"].as_array().unwrap()[1..], body.get("tools")), (&expected[..], None));
}
