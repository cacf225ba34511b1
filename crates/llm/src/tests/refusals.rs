//! Errors in the words of real providers, and what is made of them.

use rowhouse_contract::proto::Fault;
use serde_json::json;

use super::*;
use crate::{Adaptation, Refusal, gateway_error_body};

fn refusal(status: u16, message: &str) -> Refusal {
    Refusal::new(status, json!({"error": {"message": message}}).to_string().as_bytes())
}

#[test]
fn a_refusal_is_understood() {
    let cases = [
        (400, "prompt is too long: 210000 tokens > 200000 maximum", "too long for the context window", false),
        (
            400,
            "This model's maximum context length is 8192 tokens.",
            "too long for the context window",
            false,
        ),
        (500, "the request exceeds the available context size", "too long for the context window", false),
        (404, "model: nope", "does not know the model `m`", false),
        (400, "Invalid model: nope", "does not know the model `m`", false),
        (429, "Rate limit reached. Reduce the length of the messages.", "limiting the rate", true),
        (429, "insufficient_quota", "out of credit", false),
        (400, "Your credit balance is too low", "out of credit", false),
        (529, "Overloaded", "overloaded", true),
        (502, "Bad gateway", "reported an error", true),
        (400, "Something else", "refused the request", false),
    ];
    for (status, message, cause, transient) in cases {
        let refusal = refusal(status, message);
        let fault = refusal.fault("m");
        assert!(fault.cause.contains(cause) && fault.cause.contains(message), "{fault}");
        assert_eq!(refusal.is_transient(), transient, "{message}");
    }
}

#[test]
fn the_gateway_s_own_words_are_kept_and_a_provider_s_are_bounded() {
    let fault = Fault::new("The request is too large.", "Send less.");
    assert_eq!(Refusal::new(413, gateway_error_body(&fault).as_bytes()).fault("m"), fault);
    assert!(Refusal::new(502, "<p>取".repeat(9000).as_bytes()).fault("m").cause.len() < 600);
}

#[test]
fn a_request_is_rephrased_once_for_each_objection() {
    let too_many = "max_tokens: 9000 > 8192, which is the maximum allowed number of output tokens for m";
    let too_large = "max_tokens is too large: 9000. This model supports at most 8000 completion tokens.";
    let no_room = "input length and `max_tokens` exceed context limit: 195000 + 9000 > 200000";
    let renamed = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
    let cases = [
        (Wire::Anthropic, too_many, "/max_tokens", json!(8192)),
        (Wire::Anthropic, no_room, "/max_tokens", json!(4096)),
        (Wire::Anthropic, "cache_control: Extra inputs", "/messages/0/content/1/cache_control", Value::Null),
        (Wire::OpenAi, too_large, "/max_tokens", json!(8000)),
        (Wire::OpenAi, renamed, "/max_completion_tokens", json!(9000)),
        (Wire::OpenAi, "Unknown parameter: 'stream_options'", "/stream_options", Value::Null),
        (Wire::OpenAi, "Conversation roles must alternate", "/messages/0/content", json!("1\n\n2")),
    ];
    for (wire, message, place, expected) in cases {
        let (model, history) =
            (Model { max_output_tokens: 9000, ..model(wire) }, log([user("1"), user("2")]));
        let (prompt, mut dialect) = (prompt(&model, &history), Dialect::new(&model).unwrap());
        let sent = |dialect: &Dialect| prompt.body(dialect).pointer(place).cloned().unwrap_or_default();
        assert_ne!(sent(&dialect), expected, "{message}");
        assert_eq!(dialect.adapt(&refusal(400, message), &prompt), Some(Adaptation::Rephrased), "{message}");
        assert_eq!(sent(&dialect), expected, "{message}");
        assert!((0..2).any(|_| dialect.adapt(&refusal(400, message), &prompt).is_none()), "{message}");
    }
}

#[test]
fn refused_replay_data_is_stripped_and_later_data_kept() {
    let thought = |text: &str| {
        let replay = json!({"message": {"reasoning_content": text}}).to_string();
        let (text, model_id) = ("a".to_owned(), "ours".to_owned());
        Kind::Assistant(AssistantMessage { text, replay, model_id, ..AssistantMessage::default() })
    };
    let (model, history) =
        (model(Wire::OpenAi), log([user("1"), thought("stale"), user("2"), thought("fresh")]));
    let (earlier, later) = (prompt(&model, &history[..3]), prompt(&model, &history));
    let mut dialect = Dialect::new(&model).unwrap();

    for not_about_replay in [refusal(400, "prompt is too long"), refusal(429, "Slow down.")] {
        assert_eq!(dialect.adapt(&not_about_replay, &earlier), None);
    }
    assert_eq!(dialect.adapt(&refusal(400, "Invalid signature"), &earlier), Some(Adaptation::ReplayStripped));
    assert_eq!(dialect.adapt(&refusal(400, "Invalid signature"), &earlier), None);
    let body = later.body(&dialect).to_string();
    assert!(!body.contains("stale") && body.contains("fresh"), "{body}");
}

/// The messages that are sent after `objection`, of a turn in which another model made a call.
fn messages_after(objection: &str) -> Value {
    let history = log([user("1"), assistant("", &["toolu_01"], 1), result("toolu_01", "A"), user("2")]);
    let model = model(Wire::OpenAi);
    let (prompt, mut dialect) = (prompt(&model, &history), Dialect::new(&model).unwrap());
    assert_eq!(dialect.adapt(&refusal(400, objection), &prompt), Some(Adaptation::Rephrased));
    assert_eq!(dialect.adapt(&refusal(400, objection), &prompt), None);
    prompt.body(&dialect)["messages"].take()
}

#[test]
fn mistral_gets_a_reply_between_a_result_and_a_message() {
    let messages = messages_after("Unexpected role 'user' after role 'tool'");
    let roles: Vec<_> = messages.as_array().unwrap().iter().map(|it| it["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "assistant", "user"]);
}

#[test]
fn another_model_s_calls_get_what_a_server_wants_of_its_own() {
    let mistral = messages_after("Tool call id was toolu_01 but must be a-z, A-Z, 0-9, with a length of 9.");
    assert_eq!(mistral[1]["tool_calls"][0]["id"], "call00000");
    assert_eq!(mistral[2]["tool_call_id"], "call00000");
    let gemini = messages_after("Function call is missing a thought_signature in functionCall parts.");
    assert!(gemini[1]["tool_calls"][0]["extra_content"]["google"]["thought_signature"].is_string());
    let deepseek =
        messages_after("The `reasoning_content` in the thinking mode must be passed back to the API.");
    assert!(deepseek[1]["reasoning_content"].is_string());
}

#[test]
fn an_effort_that_ollama_does_not_know_is_dropped() {
    let model = Model { reasoning_effort: "minimal".to_owned(), ..model(Wire::OpenAi) };
    for objection in ["invalid reasoning value: 'minimal' (must be ...)", "invalid think value: \"minimal\""]
    {
        let adapted = Dialect::new(&model).unwrap().adapt(&refusal(400, objection), &prompt(&model, &[]));
        assert_eq!(adapted, Some(Adaptation::EffortDropped), "{objection}");
    }
}
