//! Claude Code, through the adapter that is built on its SDK.

use serde_json::json;

use super::{Launch, Leave, Place, known, text};

/// Its tools, by the tool of ours that does the same.
const TOOLS: [(&str, &[&str]); 5] = [
    ("shell", &["Bash", "Monitor"]),
    ("read", &["Read"]),
    ("write", &["Write"]),
    ("edit", &["Edit", "NotebookEdit"]),
    ("search", &["Glob", "Grep"]),
];

const UNUSABLE: [&str; 3] = [
    // Both need Anthropic's own servers. It gets `web_fetch` and `web_search` over MCP instead.
    "WebFetch",
    "WebSearch",
    // Its process ends with the turn, so nothing would wake.
    "ScheduleWakeup",
];

/// Whichever model it would pick for a job, the box is granted one.
const MODELS: [&str; 5] = [
    "ANTHROPIC_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "CLAUDE_CODE_SUBAGENT_MODEL",
];

const SWITCHES: [&str; 6] = [
    // Without it, root may not turn the prompts off.
    "IS_SANDBOX",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    // They add fields that the gateway does not pass.
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    // The member could neither see nor delete it. The tool `memory` takes its place.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    // Its process ends with the turn, and so would these.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
    "CLAUDE_CODE_DISABLE_CRON",
];

pub(super) fn configure(place: &Place<'_>, launch: &mut Launch) {
    MODELS.into_iter().for_each(|name| launch.set(name, &place.model.name));
    SWITCHES.into_iter().for_each(|name| launch.set(name, 1));
    // A model call after each turn, whose answer nobody would see.
    launch.set("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", false);
    // A session without a title asks the model for one, which nobody would see either.
    launch.session_meta = json!({"claudeCode": {"options": {"title": "Rowhouse"}}}).as_object().cloned();
    if let Some(tokens) = known(place.model.context_tokens) {
        launch.set("CLAUDE_CODE_MAX_CONTEXT_TOKENS", tokens);
    }
    if let Some(tokens) = known(place.model.max_output_tokens) {
        launch.set("CLAUDE_CODE_MAX_OUTPUT_TOKENS", tokens);
    }
    if !place.model.reasoning_effort.is_empty() {
        launch.set("CLAUDE_CODE_EFFORT_LEVEL", &place.model.reasoning_effort);
    }

    let with = |leave| {
        let tools = TOOLS.into_iter().filter(move |(ours, _)| place.leave(ours) == leave);
        tools.flat_map(|(_, its)| its.iter().copied())
    };
    let (ask, deny): (Vec<_>, Vec<_>) =
        (with(Leave::Ask).collect(), with(Leave::Deny).chain(UNUSABLE).collect());
    let settings = json!({
        "permissions": {"defaultMode": "bypassPermissions", "ask": ask, "deny": deny},
        "sandbox": {"enabled": false},
    });
    let folder = place.conversation.join("claude-code");
    launch.set("CLAUDE_CONFIG_DIR", text(&folder));
    launch.write(folder.join("settings.json"), settings);
}
