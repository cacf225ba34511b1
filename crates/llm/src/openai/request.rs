//! The body of a chat completions request.

use serde_json::{Value, json};

use crate::history::{Answer, Exchange, Message, is_blank};
use crate::{Dialect, Prompt, ToolSpec, attachments};

const NO_REPLY: &str = "(No reply yet.)";

/// What Gemini takes as the signature of a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

/// Not empty, which DeepSeek may refuse too.
const NO_REASONING: &str = " ";

pub(crate) fn body(prompt: &Prompt<'_>, history: &[Message<'_>], dialect: &Dialect) -> Value {
    let mut messages: Vec<Value> = Vec::new();
    if !is_blank(prompt.system) {
        messages.push(json!({"role": "system", "content": prompt.system}));
    }
    for message in history {
        match (message, messages.last_mut()) {
            (Message::User(text), Some(last)) if dialect.join_user_messages && last["role"] == "user" => {
                attachments::add_text_to_openai(&mut messages, text);
            }
            (Message::User(text), _) => messages.push(json!({"role": "user", "content": text})),
            (Message::Files(files), _) => attachments::add_to_openai(&mut messages, files),
            (Message::Assistant(answer), _) => {
                messages.push(assistant(answer, dialect));
                messages.extend(answer.calls.iter().map(result));
            }
        }
    }
    if dialect.reply_after_results {
        for at in (1..messages.len()).rev() {
            if messages[at - 1]["role"] == "tool" && messages[at]["role"] == "user" {
                messages.insert(at, json!({"role": "assistant", "content": NO_REPLY}));
            }
        }
    }

    let mut body = json!({"model": prompt.model.name, "stream": true});
    body["messages"] = messages.into();
    if dialect.stream_options {
        body["stream_options"] = json!({"include_usage": true});
    }
    if let Some(limit) = dialect.output_tokens {
        body[if dialect.says_completion_tokens { "max_completion_tokens" } else { "max_tokens" }] =
            limit.into();
    }
    // An empty list is an error.
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(tool).collect();
    }
    body
}

fn assistant(answer: &Answer<'_>, dialect: &Dialect) -> Value {
    let mut message = Value::Object(answer.replay["message"].as_object().cloned().unwrap_or_default());
    message["role"] = "assistant".into();
    message["content"] = (!is_blank(answer.text)).then_some(answer.text).into();
    if !answer.calls.is_empty() {
        let calls = answer.calls.iter().enumerate();
        message["tool_calls"] =
            calls.map(|(at, exchange)| call(exchange, &answer.replay["calls"][at])).collect();
        // Of calls made together, only the first is signed.
        let first = &mut message["tool_calls"][0];
        if dialect.stand_in_signatures && first["extra_content"].is_null() {
            first["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
        }
    }
    if dialect.stand_in_reasoning && message["reasoning_content"].is_null() {
        message["reasoning_content"] = NO_REASONING.into();
    }
    message
}

fn call(exchange: &Exchange<'_>, extra_content: &Value) -> Value {
    let function = json!({"name": exchange.name, "arguments": exchange.arguments.to_string()});
    let mut call = json!({"id": exchange.id, "type": "function", "function": function});
    if !extra_content.is_null() {
        call["extra_content"] = extra_content.clone();
    }
    call
}

fn result(exchange: &Exchange<'_>) -> Value {
    json!({"role": "tool", "tool_call_id": exchange.id, "content": exchange.output})
}

fn tool(spec: &ToolSpec) -> Value {
    let function = json!({"name": spec.name, "description": spec.description, "parameters": spec.parameters});
    json!({"type": "function", "function": function})
}
