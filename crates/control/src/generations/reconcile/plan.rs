//! Which items are to be put, which removed, and which left as they are.

use std::collections::{BTreeMap, BTreeSet};

use rowhouse_store::generations::AgentUse;

use super::notices::NoticeKind;
use super::{Goal, Purpose, Run, Wanted};
use crate::Result;
use crate::generations::item::{Counted, Item, Items, Named, Spec};
use crate::time::now;

pub(super) struct Plan {
    /// Each after those that it needs. An agent that is there already has its present id.
    pub(super) wanted: Vec<Wanted>,
    /// Each before those that it needs.
    pub(super) removals: Vec<Item>,
    /// Agents that are not wanted, and stay for what members have with them.
    pub(super) kept_agents: Vec<Item>,
    pub(super) only_on_server: Vec<String>,
}

impl Plan {
    pub(super) async fn new(run: &mut Run<'_>, before: &Items, goal: &mut Goal) -> Result<Self> {
        let mut wanted = std::mem::take(&mut goal.wanted);
        run.note_teams_passed_over(goal, &wanted);
        wanted.iter_mut().for_each(|wanted| run.follow_renamed_teams(&mut wanted.item));
        match_agents(&mut wanted, before);
        wanted.retain_mut(|wanted| run.may_come_back(&mut wanted.item, before));
        wanted.sort_by_cached_key(|Wanted { item, .. }| (item.spec.identity().0, item.order()));

        let keys: BTreeSet<_> = wanted.iter().map(|wanted| wanted.item.key()).collect();
        let mut removals = Vec::new();
        for (key, item) in before {
            // An org with a model always has a default, and files leave what is temporary to run out.
            let stays = (matches!(item.spec, Spec::DefaultModel(_)) && item.place.team.is_none())
                || (goal.purpose == Purpose::Apply && item.facts.is_temporary());
            if !stays && !keys.contains(key) && goal.covered.contains(item.place.team_id()) {
                removals.push(item.clone());
            }
        }
        removals.sort_by_cached_key(|item| std::cmp::Reverse((item.spec.identity().0, item.order())));
        let mut plan = Self { wanted, removals, kept_agents: Vec::new(), only_on_server: Vec::new() };
        if goal.prune {
            plan.keep_used_agents(run, goal.delete_used_agents).await?;
        } else {
            plan.only_on_server = plan.removals.drain(..).rev().map(|item| item.title()).collect();
        }
        Ok(plan)
    }

    async fn keep_used_agents(&mut self, run: &mut Run<'_>, may_delete: bool) -> Result<()> {
        for item in &self.removals {
            let (Spec::Agent(_), Some(agent)) = (&item.spec, &item.place.agent) else { continue };
            let held = run.writer.agent_use(&agent.id).await?.map(holdings).unwrap_or_default();
            let title = item.title();
            if held.is_empty() {
                continue;
            } else if may_delete {
                run.notices.add(NoticeKind::Lost, format!("The {title} goes for good, with {held}."));
            } else {
                run.notices.add(NoticeKind::KeptAgent, format!("The {title} stays, as it has {held}."));
                self.kept_agents.push(item.clone());
            }
        }
        let id = |item: &Item| item.place.agent.as_ref().map(|agent| agent.id.clone());
        let kept: BTreeSet<_> = self.kept_agents.iter().map(id).collect();
        self.removals.retain(|item| !kept.contains(&id(item)));
        Ok(())
    }
}

