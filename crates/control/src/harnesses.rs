//! Which agent loop an agent's boxes run: ours, a preset, or any program that speaks ACP.

use rowhouse_contract::proto::{Api, Fault, HarnessPreset, Model, OutsideHarness};
use rowhouse_store::AgentRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::time::now;
use crate::{Error, Page, PageRequest, Result, fields};

/// A custom harness's program and arguments, as stored. An audit record holds that much whole.
const COMMAND_BYTES: usize = 800;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HarnessName {
    Rowhouse,
    ClaudeCode,
    Codex,
    Pi,
    Opencode,
    Custom,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
pub struct Harness {
    name: HarnessName,
    title: &'static str,
    /// What a box installs from npm at its first turn, each as NAME@VERSION.
    #[schema(value_type = Vec<String>)]
    packages: &'static [&'static str],
    /// The one API that its model must be on. Null if any will do.
    #[schema(required, value_type = Option<String>)]
    api: Option<&'static str>,
    #[serde(skip)]
    preset: HarnessPreset,
    #[serde(skip)]
    command: &'static [&'static str],
}

impl HarnessName {
    const ALL: [Self; 6] =
        [Self::Rowhouse, Self::ClaudeCode, Self::Codex, Self::Pi, Self::Opencode, Self::Custom];

    /// As it is stored, and as the API has it.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Rowhouse => "rowhouse",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Pi => "pi",
            Self::Opencode => "opencode",
            Self::Custom => "custom",
        }
    }

    pub(crate) fn of(agent: &AgentRow) -> Self {
        Self::ALL.into_iter().find(|name| name.as_str() == agent.harness).unwrap_or(Self::Rowhouse)
    }

    /// The tests run these very versions: `xtask/peers/harnesses` has to name them too.
    fn harness(self) -> Harness {
        let plain = |title| Harness {
            name: self,
            title,
            packages: &[],
            api: None,
            preset: HarnessPreset::None,
            command: &[],
        };
        match self {
            Self::Rowhouse => plain("Rowhouse"),
            Self::ClaudeCode => Harness {
                packages: &["@agentclientprotocol/claude-agent-acp@0.101.0"],
                api: Some(api_name(Api::Anthropic)),
                preset: HarnessPreset::ClaudeCode,
                command: &["claude-agent-acp"],
                ..plain("Claude Code")
            },
            Self::Codex => Harness {
                packages: &["@agentclientprotocol/codex-acp@2.13.0", "@openai/codex@0.172.0"],
                api: Some(api_name(Api::Responses)),
                preset: HarnessPreset::Codex,
                command: &["codex-acp"],
                ..plain("Codex")
            },
            Self::Pi => Harness {
                packages: &["pi-acp@0.0.34", "@earendil-works/pi-coding-agent@1.10.0"],
                preset: HarnessPreset::Pi,
                command: &["pi-acp"],
                ..plain("Pi")
            },
            Self::Opencode => Harness {
                packages: &["opencode-ai@1.19.5"],
                preset: HarnessPreset::Opencode,
                command: &["opencode", "acp"],
                ..plain("OpenCode")
            },
            Self::Custom => plain("Another ACP program"),
        }
    }
}

pub fn list(page: &PageRequest) -> Page<Harness> {
    page.slice(HarnessName::ALL.map(HarnessName::harness).into(), |harness| (harness.name as u8).to_string())
}

/// Empty unless the harness is a custom one.
pub(crate) fn command(agent: &AgentRow) -> Vec<String> {
    serde_json::from_str(&agent.harness_command).unwrap_or_default()
}

/// Applies an agent's two settings. If they change anything, gives what the audit log is to say.
pub(crate) fn change(
    agent: &mut AgentRow,
    name: Option<HarnessName>,
    words: Option<Vec<String>>,
) -> Result<Option<String>> {
    let name = match (name, &words) {
        (Some(name), _) => name,
        (None, Some(words)) if !words.is_empty() => HarnessName::Custom,
        (None, _) => HarnessName::of(agent),
    };
    let is_custom = name == HarnessName::Custom;
    let words = words.unwrap_or_else(|| if is_custom { command(agent) } else { Vec::new() });
    let flaw = match words.first() {
        Some(_) if !is_custom => Some("is only for the harness `custom`"),
        None if is_custom => Some("must name the program of a custom harness"),
        Some(program) if program.trim().is_empty() => Some("must start with a program"),
        _ if words.iter().any(|word| word.contains(char::is_control)) => {
            Some("must hold no control character")
        }
        _ => None,
    };
    if let Some(flaw) = flaw {
        return Err(Error::invalid("harness_command", flaw));
    }
    let stored = serde_json::Value::from(words).to_string();
    fields::at_most("harness's command", stored.len(), COMMAND_BYTES)?;
    if agent.harness == name.as_str() && agent.harness_command == stored {
        return Ok(None);
    }
    let detail = if is_custom { format!("custom {stored}") } else { name.as_str().to_owned() };
    let detail = format!("from {} to {detail}", agent.harness);
    (agent.harness, agent.harness_command) = (name.as_str().to_owned(), stored);
    agent.harness_changed_at = Some(now());
    Ok(Some(detail))
}

/// When the harness last changed, and what to tell the agent's members.
pub(crate) fn news(agent: &AgentRow) -> Option<(i64, String)> {
    let changed_at = agent.harness_changed_at?;
    let harness = match HarnessName::of(agent) {
        HarnessName::Rowhouse => "Rowhouse's own".to_owned(),
        HarnessName::Custom => format!("the program `{}`", command(agent).join(" ")),
        preset => preset.harness().title.to_owned(),
    };
    Some((changed_at, format!("An admin has changed this agent's harness to {harness}.")))
}

/// What a turn's start says of the harness. A member's model may not be the team's, so only here is it checked.
pub(crate) fn for_turn(agent: &AgentRow, model: &Model) -> Result<Option<OutsideHarness>> {
    let Harness { name, title, packages, api, preset, command: words } = HarnessName::of(agent).harness();
    let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
    let (title, command) = match name {
        HarnessName::Rowhouse => return Ok(None),
        HarnessName::Custom => ("The harness", command(agent)),
        _ => (title, owned(words)),
    };
    let unfit = |cause: String, remedy: String| Err(Error::HarnessFailed(Fault::new(cause, remedy)));
    let offered = api_name(model.api());
    if let Some(needed) = api.filter(|needed| *needed != offered) {
        return unfit(
            format!(
                "{title} speaks only the `{needed}` API, and the model {} is on `{offered}`.",
                model.name
            ),
            format!(
                "An admin can give the agent a model of a provider with `--api {needed}`, or another harness."
            ),
        );
    }
    if model.tool_less && name != HarnessName::Custom {
        return unfit(
            format!("{title} needs a model that calls tools, and {} is marked as tool-less.", model.name),
            "An admin can give the agent another model, or Rowhouse's own harness.".to_owned(),
        );
    }
    Ok(Some(OutsideHarness {
        preset: preset.into(),
        title: title.to_owned(),
        command,
        packages: owned(packages),
    }))
}

fn api_name(api: Api) -> &'static str {
    match api {
        Api::Anthropic => "anthropic",
        Api::Responses => "responses",
        Api::Openai | Api::Unspecified => "openai",
    }
}
