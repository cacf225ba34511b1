//! What a run is given by whoever starts it.

use rowhouse_contract::json;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Definition, Flaw};

/// Of all of a run's inputs, as JSON.
pub const INPUTS_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = WorkflowInput)]
pub struct Input {
    #[serde(default, rename = "type")]
    #[schema(required)]
    pub kind: InputType,
    #[serde(default)]
    #[schema(required)]
    pub description: String,
    /// Without one, each run must be given a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = WorkflowInputType)]
pub enum InputType {
    #[default]
    #[serde(alias = "string")]
    Text,
    Number,
    Boolean,
    Json,
}

impl InputType {
    /// A command line and a form have only text, so text that spells a value of this type is taken for it.
    pub(super) fn fit(self, name: &str, value: Value) -> Result<Value, Flaw> {
        let value = match value {
            Value::String(text) if self != Self::Text => json::from_str(&text).unwrap_or(Value::String(text)),
            other => other,
        };
        let wanted = match (self, &value) {
            (Self::Text, Value::Number(_) | Value::Bool(_)) => return Ok(value.to_string().into()),
            (Self::Text, Value::String(_))
            | (Self::Number, Value::Number(_))
            | (Self::Boolean, Value::Bool(_))
            | (Self::Json, _) => return Ok(value),
            (Self::Text, _) => "text",
            (Self::Number, _) => "a number",
            (Self::Boolean, _) => "`true` or `false`",
        };
        Err(Flaw::new(format!("The input `{name}` must be {wanted}."), "Give it such a value."))
    }
}

impl Definition {
    /// A value for each input, of its type, with the defaults filled in.
    pub fn bind(&self, mut given: Map<String, Value>) -> Result<Map<String, Value>, Flaw> {
        if let Some(unknown) = given.keys().find(|name| !self.inputs.contains_key(*name)) {
            let known: Vec<_> = self.inputs.keys().map(|name| format!("`{name}`")).collect();
            let remedy = if known.is_empty() {
                "It takes none.".into()
            } else {
                format!("It takes {}.", known.join(", "))
            };
            return Err(Flaw::new(format!("The workflow has no input `{unknown}`."), remedy));
        }
        let mut bound = Map::new();
        for (name, input) in &self.inputs {
            let value = given.remove(name).or_else(|| input.default.clone()).ok_or_else(|| {
                Flaw::new(
                    format!("The input `{name}` has no value."),
                    "Give it one, or a `default` in the workflow.",
                )
            })?;
            bound.insert(name.clone(), input.kind.fit(name, value)?);
        }
        if bound.values().map(|value| value.to_string().len()).sum::<usize>() > INPUTS_BYTES {
            return Err(Flaw::new(
                format!("The inputs are larger than {} KiB.", INPUTS_BYTES >> 10),
                "Send less.",
            ));
        }
        Ok(bound)
    }
}
