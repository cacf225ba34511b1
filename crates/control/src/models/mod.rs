//! The models of an org, its teams and its members.

mod asking;
mod catalog;
mod choices;
mod error;
mod queues;
mod registry;
mod settings;
mod spec;

use rowhouse_contract::proto;
use rowhouse_store::{MemberRow, ModelRow};
use serde::Serialize;
use utoipa::ToSchema;

pub use self::catalog::{NewModel, Retirement};
pub(crate) use self::catalog::{checked_names, replace};
pub use self::choices::{DefaultModel, ModelRules, ModelRulesChange};
pub use self::error::ModelError;
pub use self::queues::ModelQueue;
pub(crate) use self::registry::Registry;
pub use self::settings::{ModelPrice, ModelSettings, ReasoningEffort};
pub(crate) use self::spec::{DefaultModelSpec, ModelRulesSpec, ModelSpec, reference, resolve};
use crate::access::{AgentBox, Caller};
use crate::money::Price;
use crate::scopes::Scope;
use crate::{Control, Error, Page, PageRequest, Result};

#[derive(Serialize, ToSchema)]
pub struct Model {
    id: String,
    /// The provider's name.
    provider: String,
    name: String,
    scope: Scope,
    /// The caller gets this one from agents that name no model.
    default: bool,
    /// The scopes that have chosen it.
    default_of: Vec<Scope>,
    /// The context window. Null if it is not known.
    #[schema(required)]
    context_tokens: Option<u32>,
    tool_less: bool,
    takes_pictures: bool,
    #[schema(required)]
    reasoning_effort: Option<ReasoningEffort>,
    /// The ids of the models that are tried, in order, if it fails.
    fallbacks: Vec<String>,
    /// In US dollars for a million tokens.
    #[schema(required)]
    input_price: Option<f64>,
    #[schema(required)]
    output_price: Option<f64>,
    editable: bool,
}

impl Control {
    /// Those that the caller can use: the org's, the team's and their own.
    pub async fn models(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Model>> {
        let registry = self.registry(caller.member()).await?;
        let page = page.slice(registry.models().collect(), |model| format!("{:010}", model.ordinal));
        Ok(page.map(|model| view(&registry, model, caller)))
    }

    /// The model that a box's agent has now, with its fallbacks.
    pub(crate) async fn model_of(&self, open: &AgentBox) -> Result<proto::Model> {
        let granted = match open.confinement() {
            Some(_) => self.models_of_scratch(open.id()).await?,
            None => Registry::of(&mut self.store.read(), &open.whose()).await?.grant(open.agent()),
        };
        let mut chain = granted.into_iter().filter_map(|it| it.model);
        let first = chain.next().ok_or(Error::NoModel)?;
        Ok(proto::Model { fallbacks: chain.collect(), ..first })
    }

    pub(crate) async fn registry(&self, member: &MemberRow) -> Result<Registry> {
        Registry::load(&mut self.store.read(), member).await
    }
}

fn view(registry: &Registry, model: &ModelRow, caller: &Caller) -> Model {
    let is_it = |other: Option<&ModelRow>| other.is_some_and(|other| other.id == model.id);
    let (scope, price) = (Scope::of(&model.scope), Price::stored(model.input_price, model.output_price));
    let (input_price, output_price) = price.map(Price::in_dollars).unzip();
    Model {
        id: model.id.to_string(),
        provider: model.provider.clone(),
        name: model.name.clone(),
        scope,
        default: is_it(registry.in_effect(None)),
        default_of: Scope::ALL.into_iter().filter(|&scope| is_it(registry.default_of(scope))).collect(),
        context_tokens: model.context_tokens,
        tool_less: model.tool_less,
        takes_pictures: model.takes_pictures,
        reasoning_effort: model.reasoning_effort.as_deref().map(ReasoningEffort::of),
        fallbacks: registry.fallbacks(model).iter().map(|next| next.id.to_string()).collect(),
        input_price,
        output_price,
        editable: scope.is_editable_by(caller),
    }
}
