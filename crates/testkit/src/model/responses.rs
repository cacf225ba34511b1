//! An answer as OpenAI's Responses API writes it.

use bytes::Bytes;
use serde_json::{Value, json};

use super::ScriptedModel;
use super::wires::{Answer, Call, event};

const MESSAGE_ID: &str = "msg_1";

pub(super) fn opening(answer: &Answer) -> Vec<Bytes> {
    let mut events =
        vec![event("response.created", json!({"response": response("in_progress", Vec::new())}))];
    if !answer.text.is_empty() {
        let item = json!({"type": "message", "id": MESSAGE_ID, "role": "assistant", "content": []});
        events.push(event("response.output_item.added", json!({"output_index": 0, "item": item})));
        events.push(of_text("response.content_part.added", json!({"part": text_part("")})));
    }
    events
}

pub(super) fn word(word: &str) -> Bytes {
    of_text("response.output_text.delta", json!({ "delta": word }))
}

pub(super) fn closing(answer: &Answer) -> Vec<Bytes> {
    let mut events = Vec::new();
    for (index, item) in output(answer).into_iter().enumerate() {
        if let Some(arguments) = item["arguments"].as_str() {
            let mut empty = item.clone();
            (empty["arguments"], empty["status"]) = ("".into(), "in_progress".into());
            events.push(event("response.output_item.added", json!({"output_index": index, "item": empty})));
            let halves: [&str; 2] =
                arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2)).into();
            events.extend(halves.map(|half| {
                let fields = json!({"output_index": index, "item_id": item["id"], "delta": half});
                event("response.function_call_arguments.delta", fields)
            }));
        } else {
            events.push(of_text("response.output_text.done", json!({ "text": answer.text })));
        }
        events.push(event("response.output_item.done", json!({"output_index": index, "item": item})));
    }
    events.push(event("response.completed", json!({"response": whole(answer)})));
    events
}

pub(super) fn whole(answer: &Answer) -> Value {
    let (input, output_tokens) = (ScriptedModel::INPUT_TOKENS, ScriptedModel::OUTPUT_TOKENS);
    let mut whole = response("completed", output(answer));
    whole["usage"] =
        json!({"input_tokens": input, "output_tokens": output_tokens, "total_tokens": input + output_tokens});
    whole
}

fn response(status: &str, output: Vec<Value>) -> Value {
    json!({
        "id": "resp_1", "object": "response", "created_at": 1, "model": ScriptedModel::NAME,
        "status": status, "error": null, "output": output,
    })
}

fn output(answer: &Answer) -> Vec<Value> {
    let content = [text_part(&answer.text)];
    let message = json!({"type": "message", "id": MESSAGE_ID, "role": "assistant", "status": "completed", "content": content});
    let call = |Call { id, name, arguments }: &Call| {
        let mut item = json!({
            "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name,
            "arguments": arguments.to_string(), "status": "completed",
        });
        // A test writes a tool in a namespace as `NAMESPACE/TOOL`.
        if let Some((namespace, name)) = name.split_once('/') {
            (item["namespace"], item["name"]) = (namespace.into(), name.into());
        }
        item
    };
    (!answer.text.is_empty()).then_some(message).into_iter().chain(answer.calls.iter().map(call)).collect()
}

fn text_part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn of_text(name: &str, mut fields: Value) -> Bytes {
    (fields["item_id"], fields["output_index"], fields["content_index"]) =
        (MESSAGE_ID.into(), 0.into(), 0.into());
    event(name, fields)
}
