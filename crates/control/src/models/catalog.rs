//! Which models a provider has: adding them, and retiring them.

use rowhouse_contract::ids::ModelId;
use rowhouse_contract::proto::ModelFacts;
use rowhouse_store::{MemberRow, ModelRow, ProviderRow, Writer};
use serde::Deserialize;
use utoipa::ToSchema;

use super::settings::learn;
use super::{Model, ModelError, ModelSettings, Registry};
use crate::access::{EditableModel, EditableProvider};
use crate::providers::audit_shared;
use crate::{Control, Error, Result, fields};

pub(super) const MODELS_PER_PROVIDER: usize = 100;
const NAME_CHARS: usize = 200;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewModel {
    /// As its provider calls it.
    name: String,
    /// They win over what its server tells.
    #[serde(default)]
    settings: ModelSettings,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Retirement {
    /// The id of the model that takes its place in agents, defaults and fallbacks. Needed if an agent names it.
    replacement: Option<String>,
}

impl Control {
    pub async fn add_model(&self, target: &EditableProvider, request: NewModel) -> Result<Model> {
        let (me, provider) = (target.caller().member(), target.row());
        let name = checked_names(&[request.name])?.concat();
        self.registry(me).await?.require_open(target.scope().scope())?;
        // A server that is down is no reason to refuse.
        let facts = self.model_facts(target, &name).await.unwrap_or_default();

        let mut writer = self.store.write().await?;
        let registry = Registry::load(&mut writer, me).await?;
        registry.providers.iter().find(|it| it.id == provider.id).ok_or(Error::NotFound("provider"))?;
        if registry.models_of(provider).any(|model| model.name == name) {
            return Err(Error::NameTaken { what: "model", name });
        }
        if registry.models_of(provider).count() >= MODELS_PER_PROVIDER {
            return Err(Error::TooMany { what: "models of a provider", limit: MODELS_PER_PROVIDER });
        }
        let mut model = add(&mut writer, provider, &name).await?;
        learn(&mut model, &facts);
        request.settings.apply(&registry, &mut model)?;
        audit_shared(&mut writer, target.scope(), "model.add", &name, &provider.name).await?;
        self.commit_model(writer, target.caller(), &model).await
    }

    /// Conversations keep the name of the model that wrote each reply.
    pub async fn retire_model(&self, target: &EditableModel, request: Retirement) -> Result<()> {
        let (scope, mut writer) = (target.provider().scope(), self.store.write().await?);
        let registry = Registry::load(&mut writer, scope.actor()).await?;
        let model = registry.find(target.row().id.as_str())?;
        let mut detail = "with no replacement".to_owned();
        if let Some(id) = request.replacement {
            let replacement = registry.choose("replacement", &id, scope.scope())?;
            if replacement.id == model.id {
                return Err(Error::invalid("replacement", "must be another model"));
            }
            // The org's default may be that only by being the oldest.
            if registry.default_of(scope.scope()).is_some_and(|default| default.id == model.id) {
                scope.ensure(&mut writer).await?;
                writer.set_default_model(scope.id(), Some(&replacement.id)).await?;
            }
            writer.redirect_model(&scope.actor().org_id, &model.id, &replacement.id).await?;
            detail = format!("replaced by {}/{}", replacement.provider, replacement.name);
        }
        remove(&mut writer, model).await?;
        audit_shared(&mut writer, scope, "model.retire", &model.name, &detail).await?;
        writer.commit().await?;
        self.grants_changed().await;
        Ok(())
    }
}

/// At least one name, and none twice.
pub(crate) fn checked_names(names: &[String]) -> Result<Vec<String>> {
    if !(1..=MODELS_PER_PROVIDER).contains(&names.len()) || names.iter().any(|name| name.trim().is_empty()) {
        return Err(Error::invalid("models", format!("must name 1 to {MODELS_PER_PROVIDER} models")));
    }
    let mut checked = Vec::new();
    for name in names {
        let name = fields::line("models", name, NAME_CHARS)?;
        if !checked.contains(&name) {
            checked.push(name);
        }
    }
    Ok(checked)
}

/// Gives one of `member`'s providers exactly these models, with what its server has told of them. Those that
/// stay keep their ids.
pub(crate) async fn replace(
    writer: &mut Writer,
    member: &MemberRow,
    provider: &ProviderRow,
    names: &[String],
    facts: &[ModelFacts],
) -> Result<()> {
    let mut before = writer.models(member).await?;
    before.retain(|model| model.provider_id == provider.id);
    for model in before.iter().filter(|model| !names.contains(&model.name)) {
        remove(writer, model).await?;
    }
    for name in names {
        let mut model = match before.iter().find(|model| model.name == *name) {
            Some(model) => model.clone(),
            None => add(writer, provider, name).await?,
        };
        if let Some(facts) = facts.iter().find(|facts| facts.name == *name) {
            learn(&mut model, facts);
            writer.update_model(&model).await?;
        }
    }
    Ok(())
}

pub(super) async fn add(writer: &mut Writer, provider: &ProviderRow, name: &str) -> Result<ModelRow> {
    let id = ModelId::random();
    writer.add_model(&id, provider, name).await?;
    writer.model(&provider.org_id, id.as_str()).await?.ok_or(Error::NotFound("model"))
}

pub(super) async fn remove(writer: &mut Writer, model: &ModelRow) -> Result<()> {
    if let Some(agent) = writer.agent_with_model(&model.id).await? {
        return Err(ModelError::InUse { model: model.name.clone(), agent: agent.name }.into());
    }
    Ok(writer.remove_model(&model.id).await?)
}
