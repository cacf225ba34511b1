//! A connector as a generation and a file have it: without its token or client secret.

use std::collections::BTreeMap;

use rowhouse_contract::ids::random_bytes;
use rowhouse_store::{BoxRow, ConnectorRow, Whose, Writer};
use serde::{Deserialize, Serialize};

use super::program::{self, Program};
use super::rows::{blank, remove, require_room, store};
use super::view::Context;
use super::{ConnectorAuth, ConnectorChange, checked_hosts};
use crate::access::{Caller, EditableScope};
use crate::generations::{GenerationError, Leeway, is_default};
use crate::{Control, Error, Result, fields};

const HEADER_CHARS: usize = 64;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConnectorSpec {
    pub(crate) name: String,
    url: Option<String>,
    auth: Option<ConnectorAuth>,
    header: Option<String>,
    client_id: Option<String>,
    command: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "is_default")]
    hosts: Vec<String>,
    /// By name, and in the org's scope as `TEAM/AGENT`. Without it, every agent.
    pub(crate) agents: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "is_default")]
    env: BTreeMap<String, String>,
}

impl ConnectorSpec {
    pub(crate) fn of(row: &ConnectorRow, agents: Option<Vec<String>>) -> Self {
        let Program { command, env } = Program::of(row);
        Self {
            name: row.name.clone(),
            url: row.url.clone(),
            auth: Some(ConnectorAuth::of(&row.auth)).filter(|auth| *auth != ConnectorAuth::None),
            header: Some(row.header.clone()).filter(|header| !header.is_empty()),
            client_id: Some(row.client_id.clone()).filter(|id| !id.is_empty()),
            command: row.url.is_none().then_some(command),
            hosts: row.hosts.split_whitespace().map(str::to_owned).collect(),
            agents,
            env,
        }
    }

    pub(crate) fn is_local(&self) -> bool {
        self.url.is_none()
    }

    /// Whichever agents either is for.
    pub(crate) fn is_defined_as(&self, other: &Self) -> bool {
        Self { agents: other.agents.clone(), ..self.clone() } == *other
    }

    pub(crate) fn names_secrets(&self) -> bool {
        let program = Program { command: self.command.clone().unwrap_or_default(), env: self.env.clone() };
        program.needs().next().is_some()
    }

    pub(crate) fn auth(&self) -> ConnectorAuth {
        self.auth.unwrap_or(if self.client_id.is_some() { ConnectorAuth::OAuth } else { ConnectorAuth::None })
    }

    /// It keeps its credential and its members' sign-ins for as long as only its agents change.
    pub(crate) async fn put(
        &self,
        control: &Control,
        writer: &mut Writer,
        (caller, target): (&Caller, &EditableScope),
        agent_ids: Option<String>,
        leeway: Leeway,
    ) -> Result<()> {
        let before = self.find(writer, target).await?;
        let is_as_before =
            |spec: &Self| before.as_ref().is_some_and(|row| Self::of(row, None).is_defined_as(spec));
        let mut revised = None;
        if !is_as_before(self) {
            let next = self.defined(control, target, before.as_ref(), leeway.may_be_private).await?;
            revised = Some(next).filter(|next| !is_as_before(&Self::of(next, None)));
        }
        if let Some(next) = &revised {
            Context::load_for(writer, caller, target.holder()).await?.admit(next)?;
            match &before {
                None => require_room(writer, target, next).await?,
                Some(row) if row.has_credential && !leeway.may_drop_credential => {
                    let credential = "token or client secret";
                    return Err(GenerationError::Sealed { what: "connector", credential }.into());
                }
                Some(row) => writer.remove_sign_ins(&row.id).await?,
            }
        }
        let action = if before.is_some() { "connector.change" } else { "connector.add" };
        let row = revised.or(before).ok_or(Error::NotFound("connector"))?;
        store(writer, caller, target, action, ConnectorRow { agent_ids, ..row }).await.map(drop)
    }

    /// Gives the boxes whose homes are to be deleted after the commit.
    pub(crate) async fn remove(&self, writer: &mut Writer, target: &EditableScope) -> Result<Vec<BoxRow>> {
        let row = self.find(writer, target).await?.ok_or(Error::NotFound("connector"))?;
        remove(writer, target, &row).await
    }

    async fn find(&self, writer: &mut Writer, target: &EditableScope) -> Result<Option<ConnectorRow>> {
        let all = writer.connectors(&Whose::with_every_agent(target.holder())).await?;
        Ok(all.into_iter().find(|row| row.scope_id == target.id() && row.name == self.name))
    }

    /// The row that this is, with no credential.
    async fn defined(
        &self,
        control: &Control,
        target: &EditableScope,
        before: Option<&ConnectorRow>,
        by_operator: bool,
    ) -> Result<ConnectorRow> {
        let (auth, spec) = (self.auth(), self.clone());
        // The broker seals no empty token, so it checks the rest as that of a connector without one.
        let takes_token = auth == ConnectorAuth::Token && !self.is_local();
        let change = ConnectorChange {
            url: spec.url,
            auth: Some(if takes_token { ConnectorAuth::None } else { auth }),
            header: spec.header.filter(|_| !takes_token),
            client_id: spec.client_id,
            command: spec.command,
            env: Some(spec.env),
            ..ConnectorChange::default()
        };
        let mut row = blank(target, &self.name, &change)?;
        if let Some(before) = before {
            if before.url.is_none() != self.is_local() {
                return Err(Error::invalid(
                    "url",
                    "and `command` cannot take each other's place: remove it first",
                ));
            }
            (row.id, row.created_at) = (before.id.clone(), before.created_at);
        }
        let (revision, hosts) = (hex::encode(random_bytes::<8>()), checked_hosts(&self.hosts)?);
        let mut next = ConnectorRow { revision, hosts, by_operator, ..row.clone() };
        if self.is_local() {
            program::revise(&row, &mut next, change)?;
        } else {
            control.revise_remote(&row, &mut next, change).await?;
        }
        if takes_token {
            let header =
                fields::line("header", self.header.as_deref().unwrap_or("authorization"), HEADER_CHARS)?;
            (next.auth, next.header, next.sealed_credential) =
                (auth.to_string(), header.to_ascii_lowercase(), None);
        }
        Ok(next)
    }
}
