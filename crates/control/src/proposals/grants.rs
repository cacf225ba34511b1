//! Rules, secrets and connectors of the member's own that no box has ever used.
//!
//! A secret or a connector is only taken away from every agent. So it stays sealed where it is, and an undo needs
//! neither its value nor a new sign-in.

use std::collections::HashSet;

use rowhouse_contract::hosts::HostPattern;
use rowhouse_contract::ids::{ConnectorId, SecretId};
use rowhouse_store::{MemberRow, Reader, RuleRow, Whose, Writer};
use rowhouse_workshop::HostRight;
use serde::{Deserialize, Serialize};

use super::deciding::Deciding;
use super::finding::{Deed, Finding, digest};
use super::workflows::{self, Active};
use super::{ProposalError, ProposalLink, Way};
use crate::access::EditableScope;
use crate::egress::{RuleDraft, RuleSpec};
use crate::scopes::Origin;
use crate::time::{DAY, now};
use crate::{Control, Result, audit};

/// How long a grant must have gone unused.
pub(super) const UNUSED_DAYS: i64 = 30;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Withdrawal {
    Rule {
        rule: RuleSpec,
        origin: Origin,
    },
    /// `agents` are those that have it, as they are stored.
    Secret {
        id: SecretId,
        agents: Option<String>,
    },
    Connector {
        id: ConnectorId,
        agents: Option<String>,
    },
}

/// One that could be withdrawn without breaking a workflow, or uncovering a wider scope's of the same name.
struct Candidate {
    id: String,
    /// Such as "the secret TOKEN".
    what: String,
    since: i64,
    withdrawal: Withdrawal,
}

pub(super) async fn unused(
    reader: &mut Reader,
    me: &MemberRow,
    workflows: &[Active],
    used: &HashSet<String>,
    now: i64,
) -> Result<Vec<Finding>> {
    let mut all = candidates(reader, me, workflows).await?;
    all.retain(|it| !used.contains(&it.id) && now - it.since >= UNUSED_DAYS * DAY);
    Ok(all.into_iter().map(|candidate| finding(candidate, now)).collect())
}

async fn candidates(reader: &mut Reader, me: &MemberRow, workflows: &[Active]) -> Result<Vec<Candidate>> {
    let (whose, own) = (Whose::with_every_agent(me), me.membership_id.as_str());
    let grants = || workflows.iter().map(|workflow| &workflow.definition.grant);
    let is_needed = |hosts: &str| {
        hosts.split_whitespace().filter_map(|host| host.parse::<HostPattern>().ok()).any(|host| {
            let own = HostRight::from(host);
            let mut needed =
                grants().flat_map(|grant| grant.destinations()).map(|it| HostRight::from(it.host));
            needed.any(|needed| own.covers(&needed) || needed.covers(&own))
        })
    };
    let is_granted = |agents: &Option<String>| agents.as_deref() != Some("");
    let mut all = Vec::new();

    let secrets = reader.secrets(&whose).await?;
    for it in secrets.iter().filter(|it| it.scope_id == own && is_granted(&it.agent_ids)) {
        let is_alone = secrets.iter().filter(|other| other.name == it.name).count() == 1;
        let is_named = !it.connector_ids.is_empty() || grants().any(|grant| grant.has_secret(&it.name));
        if is_alone && !is_named && !is_needed(&it.hosts) {
            let withdrawal = Withdrawal::Secret { id: it.id.clone(), agents: it.agent_ids.clone() };
            let what = format!("the secret {}", it.name);
            all.push(Candidate { id: it.id.to_string(), what, since: it.updated_at, withdrawal });
        }
    }
    let connectors = reader.connectors(&whose).await?;
    for it in connectors.iter().filter(|it| it.scope_id == own && is_granted(&it.agent_ids)) {
        let is_alone = connectors.iter().filter(|other| other.name == it.name).count() == 1;
        if is_alone && grants().all(|grant| grant.tools_of(&it.name).next().is_none()) {
            let withdrawal = Withdrawal::Connector { id: it.id.clone(), agents: it.agent_ids.clone() };
            let what = format!("the connector {}", it.name);
            all.push(Candidate { id: it.id.to_string(), what, since: it.created_at, withdrawal });
        }
    }
    // One with an end goes by itself.
    let lasts = |rule: &RuleRow| !rule.deny && rule.expires_at.is_none() && rule.uses_left.is_none();
    for it in reader.rules(&whose, now()).await? {
        if it.scope_id == own && lasts(&it) && !is_needed(&it.host) {
            let rule = RuleSpec::of(&it);
            let what = format!("the rule “{}”", rule.name());
            let withdrawal = Withdrawal::Rule { rule, origin: Origin::of(&it.origin) };
            all.push(Candidate { id: it.id.to_string(), what, since: it.created_at, withdrawal });
        }
    }
    Ok(all)
}

