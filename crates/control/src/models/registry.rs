//! All the models that one member or shared box can use, and which of them an agent gets.

use rowhouse_contract::proto::{self, GrantedModel};
use rowhouse_store::{
    AgentRow, DefaultModelRow, MemberRow, ModelRow, ModelRulesRow, ProviderRow, Reader, Whose,
};

use super::ModelError;
use crate::scopes::Scope;
use crate::{Error, Result, providers};

pub(crate) struct Registry {
    pub(crate) rules: ModelRulesRow,
    /// Also those of a scope that the rules have closed since, so that they can be removed.
    pub(crate) providers: Vec<ProviderRow>,
    /// The same, oldest first.
    all_models: Vec<ModelRow>,
    defaults: Vec<DefaultModelRow>,
}

impl Registry {
    pub(crate) async fn load(reader: &mut Reader, member: &MemberRow) -> Result<Self> {
        Self::of(reader, &Whose::with_every_agent(member)).await
    }

    pub(crate) async fn of(reader: &mut Reader, whose: &Whose<'_>) -> Result<Self> {
        Ok(Self {
            rules: reader.model_rules(whose.org).await?,
            providers: reader.providers_for(whose).await?,
            all_models: reader.models_for(whose).await?,
            defaults: reader.default_models(whose).await?,
        })
    }

    /// Whether the org lets this scope have providers.
    pub(crate) fn is_open(&self, scope: Scope) -> bool {
        match scope {
            Scope::Org => true,
            Scope::Team => self.rules.team_providers,
            Scope::Agent => false,
            Scope::Member => self.rules.member_providers,
        }
    }

    pub(crate) fn require_open(&self, scope: Scope) -> Result<()> {
        if self.is_open(scope) { Ok(()) } else { Err(ModelError::ScopeClosed(scope).into()) }
    }

    /// Those that can be used.
    pub(crate) fn models(&self) -> impl Iterator<Item = &ModelRow> {
        self.all_models.iter().filter(|model| self.is_open(Scope::of(&model.scope)))
    }

    pub(crate) fn models_of(&self, provider: &ProviderRow) -> impl Iterator<Item = &ModelRow> {
        self.all_models.iter().filter(|model| model.provider_id == provider.id)
    }

    pub(crate) fn provider_of(&self, model: &ModelRow) -> Option<&ProviderRow> {
        self.providers.iter().find(|provider| provider.id == model.provider_id)
    }

    pub(crate) fn find(&self, name_or_id: &str) -> Result<&ModelRow> {
        let mut found = self.models().filter(|it| it.id.as_str() == name_or_id || it.name == name_or_id);
        match (found.next(), found.next()) {
            (Some(model), None) => Ok(model),
            (None, _) => Err(Error::NotFound("model")),
            _ => {
                Err(Error::invalid("model", "must be an id, as several providers have a model of that name"))
            }
        }
    }

    /// The model that a request's `field` names for a scope: as its default, or as what one of its models falls
    /// back to or is replaced by.
    pub(crate) fn choose(&self, field: &'static str, id: &str, scope: Scope) -> Result<&ModelRow> {
        match self.models().find(|model| model.id.as_str() == id) {
            Some(model) if self.may_choose(scope, model) => Ok(model),
            Some(_) if scope == Scope::Member => Err(ModelError::NoChoice.into()),
            Some(_) => Err(Error::invalid(field, format!("must be a model that the whole {scope} has"))),
            None => Err(Error::invalid(field, "must be the id of one of your models")),
        }
    }

    pub(crate) fn may_choose(&self, scope: Scope, model: &ModelRow) -> bool {
        let own = Scope::of(&model.scope);
        own == scope || (own < scope && (scope != Scope::Member || self.rules.member_choice))
    }

    /// The default that a scope has set, while it may have it.
    pub(crate) fn default_of(&self, scope: Scope) -> Option<&ModelRow> {
        let default = self.defaults.iter().find(|default| Scope::of(&default.scope) == scope);
        let chosen = default.and_then(|default| self.chosen(default.model_id.as_str(), scope));
        // So an org with any model has a default.
        chosen.or_else(|| self.models().find(|model| scope == Scope::Org && self.may_choose(scope, model)))
    }

