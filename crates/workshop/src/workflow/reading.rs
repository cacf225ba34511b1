//! From TOML to a [`Definition`], with every mistake that can be seen before a run found at its line.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::fields::{
    at_most, checked_description, checked_name, checked_script, checked_variable, not_blank, within,
};
use super::lookup::{Lookup, Root};
use super::{
    Action, Arguments, Condition, DEFINITION_BYTES, Definition, Flaw, Input, Step, Template, Timing,
    condition,
};
use crate::{DEFAULT_MODEL, Rights};

const STEPS: usize = 32;
const INPUTS: usize = 32;
const VARIABLES: usize = 32;
const RETRIES: RangeInclusive<u32> = 0..=5;

/// The usual time limit and the longest, in seconds.
const WORK_SECONDS: (u32, u32) = (600, 3600);
const APPROVAL_SECONDS: (u32, u32) = (24 * 3600, 7 * 24 * 3600);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Spanned<String>,
    description: Option<Spanned<String>>,
    agent: Option<String>,
    model: Option<String>,
    deliver: Option<Spanned<String>>,
    schedule: Option<Spanned<Timing>>,
    #[serde(default)]
    inputs: BTreeMap<Spanned<String>, Input>,
    #[serde(default)]
    step: Vec<WrittenStep>,
    grant: Option<Spanned<Rights>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a step, under a heading `[[step]]`")]
struct WrittenStep {
    name: Spanned<String>,
    script: Option<Spanned<String>>,
    env: Option<BTreeMap<String, Spanned<String>>>,
    stdin: Option<Spanned<String>>,
    connector: Option<Spanned<String>>,
    arguments: Option<toml::Table>,
    prompt: Option<Spanned<String>>,
    approval: Option<Spanned<String>>,
    when: Option<condition::Written>,
    #[serde(default)]
    retries: u32,
    #[serde(default)]
    repeatable: bool,
    #[serde(default)]
    optional: bool,
    timeout_s: Option<u32>,
}

/// The text, and the definition as far as it has been read, which is all that a later part may name.
struct Reading<'a> {
    text: &'a str,
    so_far: Definition,
}

impl Definition {
    pub fn parse(text: &str) -> Result<Self, Flaw> {
        if text.len() > DEFINITION_BYTES {
            let cause = format!("The workflow is larger than {} KiB.", DEFINITION_BYTES >> 10);
            return Err(Flaw::new(cause, "Shorten it, or split it in two."));
        }
        let written: Written = crate::toml_text::read(text).map_err(|error| {
            let flaw =
                Flaw::new(format!("{}.", error.message().trim_end_matches('.')), "Correct it and try again.");
            match error.span() {
                Some(span) => flaw.at(text, span.start),
                None => flaw,
            }
        })?;
        let Written { name, description, agent, model, deliver, schedule, inputs, step, grant } = written;
        let grant_at = grant.as_ref().map_or(0, |grant| grant.span().start);
        let so_far = Self {
            name: String::new(),
            description: String::new(),
            agent,
            model,
            inputs: BTreeMap::new(),
            steps: Vec::new(),
            deliver: None,
            schedule: None,
            grant: grant.map(Spanned::into_inner).unwrap_or_default(),
        };
        let mut reading = Reading { text, so_far };
        reading.so_far.name = reading.placed(name, checked_name)?;
        reading.so_far.description = reading.if_any(description, checked_description)?.unwrap_or_default();
        reading.inputs(inputs)?;
        reading.steps(step)?;
        reading.so_far.deliver = reading.if_any(deliver, |text| reading.template(&text))?;
        reading.so_far.schedule = reading.if_any(schedule, |timing| reading.timing(timing))?;
        let mut definition = reading.so_far;
        definition.complete_grant().map_err(|flaw| flaw.at(text, grant_at))?;
        Ok(definition)
    }

    /// The grant comes to name the model, so that what the member is shown is all that the box has.
    fn complete_grant(&mut self) -> Result<(), Flaw> {
        if let Some(model) = &self.model {
            self.grant.models = vec![model.clone()];
        } else if self.grant.models.is_empty() && self.has_prompts() {
            self.grant.models.push(DEFAULT_MODEL.into());
        }
        self.grant.check().map_err(|fault| Flaw::new(fault.cause, fault.remedy))
    }
}

