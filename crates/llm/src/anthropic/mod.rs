//! Anthropic's messages.
//!
//! Thinking blocks must come back unchanged and in their places. So replay data is the list of a reply's
//! blocks: thinking whole, text as `{"type": "text", "bytes": N}` and a call as `{"type": "tool_use"}`.

mod request;
mod stream;

pub(crate) use request::body;
pub(crate) use stream::Assembler;

fn is_thinking(block: &serde_json::Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}
