//! The settings that several scopes can have a say in: what holds of each, and whose say that is.

use std::collections::BTreeSet;

use rowhouse_store::{PolicyRow, Whose};
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::Caller;
use crate::egress::Terms;
use crate::models::{self, Registry};
use crate::policies::{PROVIDER_TOOLS, Policies, PolicyKind, REMOTE_INPUTS};
use crate::scopes::Scope;
use crate::time::now;
use crate::{Control, Page, PageRequest, Result, agents};

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SettingKind {
    Model,
    Internet,
    Policy,
}

#[derive(Serialize, ToSchema)]
pub struct SettingInForce {
    kind: SettingKind,
    /// `model`, `mode`, `approver`, or a policy's kind and subject, such as `tool shell`.
    name: String,
    value: String,
    /// The scope whose value it is. Null for the default.
    #[schema(required)]
    from: Option<Scope>,
    /// Narrower scopes than this can only tighten it.
    #[schema(required)]
    locked_by: Option<Scope>,
}

impl Control {
    /// For the caller with one agent, by default the default one. The code that enforces each gives its value.
    pub async fn settings_in_force(
        &self,
        caller: &Caller,
        agent: Option<&str>,
        page: &PageRequest,
    ) -> Result<Page<SettingInForce>> {
        let (agent, mut reader) = (self.team_agent(caller, agent).await?, self.store.read());
        let whose = Whose::with_agent(caller.member(), &agent.id);
        let terms = Terms::new(&reader.scopes(&whose).await?, Some(agent.id.as_str()));
        let rows = reader.policies(&whose).await?;
        let registry = Registry::load(&mut reader, caller.member()).await?;

        let mut all = Vec::new();
        let mut add = |kind, name: &str, value: &str, from, locked_by| {
            all.push(SettingInForce { kind, name: name.into(), value: value.into(), from, locked_by });
        };
        if let Some((scope, model)) = registry.choice_in_effect(Some(&agent)) {
            add(SettingKind::Model, "model", &models::reference(model), Some(scope), None);
        }
        let (egress, locked_by) = (terms.in_force, terms.in_force.lock.map(|lock| lock.by));
        add(SettingKind::Internet, "mode", egress.mode.name(), egress.mode_from, locked_by);
        add(SettingKind::Internet, "approver", egress.approver.name(), egress.approver_from, locked_by);
        let policies = Policies { rows: &rows, terms: &terms, now: now() };
        for (kind, subject) in subjects(agents::tools(&agent), &rows) {
            let (name, verdict) = (format!("{kind} {subject}"), policies.verdict(kind, &subject));
            add(SettingKind::Policy, &name, verdict.effect.name(), verdict.from, verdict.locked_by());
        }
        Ok(page.slice(all, |setting| format!("{}.{}", setting.kind as u8, setting.name)))
    }
}

/// The agent's tools, the gateway's features, and whatever else a policy names.
fn subjects(tools: Vec<String>, policies: &[PolicyRow]) -> BTreeSet<(PolicyKind, String)> {
    let tools = tools.into_iter().map(|tool| (PolicyKind::Tool, tool));
    let features = [PROVIDER_TOOLS, REMOTE_INPUTS].map(|feature| (PolicyKind::Gateway, feature.to_owned()));
    let named = policies.iter().map(|policy| (PolicyKind::of(&policy.kind), policy.subject.clone()));
    tools.chain(features).chain(named).collect()
}
