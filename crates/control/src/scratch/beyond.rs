//! What a member could grant to a scratch box, and which of some rights go beyond that.
//!
//! Both are for telling people. What a box gets is worked out anew with each grant, in `granted`.

use rowhouse_contract::hosts::{HostPattern, Hosts};
use rowhouse_contract::proto::{Egress, EgressMode};
use rowhouse_store::Reader;
use rowhouse_workshop::{DEFAULT_MODEL, GRANTABLE_TOOLS, HostRight, Rights};
use serde::Serialize;

use crate::access::OwnBox;
use crate::grants::{GrantError, Standing};
use crate::models::Registry;
use crate::policies::{PolicyEffect, PolicyKind};
use crate::scopes::{Origin, Scope};
use crate::{Control, Error, Result, agents};

/// Names alone: nothing here is a secret, or lets anyone use one.
#[derive(Serialize)]
pub(crate) struct Grantable {
    /// The member may allow any public host that no rule denies. If not, only those in `hosts`.
    pub(crate) any_host: bool,
    /// Those that rules, secrets and the operator allow already, written as a grant has them.
    pub(crate) hosts: Vec<String>,
    pub(crate) secrets: Vec<GrantableSecret>,
    /// Their names.
    pub(crate) connectors: Vec<String>,
    pub(crate) models: Vec<String>,
    pub(crate) tools: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct GrantableSecret {
    pub(crate) name: String,
    /// Where it may be sent.
    pub(crate) hosts: Vec<String>,
}

impl Control {
    /// A sentence for each right that the member neither has with that agent nor could give themselves.
    pub(crate) async fn rights_beyond(&self, own: &OwnBox, rights: &Rights) -> Result<Vec<String>> {
        rights_beyond(&mut self.store.read(), own, rights).await
    }

    pub(crate) async fn grantable(&self, own: &OwnBox) -> Result<Grantable> {
        let mut reader = self.store.read();
        let standing = standing_of(&mut reader, own).await?;
        let (egress, registry) = (standing.egress(), Registry::of(&mut reader, &own.whose()).await?);
        let allowed = egress.rules.iter().filter(|rule| !rule.deny).filter_map(HostRight::of_rule);
        let mut hosts: Vec<String> = allowed.map(String::from).chain(egress.openings.clone()).collect();
        hosts.sort();
        hosts.dedup();
        let secrets = standing.own_secrets().into_iter();
        let secrets =
            secrets.filter(|it| standing.denier(PolicyKind::Secret, &it.name).is_none()).map(|it| {
                GrantableSecret {
                    name: it.name.clone(),
                    hosts: it.hosts.split_whitespace().map(Into::into).collect(),
                }
            });
        // Any one host would do: a lock tells only wildcards apart.
        let one_host = HostPattern { hosts: Hosts::Beneath("example.com".to_owned()), port: None };
        let models = standing.choosable_models(&registry).into_iter().map(|model| model.name.clone());
        let tools = GRANTABLE_TOOLS.into_iter().filter(|tool| standing.tool_beyond(tool).is_none());
        Ok(Grantable {
            any_host: egress.mode() == EgressMode::Open
                || standing.terms.may_allow(Scope::Member, &one_host, Origin::Direct).is_ok(),
            hosts,
            secrets: secrets.collect(),
            connectors: standing.own_connectors().map(|row| row.name.clone()).collect(),
            models: [DEFAULT_MODEL.to_owned()].into_iter().chain(models).collect(),
            tools: tools.map(Into::into).collect(),
        })
    }
}

/// The same in a transaction.
pub(crate) async fn rights_beyond(reader: &mut Reader, own: &OwnBox, rights: &Rights) -> Result<Vec<String>> {
    // The sentences repeat its names, which are safe to show once they have passed.
    rights.check().map_err(GrantError::Malformed)?;
    let mut standing = standing_of(reader, own).await?;
    // As in the box's own grant, a secret that is not named allows no host.
    standing.secrets.retain(|secret| rights.has_secret(&secret.name));
    let (egress, registry) = (standing.egress(), Registry::of(reader, &own.whose()).await?);
    let mut reasons: Vec<_> =
        rights.destinations().filter_map(|it| standing.host_beyond(&egress, &it)).collect();
    reasons.extend(rights.secrets.iter().filter_map(|name| standing.secret_beyond(name, rights)));
    reasons.extend(rights.connectors.iter().filter_map(|name| standing.connector_beyond(name)));
    reasons.extend(rights.tools.iter().filter_map(|name| standing.tool_beyond(name)));
    for name in &rights.models {
        match standing.models_meant_by(&registry, name).first() {
            None => reasons.push(model_beyond(name)),
            Some(model) if rights.budget.usd.is_some() && model.input_price.is_none() => {
                reasons.push(format!(
                    "The budget is in money, and the model `{}` has no price. Give the budget in `tokens`.",
                    model.name
                ))
            }
            Some(_) => {}
        }
    }
    Ok(reasons)
}

pub(super) async fn standing_of(reader: &mut Reader, own: &OwnBox) -> Result<Standing> {
    let me = own.caller().member();
    let standing =
        Standing::load(reader, &me.org_id, &me.team_id, own.holder(), Some(&own.agent().id)).await?;
    standing.ok_or(Error::NotFound("agent"))
}

pub(super) fn model_beyond(name: &str) -> String {
    format!("The model `{name}` is not one that you may use with this agent.")
}

impl Standing {
    fn host_beyond(&self, own: &Egress, wanted: &HostRight) -> Option<String> {
        let takes_in = |rule| HostRight::of_rule(rule).is_some_and(|it| it.covers(wanted));
        if let Some(rule) = own.rules.iter().find(|rule| rule.deny && takes_in(*rule)) {
            return Some(format!("`{wanted}` is denied by the {}'s egress rules.", rule.scope));
        }
        let is_whole = |rule| HostRight::of_rule(&rule).is_some_and(|it| it.covers(wanted));
        (!self.share_of(own, wanted).into_iter().any(is_whole))
            .then(|| format!("`{wanted}` is not allowed for your boxes, and you cannot allow it yourself."))
    }

