//! OpenCode, which speaks ACP itself.

use rowhouse_contract::proto::Api;
use rowhouse_contract::sockets::LINK_PORT;
use serde_json::json;

use super::{KEY, Launch, Leave, PROVIDER, Place, known, text};

/// What it asks for when it is told no limit.
const OUTPUT_TOKENS: u32 = 32_000;

/// Each would reach out to a host of its makers'.
const SWITCHES: [&str; 4] = [
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_MODELS_FETCH",
];

pub(super) fn configure(place: &Place<'_>, launch: &mut Launch) {
    let model = place.model;
    let (client, url) = match model.api() {
        Api::Anthropic => ("@ai-sdk/anthropic", format!("{}/v1", place.gateway())),
        Api::Responses => ("@ai-sdk/openai", place.gateway()),
        Api::Openai | Api::Unspecified => ("@ai-sdk/openai-compatible", place.gateway()),
    };
    let input = if model.takes_pictures { json!(["text", "image"]) } else { json!(["text"]) };
    let fitting = known(model.context_tokens).map_or(OUTPUT_TOKENS, |window| OUTPUT_TOKENS.min(window / 4));
    let entry = json!({
        "modalities": {"input": input, "output": ["text"]},
        "limit": {"context": model.context_tokens, "output": known(model.max_output_tokens).unwrap_or(fitting)},
    });
    let rule = |tools: &[&str]| match tools.iter().map(|tool| place.leave(tool)).max() {
        Some(Leave::Deny) => "deny",
        Some(Leave::Ask) => "ask",
        Some(Leave::Allow) | None => "allow",
    };
    let instructions = place.conversation.join("instructions.md");
    let config = json!({
        "model": format!("{PROVIDER}/{}", model.name),
        "enabled_providers": [PROVIDER],
        "provider": {PROVIDER: {
            "npm": client,
            "options": {"baseURL": url, "apiKey": KEY},
            "models": {&model.name: entry},
        }},
        "instructions": [text(&instructions)],
        // The last rule that matches wins.
        "permission": {
            "*": "allow",
            "bash": rule(&["shell"]),
            "edit": rule(&["edit", "write"]),
            "glob": rule(&["search"]),
            "grep": rule(&["search"]),
            "read": rule(&["read"]),
            // It gets ours over MCP instead.
            "webfetch": "deny",
            "websearch": "deny",
        },
        "agent": {"title": {"disable": true}},
        "share": "disabled",
        "snapshot": false,
    });
    launch.set("OPENCODE_CONFIG_CONTENT", config);
    SWITCHES.into_iter().for_each(|name| launch.set(name, 1));
    // No switch stops it from fetching a library for plugins at each start, which would ask its member for an
    // approval each time. The link has no such route, and says so at once.
    launch.set("npm_config_@opencode-ai:registry", format!("http://127.0.0.1:{LINK_PORT}/no-registry/"));
    launch.write(instructions, &place.start.system_prompt);
    launch.has_instructions = true;
    // It picks the binary that suits the box's processor and C library.
    launch.finishing_script = Some("opencode-ai/postinstall.mjs");
}