impl Reading<'_> {
    fn placed<T, U>(&self, value: Spanned<T>, read: impl FnOnce(T) -> Result<U, Flaw>) -> Result<U, Flaw> {
        let start = value.span().start;
        read(value.into_inner()).map_err(|flaw| flaw.at(self.text, start))
    }

    fn if_any<T, U>(
        &self,
        value: Option<Spanned<T>>,
        read: impl FnOnce(T) -> Result<U, Flaw>,
    ) -> Result<Option<U>, Flaw> {
        value.map(|value| self.placed(value, read)).transpose()
    }

    fn inputs(&mut self, inputs: BTreeMap<Spanned<String>, Input>) -> Result<(), Flaw> {
        at_most("inputs", inputs.len(), INPUTS)?;
        for (name, Input { kind, description, default }) in inputs {
            let (name, input) = self.placed(name, |name| {
                let default = default.map(|value| kind.fit(&name, value)).transpose()?;
                Ok((
                    checked_name(name)?,
                    Input { kind, description: checked_description(description)?, default },
                ))
            })?;
            self.so_far.inputs.insert(name, input);
        }
        Ok(())
    }

    fn timing(&self, timing: Timing) -> Result<Timing, Flaw> {
        if timing.cron.is_some() == timing.every_minutes.is_some() {
            let remedy = "Write `cron = \"0 9 * * 1\"` for Mondays at nine, or `every_minutes = 60`.";
            return Err(Flaw::new("A schedule takes one of `cron` and `every_minutes`.", remedy));
        }
        match self.so_far.inputs.iter().find(|(_, input)| input.default.is_none()) {
            Some((name, _)) => Err(Flaw::new(
                format!("A schedule has no value for the input `{name}`."),
                "Give that a `default`.",
            )),
            None => Ok(timing),
        }
    }

    fn steps(&mut self, steps: Vec<WrittenStep>) -> Result<(), Flaw> {
        if steps.is_empty() {
            return Err(Flaw::new("The workflow has no step.", "Add one under a heading `[[step]]`."));
        }
        at_most("steps", steps.len(), STEPS)?;
        for written in steps {
            let start = written.name.span().start;
            let step = self.step(written).map_err(|flaw| flaw.at(self.text, start))?;
            self.so_far.steps.push(step);
        }
        Ok(())
    }

    fn step(&self, mut written: WrittenStep) -> Result<Step, Flaw> {
        let name = checked_name(written.name.get_ref().clone())?;
        if self.has_step(&name) {
            return Err(Flaw::new(format!("Two steps are named `{name}`."), "Rename one."));
        }
        let when = written.when.take().map(Condition::parse).transpose()?;
        self.require_known(when.iter().flat_map(Condition::lookups))?;

        let WrittenStep { retries, repeatable, optional, timeout_s, .. } = written;
        let action = self.action(written)?;
        let is_approval = matches!(action, Action::Approval(_));
        let (usual, longest) = if is_approval { APPROVAL_SECONDS } else { WORK_SECONDS };
        let seconds = within("timeout_s", timeout_s.unwrap_or(usual), 1..=longest)?;
        if is_approval && retries > 0 {
            return Err(Flaw::new("An approval is asked for once.", "Take out `retries`."));
        }
        let (retries, timeout) = (within("retries", retries, RETRIES)?, Duration::from_secs(seconds.into()));
        Ok(Step { name, action, when, retries, repeatable, optional, timeout })
    }

    fn action(&self, step: WrittenStep) -> Result<Action, Flaw> {
        let WrittenStep { script, env, stdin, connector, arguments, prompt, approval, .. } = step;
        if script.is_none() && (env.is_some() || stdin.is_some())
            || connector.is_none() && arguments.is_some()
        {
            let cause = "`env` and `stdin` belong to a script, and `arguments` to a connector call.";
            return Err(Flaw::new(cause, "Take out what does not belong to this step."));
        }
        let words = |text: String| self.template(&not_blank(text)?);
        match (script, connector, prompt, approval) {
            (Some(script), None, None, None) => {
                let env = env.unwrap_or_default();
                at_most("variables in one step", env.len(), VARIABLES)?;
                let variable = |(name, value): (String, Spanned<String>)| {
                    self.placed(value, |text| Ok((checked_variable(name)?, self.template(&text)?)))
                };
                Ok(Action::Script {
                    script: self.placed(script, checked_script)?,
                    env: env.into_iter().map(variable).collect::<Result<_, _>>()?,
                    stdin: self.if_any(stdin, |text| self.template(&text))?,
                })
            }
            (None, Some(tool), None, None) => {
                let arguments = Arguments::parse(arguments.unwrap_or_default())?;
                self.require_known(arguments.lookups())?;
                Ok(Action::Connector { tool: self.placed(tool, |tool| self.granted(tool))?, arguments })
            }
            (None, None, Some(prompt), None) => self.placed(prompt, words).map(Action::Prompt),
            (None, None, None, Some(question)) => self.placed(question, words).map(Action::Approval),
            _ => Err(Flaw::new(
                "A step takes exactly one of `script`, `connector`, `prompt` and `approval`.",
                "Give each thing that is done a `[[step]]` of its own.",
            )),
        }
    }

    fn granted(&self, tool: String) -> Result<String, Flaw> {
        if self.so_far.grant.has_connector_tool(&tool) {
            return Ok(tool);
        }
        let remedy = "Name it as `CONNECTOR/TOOL`, both here and in `connectors` under `[grant]`.";
        Err(Flaw::new(format!("The step calls `{tool}`, which is outside the workflow's grant."), remedy))
    }

    fn template(&self, text: &str) -> Result<Template, Flaw> {
        let template = Template::parse(text)?;
        self.require_known(template.lookups())?;
        Ok(template)
    }

    fn require_known<'l>(&self, lookups: impl IntoIterator<Item = &'l Lookup>) -> Result<(), Flaw> {
        lookups.into_iter().try_for_each(|lookup| match &lookup.root {
            Root::Input(name) if !self.so_far.inputs.contains_key(name) => Err(Flaw::new(
                format!("There is no input `{name}`."),
                format!("Add a table `[inputs.{name}]`."),
            )),
            Root::Output(step) | Root::Json(step) | Root::State(step) if !self.has_step(step) => {
                Err(Flaw::new(
                    format!("No earlier step is named `{step}`."),
                    "Correct the name. Steps run in the order in which they are written.",
                ))
            }
            _ => Ok(()),
        })
    }

    fn has_step(&self, name: &str) -> bool {
        self.so_far.steps.iter().any(|step| step.name == name)
    }
}
