//! The default model of each scope, and how much of the choosing an org leaves to others.

use rowhouse_store::{MemberRow, ModelRow, ModelRulesRow, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Registry;
use crate::access::{Caller, EditableScope, Owner};
use crate::providers::audit_shared;
use crate::scopes::Scope;
use crate::{Control, Error, Result, audit};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DefaultModel {
    /// A model's id. Null takes the scope's choice back.
    #[schema(required)]
    model: Option<String>,
    /// `org` by default. A member's choice also wins over an agent's.
    scope: Option<Scope>,
}

#[derive(Serialize, ToSchema)]
pub struct ModelRules {
    /// Admins may add providers for their team.
    team_providers: bool,
    /// Members may add providers for themselves.
    member_providers: bool,
    /// Members may choose among the org's and the team's models.
    member_choice: bool,
}

/// An absent field keeps its value.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelRulesChange {
    team_providers: Option<bool>,
    member_providers: Option<bool>,
    member_choice: Option<bool>,
}

impl From<ModelRulesRow> for ModelRules {
    fn from(ModelRulesRow { team_providers, member_providers, member_choice }: ModelRulesRow) -> Self {
        Self { team_providers, member_providers, member_choice }
    }
}

impl Control {
    pub async fn set_default_model(&self, caller: &Caller, request: DefaultModel) -> Result<()> {
        if request.scope == Some(Scope::Agent) {
            return Err(Error::invalid(
                "scope",
                "must be `org`, `team` or `member`: an agent has its `model`",
            ));
        }
        let target = self.editable_scope(caller, request.scope.or(Some(Scope::Org)), None).await?;
        let mut writer = self.store.write().await?;
        let registry = Registry::load(&mut writer, caller.member()).await?;
        let model = request.model.map(|id| registry.choose("model", &id, target.scope())).transpose()?;
        store_default(&mut writer, &target, model).await?;
        writer.commit().await?;
        self.grants_changed().await;
        Ok(())
    }

    pub async fn model_rules(&self, caller: &Caller) -> Result<ModelRules> {
        Ok(self.store.read().model_rules(&caller.member().org_id).await?.into())
    }

    /// What a rule no longer allows stays stored, and is not used.
    pub async fn change_model_rules(&self, owner: &Owner, change: ModelRulesChange) -> Result<ModelRules> {
        let (me, mut writer) = (owner.member(), self.store.write().await?);
        let before = writer.model_rules(&me.org_id).await?;
        let rules = ModelRulesRow {
            team_providers: change.team_providers.unwrap_or(before.team_providers),
            member_providers: change.member_providers.unwrap_or(before.member_providers),
            member_choice: change.member_choice.unwrap_or(before.member_choice),
        };
        store_rules(&mut writer, me, &rules).await?;
        writer.commit().await?;
        self.grants_changed().await;
        Ok(rules.into())
    }
}

pub(super) async fn store_default(
    writer: &mut Writer,
    target: &EditableScope,
    model: Option<&ModelRow>,
) -> Result<()> {
    target.ensure(writer).await?;
    writer.set_default_model(target.id(), model.map(|model| &model.id)).await?;
    let (name, provider) = model.map_or(("none", ""), |model| (&model.name, &model.provider));
    audit_shared(writer, target, "model.default", name, provider).await
}

pub(super) async fn store_rules(writer: &mut Writer, me: &MemberRow, rules: &ModelRulesRow) -> Result<()> {
    writer.set_model_rules(&me.org_id, rules).await?;
    let detail = format!(
        "team_providers: {}, member_providers: {}, member_choice: {}",
        rules.team_providers, rules.member_providers, rules.member_choice
    );
    audit::record(writer, me, "model.rules", &me.org, &detail).await
}
