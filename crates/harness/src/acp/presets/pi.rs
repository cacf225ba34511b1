//! Pi, through an adapter that passes on neither MCP servers nor instructions. Both go into Pi's own files.

use rowhouse_contract::proto::{Api, Fault};
use serde_json::json;

use super::{KEY, Launch, PROVIDER, Place, known, text};
use crate::acp::SERVER_NAME;

/// Its own limit on an MCP call is shorter than a person has to approve one.
const TOOL_SECONDS: u32 = 600;

pub(super) fn configure(place: &Place<'_>, launch: &mut Launch) -> Result<(), Fault> {
    // It has no notion of permission.
    place.require_free_hand()?;
    let model = place.model;
    let api = match model.api() {
        Api::Anthropic => "anthropic-messages",
        Api::Responses => "openai-responses",
        Api::Openai | Api::Unspecified => "openai-completions",
    };
    let input = if model.takes_pictures { json!(["text", "image"]) } else { json!(["text"]) };
    let mut entry = json!({"id": model.name, "input": input});
    let mut settings = json!({"defaultProvider": PROVIDER, "defaultModel": model.name, "quietStartup": true});
    for (key, tokens) in [("contextWindow", model.context_tokens), ("maxTokens", model.max_output_tokens)] {
        if let Some(tokens) = known(tokens) {
            entry[key] = tokens.into();
        }
    }
    if !model.reasoning_effort.is_empty() {
        entry["reasoning"] = true.into();
        settings["defaultThinkingLevel"] = model.reasoning_effort.as_str().into();
    }
    let provider = json!({"baseUrl": place.gateway(), "api": api, "apiKey": KEY, "models": [entry]});
    let server = json!({"url": place.mcp_url, "exposure": "direct", "timeout": TOOL_SECONDS});

    let folder = place.conversation.join("pi");
    launch.write(folder.join("settings.json"), settings);
    launch.write(folder.join("models.json"), json!({"providers": {PROVIDER: provider}}));
    launch.write(folder.join("mcp.json"), json!({"mcpServers": {SERVER_NAME: server}}));
    launch.write(folder.join("APPEND_SYSTEM.md"), &place.start.system_prompt);
    (launch.has_instructions, launch.has_our_tools) = (true, true);
    launch.set("PI_CODING_AGENT_DIR", text(&folder));
    launch.set("PI_ACP_PI_COMMAND", place.program("pi"));
    launch.set("PI_OFFLINE", 1);
    launch.set("PI_TELEMETRY", 0);
    Ok(())
}