    /// The narrowest scope's choice. A model of the same name in a scope that is narrower still takes its place,
    /// which is how a team or a member pays with their own key.
    pub(crate) fn in_effect(&self, agent: Option<&AgentRow>) -> Option<&ModelRow> {
        self.choice_in_effect(agent).map(|(_, model)| model)
    }

    /// The same, with the scope that chose it.
    pub(crate) fn choice_in_effect(&self, agent: Option<&AgentRow>) -> Option<(Scope, &ModelRow)> {
        let choice = |scope| match scope {
            Scope::Agent => self.chosen(agent?.model_id.as_ref()?.as_str(), scope),
            _ => self.default_of(scope),
        };
        let narrowest = Scope::ALL.into_iter().rev().find_map(|scope| Some((scope, choice(scope)?)));
        let widest = || self.models().min_by_key(|model| Scope::of(&model.scope));
        let (scope, chosen) = narrowest.or_else(|| widest().map(|model| (Scope::of(&model.scope), model)))?;
        let namesakes = self.models().filter(|it| it.name == chosen.name && Scope::of(&it.scope) > scope);
        Some((
            scope,
            namesakes.min_by_key(|model| std::cmp::Reverse(Scope::of(&model.scope))).unwrap_or(chosen),
        ))
    }

    /// Those that are still there and still allowed, each once.
    pub(crate) fn fallbacks(&self, model: &ModelRow) -> Vec<&ModelRow> {
        let mut found: Vec<&ModelRow> = Vec::new();
        for next in
            model.fallbacks.split_whitespace().filter_map(|id| self.chosen(id, Scope::of(&model.scope)))
        {
            if next.id != model.id && found.iter().all(|earlier| earlier.id != next.id) {
                found.push(next);
            }
        }
        found
    }

    /// The member's model with this agent, and then that model's fallbacks.
    pub(crate) fn chain(&self, agent: &AgentRow) -> Vec<&ModelRow> {
        let Some(first) = self.in_effect(Some(agent)) else { return Vec::new() };
        [first].into_iter().chain(self.fallbacks(first)).collect()
    }

    /// Those that the member's box with this agent may call, each once.
    pub(crate) fn providers_of_agent(&self, agent: &AgentRow) -> Vec<&ProviderRow> {
        let chain = self.chain(agent);
        let is_called = |provider: &&ProviderRow| chain.iter().any(|model| model.provider_id == provider.id);
        let mut called: Vec<_> = self.providers.iter().filter(is_called).collect();
        called.sort_by_key(|provider| provider.id.as_str());
        called
    }

    /// What the member's box with this agent may call.
    pub(crate) fn grant(&self, agent: &AgentRow) -> Vec<GrantedModel> {
        self.grant_of(agent, self.chain(agent))
    }

    /// The same with other models than the agent's.
    pub(crate) fn grant_of(&self, agent: &AgentRow, models: Vec<&ModelRow>) -> Vec<GrantedModel> {
        let grant = |row: &ModelRow| {
            let provider = self.provider_of(row)?;
            let sealed = providers::sealed(provider);
            let model = proto::Model {
                id: row.id.to_string(),
                name: row.name.clone(),
                api: sealed.api,
                max_output_tokens: agent.max_output_tokens.unwrap_or_default(),
                context_tokens: row.context_tokens.unwrap_or_default(),
                tool_less: row.tool_less,
                reasoning_effort: row.reasoning_effort.clone().unwrap_or_default(),
                takes_pictures: row.takes_pictures,
                fallbacks: Vec::new(),
            };
            Some(GrantedModel {
                model: Some(model),
                provider: Some(sealed),
                provider_id: provider.id.to_string(),
                concurrency: provider.concurrency.unwrap_or_default(),
            })
        };
        models.into_iter().filter_map(grant).collect()
    }

    fn chosen(&self, id: &str, scope: Scope) -> Option<&ModelRow> {
        self.models().find(|model| model.id.as_str() == id && self.may_choose(scope, model))
    }
}
