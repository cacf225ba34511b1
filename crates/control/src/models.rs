//! The models of an org's providers, and which of them an agent gets.

use rowhouse_contract::ids::{ModelId, OrgId};
use rowhouse_contract::proto::{self, SealedProvider};
use rowhouse_store::{AgentRow, ModelRow, ProviderRow, Reader, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::{Caller, Owner};
use crate::money::Price;
use crate::{Control, Error, Page, PageRequest, Result, audit, fields, providers};

const MODELS_PER_PROVIDER: usize = 100;
const NAME_CHARS: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct Model {
    id: String,
    /// The provider's name.
    provider: String,
    name: String,
    /// Agents that name no model use this one.
    default: bool,
    /// In US dollars for a million tokens.
    #[schema(required)]
    input_price: Option<f64>,
    #[schema(required)]
    output_price: Option<f64>,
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DefaultModel {
    /// A model's id.
    model: String,
}

impl From<ModelRow> for Model {
    fn from(model: ModelRow) -> Self {
        let price = Price::stored(model.input_price, model.output_price);
        let (input_price, output_price) = price.map(Price::in_dollars).unzip();
        let ModelRow { id, provider, name, is_default: default, .. } = model;
        Self { id: id.to_string(), provider, name, default, input_price, output_price }
    }
}

impl Control {
    pub async fn models(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Model>> {
        let models = self.store.read().models(&caller.member().org_id).await?;
        Ok(page.slice(models, |model| format!("{:010}", model.ordinal)).map(Model::from))
    }

    /// It holds for calls that start from now on.
    pub async fn set_model_price(
        &self,
        owner: &Owner,
        name_or_id: &str,
        request: ModelPrice,
    ) -> Result<Model> {
        let price = match (request.input_price, request.output_price) {
            (Some(input), Some(output)) => Some(Price::checked(input, output)?),
            (None, None) => None,
            _ => return Err(Error::invalid("input_price", "must be given together with `output_price`")),
        };
        let mut writer = self.store.write().await?;
        let mut found = writer.models(&owner.member().org_id).await?;
        found.retain(|model| model.id.as_str() == name_or_id || model.name == name_or_id);
        let mut model = found.pop().ok_or(Error::NotFound("model"))?;
        if !found.is_empty() {
            return Err(Error::invalid(
                "model",
                "must be an id, as several providers have a model of that name",
            ));
        }
        (model.input_price, model.output_price) = price.map(|price| (price.input, price.output)).unzip();
        writer.set_prices(&model).await?;
        let detail = match price.map(Price::in_dollars) {
            Some((input, output)) => format!("${input} in, ${output} out"),
            None => "no price".into(),
        };
        audit::record(&mut writer, owner.member(), "model.price", &model.name, &detail).await?;
        writer.commit().await?;
        Ok(model.into())
    }

    pub async fn set_default_model(&self, owner: &Owner, request: DefaultModel) -> Result<()> {
        let me = owner.member();
        let mut writer = self.store.write().await?;
        let model = find(&mut writer, &me.org_id, &request.model).await?;
        writer.set_default_model(&me.org_id, &model.id).await?;
        audit::record(&mut writer, me, "model.default", &model.name, &model.provider).await?;
        writer.commit().await?;
        self.grants_changed().await;
        Ok(())
    }

    /// The model that an agent uses now, and its provider.
    pub(crate) async fn model_of(
        &self,
        org: &OrgId,
        agent: &AgentRow,
    ) -> Result<(proto::Model, SealedProvider)> {
        let mut reader = self.store.read();
        let ModelRow { id, name, provider_id, .. } =
            reader.model(org, agent.model_id.as_ref()).await?.ok_or(Error::NoModel)?;
        let provider =
            providers::sealed(&reader.provider(org, provider_id.as_str()).await?.ok_or(Error::NoModel)?);
        let max_output_tokens = agent.max_output_tokens.unwrap_or_default();
        Ok((
            proto::Model {
                id: id.to_string(),
                name,
                api: provider.api,
                max_output_tokens,
                takes_pictures: true,
                ..proto::Model::default()
            },
            provider,
        ))
    }
}

/// The model that a request's field `model` names.
pub(crate) async fn find(reader: &mut Reader, org: &OrgId, id: &str) -> Result<ModelRow> {
    let unknown = || Error::invalid("model", "must be the id of one of the org's models");
    reader.model(org, Some(&id.parse().map_err(|_| unknown())?)).await?.ok_or_else(unknown)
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

/// Gives a provider exactly these models. Those that stay keep their ids, and an org with any model has a default.
pub(crate) async fn replace(writer: &mut Writer, provider: &ProviderRow, names: &[String]) -> Result<()> {
    let mut before = writer.models(&provider.org_id).await?;
    before.retain(|model| model.provider_id == provider.id);
    for model in before.iter().filter(|model| !names.contains(&model.name)) {
        if let Some(agent) = writer.agent_with_model(&model.id).await? {
            return Err(Error::ModelInUse { model: model.name.clone(), agent: agent.name });
        }
        writer.remove_model(&model.id).await?;
    }
    for name in names.iter().filter(|name| before.iter().all(|model| model.name != **name)) {
        writer.add_model(&ModelId::random(), provider, name).await?;
    }
    let after = writer.models(&provider.org_id).await?;
    if let Some(oldest) = after.first().filter(|_| !after.iter().any(|model| model.is_default)) {
        writer.set_default_model(&provider.org_id, &oldest.id).await?;
    }
    Ok(())
}