impl Run<'_> {
    fn note_teams_passed_over(&mut self, goal: &Goal, wanted: &[Wanted]) {
        let touched: BTreeSet<_> = wanted.iter().map(|wanted| wanted.item.place.team_id()).collect();
        for team in &self.teams {
            if !goal.covered.contains(team.id.as_str()) && ["", team.id.as_str()].contains(&self.part.team())
            {
                let how = match goal.purpose {
                    Purpose::Rollback => "was made later, and stays as it is",
                    Purpose::Apply if touched.contains(team.id.as_str()) => {
                        "has no team.toml, so it keeps all that the files lack"
                    }
                    Purpose::Apply => "is not in the files, and stays as it is",
                };
                self.notices.add(NoticeKind::Skipped, format!("The team {} {how}.", team.name));
            }
        }
    }

    /// A generation has the names that teams had then, and another team may have taken one since.
    fn follow_renamed_teams(&self, item: &mut Item) {
        let name_of = |id: &str| self.teams.iter().find(|team| team.id.as_str() == id).map(|team| &team.name);
        if let Some(team) = &mut item.place.team
            && let Some(name) = name_of(&team.id)
        {
            team.name.clone_from(name);
        }
        let Spec::Connector(connector) = &mut item.spec else { return };
        let Some(agents) = &mut connector.agents else { return };
        for agent in agents.iter_mut() {
            let Some((team, name)) = agent.split_once('/') else { continue };
            let Some(id) = item.facts.teams.get(team) else { continue };
            *agent = name_of(id)
                .map_or_else(|| format!("{team} (removed)/{name}"), |team| format!("{team}/{name}"));
        }
        agents.sort();
    }

    /// What is temporary never gets more time or more uses than it has now.
    fn may_come_back(&mut self, item: &mut Item, before: &Items) -> bool {
        let present = before.get(&item.key()).filter(|present| present.spec == item.spec);
        let has_expired = item.facts.expires_at.is_some_and(|at| at <= now());
        if present.is_some_and(|it| it.facts.term() == item.facts.term())
            || !(has_expired || item.facts.counted.is_some())
        {
            return true;
        }
        let why = if has_expired { "has expired" } else { "was for a number of uses, which may be used up" };
        if matches!(item.spec, Spec::Rule(_)) {
            self.notices
                .add(NoticeKind::Skipped, format!("The {} {why}, and does not come back.", item.title()));
            return false;
        }
        // A policy that has run out asks, where none at all would allow. So it comes back as one that has.
        self.notices
            .add(NoticeKind::Skipped, format!("The {} {why}, and comes back as run out.", item.title()));
        let spent = present.and_then(|it| it.facts.counted.clone()).filter(|counted| counted.uses == 0);
        item.facts.counted =
            item.facts.counted.take().map(|counted| spent.unwrap_or(Counted { uses: 0, ..counted }));
        true
    }
}

/// A wanted agent is the present one with its id, whatever that is called now, or else the one with its name.
/// Any other is made anew under a new id, as secrets and discarded boxes may still name the old one.
fn match_agents(wanted: &mut [Wanted], before: &Items) {
    fn agents<'a>(items: impl Iterator<Item = &'a Item>) -> BTreeMap<String, (String, String)> {
        let of = |item: &Item| match (&item.spec, &item.place.agent) {
            (Spec::Agent(spec), Some(Named { id, .. })) => {
                Some((id.clone(), (item.place.team_id().to_owned(), spec.name.clone())))
            }
            _ => None,
        };
        items.filter_map(of).collect()
    }
    let (present, named) = (agents(before.values()), agents(wanted.iter().map(|wanted| &wanted.item)));
    let free: BTreeMap<_, _> =
        present.iter().filter(|(id, _)| !named.contains_key(*id)).map(|(id, name)| (name, id)).collect();
    for agent in wanted.iter_mut().filter_map(|wanted| wanted.item.place.agent.as_mut()) {
        let Some(name) = named.get(&agent.id) else { continue };
        agent.name.clone_from(&name.1);
        if let Some(id) = free.get(name).filter(|_| !present.contains_key(&agent.id)) {
            agent.id.clone_from(id);
        }
    }
}

/// Such as `2 homes, 1 conversation`. Empty if there is nothing to lose.
fn holdings(AgentUse { homes, conversations, projects, secrets, mcp_clients }: AgentUse) -> String {
    let counts = [
        (homes, "home"),
        (conversations, "conversation"),
        (projects, "project"),
        (secrets, "secret"),
        (mcp_clients, "MCP client"),
    ];
    let held = counts.into_iter().filter(|(count, _)| *count > 0);
    held.map(|(count, what)| format!("{count} {what}{}", if count == 1 { "" } else { "s" }))
        .collect::<Vec<_>>()
        .join(", ")
}
