//! Models, defaults and an org's rules as a generation and a file have them.

use rowhouse_contract::ids::ModelId;
use rowhouse_store::{ModelRow, ModelRulesRow, ProviderRow, Writer};
use serde::{Deserialize, Serialize};

use super::catalog::{self, MODELS_PER_PROVIDER};
use super::choices::{store_default, store_rules};
use super::settings::checked_price;
use super::{ModelSettings, ReasoningEffort, Registry};
use crate::access::EditableScope;
use crate::generations::is_default;
use crate::money::Price;
use crate::providers::audit_shared;
use crate::scopes::Scope;
use crate::{Error, Result};

/// The models that a refusal offers in the place of an unknown one.
const OFFERED: usize = 8;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelSpec {
    pub(crate) provider: String,
    pub(crate) name: String,
    context_tokens: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    tool_less: bool,
    /// True by default.
    takes_pictures: Option<bool>,
    reasoning_effort: Option<ReasoningEffort>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) fallbacks: Vec<String>,
    input_price: Option<f64>,
    output_price: Option<f64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DefaultModelSpec {
    pub(crate) model: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ModelRulesSpec {
    team_providers: bool,
    member_providers: bool,
    member_choice: bool,
}

/// `PROVIDER/MODEL`. A team's provider can have the name of one of the org's, so it has `team:` before it.
pub(crate) fn reference(model: &ModelRow) -> String {
    let mark = if Scope::of(&model.scope) == Scope::Team { "team:" } else { "" };
    format!("{mark}{}/{}", model.provider, model.name)
}

/// The model that a `field` of a scope refers to.
pub(crate) fn resolve(
    registry: &Registry,
    scope: Scope,
    field: &'static str,
    given: &str,
) -> Result<ModelId> {
    let usable: Vec<_> = registry.models().filter(|model| registry.may_choose(scope, model)).collect();
    let exact = usable.iter().find(|model| reference(model) == given);
    let alike: Vec<_> = usable.iter().filter(|it| reference(it).eq_ignore_ascii_case(given.trim())).collect();
    if let (Some(model), _) | (None, &[model]) = (exact, &alike[..]) {
        return Ok(model.id.clone());
    }
    let known: Vec<_> = usable.iter().take(OFFERED).map(|model| format!("`{}`", reference(model))).collect();
    let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    Err(Error::invalid(field, format!("names `{given}`, which is no model here. Some that are: {known}")))
}

impl ModelSpec {
    pub(crate) fn of(row: &ModelRow, fallbacks: Vec<String>) -> Self {
        let (input_price, output_price) =
            Price::stored(row.input_price, row.output_price).map(Price::in_dollars).unzip();
        Self {
            provider: row.provider.clone(),
            name: row.name.clone(),
            context_tokens: row.context_tokens,
            tool_less: row.tool_less,
            takes_pictures: (!row.takes_pictures).then_some(false),
            reasoning_effort: row.reasoning_effort.as_deref().map(ReasoningEffort::of),
            fallbacks,
            input_price,
            output_price,
        }
    }

    /// With no settings yet, as its fallbacks may come after it.
    pub(crate) async fn add(&self, writer: &mut Writer, target: &EditableScope) -> Result<()> {
        let registry = Registry::load(writer, target.holder()).await?;
        registry.require_open(target.scope())?;
        let provider = self.provider(&registry, target)?;
        if registry.models_of(provider).count() >= MODELS_PER_PROVIDER {
            return Err(Error::TooMany { what: "models of a provider", limit: MODELS_PER_PROVIDER });
        }
        catalog::add(writer, provider, &self.name).await?;
        audit_shared(writer, target, "model.add", &self.name, &provider.name).await
    }

    pub(crate) async fn set(
        &self,
        writer: &mut Writer,
        target: &EditableScope,
        fallbacks: &[ModelId],
    ) -> Result<()> {
        let registry = Registry::load(writer, target.holder()).await?;
        registry.require_open(target.scope())?;
        let mut model = self.row(&registry, target)?.clone();
        let before = (Self::of(&model, Vec::new()), model.fallbacks.clone());
        let settings = ModelSettings {
            context_tokens: Some(self.context_tokens),
            tool_less: Some(self.tool_less),
            takes_pictures: Some(self.takes_pictures.unwrap_or(true)),
            reasoning_effort: Some(self.reasoning_effort),
            fallbacks: Some(fallbacks.iter().map(ModelId::to_string).collect()),
        };
        settings.apply(&registry, &mut model)?;
        let price = checked_price(self.input_price, self.output_price)?;
        (model.input_price, model.output_price) = price.map(|price| (price.input, price.output)).unzip();
        if before == (Self::of(&model, Vec::new()), model.fallbacks.clone()) {
            return Ok(());
        }
        writer.update_model(&model).await?;
        audit_shared(writer, target, "model.change", &model.name, &model.provider).await
    }

    pub(crate) async fn remove(&self, writer: &mut Writer, target: &EditableScope) -> Result<()> {
        let registry = Registry::load(writer, target.holder()).await?;
        catalog::remove(writer, self.row(&registry, target)?).await?;
        audit_shared(writer, target, "model.retire", &self.name, "with no replacement").await
    }

    fn provider<'a>(&self, registry: &'a Registry, target: &EditableScope) -> Result<&'a ProviderRow> {
        let found =
            registry.providers.iter().find(|it| it.scope_id == target.id() && it.name == self.provider);
        found.ok_or_else(|| {
            Error::invalid("provider", format!("must name a provider of the {}", target.scope()))
        })
    }

    fn row<'a>(&self, registry: &'a Registry, target: &EditableScope) -> Result<&'a ModelRow> {
        let provider = self.provider(registry, target)?;
        registry.models_of(provider).find(|model| model.name == self.name).ok_or(Error::NotFound("model"))
    }
}

impl DefaultModelSpec {
    pub(crate) async fn put(&self, writer: &mut Writer, target: &EditableScope) -> Result<()> {
        let registry = Registry::load(writer, target.holder()).await?;
        let id = resolve(&registry, target.scope(), "model", &self.model)?;
        store_default(writer, target, Some(registry.find(id.as_str())?)).await
    }

    pub(crate) async fn remove(writer: &mut Writer, target: &EditableScope) -> Result<()> {
        store_default(writer, target, None).await
    }
}

impl ModelRulesSpec {
    pub(crate) fn of(
        &ModelRulesRow { team_providers, member_providers, member_choice }: &ModelRulesRow,
    ) -> Self {
        Self { team_providers, member_providers, member_choice }
    }

    pub(crate) async fn put(&self, writer: &mut Writer, target: &EditableScope) -> Result<()> {
        let Self { team_providers, member_providers, member_choice } = *self;
        store_rules(
            writer,
            target.actor(),
            &ModelRulesRow { team_providers, member_providers, member_choice },
        )
        .await
    }
}
