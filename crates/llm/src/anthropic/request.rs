//! The body of a messages request.

use rowhouse_contract::text;
use serde_json::{Value, json};

use super::is_thinking;
use crate::history::{Answer, Exchange, Message, is_blank};
use crate::{Dialect, Prompt, ToolSpec, attachments, items_of};

pub(crate) fn body(prompt: &Prompt<'_>, history: &[Message<'_>], dialect: &Dialect) -> Value {
    // Roles must alternate, so neighbours of one role share a message.
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    let mut add = |role, blocks: Vec<Value>| match turns.last_mut() {
        Some((last, content)) if *last == role => content.extend(blocks),
        _ if blocks.is_empty() => {}
        _ => turns.push((role, blocks)),
    };
    for message in history {
        match message {
            Message::User(text) => add("user", Vec::from_iter(text_block(text))),
            Message::Files(files) => add("user", attachments::anthropic_blocks(files)),
            Message::Assistant(answer) => {
                add("assistant", assistant(answer));
                add("user", answer.calls.iter().map(result).collect());
            }
        }
    }

    let mut body = json!({"model": prompt.model.name, "stream": true, "max_tokens": dialect.output_tokens});
    body["messages"] =
        turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    if !is_blank(prompt.system) {
        body["system"] = prompt.system.into();
    }
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(tool).collect();
    }
    body
}

fn assistant(answer: &Answer<'_>) -> Vec<Value> {
    let (mut rest, mut calls) = (answer.text, answer.calls.iter().map(call));
    let mut blocks = Vec::new();
    for block in items_of(&answer.replay) {
        if is_thinking(block) {
            blocks.push(block.clone());
        } else if let Some(bytes) = block["bytes"].as_u64() {
            let piece = text::head(rest, usize::try_from(bytes).unwrap_or(usize::MAX));
            rest = &rest[piece.len()..];
            blocks.extend(text_block(piece));
        } else {
            blocks.extend(calls.next());
        }
    }
    blocks.extend(text_block(rest).into_iter().chain(calls));
    blocks
}

/// A block of only white space is an error.
fn text_block(text: &str) -> Option<Value> {
    (!is_blank(text)).then(|| json!({"type": "text", "text": text}))
}

fn call(exchange: &Exchange<'_>) -> Value {
    json!({"type": "tool_use", "id": exchange.id, "name": exchange.name, "input": exchange.arguments})
}

fn result(exchange: &Exchange<'_>) -> Value {
    let Exchange { id, output, is_error, .. } = exchange;
    json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error})
}

fn tool(spec: &ToolSpec) -> Value {
    json!({"name": spec.name, "description": spec.description, "input_schema": spec.parameters})
}
