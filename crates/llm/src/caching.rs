//! Has a provider cache the start of a request, which the next request repeats byte for byte.

use serde_json::{Value, json};

use crate::Dialect;

/// `key` is the same for requests that start alike, and empty for one that no other will.
pub(crate) fn mark(body: &mut Value, dialect: &Dialect, key: &str) {
    if dialect.cache_key && !key.is_empty() {
        body["prompt_cache_key"] = key.into();
    }
    // Writing to Anthropic's cache costs more than plain input.
    if !dialect.cache_mark || key.is_empty() {
        return;
    }
    let mark = |block: &mut Value| block["cache_control"] = json!({"type": "ephemeral"});
    // The tools and the system prompt are the same after a compaction, and in the member's other conversations.
    if let Some(system) = body.get_mut("system") {
        *system = json!([{"type": "text", "text": system.take()}]);
        mark(&mut system[0]);
    }
    // The end of this request, and that of the last: a mark finds only what was cached up to 20 blocks before it,
    // and one reply can add more.
    let messages = body["messages"].as_array_mut().into_iter().flatten();
    let from_user = messages.rev().filter(|message| message["role"] == "user");
    from_user.take(2).filter_map(|message| message["content"].as_array_mut()?.last_mut()).for_each(mark);
}
