//! A connector as a member is shown it.

use std::collections::BTreeMap;

use rowhouse_store::{AuthorizationRow, ConnectorRow, MemberRow, Reader, RuleRow, Whose};
use serde::Serialize;
use utoipa::ToSchema;

use super::program::Program;
use super::rows::awaits_token;
use super::{ConnectorError, granted};
use crate::access::Caller;
use crate::egress::Outlook;
use crate::fields::folded;
use crate::scopes::Scope;
use crate::time::now;
use crate::words::words;
use crate::{Error, Result, Timestamp, secrets};

words! {
    /// How a remote connector knows who calls: by one token for all, or by each member's own sign-in.
    pub enum ConnectorAuth {
        Token = "token",
        OAuth = "oauth",
        None = "none",
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ConnectorKind {
    Remote,
    Local,
}

/// It never holds a token or a client secret.
#[derive(Serialize, ToSchema)]
pub struct Connector {
    pub(super) id: String,
    name: String,
    scope: Scope,
    kind: ConnectorKind,
    #[schema(required)]
    url: Option<String>,
    auth: ConnectorAuth,
    #[schema(required)]
    header: Option<String>,
    #[schema(required)]
    client_id: Option<String>,
    #[schema(required)]
    command: Option<Vec<String>>,
    env: BTreeMap<String, String>,
    hosts: Vec<String>,
    /// Null for every agent.
    #[schema(required)]
    agents: Option<Vec<String>>,
    /// Whether you are signed in to it. Null without OAuth.
    #[schema(required)]
    authorized: Option<bool>,
    /// A lock or a deny rule now forbids its URL, or one of a local one's hosts.
    void: bool,
    /// A rollback or a file has made it, and no agent has it until its token is entered.
    needs_token: bool,
    editable: bool,
    created_at: Timestamp,
}

impl Connector {
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// For the audit log. Arguments, variables and a URL's path may be private, and are left out.
    pub(super) fn summary(&self) -> String {
        let origin = self.url.as_ref().and_then(|url| url::Url::parse(url).ok());
        let what = match (origin, self.command.as_deref()) {
            (Some(url), _) => format!("{}; auth: {}", url.origin().ascii_serialization(), self.auth),
            (None, Some([program, ..])) => format!("runs {program}"),
            (None, _) => String::new(),
        };
        let agents = self.agents.as_ref().map_or("all".into(), |agents| agents.join(" "));
        format!("{what}; hosts: {}; agents: {agents}", self.hosts.join(" "))
    }
}

/// What a member's connectors are shown against.
pub(super) struct Context<'a> {
    caller: &'a Caller,
    outlook: Outlook,
    /// Those that hold with every agent.
    rules: Vec<RuleRow>,
    authorizations: Vec<AuthorizationRow>,
}

impl<'a> Context<'a> {
    pub(super) async fn load(reader: &mut Reader, caller: &'a Caller) -> Result<Self> {
        Self::load_for(reader, caller, caller.member()).await
    }

    /// `me` is the caller as seen in the connector's team.
    pub(super) async fn load_for(reader: &mut Reader, caller: &'a Caller, me: &MemberRow) -> Result<Self> {
        let mut rules = reader.rules(&Whose::with_every_agent(me), now()).await?;
        rules.retain(|rule| Scope::of(&rule.scope) != Scope::Agent);
        let (outlook, authorizations) =
            (Outlook::load(reader, me).await?, reader.authorizations(&me.id).await?);
        Ok(Self { caller, outlook, rules, authorizations })
    }

    pub(super) fn agent_ids(&self, names: &[String]) -> Result<String> {
        let agents = &self.outlook.agents;
        let named =
            |name: &String| agents.iter().find(|it| [&it.name, it.id.as_str()].contains(&&*folded(name)));
        let ids = names.iter().map(|name| Ok(named(name).ok_or(Error::NotFound("agent"))?.id.as_str()));
        let mut ids: Vec<_> = ids.collect::<Result<_>>()?;
        ids.sort_unstable();
        ids.dedup();
        Ok(ids.join(" "))
    }

    /// A connector is a way out, so it takes the right to allow its hosts.
    pub(super) fn admit(&self, row: &ConnectorRow) -> Result<()> {
        let scope = Scope::of(&row.scope);
        self.outlook.admits(scope, &row.scope_id, |terms| granted::may_allow(terms, row))?;
        // A narrower scope's rule voids it for some, and is no reason to keep it from all.
        match granted::denied_by(&self.rules, row).filter(|by| *by <= scope) {
            Some(by) => Err(ConnectorError::HostDenied(by).into()),
            None => Ok(()),
        }
    }

    pub(super) fn view(&self, row: ConnectorRow) -> Connector {
        let (scope, auth, program) = (Scope::of(&row.scope), ConnectorAuth::of(&row.auth), Program::of(&row));
        let void = self.admit(&row).is_err() || granted::denied_by(&self.rules, &row).is_some();
        let needs_token = awaits_token(&row);
        let agents = row.agent_ids.map(|ids| {
            let listed = self.outlook.agents.iter().filter(|agent| secrets::lists(&ids, agent.id.as_str()));
            listed.map(|agent| agent.name.clone()).collect()
        });
        let is_signed_in = self.authorizations.iter().any(|it| it.connector_id == row.id);
        Connector {
            id: row.id.to_string(),
            needs_token,
            name: row.name,
            scope,
            kind: if row.url.is_some() { ConnectorKind::Remote } else { ConnectorKind::Local },
            command: row.url.is_none().then_some(program.command),
            url: row.url,
            auth,
            header: Some(row.header).filter(|header| !header.is_empty()),
            client_id: Some(row.client_id).filter(|id| !id.is_empty()),
            env: program.env,
            hosts: row.hosts.split_whitespace().map(str::to_owned).collect(),
            agents,
            authorized: (auth == ConnectorAuth::OAuth).then_some(is_signed_in),
            void,
            editable: scope.is_editable_by(self.caller),
            created_at: Timestamp(row.created_at),
        }
    }
}
