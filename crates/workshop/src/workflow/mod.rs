//! A workflow's definition: reading it, and working out what each step is given.
//!
//! A hijacked agent may have written it, and the edge reads it. So it has no loop, call or pattern: a value is looked
//! up, a condition is data, and the work for each is bounded by the size of the text.

mod condition;
mod fields;
mod flaw;
mod inputs;
mod lookup;
mod outline;
mod reading;
mod template;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::condition::Condition;
pub use self::flaw::Flaw;
pub use self::inputs::{INPUTS_BYTES, Input, InputType};
pub use self::lookup::{Finished, Values};
pub use self::template::{Arguments, Template};
use crate::Rights;

pub const DEFINITION_BYTES: usize = 64 << 10;

/// Of one step.
pub const OUTPUT_BYTES: usize = 128 << 10;

/// The format, for a model that is to write it.
pub const MANUAL: &str = include_str!("manual.md");

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub description: String,
    /// Whose image, limits and persona its box has. By default the team's oldest.
    pub agent: Option<String>,
    /// Takes the place of the grant's `models`, which names it once the definition is read.
    pub model: Option<String>,
    pub inputs: BTreeMap<String, Input>,
    pub steps: Vec<Step>,
    /// Without it, the output of the last step that has one is delivered.
    pub deliver: Option<Template>,
    pub schedule: Option<Timing>,
    pub grant: Rights,
}

/// It has one of `cron` and `every_minutes`. What they hold is checked where schedules are.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = WorkflowTiming)]
pub struct Timing {
    pub cron: Option<String>,
    pub every_minutes: Option<u32>,
    /// By default the member's.
    pub time_zone: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub action: Action,
    pub when: Option<Condition>,
    /// Further tries after a failure.
    pub retries: u32,
    /// Doing it twice does no harm, so after a crash it runs again unasked.
    pub repeatable: bool,
    /// The run goes on if it fails or is refused.
    pub optional: bool,
    /// Of one try, or of the wait for an approval.
    pub timeout: Duration,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// `script` is run as it stands. Values reach it only through `env` and `stdin`.
    Script {
        script: String,
        env: BTreeMap<String, Template>,
        stdin: Option<Template>,
    },
    /// `tool` is `CONNECTOR/TOOL`.
    Connector {
        tool: String,
        arguments: Arguments,
    },
    Prompt(Template),
    Approval(Template),
}

impl Definition {
    /// Whether any step calls a model.
    pub fn has_prompts(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Prompt(_)))
    }

    /// The `CONNECTOR/TOOL` of each connector step.
    pub fn connector_tools(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match &step.action {
            Action::Connector { tool, .. } => Some(tool.as_str()),
            _ => None,
        })
    }

    /// What a run that has come to its end has to say. Empty if nothing.
    pub fn result(&self, values: &Values) -> Result<String, Flaw> {
        if let Some(deliver) = &self.deliver {
            return deliver.text(values);
        }
        let speaks = |step: &&Step| !matches!(step.action, Action::Approval(_));
        let last = self
            .steps
            .iter()
            .rev()
            .filter(speaks)
            .find_map(|step| values.steps.get(&step.name)?.output.clone());
        Ok(last.unwrap_or_default())
    }
}
