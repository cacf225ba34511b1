//! All that is set for one member with one agent, and what follows from it.

use rowhouse_contract::ids::{AgentId, MemberId, TeamId};
use rowhouse_contract::proto::{self, GrantedSecret};
use rowhouse_store::{
    AgentRow, BoxRow, ConnectorRow, MemberRow, PolicyRow, Reader, RuleRow, SecretRow, Whose,
};

use crate::access::Role;
use crate::egress::{self, EgressMode, Terms};
use crate::policies::{Policies, PolicyEffect, PolicyKind, Verdict};
use crate::scopes::{Origin, Scope};
use crate::time::now;
use crate::{Result, secrets};

pub(crate) struct Standing {
    pub(crate) holder: MemberRow,
    pub(crate) agent: AgentRow,
    pub(crate) terms: Terms,
    /// Host patterns.
    pub(crate) openings: Vec<String>,
    pub(crate) secrets: Vec<SecretRow>,
    pub(crate) connectors: Vec<ConnectorRow>,
    /// Set where it is the standing of that local connector's box, and not of the member's own.
    pub(crate) connector: Option<ConnectorRow>,
    pub(crate) rules: Vec<RuleRow>,
    spent_rules: Vec<RuleRow>,
    policies: Vec<PolicyRow>,
    /// When it was read.
    now: i64,
}

impl Standing {
    /// `None` if the member may not work, or they or the agent are gone.
    pub(crate) async fn load(
        reader: &mut Reader,
        team: &TeamId,
        holder: &MemberId,
        agent: &AgentId,
    ) -> Result<Option<Self>> {
        let holder = reader.member(team, holder.as_str()).await?.filter(|holder| Role::of(holder).may_work());
        let Some((holder, agent)) = holder.zip(reader.agent(team, agent.as_str()).await?) else {
            return Ok(None);
        };
        if Role::of(&holder) < crate::access::least_role(reader, &agent).await? {
            return Ok(None);
        }
        let (whose, now) = (Whose::with_agent(&holder, &agent.id), now());
        let terms = Terms::new(&reader.scopes(&whose).await?, Some(agent.id.as_str()));
        let (rules, spent_rules) = reader.live_and_spent_rules(&whose, now).await?;
        let policies = reader.policies(&whose).await?;
        let (secrets, connectors) = (reader.secrets(&whose).await?, reader.connectors(&whose).await?);
        let openings = reader.openings().await?.into_iter().filter(|opening| {
            opening.team_id.as_ref().is_none_or(|id| id == team)
                && opening.agent_id.as_ref().is_none_or(|id| *id == agent.id)
        });
        let openings = openings.map(|opening| opening.host).collect();
        Ok(Some(Self {
            holder,
            agent,
            terms,
            openings,
            secrets,
            connectors,
            connector: None,
            rules,
            spent_rules,
            policies,
            now,
        }))
    }

    /// Also `None` for the box of a connector that the agent no longer has.
    pub(crate) async fn of_box(reader: &mut Reader, row: &BoxRow) -> Result<Option<Self>> {
        let standing = Self::load(reader, &row.team_id, &row.holder, &row.agent_id).await?;
        Ok(match row.connector_id() {
            Some(connector) => standing.and_then(|standing| standing.narrowed_to(connector)),
            None => standing,
        })
    }

    pub(crate) fn policies(&self) -> Policies<'_> {
        Policies { rows: &self.policies, terms: &self.terms, now: self.now }
    }

    pub(crate) fn verdict(&self, kind: PolicyKind, subject: &str) -> Verdict {
        self.policies().verdict(kind, subject)
    }

    /// The secrets of the box.
    pub(crate) fn own_secrets(&self) -> Vec<&SecretRow> {
        if let Some(connector) = &self.connector {
            return self.secrets_of_connector(connector);
        }
        secrets::granted(&self.secrets, |secret| {
            secret.agent_ids.as_ref().is_none_or(|ids| secrets::lists(ids, self.agent.id.as_str()))
        })
    }

    /// A secret as the broker needs it. One that is denied is there too, so that its use is refused with why.
    pub(crate) fn grant_secret(&self, secret: &SecretRow) -> GrantedSecret {
        let verdict = self.verdict(PolicyKind::Secret, &secret.name);
        GrantedSecret {
            secret: Some(secrets::sealed(secret)),
            placeholder: secret.placeholder.clone(),
            revision: secret.revision.clone(),
            denied: verdict.effect == PolicyEffect::Deny,
            checked: verdict.effect != PolicyEffect::Allow || !verdict.counted.is_empty(),
        }
    }

    /// Where the box may go.
    pub(crate) fn egress(&self) -> proto::Egress {
        let mode = match self.terms.in_force.mode {
            _ if self.connector.is_some() => proto::EgressMode::Closed,
            EgressMode::Open => proto::EgressMode::Open,
            EgressMode::Ask => proto::EgressMode::Ask,
            EgressMode::Closed => proto::EgressMode::Closed,
        };
        let stored = self.rules.iter().filter(|rule| egress::counts(rule, &self.terms).is_ok());
        let stored = stored.map(|rule| proto::EgressRule {
            id: rule.id.to_string(),
            deny: rule.deny,
            host: rule.host.clone(),
            methods: rule.methods.split_whitespace().map(str::to_owned).collect(),
            path: rule.path.clone(),
            counted: rule.uses_left.is_some(),
            scope: rule.scope.clone(),
        });
        let derived = self.own_secrets().into_iter().flat_map(|secret| self.rules_of(secret));
        let spent = self.spent_rules.iter().filter(|rule| egress::counts(rule, &self.terms).is_ok());
        proto::Egress {
            mode: mode.into(),
            spent_rules: spent.map(|rule| rule.id.to_string()).collect(),
            rules: stored.chain(derived).chain(self.rules_of_connector()).collect(),
            openings: self.openings.clone(),
        }
    }

    /// A secret allows its hosts as rules of its scope would, unless it cannot be used.
    pub(crate) fn rules_of(&self, secret: &SecretRow) -> Vec<proto::EgressRule> {
        if self.verdict(PolicyKind::Secret, &secret.name).effect == PolicyEffect::Deny {
            return Vec::new();
        }
        let scope = Scope::of(&secret.scope);
        let hosts = secret.hosts.split_whitespace().filter(|host| {
            host.parse().is_ok_and(|pattern| self.terms.may_allow(scope, &pattern, Origin::Direct).is_ok())
        });
        let rule = |host: &str| proto::EgressRule {
            id: secret.id.to_string(),
            host: host.to_owned(),
            scope: secret.scope.clone(),
            ..Default::default()
        };
        hosts.map(rule).collect()
    }

    /// The time until the next rule or policy expires.
    pub(crate) fn valid_millis(&self) -> Option<u64> {
        let (rules, policies) = (self.rules.iter(), self.policies.iter());
        let expiries =
            rules.filter_map(|rule| rule.expires_at).chain(policies.filter_map(|it| it.expires_at));
        expiries.filter(|&at| at > self.now).min().map(|at| u64::try_from(at - now()).unwrap_or_default())
    }
}
