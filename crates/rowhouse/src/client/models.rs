//! `model`.

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::api::Api;
use super::output::Printer;

pub(super) const SCOPES: [&str; 3] = ["org", "team", "member"];

const FIELDS: [&str; 7] =
    ["name", "provider", "context_tokens", "tool_less", "takes_pictures", "reasoning_effort", "fallbacks"];

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the models that you can use
    List,
    /// Add a model to a provider, which is asked for its context window
    Add {
        provider: String,
        name: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Change a model's settings, and show them
    Set {
        /// Its name, PROVIDER/NAME or id
        model: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Ask a model's server for its context window again
    Inspect { model: String },
    /// Remove a model
    Retire {
        model: String,
        /// The model that takes its place in agents, defaults and fallbacks
        #[arg(long, value_name = "MODEL")]
        replacement: Option<String>,
    },
    /// Choose the model of every agent that names none, or your own for every agent
    Default {
        /// Its name, PROVIDER/NAME or id
        #[arg(required_unless_present = "clear")]
        model: Option<String>,
        #[arg(long, value_parser = SCOPES, default_value = "org")]
        scope: String,
        /// Take that scope's choice back
        #[arg(long, conflicts_with = "model")]
        clear: bool,
    },
    /// Show or change what the org leaves to teams and members
    Rules {
        /// Whether admins may add providers for their team
        #[arg(long, value_name = "BOOL")]
        team_providers: Option<bool>,
        /// Whether members may add providers for themselves
        #[arg(long, value_name = "BOOL")]
        member_providers: Option<bool>,
        /// Whether members may choose among the org's and the team's models
        #[arg(long, value_name = "BOOL")]
        member_choice: Option<bool>,
    },
}

#[derive(Args)]
pub(crate) struct Settings {
    /// Its context window, or 0 if that is not known
    #[arg(long, value_name = "N")]
    context_tokens: Option<u32>,
    /// Whether it cannot call tools
    #[arg(long, value_name = "BOOL")]
    tool_less: Option<bool>,
    /// Whether it can be shown pictures
    #[arg(long, value_name = "BOOL")]
    takes_pictures: Option<bool>,
    /// How long it thinks. `default` leaves that to the provider
    #[arg(long, value_parser = ["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"])]
    reasoning_effort: Option<String>,
    /// A model to try if it fails; may be repeated, in order
    #[arg(long = "fallback", value_name = "MODEL")]
    fallbacks: Vec<String>,
    /// Try no other model if it fails
    #[arg(long, conflicts_with = "fallbacks")]
    no_fallbacks: bool,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let call = match self {
            Self::List => {
                let columns = [
                    "name",
                    "provider",
                    "scope",
                    "default",
                    "context_tokens",
                    "input_price",
                    "output_price",
                    "id",
                ];
                return out.table(api.get(&["models"]).list().await?, &columns);
            }
            Self::Retire { model, replacement } => {
                let body = json!({"replacement": optional_id(api, replacement.as_deref()).await?});
                api.post(&["models", &id(api, &model).await?, "retirement"]).body(body).send().await?;
                return out.done(&format!("Retired {model}."));
            }
            Self::Default { model, scope, .. } => {
                let body = json!({"model": optional_id(api, model.as_deref()).await?, "scope": scope});
                api.put(&["default-model"]).body(body).send().await?;
                return out.done(&match model {
                    Some(model) => format!("The default model is {model}."),
                    None => format!("The {scope}'s choice is taken back."),
                });
            }
            Self::Rules { team_providers, member_providers, member_choice } => {
                let call = match team_providers.or(member_providers).or(member_choice) {
                    None => api.get(&["model-rules"]),
                    Some(_) => api.patch(&["model-rules"]).body(json!({
                        "team_providers": team_providers, "member_providers": member_providers,
                        "member_choice": member_choice,
                    })),
                };
                return out
                    .record(&call.json().await?, &["team_providers", "member_providers", "member_choice"]);
            }
            Self::Add { provider, name, settings } => {
                let body = json!({"name": name, "settings": settings.body(api).await?});
                api.post(&["providers", &provider, "models"]).body(body)
            }
            Self::Set { model, settings } => {
                let (id, body) = (id(api, &model).await?, settings.body(api).await?);
                api.patch(&["models", &id]).body(body)
            }
            Self::Inspect { model } => {
                let id = id(api, &model).await?;
                api.post(&["models", &id, "inspection"])
            }
        };
        let mut model: Value = call.patiently().json().await?;
        if !out.json {
            let models: Vec<Value> = api.get(&["models"]).list().await?;
            for fallback in model["fallbacks"].as_array_mut().into_iter().flatten() {
                if let Some(named) = models.iter().find(|model| model["id"] == *fallback) {
                    *fallback = full_name(named).into();
                }
            }
        }
        out.record(&model, &FIELDS)
    }
}

impl Settings {
    async fn body(self, api: &Api) -> Result<Value> {
        let mut body = json!({"tool_less": self.tool_less, "takes_pictures": self.takes_pictures});
        if let Some(tokens) = self.context_tokens {
            body["context_tokens"] = (tokens > 0).then_some(tokens).into();
        }
        if let Some(effort) = self.reasoning_effort {
            body["reasoning_effort"] = (effort != "default").then_some(effort).into();
        }
        if self.no_fallbacks || !self.fallbacks.is_empty() {
            let mut ids = Vec::new();
            for model in &self.fallbacks {
                ids.push(model_id(api, model).await?);
            }
            body["fallbacks"] = ids.into();
        }
        Ok(body)
    }
}

async fn optional_id(api: &Api, wanted: Option<&str>) -> Result<Value> {
    match wanted {
        Some(wanted) => model_id(api, wanted).await,
        None => Ok(Value::Null),
    }
}

async fn id(api: &Api, wanted: &str) -> Result<String> {
    Ok(model_id(api, wanted).await?.as_str().unwrap_or_default().to_owned())
}

/// People name a model as its provider does. The API wants its id.
pub(super) async fn model_id(api: &Api, wanted: &str) -> Result<Value> {
    let models: Vec<Value> = api.get(&["models"]).list().await?;
    let is_wanted =
        |model: &&Value| model["id"] == wanted || model["name"] == wanted || full_name(model) == wanted;
    match models.iter().filter(is_wanted).collect::<Vec<_>>()[..] {
        [model] => Ok(model["id"].clone()),
        [] => bail!("There is no model `{wanted}`. See `rowhouse model list`."),
        ref several => {
            let names: Vec<_> = several.iter().map(|model| full_name(model)).collect();
            bail!("Several providers have `{wanted}`. Name one of {}, or give its id.", names.join(", "))
        }
    }
}

pub(super) fn full_name(model: &Value) -> String {
    ["provider", "name"].map(|field| model[field].as_str().unwrap_or_default()).join("/")
}