fn finding(Candidate { what, since, withdrawal, .. }: Candidate, now: i64) -> Finding {
    let (never, change, label, page) = match withdrawal {
        Withdrawal::Rule { .. } => {
            ("has gone to its host", "Removes the rule.", "Internet", "/settings/internet")
        }
        Withdrawal::Secret { .. } => (
            "has sent it, or gone to its hosts",
            "Takes it from every agent, and with it the access to its hosts. Its value stays stored.",
            "Secrets",
            "/settings/secrets",
        ),
        Withdrawal::Connector { .. } => (
            "has called any of its tools",
            "Takes it from every agent, which also shortens their prompts. It stays set up and signed in.",
            "Connectors",
            "/settings/connectors",
        ),
    };
    Finding {
        about: digest(["grant", &what]),
        title: format!("Withdraw {what}"),
        evidence: vec![
            format!("In the {} days since you set it up, no box of yours {never}.", (now - since) / DAY),
            "None of your workflows needs it, but a hijacked agent could use it.".into(),
        ],
        change: change.into(),
        links: vec![ProposalLink { label: label.into(), page: page.into() }],
        deed: Some(Deed::Withdraw(withdrawal)),
        ..Finding::default()
    }
}

impl Control {
    pub(super) async fn withdraw_grant(&self, deciding: &Deciding<'_>, withdrawal: Withdrawal) -> Result<()> {
        let target = self.editable_scope(deciding.caller, None, None).await?;
        let (me, mut writer) = (target.holder(), deciding.begin().await?);
        if deciding.way == Way::Forth {
            let workflows = workflows::active(&mut writer, me).await?;
            let all = candidates(&mut writer, me, &workflows).await?;
            let same = all.into_iter().find(|it| it.withdrawal == withdrawal);
            let id = same.ok_or(ProposalError::Changed("grant, or what needs it,"))?.id;
            if writer.used_grants(me).await?.contains(&id) {
                return Err(ProposalError::UsedSince.into());
            }
        }
        withdrawal.carry_out(&mut writer, &target, deciding.way).await?;
        self.commit_grant_change(writer, Some(target.id())).await
    }
}

impl Withdrawal {
    async fn carry_out(self, writer: &mut Writer, target: &EditableScope, way: Way) -> Result<()> {
        let whose = Whose::with_every_agent(target.holder());
        let (action, name) = match self {
            Self::Rule { rule, .. } if way == Way::Forth => return rule.remove(writer, target).await,
            Self::Rule { rule, origin } => {
                let rules = writer.rules(&whose, now()).await?;
                if rules.iter().any(|it| it.scope_id == target.id() && RuleSpec::of(it) == rule) {
                    return Err(ProposalError::Changed("rule").into());
                }
                return RuleDraft::restoring(&rule, origin)?.store(writer, target).await.map(drop);
            }
            Self::Secret { id, agents } => {
                let (from, to) = way.order(agents, Some(String::new()));
                let found =
                    writer.secrets(&whose).await?.into_iter().find(|it| it.id == id && it.agent_ids == from);
                let mut secret = found.ok_or(ProposalError::Changed("secret"))?;
                secret.agent_ids = to;
                writer.put_secret(&secret).await?;
                ("secret.grant", secret.name)
            }
            Self::Connector { id, agents } => {
                let (from, to) = way.order(agents, Some(String::new()));
                let found = writer.connector(&id).await?.filter(|it| it.agent_ids == from);
                let mut connector = found.ok_or(ProposalError::Changed("connector"))?;
                connector.agent_ids = to;
                writer.put_connector(&connector).await?;
                ("connector.change", connector.name)
            }
        };
        let agents = if way == Way::Forth { "none" } else { "as before it was withdrawn" };
        audit::record(
            writer,
            target.actor(),
            action,
            &name,
            &format!("of {}; agents: {agents}", target.label()),
        )
        .await
    }
}
