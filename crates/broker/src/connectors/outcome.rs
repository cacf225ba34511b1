//! The result of a tool call: as the text that a model is given, or whole for a step of a workflow.

use rowhouse_contract::limits::TOOL_OUTPUT_BYTES;
use rowhouse_contract::proto::{ConnectorReply, Fault};
use rowhouse_contract::text::head;
use serde::Serialize;
use serde_json::Value;

/// What a result may fill with content. The rest is kept for the note that it was cut.
const CONTENT_BYTES: usize = TOOL_OUTPUT_BYTES - 256;

/// A result for the edge, in each of its two forms. It is refused rather than cut, as a program reads it.
const WHOLE_BYTES: usize = 1 << 20;

#[derive(Serialize)]
pub(super) struct Outcome {
    text: String,
    #[serde(skip)]
    structured: Option<String>,
    is_error: bool,
}

impl Outcome {
    /// `result` is that of `tools/call`. Nothing is cut before `scrub`, which would miss half of a token.
    pub(super) fn of(result: &Value, scrub: impl Fn(&str) -> String) -> Self {
        let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
        let mut parts: Vec<String> = blocks.iter().map(block_text).collect();
        let structured = Some(&result["structuredContent"]).filter(|it| !it.is_null()).map(Value::to_string);
        if !blocks.iter().any(|block| block["type"] == "text") {
            parts.extend(structured.clone());
        }
        Self {
            text: scrub(&parts.join("\n")),
            structured: structured.as_deref().map(scrub),
            is_error: result["isError"] == true,
        }
    }

    pub(super) fn for_model(self) -> Self {
        let mut text = self.text;
        if text.len() > CONTENT_BYTES {
            let kept = head(&text, CONTENT_BYTES);
            text = format!("{kept}\n[{} more bytes are left out. Ask for less.]", text.len() - kept.len());
        } else if text.is_empty() {
            text = "[The tool returned nothing.]".to_owned();
        }
        Self { text, ..self }
    }

    pub(super) fn whole(self) -> Result<ConnectorReply, Fault> {
        let Self { text, structured, is_error } = self;
        if text.len().max(structured.as_ref().map_or(0, String::len)) > WHOLE_BYTES {
            return Err(Fault::new(
                format!("The tool ran, and its result is larger than {} MiB.", WHOLE_BYTES >> 20),
                "Ask for less.",
            ));
        }
        Ok(ConnectorReply { text, structured, is_error })
    }
}

impl From<ConnectorReply> for Outcome {
    fn from(ConnectorReply { text, structured, is_error }: ConnectorReply) -> Self {
        Self { text, structured, is_error }
    }
}

impl From<Fault> for Outcome {
    fn from(fault: Fault) -> Self {
        Self { text: fault.to_string(), structured: None, is_error: true }
    }
}

fn block_text(block: &Value) -> String {
    fn field<'a>(value: &'a Value, name: &str) -> &'a str {
        value[name].as_str().unwrap_or_default()
    }
    let resource = &block["resource"];
    match field(block, "type") {
        "text" => field(block, "text").to_owned(),
        "resource_link" => format!("[A link to {}: {}]", field(block, "name"), field(block, "uri")),
        "resource" if resource["text"].is_string() => {
            format!("[{}]\n{}", field(resource, "uri"), field(resource, "text"))
        }
        "resource" => format!("[{} is left out, as it is not text.]", field(resource, "uri")),
        _ => format!("[Content of the type {} is left out, as it is not text.]", field(block, "mimeType")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_kind_of_content_becomes_bounded_text() {
        let text = |result: Value| Outcome::of(&result, str::to_owned).for_model().text;
        assert_eq!(text(json!({"content": [], "structuredContent": {"a": 1}})), r#"{"a":1}"#);
        assert_eq!(text(json!({})), "[The tool returned nothing.]");
        assert_eq!(
            text(json!({"content": [
                {"type": "text", "text": "See:"},
                {"type": "image", "mimeType": "image/png", "data": "AAAA"},
                {"type": "resource", "resource": {"uri": "file:///a", "text": "A"}},
            ]})),
            "See:\n[Content of the type image/png is left out, as it is not text.]\n[file:///a]\nA"
        );
        let long = text(json!({"content": [{"type": "text", "text": "取".repeat(TOOL_OUTPUT_BYTES)}]}));
        assert!(long.len() <= TOOL_OUTPUT_BYTES && long.ends_with("Ask for less.]"));
    }
}
