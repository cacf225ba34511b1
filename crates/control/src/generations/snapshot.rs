//! The items that an org has now. Time and use change none of their fingerprints.

use std::collections::HashMap;

use rowhouse_contract::ids::OrgId;
use rowhouse_store::generations::Configured;
use rowhouse_store::{ConnectorRow, Reader};

use super::is_default;
use super::item::{Counted, Facts, Item, Items, Named, Place, Spec};
use crate::Timestamp;
use crate::access::Role;
use crate::agents::AgentSpec;
use crate::connectors::ConnectorSpec;
use crate::egress::{EgressSpec, RuleSpec};
use crate::instructions::InstructionsSpec;
use crate::library::BundleSpec;
use crate::models::{DefaultModelSpec, ModelRulesSpec, ModelSpec, reference};
use crate::policies::PolicySpec;
use crate::providers::ProviderSpec;
use crate::shares::ShareRules;

struct Snapshot<'a> {
    /// By the id of the org, the team or the agent.
    places: HashMap<&'a str, Place>,
    /// By id, each as a file refers to it.
    models: HashMap<&'a str, String>,
    items: Items,
}

pub(super) async fn snapshot(reader: &mut Reader, org: &OrgId) -> rowhouse_store::Result<Items> {
    let all = reader.configured(org).await?;
    let mut snapshot = Snapshot::new(org, &all);
    snapshot.add_models(org, &all);
    snapshot.add_agents(&all);
    snapshot.add_grants(&all);
    snapshot.add_library(&all);
    let share_rules = ShareRules::stored(all.share_rules.as_ref());
    if !is_default(&share_rules) {
        snapshot.add(org.as_str(), Spec::ShareRules(share_rules), Facts::default());
    }
    Ok(snapshot.items)
}

impl<'a> Snapshot<'a> {
    fn new(org: &'a OrgId, all: &'a Configured) -> Self {
        let mut places = HashMap::from([(org.as_str(), Place::default())]);
        for team in &all.teams {
            let named = Named { id: team.id.to_string(), name: team.name.clone() };
            places.insert(team.id.as_str(), Place { team: Some(named), agent: None });
        }
        for agent in &all.agents {
            let team = places.get(agent.team_id.as_str()).and_then(|place| place.team.clone());
            let named = Named { id: agent.id.to_string(), name: agent.name.clone() };
            places.insert(agent.id.as_str(), Place { team, agent: Some(named) });
        }
        let models = all.models.iter().map(|model| (model.id.as_str(), reference(model))).collect();
        Self { places, models, items: Items::new() }
    }

    fn add(&mut self, scope_id: &str, spec: Spec, facts: Facts) {
        if let Some(place) = self.places.get(scope_id) {
            let item = Item { place: place.clone(), spec, facts };
            self.items.insert(item.key(), item);
        }
    }

    fn add_models(&mut self, org: &OrgId, all: &Configured) {
        let rules = ModelRulesSpec::of(&all.model_rules);
        if !is_default(&rules) {
            self.add(org.as_str(), Spec::ModelRules(rules), Facts::default());
        }
        for provider in &all.providers {
            let credential = format!("entered {:.3}", Timestamp(provider.key_set_at).instant());
            let credential = provider.has_key.then_some(credential);
            let facts = Facts { credential, may_be_private: provider.may_be_private, ..Facts::default() };
            self.add(&provider.scope_id, Spec::Provider(ProviderSpec::of(provider)), facts);
            for model in all.models.iter().filter(|model| model.provider_id == provider.id) {
                let mut fallbacks = Vec::new();
                for next in model.fallbacks.split_whitespace().filter(|id| *id != model.id.as_str()) {
                    let next = self.models.get(next).filter(|next| !fallbacks.contains(*next));
                    fallbacks.extend(next.cloned());
                }
                self.add(&provider.scope_id, Spec::Model(ModelSpec::of(model, fallbacks)), Facts::default());
            }
        }
        // Until the org chooses, its oldest model is its default. Files keep no age, so they have to say which.
        let oldest =
            all.models.iter().find(|model| model.scope == "org").map(|it| (org.as_str(), it.id.as_str()));
        let chosen = all.default_models.iter().map(|it| (it.scope_id.as_str(), it.text.as_str()));
        for (scope_id, model) in oldest.into_iter().chain(chosen) {
            if let Some(model) = self.models.get(model).cloned() {
                self.add(scope_id, Spec::DefaultModel(DefaultModelSpec { model }), Facts::default());
            }
        }
    }

    fn add_agents(&mut self, all: &Configured) {
        let least_roles: HashMap<_, _> =
            all.least_roles.iter().map(|it| (it.scope_id.as_str(), &it.text)).collect();
        for agent in &all.agents {
            let stored = least_roles.get(agent.id.as_str());
            let least_role = stored.map_or(Role::Member, |name| Role::named(name).unwrap_or(Role::Owner));
            let model = agent.model_id.as_ref().and_then(|id| self.models.get(id.as_str())).cloned();
            self.add(
                agent.id.as_str(),
                Spec::Agent(AgentSpec::of(agent, least_role, model)),
                Facts::default(),
            );
        }
    }

    fn add_grants(&mut self, all: &Configured) {
        let lasting = |id: &str, expires_at, uses: Option<u32>| Facts {
            expires_at,
            counted: uses.map(|uses| Counted { id: id.to_owned(), uses }),
            ..Facts::default()
        };
        for scope in all.scopes.iter().filter(|scope| !is_default(&EgressSpec::of(scope))) {
            self.add(&scope.id, Spec::Egress(EgressSpec::of(scope)), Facts::default());
        }
        for rule in &all.rules {
            let facts = lasting(rule.id.as_str(), rule.expires_at, rule.uses_left);
            self.add(&rule.scope_id, Spec::Rule(RuleSpec::of(rule)), facts);
        }
        for policy in &all.policies {
            let facts = lasting(policy.id.as_str(), policy.expires_at, policy.uses_left);
            self.add(&policy.scope_id, Spec::Policy(PolicySpec::of(policy)), facts);
        }
        for row in &all.connectors {
            let credential = row.has_credential.then(|| format!("revision {}", row.revision));
            let agents = row.agent_ids.iter().flat_map(|ids| ids.split_whitespace());
            let teams = agents
                .filter_map(|id| self.places.get(id)?.team.clone())
                .map(|it| (it.name, it.id))
                .collect();
            let facts = Facts { credential, may_be_private: row.by_operator, teams, ..Facts::default() };
            self.add(&row.scope_id, Spec::Connector(ConnectorSpec::of(row, self.agents_of(row))), facts);
        }
    }

    fn agents_of(&self, connector: &ConnectorRow) -> Option<Vec<String>> {
        let name = |id: &str| {
            let Place { team, agent } = self.places.get(id)?;
            let (team, agent) = (&team.as_ref()?.name, &agent.as_ref()?.name);
            Some(if connector.scope == "org" { format!("{team}/{agent}") } else { agent.clone() })
        };
        let mut names: Vec<_> = connector.agent_ids.as_ref()?.split_whitespace().filter_map(name).collect();
        names.sort();
        Some(names)
    }

    fn add_library(&mut self, all: &Configured) {
        for row in all.instructions.iter().filter(|row| !row.text.is_empty()) {
            let spec = InstructionsSpec { text: row.text.clone() };
            self.add(&row.scope_id, Spec::Instructions(spec), Facts::default());
        }
        for row in &all.bundles {
            let (spec, archive) = BundleSpec::of(row);
            self.add(&row.scope_id, Spec::Bundle(spec), Facts { archive: Some(archive), ..Facts::default() });
        }
    }
}
