//! An answer as each provider writes it.

use bytes::Bytes;
use serde_json::{Value, json};

use super::{ScriptedModel, Wire, responses};

const INPUT: u64 = ScriptedModel::INPUT_TOKENS;
const OUTPUT: u64 = ScriptedModel::OUTPUT_TOKENS;

pub(super) struct Answer {
    pub(super) text: String,
    pub(super) calls: Vec<Call>,
}

pub(super) struct Call {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: Value,
}

impl Answer {
    pub(super) fn opening(&self, wire: Wire) -> Vec<Bytes> {
        if wire == Wire::Responses {
            return responses::opening(self);
        }
        if wire == Wire::OpenAi {
            return vec![chunk(json!({"role": "assistant", "content": ""}), None)];
        }
        let mut message = Self { text: String::new(), calls: Vec::new() }.whole(wire);
        (message["stop_reason"], message["usage"]["output_tokens"]) = (Value::Null, 1.into());
        let mut events =
            vec![event("message_start", json!({ "message": message })), event("ping", json!({}))];
        if !self.text.is_empty() {
            events.push(block_start(0, json!({"type": "text", "text": ""})));
        }
        events
    }

    pub(super) fn words(&self, wire: Wire) -> Vec<Bytes> {
        let piece = |word| match wire {
            Wire::OpenAi => chunk(json!({ "content": word }), None),
            Wire::Anthropic => block_delta(0, json!({"type": "text_delta", "text": word})),
            Wire::Responses => responses::word(word),
        };
        self.text.split_inclusive(' ').map(piece).collect()
    }

    /// The calls, each with its arguments in two pieces, and the end.
    pub(super) fn closing(&self, wire: Wire) -> Vec<Bytes> {
        if wire == Wire::Responses {
            return responses::closing(self);
        }
        let (mut events, reason) = (Vec::new(), self.stop_reason(wire));
        let first_block = usize::from(!self.text.is_empty());
        if wire == Wire::Anthropic && first_block == 1 {
            events.push(event("content_block_stop", json!({"index": 0})));
        }
        for (index, Call { id, name, arguments }) in self.calls.iter().enumerate() {
            let arguments = arguments.to_string();
            let halves: [&str; 2] =
                arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2)).into();
            if wire == Wire::OpenAi {
                let function = json!({"name": name, "arguments": ""});
                let start = json!({"index": index, "id": id, "type": "function", "function": function});
                let rest = halves.map(|half| json!({"index": index, "function": {"arguments": half}}));
                let fragments = [start].into_iter().chain(rest);
                events.extend(fragments.map(|fragment| chunk(json!({ "tool_calls": [fragment] }), None)));
            } else {
                let index = first_block + index;
                events.push(block_start(
                    index,
                    json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                ));
                events.extend(halves.map(|half| {
                    block_delta(index, json!({"type": "input_json_delta", "partial_json": half}))
                }));
                events.push(event("content_block_stop", json!({ "index": index })));
            }
        }
        events.extend(match wire {
            Wire::OpenAi => vec![
                chunk(json!({}), Some(reason)),
                data(json!({"choices": [], "usage": self.whole(wire)["usage"]})),
                Bytes::from("data: [DONE]\n\n"),
            ],
            _ => vec![
                event(
                    "message_delta",
                    json!({"delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT}}),
                ),
                event("message_stop", json!({})),
            ],
        });
        events
    }

    pub(super) fn whole(&self, wire: Wire) -> Value {
        if wire == Wire::Responses {
            return responses::whole(self);
        }
        let (model, reason) = (ScriptedModel::NAME, self.stop_reason(wire));
        if wire == Wire::OpenAi {
            let call = |Call { id, name, arguments }: &Call| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
            let calls = (!self.calls.is_empty()).then(|| self.calls.iter().map(call).collect::<Value>());
            let message = json!({"role": "assistant", "content": self.text, "tool_calls": calls});
            return json!({
                "id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": model,
                "choices": [{"index": 0, "message": message, "finish_reason": reason}],
                "usage": {"prompt_tokens": INPUT, "completion_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT},
            });
        }
        let text = (!self.text.is_empty()).then(|| json!({"type": "text", "text": self.text}));
        let call = |Call { id, name, arguments }: &Call| json!({"type": "tool_use", "id": id, "name": name, "input": arguments});
        let content: Value = text.into_iter().chain(self.calls.iter().map(call)).collect();
        json!({
            "id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": content,
            "stop_reason": reason, "usage": {"input_tokens": INPUT, "output_tokens": OUTPUT},
        })
    }

    fn stop_reason(&self, wire: Wire) -> &'static str {
        match (wire, self.calls.is_empty()) {
            (Wire::OpenAi, true) => "stop",
            (Wire::OpenAi, false) => "tool_calls",
            (_, true) => "end_turn",
            (_, false) => "tool_use",
        }
    }
}

fn chunk(delta: Value, finish_reason: Option<&str>) -> Bytes {
    data(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}))
}

fn data(mut chunk: Value) -> Bytes {
    (chunk["id"], chunk["object"]) = ("chatcmpl-1".into(), "chat.completion.chunk".into());
    (chunk["created"], chunk["model"]) = (1.into(), ScriptedModel::NAME.into());
    format!("data: {chunk}\n\n").into()
}

fn block_start(index: usize, block: Value) -> Bytes {
    event("content_block_start", json!({"index": index, "content_block": block}))
}

fn block_delta(index: usize, delta: Value) -> Bytes {
    event("content_block_delta", json!({"index": index, "delta": delta}))
}

pub(super) fn event(name: &str, mut fields: Value) -> Bytes {
    fields["type"] = name.into();
    format!("event: {name}\ndata: {fields}\n\n").into()
}
