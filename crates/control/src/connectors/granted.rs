//! Connectors in grants: those that a member's own box has, and what the box of a local one may use.

use rowhouse_contract::hosts::{HostPattern, Hosts, Target};
use rowhouse_contract::paths::{PathPattern, Readings};
use rowhouse_contract::proto::{Authorization, EgressRule, GrantedConnector, ToolFilter};
use rowhouse_store::{AuthorizationRow, ConnectorRow, Reader, RuleRow, SecretRow};
use sha2::{Digest, Sha256};
use url::Url;

use super::rows::awaits_token;
use super::{ConnectorError, remote};
use crate::egress::Terms;
use crate::grants::{Bar, Standing};
use crate::policies::{PolicyEffect, PolicyKind};
use crate::scopes::{Origin, Scope};
use crate::{Result, secrets};

/// How long a session may go unused, unless its agent's idle time is shorter. A local one holds a box.
const IDLE_SECONDS: u32 = 300;

impl Standing {
    /// Whether the holder's box with the agent has this connector, and if not, why.
    pub(super) fn admit_connector(&self, row: &ConnectorRow) -> Result<()> {
        let is_for_agent = |row: &ConnectorRow| self.is_among(row.agent_ids.as_deref());
        if !is_for_agent(row) {
            return Err(ConnectorError::NotForAgent.into());
        }
        let namesakes = self.connectors.iter().filter(|other| other.name == row.name && is_for_agent(other));
        if let Some(by) =
            namesakes.map(|other| Scope::of(&other.scope)).max().filter(|by| *by > Scope::of(&row.scope))
        {
            return Err(ConnectorError::Shadowed(by).into());
        }
        if awaits_token(row) {
            return Err(ConnectorError::NeedsToken(row.name.clone()).into());
        }
        // A local one runs on, without the hosts that it may no longer have.
        if row.url.is_some() {
            may_allow(&self.terms, row)?;
        }
        denied_by(&self.rules, row).map_or(Ok(()), |by| Err(ConnectorError::HostDenied(by).into()))
    }

    pub(crate) fn own_connectors(&self) -> impl Iterator<Item = &ConnectorRow> {
        let is_named =
            |row: &ConnectorRow| self.rights().is_none_or(|it| it.tools_of(&row.name).next().is_some());
        self.connectors.iter().filter(move |row| is_named(row) && self.admit_connector(row).is_ok())
    }

    pub(crate) async fn grant_connectors(&self, reader: &mut Reader) -> Result<Vec<GrantedConnector>> {
        let rows: Vec<_> = self.own_connectors().collect();
        // A sign-in is a member's own, so a shared box has none.
        let authorizations = match &self.member {
            Some(member) if !rows.is_empty() => reader.authorizations(&member.id).await?,
            _ => Vec::new(),
        };
        let idle_seconds = self.agent.as_ref().and_then(|agent| agent.idle_seconds);
        let grant = |row: &ConnectorRow| {
            let authorization = authorizations.iter().find(|it| it.connector_id == row.id);
            GrantedConnector {
                id: row.id.to_string(),
                name: row.name.clone(),
                revision: self.revision_of(row, authorization),
                remote: remote::sealed(row),
                authorization: authorization.cloned().map(wire),
                filter: Some(self.tool_filter(row)),
                idle_seconds: idle_seconds.map_or(IDLE_SECONDS, |seconds| seconds.min(IDLE_SECONDS)),
            }
        };
        Ok(rows.into_iter().map(grant).collect())
    }

    pub(crate) fn secrets_of_connector(&self, row: &ConnectorRow) -> Vec<&SecretRow> {
        secrets::granted(&self.secrets, |secret| secrets::lists(&secret.connector_ids, row.id.as_str()))
    }

    /// The standing of a local connector's box. It reaches that connector's hosts and its secrets', and nobody
    /// is asked about any other: of all that is set for the agent, only what forbids carries over.
    pub(crate) fn narrowed_to(mut self, connector_id: &str) -> Option<Self> {
        let row =
            self.own_connectors().find(|row| row.id.as_str() == connector_id && row.url.is_none())?.clone();
        // A scratch box's rights are about the calls. The connector needs its own hosts and secrets to answer them.
        if self.confinement.take().is_some_and(|it| it.is_trial) {
            return None;
        }
        self.connectors.clear();
        self.rules.retain(|rule| rule.deny);
        self.openings.retain(|_| row.by_operator);
        self.connector = Some(row);
        Some(self)
    }

