//! What may be set on an agent, and within which bounds.

use std::ops::RangeInclusive;

use rowhouse_contract::CORE_TOOLS;
use rowhouse_store::AgentRow;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::boxes::IdleMode;
use crate::fields::{self, nullable, within};
use crate::harnesses::HarnessName;
use crate::{Error, Result};

const DESCRIPTION_CHARS: usize = 500;
pub(crate) const PERSONA_BYTES: usize = 64 << 10;
const STEP_LIMIT: RangeInclusive<u32> = 1..=1000;
const OUTPUT_TOKENS: RangeInclusive<u32> = 1..=1_000_000;
const MEMORY_MIB: RangeInclusive<u32> = 32..=1 << 20;
const CPUS: RangeInclusive<f64> = 0.05..=1024.0;
const PROCESSES: RangeInclusive<u32> = 16..=65_536;
const IDLE_SECONDS: RangeInclusive<u32> = 1..=30 * 24 * 3600;

/// An absent field keeps its value, or its default in a new agent, which needs only `name`.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentSettings {
    #[schema(nullable = false)]
    pub(super) name: Option<String>,
    #[schema(nullable = false)]
    pub(super) description: Option<String>,
    #[schema(nullable = false)]
    pub(super) persona: Option<String>,
    /// A model's id. Null for the org's default.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<String>)]
    pub(super) model: Option<Option<String>>,
    /// The names of core tools, such as `shell` and `read`. A new agent has all.
    #[schema(nullable = false)]
    pub(super) tools: Option<Vec<String>>,
    #[schema(nullable = false)]
    pub(super) step_limit: Option<u32>,
    /// Null leaves it to the harness.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<u32>)]
    pub(super) max_output_tokens: Option<Option<u32>>,
    /// Like `cpus` and `max_processes`, it applies from a box's next start.
    #[schema(nullable = false)]
    pub(super) memory_mib: Option<u32>,
    #[schema(nullable = false)]
    pub(super) cpus: Option<f64>,
    #[schema(nullable = false)]
    pub(super) max_processes: Option<u32>,
    /// Null keeps boxes on.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<u32>)]
    pub(super) idle_seconds: Option<Option<u32>>,
    #[schema(nullable = false)]
    pub(super) idle_mode: Option<IdleMode>,
    /// How long a box hibernates before it stops.
    #[schema(nullable = false)]
    pub(super) hibernate_seconds: Option<u32>,
    #[schema(nullable = false)]
    pub(super) harness: Option<HarnessName>,
    /// A program in the box that speaks ACP, and its arguments. It makes the harness `custom`.
    #[schema(nullable = false)]
    pub(super) harness_command: Option<Vec<String>>,
    /// An image's name, or null for the default. Like `root`, it applies from a box's next start. A change of either
    /// keeps the homes, and deletes what root has changed outside them.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<String>)]
    pub(super) image: Option<Option<String>>,
    /// Needs an image, and the `native` backend.
    #[schema(nullable = false)]
    pub(super) root: Option<bool>,
}

impl AgentSettings {
    /// Applies all but the model, the harness and the image, and returns the names of the settings that changed.
    pub(super) fn apply(self, agent: &mut AgentRow) -> Result<Vec<&'static str>> {
        let mut changed = Vec::new();
        macro_rules! set {
            ($column:ident, |$setting:ident| $checked:expr) => {
                if let Some($setting) = self.$setting {
                    let value = $checked;
                    changed.extend((agent.$column != value).then_some(stringify!($setting)));
                    agent.$column = value;
                }
            };
        }
        set!(name, |name| fields::name(&name)?);
        set!(description, |description| fields::line("description", &description, DESCRIPTION_CHARS)?);
        set!(persona, |persona| crate::instructions::checked("persona", &persona, PERSONA_BYTES)?);
        set!(tools, |tools| checked_tools(&tools)?);
        set!(step_limit, |step_limit| within("step_limit", step_limit, STEP_LIMIT)?);
        set!(max_output_tokens, |max_output_tokens| {
            max_output_tokens.map(|tokens| within("max_output_tokens", tokens, OUTPUT_TOKENS)).transpose()?
        });
        set!(memory_mib, |memory_mib| within("memory_mib", memory_mib, MEMORY_MIB)?);
        set!(cpu_millis, |cpus| (within("cpus", cpus, CPUS)? * 1000.0).round() as u32);
        set!(max_processes, |max_processes| within("max_processes", max_processes, PROCESSES)?);
        set!(idle_seconds, |idle_seconds| {
            idle_seconds.map(|seconds| within("idle_seconds", seconds, IDLE_SECONDS)).transpose()?
        });
        set!(idle_mode, |idle_mode| idle_mode.to_string());
        set!(hibernate_seconds, |hibernate_seconds| {
            within("hibernate_seconds", hibernate_seconds, IDLE_SECONDS)?
        });
        Ok(changed)
    }
}

fn checked_tools(tools: &[String]) -> Result<String> {
    if !tools.iter().all(|tool| CORE_TOOLS.contains(&tool.as_str())) {
        return Err(Error::invalid("tools", format!("must be some of {}", CORE_TOOLS.join(", "))));
    }
    Ok(CORE_TOOLS
        .into_iter()
        .filter(|known| tools.iter().any(|tool| tool == known))
        .collect::<Vec<_>>()
        .join(" "))
}
