//! Putting and removing items, each through the code of its own feature.

use std::time::Instant;

use rowhouse_contract::ids::ModelId;
use rowhouse_store::AgentRow;

use super::notices::NoticeKind;
use super::plan::Plan;
use super::{Purpose, Run, Wanted};
use crate::access::EditableScope;
use crate::egress::EgressSpec;
use crate::generations::item::{Item, Items, Place, Spec};
use crate::generations::{GenerationError, Leeway};
use crate::models::{self, DefaultModelSpec, ModelRulesSpec, Registry};
use crate::scopes::{Lifetime, Scope};
use crate::shares::ShareRules;
use crate::{Error, ErrorKind, Result, agents, instructions};

impl Run<'_> {
    pub(super) async fn take_steps(&mut self, plan: &Plan, before: &Items) -> Result<()> {
        // Removing first makes room and lifts locks. Models go last, once nothing names them.
        let (late, early): (Vec<_>, Vec<_>) =
            plan.removals.iter().partition(|item| matches!(item.spec, Spec::Provider(_) | Spec::Model(_)));
        for item in early {
            self.remove(item)
                .await
                .map_err(|error| GenerationError::at(format!("The {}", item.title()), error))?;
        }
        let mut changed = Vec::new();
        for wanted in &plan.wanted {
            let (item, present) = (&wanted.item, before.get(&wanted.item.key()));
            if present.is_none_or(|it| it.spec != item.spec || it.facts.term() != item.facts.term()) {
                changed.push((wanted, present));
            }
        }
        // Models fall back to each other and agents can swap names, so each kind is prepared as a whole.
        let kinds: Vec<_> =
            changed.chunk_by(|a, b| a.0.item.spec.identity().0 == b.0.item.spec.identity().0).collect();
        for kind in kinds {
            let mut ready = Vec::new();
            for &(wanted, present) in kind {
                let prepared = self.prepare(&wanted.item, present).await;
                ready.extend(self.settle(wanted, prepared)?.then_some((wanted, present)));
            }
            for (wanted, present) in ready {
                let put = self.put(&wanted.item, present).await;
                self.settle(wanted, put)?;
            }
        }
        for agent in &plan.kept_agents {
            self.release_model(agent, &late).await?;
        }
        for item in late {
            self.remove(item)
                .await
                .map_err(|error| GenerationError::at(format!("The {}", item.title()), error))?;
        }
        Ok(())
    }

    /// Whether the step was taken. One that is refused has written nothing, so a rollback can go on without it.
    fn settle(&mut self, Wanted { item, source }: &Wanted, outcome: Result<()>) -> Result<bool> {
        let Err(error) = outcome else { return self.require_time().map(|()| true) };
        let told = error.explain();
        let is_optional = self.purpose == Purpose::Rollback && !matches!(item.spec, Spec::Agent(_));
        if is_optional && matches!(told.kind, ErrorKind::Forbidden | ErrorKind::Invalid) {
            self.notices
                .add(NoticeKind::Skipped, format!("The {} does not come back. {}", item.title(), told.cause));
            return Ok(false);
        }
        let place =
            source.as_ref().map_or_else(|| format!("The {}", item.title()), |source| source.of(&error));
        Err(GenerationError::at(place, error))
    }

    fn require_time(&self) -> Result<()> {
        if Instant::now() < self.deadline { Ok(()) } else { Err(GenerationError::TooSlow.into()) }
    }

    async fn prepare(&mut self, item: &Item, present: Option<&Item>) -> Result<()> {
        match (&item.spec, present.map(|present| &present.spec)) {
            (Spec::Model(spec), None) => {
                let target = self.scope(&item.place).await?;
                spec.add(&mut self.writer, &target).await
            }
            (Spec::Agent(spec), Some(Spec::Agent(present))) if spec.name != present.name => {
                let agent = self.agent(&item.place).await?.ok_or(Error::NotFound("agent"))?;
                Ok(self.writer.put_agent(&AgentRow { name: agent.id.to_string(), ..agent }).await?)
            }
            _ => Ok(()),
        }
    }

    async fn put(&mut self, item: &Item, present: Option<&Item>) -> Result<()> {
        let (target, facts) = (self.scope(&item.place).await?, &item.facts);
        let lifetime =
            Lifetime { expires_at: facts.expires_at, uses: facts.counted.as_ref().map(|it| it.uses) };
        let is_rollback = self.purpose == Purpose::Rollback;
        // An address comes back private only if it was, and only for one who could make it so now.
        let may_be_private = self.part.admin.operator().is_ok() && (facts.may_be_private || !is_rollback);
        let leeway = Leeway { may_be_private, may_drop_credential: is_rollback };
        match &item.spec {
            Spec::ModelRules(spec) => spec.put(&mut self.writer, &target).await,
            Spec::ShareRules(rules) => self.put_share_rules(rules, &target).await,
            Spec::Provider(spec) => spec.put(self.control, &mut self.writer, &target, leeway).await,
            Spec::Model(spec) => {
                let fallbacks = self.models(item, &target, "fallbacks", &spec.fallbacks).await?;
                spec.set(&mut self.writer, &target, &fallbacks).await
            }
            Spec::Agent(spec) => self.put_agent(item, &target, spec, present).await,
            Spec::DefaultModel(spec) => spec.put(&mut self.writer, &target).await,
            Spec::Egress(spec) => spec.put(&mut self.writer, &target).await,
            Spec::Rule(spec) => spec.put(&mut self.writer, &target, lifetime).await,
            Spec::Policy(spec) => spec.put(&mut self.writer, &target, lifetime).await,
            Spec::Connector(spec) => {
                let agents = match &spec.agents {
                    Some(names) => Some(self.agent_ids(item, &target, names).await?),
                    None => None,
                };
                spec.put(self.control, &mut self.writer, (self.part.admin, &target), agents, leeway).await
            }
            Spec::Instructions(spec) => {
                instructions::store(&mut self.writer, &target, &spec.text).await.map(drop)
            }
            Spec::Bundle(spec) => {
                let lacking = || Error::invalid("zip", "must be sent, as the server has other files");
                spec.put(&mut self.writer, &target, facts.archive.clone().ok_or_else(lacking)?).await
            }
        }
    }

    async fn remove(&mut self, item: &Item) -> Result<()> {
        self.require_time()?;
        let target = self.scope(&item.place).await?;
        match &item.spec {
            Spec::ModelRules(_) => ModelRulesSpec::default().put(&mut self.writer, &target).await,
            Spec::ShareRules(_) => self.put_share_rules(&ShareRules::default(), &target).await,
            Spec::Provider(spec) => spec.remove(&mut self.writer, &target).await,
            Spec::Model(spec) => spec.remove(&mut self.writer, &target).await,
            Spec::Agent(_) => {
                let agent = self.agent(&item.place).await?.ok_or(Error::NotFound("agent"))?;
                self.aftermath.boxes.extend(agents::remove(&mut self.writer, target.actor(), &agent).await?);
                self.aftermath.removed_agents.push(agent.id);
                Ok(())
            }
            Spec::DefaultModel(_) => DefaultModelSpec::remove(&mut self.writer, &target).await,
            Spec::Egress(_) => EgressSpec::default().put(&mut self.writer, &target).await,
            Spec::Rule(spec) => spec.remove(&mut self.writer, &target).await,
            Spec::Policy(spec) => spec.remove(&mut self.writer, &target).await,
            Spec::Connector(spec) => {
                self.aftermath.boxes.extend(spec.remove(&mut self.writer, &target).await?);
                Ok(())
            }
            Spec::Instructions(_) => instructions::store(&mut self.writer, &target, "").await.map(drop),
            Spec::Bundle(spec) => spec.remove(&mut self.writer, &target).await,
        }
    }

    async fn put_share_rules(&mut self, rules: &ShareRules, target: &EditableScope) -> Result<()> {
        let affected = rules.put(&mut self.writer, target.actor(), self.control.clock.now()).await?;
        if affected > 0 {
            self.aftermath.has_ended_shares = true;
            self.notices
                .add(NoticeKind::Lost, format!("Shares that these rules end or shorten: {affected}."));
        }
        Ok(())
    }

    /// For an agent that is yet to be made, its team's.
    pub(super) async fn scope(&mut self, place: &Place) -> Result<EditableScope> {
        let agent = self.agent(place).await?;
        let team = self.teams.iter().find(|team| team.id.as_str() == place.team_id());
        if team.is_none() && place.team.is_some() {
            return Err(Error::NotFound("team"));
        }
        EditableScope::shared(self.part.admin, team, agent)
    }

    pub(super) async fn agent(&mut self, place: &Place) -> Result<Option<AgentRow>> {
        let team = self.teams.iter().find(|team| team.id.as_str() == place.team_id());
        let Some((team, agent)) = team.zip(place.agent.as_ref()) else { return Ok(None) };
        let id = self.new_agents.get(&agent.id).map_or(agent.id.as_str(), |id| id.as_str());
        Ok(self.writer.agent(&team.id, id).await?)
    }

    pub(super) async fn models(
        &mut self,
        item: &Item,
        target: &EditableScope,
        field: &'static str,
        names: &[String],
    ) -> Result<Vec<ModelId>> {
        let (registry, mut ids) = (Registry::load(&mut self.writer, target.holder()).await?, Vec::new());
        for name in names {
            match models::resolve(&registry, target.scope().min(Scope::Team), field, name) {
                Err(_) if self.purpose == Purpose::Rollback => self.do_without(item, "model", name),
                id => ids.push(id?),
            }
        }
        Ok(ids)
    }

    /// As a connector's row has them.
    async fn agent_ids(&mut self, item: &Item, target: &EditableScope, names: &[String]) -> Result<String> {
        let (is_org, mut ids) = (target.scope() == Scope::Org, Vec::new());
        for name in names {
            let (team, agent) = match name.split_once('/').filter(|_| is_org) {
                Some((team, agent)) => {
                    (self.teams.iter().find(|it| it.name == team).map(|it| it.id.clone()), agent)
                }
                None => ((!is_org).then(|| target.holder().team_id.clone()), name.as_str()),
            };
            let found = match team {
                Some(team) => self.writer.agent(&team, agent).await?,
                None => None,
            };
            match found {
                Some(agent) => ids.push(agent.id.to_string()),
                None if self.purpose == Purpose::Rollback => self.do_without(item, "agent", name),
                None => {
                    let form = if is_org { "`TEAM/AGENT` of the org" } else { "agent of the team" };
                    return Err(Error::invalid("agents", format!("names `{name}`, which is no {form}")));
                }
            }
        }
        ids.sort();
        Ok(ids.join(" "))
    }

    fn do_without(&mut self, item: &Item, what: &str, name: &str) {
        let text = format!(
            "The {} comes back without the {what} {name}, which it can no longer have.",
            item.title()
        );
        self.notices.add(NoticeKind::Skipped, text);
    }
}
