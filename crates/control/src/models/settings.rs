//! What is set of one model, by a person or from what its server tells.

use std::ops::RangeInclusive;

use rowhouse_contract::proto::ModelFacts;
use rowhouse_store::{ModelRow, Writer};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Model, ModelError, Registry, view};
use crate::access::{Caller, EditableModel};
use crate::fields::{nullable, within};
use crate::money::Price;
use crate::providers::audit_shared;
use crate::scopes::Scope;
use crate::words::words;
use crate::{Control, Error, Result};

/// A smaller window has no room for a prompt and a reply.
const CONTEXT_TOKENS: RangeInclusive<u32> = 1024..=100_000_000;

/// Each may take a turn's time before it fails.
const FALLBACKS: usize = 4;

words! {
    /// How long a model thinks. Which of these it takes is up to its provider.
    pub enum ReasoningEffort {
        Max = "max",
        Xhigh = "xhigh",
        High = "high",
        Medium = "medium",
        Low = "low",
        Minimal = "minimal",
        Off = "none",
    }
}

/// An absent field keeps its value.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    /// The context window. Null if it is not known.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<u32>)]
    pub(super) context_tokens: Option<Option<u32>>,
    /// It cannot call tools, and is offered none.
    pub(super) tool_less: Option<bool>,
    pub(super) takes_pictures: Option<bool>,
    /// Null leaves it to the provider.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<ReasoningEffort>)]
    pub(super) reasoning_effort: Option<Option<ReasoningEffort>>,
    /// The ids of the models to try, in order, if it fails before the first byte of a reply.
    pub(super) fallbacks: Option<Vec<String>>,
}

/// In US dollars for a million tokens. Two nulls remove the price.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelPrice {
    #[schema(required, minimum = 0)]
    input_price: Option<f64>,
    #[schema(required, minimum = 0)]
    output_price: Option<f64>,
}

impl Control {
    /// It holds for turns that start from now on.
    pub async fn change_model(&self, target: &EditableModel, settings: ModelSettings) -> Result<Model> {
        self.edit_model(target, "model.change", |registry, model| settings.apply(registry, model)).await
    }

    /// It holds for calls that start from now on.
    pub async fn set_model_price(&self, target: &EditableModel, request: ModelPrice) -> Result<Model> {
        if target.provider().scope().scope() == Scope::Member {
            return Err(ModelError::OwnHasNoPrice.into());
        }
        let price = checked_price(request.input_price, request.output_price)?;
        let set = |_: &Registry, model: &mut ModelRow| {
            (model.input_price, model.output_price) = price.map(|price| (price.input, price.output)).unzip();
            Ok(match price.map(Price::in_dollars) {
                Some((input, output)) => format!("${input} in, ${output} out"),
                None => "no price".into(),
            })
        };
        self.edit_model(target, "model.price", set).await
    }

    /// Asks the model's server about it again. What that tells replaces what is set.
    pub async fn inspect_model(&self, target: &EditableModel) -> Result<Model> {
        let name = &target.row().name;
        let facts = self.model_facts(target.provider(), name).await?;
        if facts.context_tokens.is_none() {
            return Err(ModelError::NothingTold(name.clone()).into());
        }
        let learn = |_: &Registry, model: &mut ModelRow| {
            learn(model, &facts);
            Ok("as its server tells".into())
        };
        self.edit_model(target, "model.change", learn).await
    }

    /// `edit` gives the detail for the audit log.
    async fn edit_model(
        &self,
        target: &EditableModel,
        action: &str,
        edit: impl FnOnce(&Registry, &mut ModelRow) -> Result<String>,
    ) -> Result<Model> {
        let (caller, mut writer) = (target.provider().caller(), self.store.write().await?);
        let registry = Registry::load(&mut writer, caller.member()).await?;
        let mut model = registry.find(target.row().id.as_str())?.clone();
        let detail = edit(&registry, &mut model)?;
        audit_shared(&mut writer, target.provider().scope(), action, &model.name, &detail).await?;
        self.commit_model(writer, caller, &model).await
    }

    pub(super) async fn commit_model(
        &self,
        mut writer: Writer,
        caller: &Caller,
        model: &ModelRow,
    ) -> Result<Model> {
        writer.update_model(model).await?;
        let registry = Registry::load(&mut writer, caller.member()).await?;
        writer.commit().await?;
        self.grants_changed().await;
        Ok(view(&registry, model, caller))
    }
}

impl ModelSettings {
    /// Returns the names of the settings that were given.
    pub(super) fn apply(self, registry: &Registry, model: &mut ModelRow) -> Result<String> {
        let mut given = Vec::new();
        macro_rules! set {
            ($field:ident, $checked:expr) => {
                if let Some($field) = self.$field {
                    model.$field = $checked;
                    given.push(stringify!($field));
                }
            };
        }
        set!(
            context_tokens,
            context_tokens.map(|tokens| within("context_tokens", tokens, CONTEXT_TOKENS)).transpose()?
        );
        set!(tool_less, tool_less);
        set!(takes_pictures, takes_pictures);
        set!(reasoning_effort, reasoning_effort.map(|effort| effort.to_string()));
        set!(fallbacks, checked_fallbacks(registry, model, &fallbacks)?);
        Ok(given.join(", "))
    }
}

pub(super) fn checked_price(input: Option<f64>, output: Option<f64>) -> Result<Option<Price>> {
    match (input, output) {
        (Some(input), Some(output)) => Price::checked(input, output).map(Some),
        (None, None) => Ok(None),
        _ => Err(Error::invalid("input_price", "must be given together with `output_price`")),
    }
}

fn checked_fallbacks(registry: &Registry, model: &ModelRow, ids: &[String]) -> Result<String> {
    if ids.len() > FALLBACKS || ids.contains(&model.id.to_string()) {
        return Err(Error::invalid("fallbacks", format!("must be at most {FALLBACKS} other models")));
    }
    for id in ids {
        registry.choose("fallbacks", id, Scope::of(&model.scope))?;
    }
    Ok(ids.join(" "))
}

/// Takes over what a server has told.
pub(super) fn learn(model: &mut ModelRow, facts: &ModelFacts) {
    let window = facts.context_tokens.map(|told| told.clamp(*CONTEXT_TOKENS.start(), *CONTEXT_TOKENS.end()));
    model.context_tokens = window.or(model.context_tokens);
    model.tool_less = facts.takes_tools.map_or(model.tool_less, |takes| !takes);
    model.takes_pictures = facts.takes_pictures.unwrap_or(model.takes_pictures);
}
