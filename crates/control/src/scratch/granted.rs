//! The grant of a scratch box: what its rights name, as far as its member has that now.

use rowhouse_contract::hosts::{HostPattern, Hosts};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{Egress, EgressMode, EgressRule, Fault, GrantedModel};
use rowhouse_store::ModelRow;
use rowhouse_workshop::{DEFAULT_MODEL, HostRight, Rights};

use super::ScratchError;
use crate::access::Role;
use crate::approvals::{ApprovalKind, Ask};
use crate::grants::Standing;
use crate::models::{Registry, reference};
use crate::scopes::{Origin, Scope};
use crate::{Control, Result, agents};

impl Control {
    /// Never empty.
    pub(crate) async fn models_of_scratch(&self, id: &BoxId) -> Result<Vec<GrantedModel>> {
        let mut reader = self.store.read();
        let row = reader.find_box(id).await?.ok_or(ScratchError::Gone)?;
        let standing = Standing::of_box(&mut reader, &row).await?.ok_or(ScratchError::Gone)?;
        let models = standing.grant_models(&Registry::of(&mut reader, &standing.whose()).await?);
        if models.is_empty() { Err(ScratchError::NoModel.into()) } else { Ok(models) }
    }
}

impl Standing {
    /// `None` for a box that is no scratch box.
    pub(crate) fn rights(&self) -> Option<&Rights> {
        self.confinement.as_ref().map(|it| &it.rights)
    }

    /// The refusal of what a scratch box's rights do not name. No person is asked about that.
    pub(crate) fn outside_rights(&self, ask: &Ask) -> Option<Fault> {
        let rights = self.rights()?;
        let is_within = match ask.kind {
            // Its egress is closed, and has a rule for each right.
            ApprovalKind::Host => true,
            ApprovalKind::Secret => rights.has_secret(&ask.subject),
            ApprovalKind::Connector => rights.has_connector_tool(&ask.subject),
            ApprovalKind::Tool => self.agent.iter().any(|it| agents::tools(it).contains(&ask.subject)),
            // A provider that fetches for a box reaches any host.
            ApprovalKind::Gateway => false,
        };
        (!is_within).then(|| Fault::outside_grant(&ask.what()))
    }

    /// Narrows the member's own egress to `rights`. All that forbids carries over.
    pub(crate) fn confine(&self, own: Egress, rights: &Rights) -> Egress {
        let mut rules: Vec<_> = own.rules.iter().filter(|rule| rule.deny).cloned().collect();
        let mut openings = Vec::new();
        for wanted in rights.destinations() {
            rules.extend(self.share_of(&own, &wanted));
            for opening in own.openings.iter().filter_map(|opening| named_part(opening, &wanted.host)) {
                if !openings.contains(&opening) {
                    openings.push(opening);
                }
            }
        }
        Egress { mode: EgressMode::Closed.into(), rules, openings, confined: true, ..own }
    }

    /// The rules that allow as much of `wanted` as the member has, or could allow themselves.
    pub(super) fn share_of(&self, own: &Egress, wanted: &HostRight) -> Vec<EgressRule> {
        let could_allow = self.terms.may_allow(Scope::Member, &wanted.host, Origin::Direct).is_ok();
        if could_allow || own.mode() == EgressMode::Open {
            return vec![EgressRule { scope: Scope::Member.to_string(), ..wanted.rule() }];
        }
        let opened =
            own.openings.iter().map(|host| EgressRule { host: host.clone(), ..EgressRule::default() });
        let narrower = |rule: EgressRule| {
            let held = HostRight::of_rule(&rule)?;
            if held.covers(wanted) {
                // With its id, so that a use still counts against a rule that has only so many.
                let EgressRule { host, methods, path, .. } = wanted.rule();
                return Some(EgressRule { host, methods, path, ..rule });
            }
            wanted.covers(&held).then_some(rule)
        };
        own.rules.iter().filter(|rule| !rule.deny).cloned().chain(opened).filter_map(narrower).collect()
    }

    /// What the box may call, the first choice first.
    pub(crate) fn grant_models(&self, registry: &Registry) -> Vec<GrantedModel> {
        let Some(agent) = self.agent.as_ref().filter(|_| self.connector.is_none()) else { return Vec::new() };
        let Some(rights) = self.rights() else { return registry.grant(agent) };
        let mut models: Vec<&ModelRow> = Vec::new();
        for model in rights.models.iter().flat_map(|name| self.models_meant_by(registry, name)) {
            if models.iter().all(|earlier| earlier.id != model.id) {
                models.push(model);
            }
        }
        registry.grant_of(agent, models)
    }

    pub(super) fn models_meant_by<'a>(&self, registry: &'a Registry, name: &str) -> Vec<&'a ModelRow> {
        match &self.agent {
            Some(agent) if name == DEFAULT_MODEL => registry.chain(agent),
            _ => Vec::from_iter(self.model_named(registry, name)),
        }
    }

    /// By its id, its name or `PROVIDER/NAME`. Of several with one name, that which the member has now comes first.
    pub(super) fn model_named<'a>(&self, registry: &'a Registry, name: &str) -> Option<&'a ModelRow> {
        let is_it = |it: &&ModelRow| it.id.as_str() == name || it.name == name || reference(it) == name;
        self.choosable_models(registry).into_iter().find(is_it)
    }

    /// Those that the member has with the agent, and those that they could put in their place.
    pub(super) fn choosable_models<'a>(&self, registry: &'a Registry) -> Vec<&'a ModelRow> {
        let is_admin = self.member.as_ref().is_some_and(|member| Role::of(member) >= Role::Admin);
        let mut models = self.agent.as_ref().map(|agent| registry.chain(agent)).unwrap_or_default();
        for model in registry.models() {
            let may_choose = registry.may_choose(Scope::Member, model)
                || is_admin && registry.may_choose(Scope::Agent, model);
            if may_choose && models.iter().all(|earlier| earlier.id != model.id) {
                models.push(model);
            }
        }
        models
    }
}

/// The part of an opening that `wanted` names. A wildcard that merely takes it in names nothing.
fn named_part(opening: &str, wanted: &HostPattern) -> Option<String> {
    // This one opens no private address, and must not come to by being narrowed.
    let opening = opening.parse::<HostPattern>().ok().filter(|it| it.hosts != Hosts::Any)?;
    let (opened, named) = (HostRight::from(opening), HostRight::from(wanted.clone()));
    if opened.covers(&named) {
        return Some(named.host.to_string());
    }
    (opened.host.hosts == named.host.hosts && named.covers(&opened)).then(|| opened.host.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_opening_carries_over_only_as_far_as_it_is_named() {
        for (opening, wanted, expected) in [
            ("nas:445", "nas:445", Some("nas:445")),
            ("nas:445", "nas", Some("nas:445")),
            ("nas", "nas:80", Some("nas:80")),
            ("nas:445", "nas:80", None),
            ("*.corp", "git.corp", Some("git.corp")),
            ("git.corp", "*.corp", None),
            ("10.0.0.7:443", "*", None),
            ("*", "10.0.0.7", None),
        ] {
            assert_eq!(
                named_part(opening, &wanted.parse().unwrap()).as_deref(),
                expected,
                "{opening} {wanted}"
            );
        }
    }
}