    fn secret_beyond(&self, name: &str, rights: &Rights) -> Option<String> {
        let Some(secret) = self.own_secrets().into_iter().find(|secret| secret.name == name) else {
            return Some(format!("You have no secret `{name}` for this agent."));
        };
        if let Some(by) = self.denier(PolicyKind::Secret, name) {
            return Some(format!("The secret `{name}` is denied by the {by}'s policy."));
        }
        let is_bound = |send: &HostRight| {
            let mut hosts =
                secret.hosts.split_whitespace().filter_map(|host| host.parse::<HostPattern>().ok());
            hosts.any(|host| HostRight::from(host).covers(send))
        };
        let sends = rights.sends.iter().filter(|send| send.secret == name);
        let stray = sends.filter_map(|send| send.as_host().ok()).find(|send| !is_bound(send))?;
        Some(format!("The secret `{name}` may not go to {}.", stray.host))
    }

    fn connector_beyond(&self, tool: &str) -> Option<String> {
        let connector = tool.split('/').next().unwrap_or_default();
        if self.own_connectors().all(|row| row.name != connector) {
            return Some(format!("You have no connector `{connector}` for this agent."));
        }
        let by = self.denier(PolicyKind::Connector, tool)?;
        Some(format!("The tool `{tool}` is denied by the {by}'s policy."))
    }

    fn tool_beyond(&self, tool: &str) -> Option<String> {
        if !self.agent.iter().any(|agent| agents::tools(agent).iter().any(|it| it == tool)) {
            return Some(format!("This agent does not have the tool `{tool}`."));
        }
        let by = self.denier(PolicyKind::Tool, tool)?;
        Some(format!("The tool `{tool}` is denied by the {by}'s policy."))
    }

    fn denier(&self, kind: PolicyKind, subject: &str) -> Option<Scope> {
        let verdict = self.verdict(kind, subject);
        verdict.from.filter(|_| verdict.effect == PolicyEffect::Deny)
    }
}
