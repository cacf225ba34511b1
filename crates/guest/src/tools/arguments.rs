//! A model's arguments, checked against a tool's parameters.
//!
//! What has one plain meaning is taken (`"10"` for 10, `null` for nothing). An unknown name is refused: a
//! command that ran without the `cwd` that the model made up would run in the wrong place.

use rowhouse_contract::json;
use rowhouse_contract::proto::Fault;
use serde_json::{Map, Value};

use super::catalog::{Kind, Tool};

pub(super) struct Arguments(Map<String, Value>);

impl Arguments {
    pub(super) fn check(tool: &Tool, given: Value) -> Result<Self, Fault> {
        let refuse = |cause: String| {
            let names: Vec<_> = tool.parameters.iter().map(|parameter| parameter.name).collect();
            let remedy = format!("`{}` takes {}. For example: {}", tool.name, names.join(", "), tool.example);
            Fault::new(cause, remedy)
        };
        let Value::Object(mut given) = given else {
            return Err(refuse("The arguments are not a JSON object.".to_owned()));
        };
        given.retain(|_, value| !value.is_null());

        let mut checked = Map::new();
        for parameter in tool.parameters {
            let name = parameter.name;
            match given.remove(name).map(|value| convert(value, parameter.kind)) {
                Some(Ok(value)) => drop(checked.insert(name.to_owned(), value)),
                Some(Err(wanted)) => return Err(refuse(format!("`{name}` must be {wanted}."))),
                None if parameter.required => return Err(refuse(format!("`{name}` is missing."))),
                None => {}
            }
        }
        match given.keys().next() {
            Some(name) => Err(refuse(format!("There is no argument `{name}`."))),
            None => Ok(Self(checked)),
        }
    }

    pub(super) fn all(&self) -> &Map<String, Value> {
        &self.0
    }

    /// Empty if it was not given.
    pub(super) fn text(&self, name: &str) -> &str {
        self.0.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    /// Models write 0 for a count that they do not care about, so that is no count either.
    pub(super) fn count(&self, name: &str) -> Option<u64> {
        self.0.get(name).and_then(Value::as_u64).filter(|count| *count > 0)
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.0.get(name).and_then(Value::as_bool).unwrap_or_default()
    }
}

/// The value in its parameter's type, or what it should have been.
fn convert(value: Value, kind: Kind) -> Result<Value, &'static str> {
    let unquoted = |value: Value| value.as_str().and_then(|text| json::from_str(text).ok()).unwrap_or(value);
    match kind {
        Kind::Text if value.is_string() => Ok(value),
        Kind::Text if value.is_number() => Ok(value.to_string().into()),
        Kind::Text => Err("a string"),
        Kind::Count => {
            let count = unquoted(value).as_f64().filter(|count| *count >= 0.0);
            count.map(|count| (count.ceil() as u64).into()).ok_or("a positive number")
        }
        Kind::Flag => Some(unquoted(value)).filter(Value::is_boolean).ok_or("true or false"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::tools::catalog;

    fn check(tool: &str, given: Value) -> Result<Arguments, Fault> {
        Arguments::check(catalog::find(tool).unwrap(), given)
    }

    #[test]
    fn values_with_one_plain_meaning_are_taken() {
        for (given, count) in
            [(json!("10"), Some(10)), (json!(0.5), Some(1)), (json!(0), None), (json!(null), None)]
        {
            let arguments =
                check("shell", json!({"command": "ls", "timeout_s": given, "cwd": null})).unwrap();
            assert_eq!(arguments.count("timeout_s"), count);
        }
        let arguments = check("edit", json!({"path": "a", "old": 4, "new": "", "all": "true"})).unwrap();
        assert_eq!((arguments.text("old"), arguments.flag("all")), ("4", true));
    }

    #[test]
    fn a_refusal_names_the_argument_and_shows_a_good_call() {
        for (given, cause) in [
            (json!({"cmd": "ls"}), "`command` is missing."),
            (json!({"command": ["ls"]}), "`command` must be a string."),
            (json!({"command": "ls", "timeout_s": -1}), "`timeout_s` must be a positive number."),
            (json!({"command": "ls", "cwd": "build"}), "There is no argument `cwd`."),
            (json!("ls"), "The arguments are not a JSON object."),
        ] {
            let remedy = r#"`shell` takes command, timeout_s. For example: {"command": "ls -l"}"#;
            assert_eq!(check("shell", given).err(), Some(Fault::new(cause, remedy)));
        }
    }
}
