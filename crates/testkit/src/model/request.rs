//! What the scripted model was sent, and what it makes of that.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{Reply, ScriptedModel, Wire};

#[derive(Clone, Debug)]
pub struct Request {
    pub wire: Wire,
    pub headers: HeaderMap,
    pub body: Value,
}

/// A piece of the history, in the same form for every wire.
enum Entry<'a> {
    Text { role: &'a str, text: &'a str },
    Call { id: &'a str, name: &'a str },
    Result { id: &'a str, output: &'a str },
}

impl Request {
    /// The history without the system prompt, the same for every wire: `user: TEXT`, `assistant: TEXT`,
    /// `call: TOOL` and `result: OUTPUT`.
    pub fn transcript(&self) -> Vec<String> {
        let line = |entry| match entry {
            Entry::Text { role, text } => format!("{role}: {text}"),
            Entry::Call { name, .. } => format!("call: {name}"),
            Entry::Result { output, .. } => format!("result: {}", output.trim_end()),
        };
        self.entries().into_iter().map(line).collect()
    }

    /// What a real provider would object to.
    pub(super) fn refusal(&self) -> Option<Reply> {
        // It also goes by longer names, for tests that tell models apart.
        if !text(&self.body["model"]).starts_with(ScriptedModel::NAME) {
            let message = format!("The model {} does not exist.", self.body["model"]);
            return Some(Reply::error(404, "not_found_error", &message));
        }
        let flaw = match self.wire {
            Wire::Anthropic if !self.body["max_tokens"].is_u64() => Some("A required field is missing."),
            _ => self.flaw_in_history(),
        };
        flaw.map(|flaw| Reply::error(400, "invalid_request_error", flaw))
    }

    fn flaw_in_history(&self) -> Option<&'static str> {
        let (mut used, mut open) = (Vec::new(), Vec::new());
        for entry in self.entries() {
            match entry {
                Entry::Call { id, .. } if id.is_empty() || used.contains(&id) => {
                    return Some("Each tool call needs an id of its own.");
                }
                Entry::Call { id, .. } => {
                    used.push(id);
                    open.push(id);
                }
                Entry::Result { id, .. } if open.contains(&id) => open.retain(|other| *other != id),
                Entry::Result { .. } => return Some("A tool result answers no call."),
                Entry::Text { text, .. } if text.trim().is_empty() => return Some("A message is empty."),
                Entry::Text { role: "user", .. } if !open.is_empty() => break,
                Entry::Text { .. } => {}
            }
        }
        (!open.is_empty()).then_some("Each tool call must be followed by its result.")
    }

    /// What it answers when nothing else is asked of it.
    pub fn default_reply(&self) -> Reply {
        match self.entries().pop() {
            Some(Entry::Result { output, .. }) => Reply::text(format!("The tool said: {output}")),
            Some(Entry::Text { text, .. }) => match last_said(text).split_once(": ") {
                Some(("run", command)) => Reply::tool("shell", json!({ "command": command })),
                Some(("call", call)) => {
                    let (tool, arguments) = call.split_once(' ').unwrap_or((call, "{}"));
                    Reply::tool(tool, serde_json::from_str(arguments).unwrap_or_default())
                }
                Some(("say", text)) => Reply::text(text),
                _ => Reply::text(format!("You said: {}", last_said(text))),
            },
            _ => Reply::text("You said nothing."),
        }
    }

    fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        if let Some(text) = self.body["input"].as_str() {
            entries.push(Entry::Text { role: "user", text });
        }
        for message in items(&self.body["messages"]).chain(items(&self.body["input"])) {
            let (role, id, output) = (text(&message["role"]), text(&message["call_id"]), &message["output"]);
            match text(&message["type"]) {
                "function_call" => entries.push(Entry::Call { id, name: text(&message["name"]) }),
                "function_call_output" => {
                    let last_part = items(output).last().map(|part| &part["text"]);
                    entries.push(Entry::Result { id, output: text(last_part.unwrap_or(output)) });
                }
                _ => {}
            }
            match (role, message["content"].as_str()) {
                ("system" | "developer", _) => continue,
                ("tool", output) => entries.push(Entry::Result {
                    id: text(&message["tool_call_id"]),
                    output: output.unwrap_or_default(),
                }),
                // OpenAI takes this beside calls, and some clients write it so.
                ("assistant", Some("")) if message["tool_calls"].is_array() => {}
                (_, Some(text)) => entries.push(Entry::Text { role, text }),
                (_, None) => {
                    entries.extend(items(&message["content"]).filter_map(|block| entry_of(role, block)))
                }
            }
            let calls = items(&message["tool_calls"]);
            entries.extend(
                calls
                    .map(|call| Entry::Call { id: text(&call["id"]), name: text(&call["function"]["name"]) }),
            );
        }
        entries
    }
}

/// In a room, the last line of a person's last message, after the names that it starts with. Elsewhere, all.
fn last_said(text: &str) -> &str {
    let Some((_, message)) = text.rsplit_once("[person ") else { return text };
    let quoted = message.lines().skip(1).map_while(|line| line.strip_prefix("> "));
    let mut line = quoted.last().unwrap_or(text);
    while let Some((_, rest)) = line.split_once(' ').filter(|(word, _)| word.starts_with('@')) {
        line = rest;
    }
    line
}

fn entry_of<'a>(role: &'a str, block: &'a Value) -> Option<Entry<'a>> {
    match text(&block["type"]) {
        "text" | "input_text" | "output_text" => Some(Entry::Text { role, text: text(&block["text"]) }),
        "tool_use" => Some(Entry::Call { id: text(&block["id"]), name: text(&block["name"]) }),
        "tool_result" => {
            Some(Entry::Result { id: text(&block["tool_use_id"]), output: text(&block["content"]) })
        }
        _ => None,
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
