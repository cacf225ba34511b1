//! The values of a run, and the dotted paths that name them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::OnceLock;

use rowhouse_contract::json;
use serde_json::{Map, Value};

use super::Flaw;

const PARTS: usize = 16;

const FORMS: &str = "Write `inputs.NAME`, `steps.NAME.output`, `steps.NAME.json`, `steps.NAME.state`, `run.id`, \
                     `run.started_at`, `run.previous_at` or `run.payload`, with `.FIELD` or `.0` to look into JSON.";

/// All that a step can be given.
#[derive(Default)]
pub struct Values {
    pub inputs: Map<String, Value>,
    /// The member gave the inputs themselves, and no agent or stranger did.
    pub inputs_are_own: bool,
    /// The steps that have ended, by name.
    pub steps: BTreeMap<String, Finished>,
    pub run_id: String,
    /// In RFC 3339.
    pub started_at: String,
    pub previous_at: String,
    /// What was sent to the webhook that started the run.
    pub payload: Option<Finished>,
}

/// What came of a step. Its output is read as JSON at most once, however often it is looked into.
pub struct Finished {
    state: &'static str,
    pub(super) output: Option<String>,
    json: OnceLock<Option<Value>>,
}

impl Finished {
    pub fn done(output: String) -> Self {
        Self { state: "done", output: Some(output), json: OnceLock::new() }
    }

    /// `state` is such as `skipped` or `failed`.
    pub fn without_output(state: &'static str) -> Self {
        Self { state, output: None, json: OnceLock::new() }
    }

    /// Models like to put JSON in a Markdown fence.
    fn json(&self) -> Option<&Value> {
        let read = || {
            let text = self.output.as_deref()?.trim();
            let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
            json::from_str(fenced.map_or(text, |inner| inner.trim_start_matches("json"))).ok()
        };
        self.json.get_or_init(read).as_ref()
    }
}

#[derive(Clone, Debug)]
pub(super) enum Root {
    Input(String),
    Output(String),
    Json(String),
    State(String),
    RunId,
    StartedAt,
    PreviousAt,
    Payload,
}

#[derive(Clone, Debug)]
pub(super) struct Lookup {
    spelled: String,
    pub(super) root: Root,
    fields: Vec<String>,
}

impl Lookup {
    pub(super) fn parse(text: &str) -> Result<Self, Flaw> {
        let spelled = text.trim();
        let unknown = || Flaw::new(format!("`{spelled}` names no value."), FORMS);
        let parts: Vec<&str> = spelled.split('.').collect();
        let is_plain =
            |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "_-@$".contains(c));
        if parts.len() > PARTS || !parts.iter().all(is_plain) {
            return Err(unknown());
        }
        let (root, fields): (_, &[&str]) = match parts.as_slice() {
            ["inputs", name, fields @ ..] => (Root::Input((*name).into()), fields),
            ["steps", name, "output", fields @ ..] => (Root::Output((*name).into()), fields),
            ["steps", name, "json", fields @ ..] => (Root::Json((*name).into()), fields),
            ["steps", name, "state"] => (Root::State((*name).into()), &[]),
            ["run", "id"] => (Root::RunId, &[]),
            ["run", "started_at"] => (Root::StartedAt, &[]),
            ["run", "previous_at"] => (Root::PreviousAt, &[]),
            ["run", "payload", fields @ ..] => (Root::Payload, fields),
            _ => return Err(unknown()),
        };
        Ok(Self { spelled: spelled.into(), root, fields: fields.iter().map(|&field| field.into()).collect() })
    }

    /// Null for a step without an output and a run without a payload. An error if there is something to look into,
    /// and it lacks the field.
    pub(super) fn value(&self, values: &Values) -> Result<Value, Flaw> {
        match &self.root {
            Root::Input(name) => self.within(values.inputs.get(name).unwrap_or(&Value::Null)),
            Root::Output(step) => self.part_of(values.steps.get(step), false),
            Root::Json(step) => self.part_of(values.steps.get(step), true),
            Root::State(step) => Ok(values.steps.get(step).map(|step| step.state).into()),
            Root::RunId => Ok(values.run_id.as_str().into()),
            Root::StartedAt => Ok(values.started_at.as_str().into()),
            Root::PreviousAt => Ok(values.previous_at.as_str().into()),
            Root::Payload => self.part_of(values.payload.as_ref(), false),
        }
    }

    /// Whether someone other than the member can have chosen it.
    pub(super) fn is_untrusted(&self, values: &Values) -> bool {
        match self.root {
            Root::Input(_) => !values.inputs_are_own,
            Root::Output(_) | Root::Json(_) | Root::Payload => true,
            Root::State(_) | Root::RunId | Root::StartedAt | Root::PreviousAt => false,
        }
    }

    fn part_of(&self, source: Option<&Finished>, as_json: bool) -> Result<Value, Flaw> {
        let Some((source, text)) = source.and_then(|it| Some((it, it.output.as_deref()?))) else {
            return Ok(Value::Null);
        };
        if self.fields.is_empty() && !as_json {
            return Ok(text.into());
        }
        self.within(source.json().ok_or_else(|| {
            Flaw::new(
                format!("`{self}` looks into text that is not JSON."),
                "Have it be JSON and nothing else, or take it whole as text.",
            )
        })?)
    }

    fn within(&self, whole: &Value) -> Result<Value, Flaw> {
        let found = self.fields.iter().try_fold(whole, |value, field| {
            let inner = match value {
                Value::Array(items) => field.parse().ok().and_then(|index: usize| items.get(index)),
                other => other.get(field),
            };
            inner.ok_or_else(|| {
                Flaw::new(
                    format!("`{self}` has no value, as there is no `{field}`."),
                    "Correct the name, or give the step a `when` that skips it in that case.",
                )
            })
        });
        found.cloned()
    }
}

impl fmt::Display for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled)
    }
}

/// Text as it is, null as nothing, and anything else as JSON.
pub(super) fn as_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
