//! Fuzz targets for what a connector says.

use serde_json::Value;

use super::outcome::Outcome;
use super::{alias, schema};

/// A tool as it is listed. Every provider takes its name, and its schema needs no second repair.
pub fn tool_schema(tool: &Value) {
    let name = alias::of("tracker", tool["name"].as_str().unwrap_or_default());
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    assert!(name.len() <= 64 && is_plain && alias::belongs_to(&name, "tracker"), "{name}");
    if let Ok(repaired) = schema::normalised(&tool["inputSchema"]) {
        assert_eq!(repaired["type"], "object");
        assert_eq!(schema::normalised(&repaired).as_ref(), Ok(&repaired));
    }
}

/// All of a result goes through the scrubber.
pub fn connector_reply(result: &Value) {
    let reply = Outcome::of(result, |text| text.replace('~', "")).whole().expect("it is small");
    assert!(!reply.text.contains('~') && reply.structured.is_none_or(|it| !it.contains('~')));
}
