//! The flag that gives a workflow its inputs, for a run, a schedule or a trigger.

use clap::Args;
use serde_json::Value;

#[derive(Args)]
pub(crate) struct Inputs {
    /// An input of the workflow. Give it once for each
    #[arg(long = "input", short = 'i', value_name = "NAME=VALUE", value_parser = pair)]
    inputs: Vec<(String, String)>,
}

impl Inputs {
    /// Null if there is none. The server takes each text for a value of its input's type.
    pub(crate) fn into_value(self) -> Value {
        if self.inputs.is_empty() { Value::Null } else { self.inputs.into_iter().collect() }
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it like label=bug")?;
    Ok((name.to_owned(), value.to_owned()))
}