    /// A local connector allows its hosts to its own box, as rules of its scope would.
    pub(crate) fn rules_of_connector(&self) -> Vec<EgressRule> {
        let Some(row) = &self.connector else { return Vec::new() };
        let counts = |pattern: &HostPattern| {
            self.terms.may_allow(Scope::of(&row.scope), pattern, Origin::Direct).is_ok()
        };
        let rule = |pattern: HostPattern| EgressRule {
            id: row.id.to_string(),
            host: pattern.to_string(),
            scope: row.scope.clone(),
            ..EgressRule::default()
        };
        destinations(row).into_iter().filter(counts).map(rule).collect()
    }

    /// A digest of all that a session or a program is given as it starts.
    pub(super) fn revision_of(&self, row: &ConnectorRow, authorization: Option<&AuthorizationRow>) -> String {
        let mut parts = vec![row.revision.as_str()];
        parts.extend(authorization.map(|it| it.id.as_str()));
        if row.url.is_none() {
            parts.extend(self.secrets_of_connector(row).iter().map(|secret| secret.placeholder.as_str()));
            parts.extend(self.openings.iter().filter(|_| row.by_operator).map(String::as_str));
        }
        hex::encode(Sha256::digest(parts.join(" ")))
    }

    fn tool_filter(&self, row: &ConnectorRow) -> ToolFilter {
        let is_denied =
            |subject: &str| self.verdict(PolicyKind::Connector, subject).effect == PolicyEffect::Deny;
        if let Some(rights) = self.rights() {
            let granted =
                rights.tools_of(&row.name).filter(|tool| !is_denied(&format!("{}/{tool}", row.name)));
            return ToolFilter { denied: true, exceptions: granted.map(str::to_owned).collect() };
        }
        let denied = is_denied(&row.name);
        let named = self.policies().rows.iter().filter(|policy| policy.kind == PolicyKind::Connector.name());
        let exceptions = named.filter_map(|policy| {
            let tool = policy.subject.strip_prefix(&row.name)?.strip_prefix('/')?;
            (is_denied(&policy.subject) != denied).then(|| tool.to_owned())
        });
        ToolFilter { denied, exceptions: exceptions.collect() }
    }
}

pub(super) fn wire(row: AuthorizationRow) -> Authorization {
    let AuthorizationRow { member_id, id, generation, sealed_tokens, .. } = row;
    Authorization { member_id: member_id.to_string(), id, generation, sealed_tokens }
}

pub(super) fn may_allow(terms: &Terms, row: &ConnectorRow) -> Result<(), Bar> {
    destinations(row)
        .iter()
        .try_for_each(|pattern| terms.may_allow(Scope::of(&row.scope), pattern, Origin::Direct))
}

/// The widest scope with a rule that denies calls to a remote connector's URL.
pub(super) fn denied_by(rules: &[RuleRow], row: &ConnectorRow) -> Option<Scope> {
    let url = Url::parse(row.url.as_ref()?).ok()?;
    let target = Target::of_url(&url).ok()?;
    let denying = rules.iter().filter(|rule| {
        rule.deny
            && rule.host.parse::<HostPattern>().is_ok_and(|pattern| pattern.matches(&target))
            && (rule.methods.is_empty() || rule.methods.split_whitespace().any(|method| method == "POST"))
            && (rule.path.is_empty()
                || rule.path.parse::<PathPattern>().is_ok_and(|it| it.may_match(&Readings::of(url.path()))))
    });
    denying.map(|rule| Scope::of(&rule.scope)).min()
}

/// Where a tool's arguments can go.
fn destinations(row: &ConnectorRow) -> Vec<HostPattern> {
    let Some(url) = &row.url else {
        return row.hosts.split_whitespace().filter_map(|host| host.parse().ok()).collect();
    };
    let target = Url::parse(url).ok().and_then(|url| Target::of_url(&url).ok());
    Vec::from_iter(
        target.map(|Target { host, port }| HostPattern { hosts: Hosts::Only(host), port: Some(port) }),
    )
}
