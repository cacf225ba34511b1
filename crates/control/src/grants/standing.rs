//! All that is set for one holder with one agent or none, and what follows from it.

use rowhouse_contract::ids::{AgentId, OrgId, TeamId};
use rowhouse_contract::proto::{self, GrantedSecret};
use rowhouse_store::{
    AgentRow, BoxRow, ConnectorRow, Holder, MemberRow, PolicyRow, Reader, RuleRow, SecretRow, Whose,
};

use crate::access::{Role, least_role, serves_rooms};
use crate::egress::{self, EgressMode, Terms};
use crate::policies::{Policies, PolicyEffect, PolicyKind, Verdict};
use crate::scopes::{Origin, Scope};
use crate::scratch::Confinement;
use crate::time::now;
use crate::{Result, secrets};

pub(crate) struct Standing {
    org: OrgId,
    team: TeamId,
    /// `None` for a shared holder, whose boxes get nothing from any member's own scope.
    pub(crate) member: Option<MemberRow>,
    /// `None` for a workbench, which gets no model, no connector, and no secret that is kept for some agents.
    pub(crate) agent: Option<AgentRow>,
    pub(crate) terms: Terms,
    /// Host patterns.
    pub(crate) openings: Vec<String>,
    pub(crate) secrets: Vec<SecretRow>,
    pub(crate) connectors: Vec<ConnectorRow>,
    /// Set where it is the standing of that local connector's box, and not of the agent's.
    pub(crate) connector: Option<ConnectorRow>,
    /// Set where it is the standing of a scratch box, which has only what this names.
    pub(crate) confinement: Option<Confinement>,
    pub(crate) rules: Vec<RuleRow>,
    spent_rules: Vec<RuleRow>,
    policies: Vec<PolicyRow>,
    /// When it was read.
    now: i64,
}

impl Standing {
    /// `None` if the agent is gone, or may not work for this holder: a member who is gone or may not use it, or a shared
    /// one if it is kept for some roles. Only a workbench has no agent.
    pub(crate) async fn load(
        reader: &mut Reader,
        org: &OrgId,
        team: &TeamId,
        holder: &Holder,
        agent: Option<&AgentId>,
    ) -> Result<Option<Self>> {
        let agent = match agent {
            Some(id) => match reader.agent(team, id.as_str()).await? {
                None => return Ok(None),
                found => found,
            },
            None => None,
        };
        let member = match (holder, &agent) {
            (Holder::Member(id), Some(agent)) => {
                let least = least_role(reader, agent).await?.max(Role::Member);
                match reader.member(team, id.as_str()).await?.filter(|member| Role::of(member) >= least) {
                    None => return Ok(None),
                    found => found,
                }
            }
            (Holder::Member(_), None) => return Ok(None),
            (Holder::Team(_) | Holder::Room(_), Some(agent)) => {
                if !serves_rooms(reader, agent).await? {
                    return Ok(None);
                }
                None
            }
            (Holder::Team(_) | Holder::Room(_), None) => None,
        };
        let (whose, now) = (scopes_of(org, team, member.as_ref(), agent.as_ref()), now());
        let agent_id = agent.as_ref().map(|agent| &agent.id);
        let terms = Terms::new(&reader.scopes(&whose).await?, agent_id.map(AgentId::as_str));
        let (rules, spent_rules) = reader.live_and_spent_rules(&whose, now).await?;
        let policies = reader.policies(&whose).await?;
        let secrets = reader.secrets(&whose).await?;
        let connectors = if agent.is_some() { reader.connectors(&whose).await? } else { Vec::new() };
        let openings = reader.openings().await?.into_iter().filter(|opening| {
            opening.team_id.as_ref().is_none_or(|id| id == team)
                && opening.agent_id.as_ref().is_none_or(|id| Some(id) == agent_id)
        });
        let openings = openings.map(|opening| opening.host).collect();
        Ok(Some(Self {
            org: org.clone(),
            team: team.clone(),
            member,
            agent,
            terms,
            openings,
            secrets,
            connectors,
            connector: None,
            confinement: None,
            rules,
            spent_rules,
            policies,
            now,
        }))
    }

    /// Also `None` for the box of a connector that the agent no longer has.
    pub(crate) async fn of_box(reader: &mut Reader, row: &BoxRow) -> Result<Option<Self>> {
        let mut standing =
            Self::load(reader, &row.org_id, &row.team_id, &row.holder, row.agent_id.as_ref()).await?;
        if let (Some(standing), Some(scratch)) = (&mut standing, &row.scratch_id) {
            let Some(confinement) = Confinement::load(reader, scratch).await? else { return Ok(None) };
            standing.agent = standing.agent.as_ref().map(|agent| confinement.agent(agent)).transpose()?;
            standing.confinement = Some(confinement);
            standing.blank_secrets_if_on_trial();
        }
        Ok(match row.connector_id() {
            Some(connector) => standing.and_then(|standing| standing.narrowed_to(connector)),
            None => standing,
        })
    }

    pub(crate) fn whose(&self) -> Whose<'_> {
        scopes_of(&self.org, &self.team, self.member.as_ref(), self.agent.as_ref())
    }

    /// Whether a secret or a connector with this list of agents is for the box. `None` lists all boxes.
    pub(crate) fn is_among(&self, agent_ids: Option<&str>) -> bool {
        agent_ids.is_none_or(|ids| self.agent.as_ref().is_some_and(|it| secrets::lists(ids, it.id.as_str())))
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
            self.is_among(secret.agent_ids.as_deref())
                && self.rights().is_none_or(|it| it.has_secret(&secret.name))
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
        let own = proto::Egress {
            mode: mode.into(),
            spent_rules: spent.map(|rule| rule.id.to_string()).collect(),
            rules: stored.chain(derived).chain(self.rules_of_connector()).collect(),
            openings: self.openings.clone(),
            confined: false,
        };
        match self.rights() {
            Some(rights) => self.confine(own, rights),
            None => own,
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

fn scopes_of<'a>(
    org: &'a OrgId,
    team: &'a TeamId,
    member: Option<&'a MemberRow>,
    agent: Option<&AgentRow>,
) -> Whose<'a> {
    match (member, agent) {
        (Some(member), Some(agent)) => Whose::with_agent(member, &agent.id),
        _ => Whose::shared(org, team, agent.map(|agent| &agent.id)),
    }
}
