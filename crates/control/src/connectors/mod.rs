//! Connectors: the MCP servers whose tools agents are offered.
//!
//! The broker is their client. The edge keeps their definitions and what the broker sealed, and runs the
//! local ones in boxes of their own.

mod calling;
mod credentials;
mod error;
mod granted;
mod host;
mod import;
mod program;
mod remote;
mod rows;
mod sign_in;
mod spec;
mod tools;
mod view;

use std::collections::BTreeMap;

use rowhouse_contract::hosts::HostPattern;
use rowhouse_contract::ids::random_bytes;
use rowhouse_store::{ConnectorRow, Whose, Writer};
use secrecy::SecretString;
use serde::Deserialize;
use utoipa::ToSchema;

pub(crate) use calling::Called;
pub use error::ConnectorError;
pub use host::ConnectorHostService;
pub use import::{ConnectorImport, ConnectorImportRequest};
pub use sign_in::{AuthorizationCode, AuthorizationLink};
pub(crate) use spec::ConnectorSpec;
pub use tools::ConnectorTools;
pub use view::{Connector, ConnectorAuth};

#[cfg(feature = "fuzz")]
pub use self::import::fuzz;
use self::rows::{blank, remove, require_room, store};
use self::view::Context;
use crate::access::{Caller, EditableConnector, EditableScope};
use crate::fields::nullable;
use crate::grants::GrantError;
use crate::scopes::Scope;
use crate::{Control, Error, Page, PageRequest, Result};

const HOSTS_PER_CONNECTOR: usize = 32;

/// A remote one has a `url`, and a local one a `command`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewConnector {
    name: String,
    /// `org`, `team` or, by default, `member`.
    scope: Option<Scope>,
    /// The server's Streamable HTTP endpoint.
    url: Option<String>,
    /// By default `token` with a token, `oauth` with a client id, and otherwise `none`.
    auth: Option<ConnectorAuth>,
    #[schema(value_type = Option<String>, format = Password)]
    token: Option<SecretString>,
    /// The header that carries the token. In `authorization`, the default, a bare token is a `Bearer` one.
    header: Option<String>,
    /// Without it, Rowhouse registers itself with the authorisation server.
    client_id: Option<String>,
    #[schema(value_type = Option<String>, format = Password)]
    client_secret: Option<SecretString>,
    /// Here and in `env`, `${NAME}` is the placeholder of a secret that is granted to the connector.
    command: Option<Vec<String>>,
    env: Option<BTreeMap<String, String>>,
    /// What a local one may reach. For one with OAuth that the operator adds: its sign-in's private hosts.
    hosts: Option<Vec<String>>,
    /// The agents that get it. Null for all, which is the default.
    agents: Option<Vec<String>>,
}

/// An absent field keeps its value. A remote connector needs its token or client secret again with any change
/// but to `agents`, which also signs every member out of it.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectorChange {
    url: Option<String>,
    auth: Option<ConnectorAuth>,
    #[schema(value_type = Option<String>, format = Password)]
    token: Option<SecretString>,
    header: Option<String>,
    client_id: Option<String>,
    #[schema(value_type = Option<String>, format = Password)]
    client_secret: Option<SecretString>,
    command: Option<Vec<String>>,
    env: Option<BTreeMap<String, String>>,
    hosts: Option<Vec<String>>,
    /// Null for all.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<Vec<String>>)]
    agents: Option<Option<Vec<String>>>,
}

