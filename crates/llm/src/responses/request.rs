//! The body of a request for a response.

use serde_json::{Value, json};

use crate::attachments::File;
use crate::history::{Answer, Exchange, Message, is_blank};
use crate::{Dialect, Prompt, ToolSpec, items_of};

pub(crate) fn body(prompt: &Prompt<'_>, history: &[Message<'_>], dialect: &Dialect) -> Value {
    let mut input: Vec<Value> = Vec::new();
    for message in history {
        let parts = match message {
            Message::User(text) => vec![text_part(text)],
            Message::Files(files) => files.iter().flat_map(file_parts).collect(),
            Message::Assistant(answer) => {
                input.extend(assistant(answer));
                continue;
            }
        };
        let joins = dialect.join_user_messages || matches!(message, Message::Files(_));
        let last = input.last_mut().filter(|last| joins && last["role"] == "user");
        match last.and_then(|last| last["content"].as_array_mut()) {
            Some(content) => content.extend(parts),
            None => input.push(json!({"type": "message", "role": "user", "content": parts})),
        }
    }

    let mut body = json!({"model": prompt.model.name, "stream": true, "store": false});
    body["input"] = input.into();
    if !is_blank(prompt.system) {
        body["instructions"] = prompt.system.into();
    }
    if dialect.encrypted_reasoning {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(limit) = dialect.output_tokens {
        body["max_output_tokens"] = limit.into();
    }
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(tool).collect();
    }
    body
}

fn text_part(text: &str) -> Value {
    json!({"type": "input_text", "text": text})
}

fn file_parts(file: &File<'_>) -> Vec<Value> {
    let shown = file.is_shown.then(|| match file.is_pdf() {
        true => json!({"type": "input_file", "filename": file.name(), "file_data": file.data_url()}),
        false => json!({"type": "input_image", "image_url": file.data_url(), "detail": "auto"}),
    });
    [text_part(&file.caption())].into_iter().chain(shown).collect()
}

fn assistant(answer: &Answer<'_>) -> Vec<Value> {
    let mut items = items_of(&answer.replay["reasoning"]).to_vec();
    if !is_blank(answer.text) {
        let content = json!([{"type": "output_text", "text": answer.text}]);
        let mut message = json!({"type": "message", "role": "assistant", "content": content});
        if let Some(phase) = answer.replay["phase"].as_str() {
            message["phase"] = phase.into();
        }
        items.push(message);
    }
    items.extend(answer.calls.iter().map(call).chain(answer.calls.iter().map(result)));
    items
}

fn call(Exchange { id, name, arguments, .. }: &Exchange<'_>) -> Value {
    json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()})
}

fn result(exchange: &Exchange<'_>) -> Value {
    json!({"type": "function_call_output", "call_id": exchange.id, "output": exchange.output})
}

/// Left to itself, this API makes a schema strict, and so every optional argument required.
fn tool(ToolSpec { name, description, parameters }: &ToolSpec) -> Value {
    json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
}
