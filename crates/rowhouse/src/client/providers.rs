//! `provider`.

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::api::Api;
use super::budgets::dollars;
use super::input;
use super::models::{SCOPES, model_id};
use super::output::{Printer, remark};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Add a provider. Its key, which may be empty, comes from a prompt or from stdin
    Add(Add),
    /// List the providers
    List,
    /// List the common providers that `add --preset` knows
    Presets,
    /// Ask a provider which models it has
    Models { name: String },
    /// Show how many calls run at, and wait for, each provider with a cap
    Queues,
    /// Try a provider with one tiny model call, and ask for the context windows that are not known
    Check { name: String },
    /// Change a provider's key, address, models or cap
    Set(Set),
    /// Say what a model costs, in US dollars for a million tokens
    Price {
        /// Its name, PROVIDER/NAME or id
        model: String,
        /// The price of what it is sent
        #[arg(long, value_name = "N", value_parser = dollars)]
        input: f64,
        /// The price of what it writes
        #[arg(long, value_name = "N", value_parser = dollars)]
        output: f64,
    },
    /// Remove a provider and its key
    Remove { name: String },
}

#[derive(Args)]
pub(crate) struct Add {
    name: String,
    /// Take its API, URL and cap from one of `provider presets`, and check it
    #[arg(long, conflicts_with = "found_key")]
    preset: Option<String>,
    /// Whom it is for. The org's rules must allow `team` and `member`
    #[arg(long, value_parser = SCOPES, default_value = "org")]
    scope: String,
    /// The wire format that it speaks. `openai` is chat completions, and `responses` OpenAI's Responses API
    #[arg(long, value_parser = ["openai", "responses", "anthropic"], required_unless_present_any = ["found_key", "preset"])]
    api: Option<String>,
    /// As that API's own SDK takes it: https://api.openai.com/v1, https://api.anthropic.com
    #[arg(long, required_unless_present_any = ["found_key", "preset"])]
    url: Option<String>,
    /// A model to offer; may be repeated. The first model ever added is the default
    #[arg(long = "model", value_name = "MODEL", required = true)]
    models: Vec<String>,
    /// Use the key that `up` found in this variable, such as ANTHROPIC_API_KEY
    #[arg(long, value_name = "VARIABLE")]
    found_key: Option<String>,
    /// The most calls that it gets at once. More wait in a queue
    #[arg(long, value_name = "N")]
    concurrency: Option<u32>,
    /// Try it and ask for its models' context windows first, and store nothing if that fails
    #[arg(long)]
    check: bool,
}

#[derive(Args)]
pub(crate) struct Set {
    name: String,
    #[command(flatten)]
    changes: Changes,
    /// Try it first, and change nothing if that fails
    #[arg(long)]
    check: bool,
}

#[derive(Args)]
#[group(required = true)]
struct Changes {
    /// Read a new key from a prompt or from stdin
    #[arg(long)]
    new_key: bool,
    /// A new address, which needs the key again
    #[arg(long)]
    url: Option<String>,
    /// The models to offer from now on; may be repeated
    #[arg(long = "model", value_name = "MODEL")]
    models: Vec<String>,
    /// The most calls that it gets at once, or 0 for no cap
    #[arg(long, value_name = "N")]
    concurrency: Option<u32>,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let (call, done) = match self {
            Self::List => {
                return out.table(
                    api.get(&["providers"]).list().await?,
                    &["name", "scope", "api", "url", "has_key", "concurrency", "models"],
                );
            }
            Self::Presets => {
                return out.table(
                    api.get(&["provider-presets"]).list().await?,
                    &["name", "api", "url", "concurrency"],
                );
            }
            Self::Queues => {
                let queues = api.get(&["model-queues"]).list().await?;
                return out.table(queues, &["provider", "scope", "concurrency", "running", "waiting"]);
            }
            Self::Models { name } => {
                let offered: Value =
                    api.get(&["providers", &name, "offered-models"]).patiently().json().await?;
                let names = offered["models"].as_array().into_iter().flatten();
                return out.table(names.map(|name| json!({ "name": name })).collect(), &["name"]);
            }
            Self::Remove { name } => {
                api.delete(&["providers", &name]).send().await?;
                return out.done(&format!("Removed {name}."));
            }
            Self::Price { model, input, output } => {
                let (id, body) =
                    (model_id(api, &model).await?, json!({"input_price": input, "output_price": output}));
                api.put(&["models", id.as_str().unwrap_or_default(), "price"]).body(body).send().await?;
                return out.done(&format!("Set the price of {model}."));
            }
            Self::Add(add) => {
                let body = add.body(api).await?;
                let mut done = format!("Added {}.", add.name);
                if body["check"] == false {
                    done += &format!(
                        " To read its models' context windows: rowhouse provider check {}",
                        add.name
                    );
                }
                (api.post(&["providers"]).body(body), done)
            }
            Self::Set(set) => {
                (api.patch(&["providers", &set.name]).body(set.body()?), format!("Changed {}.", set.name))
            }
            Self::Check { name } => {
                (api.patch(&["providers", &name]).body(json!({"check": true})), format!("{name} works."))
            }
        };
        let provider = call.patiently().json().await?;
        remark(&done);
        out.result(&provider, "")
    }
}

impl Add {
    async fn body(&self, api: &Api) -> Result<Value> {
        let mut body = json!({
            "name": self.name, "scope": self.scope, "api": self.api, "url": self.url, "models": self.models,
            "concurrency": self.concurrency, "check": self.check || self.preset.is_some(),
        });
        if let Some(name) = &self.preset {
            let presets: Vec<Value> = api.get(&["provider-presets"]).list().await?;
            let preset = presets.iter().find(|preset| preset["name"] == **name);
            let preset = preset
                .with_context(|| format!("There is no preset `{name}`. See `rowhouse provider presets`."))?;
            fill_in(&mut body, preset);
        }
        let Some(variable) = &self.found_key else {
            body["key"] = read_key()?;
            return Ok(body);
        };
        let found: Value = api.get(&["found-keys"]).json().await?;
        let key =
            found["items"].as_array().and_then(|keys| keys.iter().find(|key| key["variable"] == **variable));
        let key = key.with_context(|| {
            format!(
                "The server found no key in {variable}. Set it for `rowhouse up`, or give the key on stdin."
            )
        })?;
        body["found_key"] = key["variable"].clone();
        fill_in(&mut body, key);
        Ok(body)
    }
}

/// Takes from `known` what no option has given.
fn fill_in(body: &mut Value, known: &Value) {
    for field in ["api", "url", "concurrency"] {
        if body[field].is_null() {
            body[field] = known[field].clone();
        }
    }
}

impl Set {
    fn body(&self) -> Result<Value> {
        let Changes { new_key, url, models, concurrency } = &self.changes;
        let mut body = json!({"check": self.check});
        if *new_key || url.is_some() {
            body["key"] = read_key()?;
        }
        if let Some(url) = url {
            body["url"] = json!(url);
        }
        if let Some(calls) = *concurrency {
            body["concurrency"] = (calls > 0).then_some(calls).into();
        }
        if !models.is_empty() {
            body["models"] = json!(models);
        }
        Ok(body)
    }
}

fn read_key() -> Result<Value> {
    Ok(input::secret("API key (empty for none): ")?.trim().into())
}