impl Control {
    /// The org's, the team's and the caller's own, by name.
    pub async fn connectors(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Connector>> {
        let mut reader = self.store.read();
        let rows = reader.connectors(&Whose::with_every_agent(caller.member())).await?;
        let context = Context::load(&mut reader, caller).await?;
        let key = |row: &ConnectorRow| format!("{} {}", row.name, Scope::of(&row.scope) as u8);
        Ok(page.slice(rows, key).map(|row| context.view(row)))
    }

    pub async fn add_connector(&self, caller: &Caller, new: NewConnector) -> Result<Connector> {
        let NewConnector {
            name,
            scope,
            url,
            auth,
            token,
            header,
            client_id,
            client_secret,
            command,
            env,
            hosts,
            agents,
        } = new;
        let target = self.connector_scope(caller, scope).await?;
        let agents = Some(agents);
        let change = ConnectorChange {
            url,
            auth,
            token,
            header,
            client_id,
            client_secret,
            command,
            env,
            hosts,
            agents,
        };
        self.create_connector(caller, &target, &name, change).await
    }

    pub async fn change_connector(
        &self,
        which: &EditableConnector,
        change: ConnectorChange,
    ) -> Result<Connector> {
        let sealing = self.sealing().await?;
        // Read under the guard, or a credential could be stored again as an earlier master key sealed it.
        let before = self.store.read().connector(&which.usable().row().id).await?;
        let before = before.ok_or(Error::NotFound("connector"))?;
        let caller = which.usable().caller();
        let row = self.revised(caller, before.clone(), change).await?;

        let mut writer = sealing.write().await?;
        unchanged(&mut writer, &before).await?;
        if row.revision != before.revision {
            writer.remove_sign_ins(&row.id).await?;
        }
        self.commit_connector(writer, caller, which.scope(), "connector.change", row).await
    }

    /// Its boxes go with it.
    pub async fn remove_connector(&self, which: &EditableConnector) -> Result<()> {
        self.delete_connector(which.scope(), which.usable().row()).await
    }

    async fn connector_scope(&self, caller: &Caller, scope: Option<Scope>) -> Result<EditableScope> {
        if scope == Some(Scope::Agent) {
            let rule = "must be `org`, `team` or `member`: `agents` gives a connector to some agents alone";
            return Err(Error::invalid("scope", rule));
        }
        self.editable_scope(caller, scope, None).await
    }

    async fn create_connector(
        &self,
        caller: &Caller,
        target: &EditableScope,
        name: &str,
        change: ConnectorChange,
    ) -> Result<Connector> {
        let blank = blank(target, name, &change)?;
        let sealing = self.sealing().await?;
        let row = self.revised(caller, blank, change).await?;

        let mut writer = sealing.write().await?;
        require_room(&mut writer, target, &row).await?;
        self.commit_connector(writer, caller, target, "connector.add", row).await
    }

    /// The row as the change leaves it. Whoever changes what it is or where it goes answers for all of it.
    async fn revised(
        &self,
        caller: &Caller,
        mut row: ConnectorRow,
        mut change: ConnectorChange,
    ) -> Result<ConnectorRow> {
        let context = Context::load(&mut self.store.read(), caller).await?;
        if let Some(agents) = change.agents.take() {
            row.agent_ids = agents.map(|names| context.agent_ids(&names)).transpose()?;
        }
        let mut next = ConnectorRow { by_operator: caller.operator().is_ok(), ..row.clone() };
        if let Some(hosts) = change.hosts.take() {
            next.hosts = checked_hosts(&hosts)?;
        }
        let is_revised = match row.url {
            Some(_) => self.revise_remote(&row, &mut next, change).await?,
            None => program::revise(&row, &mut next, change)?,
        };
        if !is_revised {
            return Ok(row);
        }
        context.admit(&next)?;
        Ok(ConnectorRow { revision: hex::encode(random_bytes::<8>()), ..next })
    }

    async fn commit_connector(
        &self,
        mut writer: Writer,
        caller: &Caller,
        target: &EditableScope,
        action: &str,
        row: ConnectorRow,
    ) -> Result<Connector> {
        let view = store(&mut writer, caller, target, action, row).await?;
        self.commit_grant_change(writer, Some(target.id())).await?;
        Ok(view)
    }

    async fn delete_connector(&self, target: &EditableScope, row: &ConnectorRow) -> Result<()> {
        let mut writer = self.store.write().await?;
        writer.connector(&row.id).await?.ok_or(Error::NotFound("connector"))?;
        let boxes = remove(&mut writer, target, row).await?;
        self.commit_grant_change(writer, Some(target.id())).await?;
        self.delete_homes(&boxes).await;
        Ok(())
    }
}

/// For a change that asked the broker between reading the row and writing.
async fn unchanged(writer: &mut Writer, before: &ConnectorRow) -> Result<()> {
    let now = writer.connector(&before.id).await?;
    now.filter(|now| now.revision == before.revision).map(drop).ok_or(ConnectorError::ChangedMeanwhile.into())
}

fn checked_hosts(hosts: &[String]) -> Result<String> {
    if hosts.len() > HOSTS_PER_CONNECTOR {
        return Err(Error::TooMany { what: "hosts of a connector", limit: HOSTS_PER_CONNECTOR });
    }
    let patterns = hosts.iter().map(|host| host.parse::<HostPattern>().map(|pattern| pattern.to_string()));
    let mut patterns = patterns.collect::<Result<Vec<_>, _>>().map_err(GrantError::Malformed)?;
    patterns.sort();
    patterns.dedup();
    Ok(patterns.join(" "))
}

/// Refuses a field that has no meaning for this connector, which would otherwise be dropped in silence.
fn refuse_given<const N: usize>(fields: [(&'static str, bool); N], rule: &str) -> Result<()> {
    match fields.into_iter().find(|(_, is_given)| *is_given) {
        Some((field, _)) => Err(Error::invalid(field, rule)),
        None => Ok(()),
    }
}
