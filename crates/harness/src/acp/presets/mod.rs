//! How a harness is pointed at the gateway: variables that any program may read, and each preset's own settings.
//!
//! A preset runs without its sandbox, since the box is one, and asks no permission unless a policy of ours wants it.

mod claude_code;
mod codex;
mod opencode;
mod pi;

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::Meta;
use rowhouse_contract::proto::{Api, Fault, HarnessPreset, Model, OutsideHarness, TurnStart};
use rowhouse_contract::sockets::LINK_PORT;

use super::permission::{self, Leave, OWN_TOOLS};
use super::record::FOLDER;

/// The gateway reads no key, but no client starts without one.
const KEY: &str = "rowhouse-placeholder";

/// What the presets call the gateway among their providers.
const PROVIDER: &str = "rowhouse";

/// One turn's circumstances.
pub(super) struct Place<'a> {
    pub(super) harness: &'a OutsideHarness,
    start: &'a TurnStart,
    model: &'a Model,
    mcp_url: &'a str,
    /// The preset's folder, which all conversations share.
    shared: PathBuf,
    pub(super) conversation: PathBuf,
}

#[derive(Default)]
pub(super) struct Launch {
    pub(super) environment: Vec<(&'static str, String)>,
    /// Written anew for each turn.
    pub(super) files: Vec<(PathBuf, String)>,
    /// A script in `node_modules` that completes an install.
    pub(super) finishing_script: Option<&'static str>,
    /// The `_meta` of the request for a new session.
    pub(super) session_meta: Option<Meta>,
    /// Whether the files carry what the protocol cannot, with this harness.
    pub(super) has_instructions: bool,
    pub(super) has_our_tools: bool,
}

impl<'a> Place<'a> {
    pub(super) fn new(
        home: &Path,
        harness: &'a OutsideHarness,
        start: &'a TurnStart,
        model: &'a Model,
        mcp_url: &'a str,
    ) -> Self {
        let name = match harness.preset() {
            HarnessPreset::None => "custom",
            HarnessPreset::ClaudeCode => "claude-code",
            HarnessPreset::Codex => "codex",
            HarnessPreset::Pi => "pi",
            HarnessPreset::Opencode => "opencode",
        };
        let folder = home.join(FOLDER);
        let conversation = folder.join("conversations").join(&start.conversation_id);
        Self { harness, start, model, mcp_url, shared: folder.join(name), conversation }
    }

    pub(super) fn packages(&self) -> PathBuf {
        self.shared.join("packages")
    }

    /// One of the programs that its packages bring.
    pub(super) fn program(&self, name: &str) -> String {
        text(&self.packages().join("node_modules/.bin").join(name))
    }

    fn leave(&self, tool: &str) -> Leave {
        permission::leave(self.start, tool)
    }

    /// For a harness that can be made neither to ask nor to do without a tool. Running it would void the rule.
    fn require_free_hand(&self) -> Result<(), Fault> {
        let title = &self.harness.title;
        let other = "or choose a harness that heeds it, such as Claude Code, OpenCode or Rowhouse's own.";
        OWN_TOOLS.into_iter().try_for_each(|tool| match self.leave(tool) {
            Leave::Allow => Ok(()),
            Leave::Ask => Err(Fault::new(
                format!("There is a policy on the tool `{tool}`, and {title} cannot be made to ask before it acts."),
                format!("Remove the policy (see `rowhouse policy list`), {other}"),
            )),
            Leave::Deny => Err(Fault::new(
                format!("This agent does not have the tool `{tool}`, and {title} cannot be made to do without it."),
                format!("An admin can add it to the agent's tools, {other}"),
            )),
        })
    }

    /// As the API's own SDK takes it.
    fn gateway(&self) -> String {
        let version = if self.model.api() == Api::Anthropic { "" } else { "/v1" };
        format!("http://127.0.0.1:{LINK_PORT}/gateway{version}")
    }
}

impl Launch {
    fn set(&mut self, name: &'static str, value: impl ToString) {
        self.environment.push((name, value.to_string()));
    }

    fn write(&mut self, path: PathBuf, content: impl ToString) {
        self.files.push((path, content.to_string()));
    }
}

pub(super) fn launch(place: &Place<'_>) -> Result<Launch, Fault> {
    let mut launch = Launch::default();
    let (api, url, key) = match place.model.api() {
        Api::Anthropic => ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        Api::Responses => ("responses", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        Api::Openai | Api::Unspecified => ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    };
    launch.set(url, place.gateway());
    launch.set(key, KEY);
    launch.set("ROWHOUSE_MODEL", &place.model.name);
    launch.set("ROWHOUSE_MODEL_API", api);
    launch.set("ROWHOUSE_MCP_URL", place.mcp_url);
    match place.harness.preset() {
        HarnessPreset::None => {}
        HarnessPreset::ClaudeCode => claude_code::configure(place, &mut launch),
        HarnessPreset::Codex => codex::configure(place, &mut launch)?,
        HarnessPreset::Pi => pi::configure(place, &mut launch)?,
        HarnessPreset::Opencode => opencode::configure(place, &mut launch),
    }
    Ok(launch)
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// A model's limits are zero where they are not known.
fn known(tokens: u32) -> Option<u32> {
    (tokens > 0).then_some(tokens)
}
