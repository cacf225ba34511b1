//! Adding, storing and removing a connector within a transaction.

use rowhouse_contract::ids::ConnectorId;
use rowhouse_store::{BoxRow, ConnectorRow, Whose, Writer};

use super::view::Context;
use super::{Connector, ConnectorAuth, ConnectorChange};
use crate::access::{Caller, EditableScope};
use crate::time::now;
use crate::{Error, Result, audit, fields};

/// Each may be a box and a session for every member and agent.
pub(super) const CONNECTORS_PER_SCOPE: usize = 32;

/// A new connector of the sort that `change` is for, with nothing of it applied.
pub(super) fn blank(target: &EditableScope, name: &str, change: &ConnectorChange) -> Result<ConnectorRow> {
    if change.url.is_some() == change.command.is_some() {
        return Err(Error::invalid("url", "or `command` must be given, and not both"));
    }
    Ok(ConnectorRow {
        id: ConnectorId::random(),
        scope_id: target.id().to_owned(),
        scope: target.scope().to_string(),
        name: fields::name(name)?,
        revision: String::new(),
        url: change.url.as_ref().map(|_| String::new()),
        auth: ConnectorAuth::None.to_string(),
        header: String::new(),
        client_id: String::new(),
        sealed_credential: None,
        has_credential: false,
        program: None,
        hosts: String::new(),
        by_operator: false,
        agent_ids: None,
        created_at: now(),
    })
}

pub(super) async fn require_room(
    writer: &mut Writer,
    target: &EditableScope,
    new: &ConnectorRow,
) -> Result<()> {
    let mut others = writer.connectors(&Whose::with_every_agent(target.holder())).await?;
    others.retain(|other| other.scope_id == new.scope_id);
    if others.iter().any(|other| other.name == new.name) {
        return Err(Error::NameTaken { what: "connector", name: new.name.clone() });
    }
    if others.len() >= CONNECTORS_PER_SCOPE {
        return Err(Error::TooMany { what: "connectors in a scope", limit: CONNECTORS_PER_SCOPE });
    }
    Ok(())
}

pub(super) async fn store(
    writer: &mut Writer,
    caller: &Caller,
    target: &EditableScope,
    action: &str,
    row: ConnectorRow,
) -> Result<Connector> {
    target.ensure(writer).await?;
    writer.put_connector(&row).await?;
    let view = Context::load_for(writer, caller, target.holder()).await?.view(row);
    let detail = format!("of {}; {}", target.label(), view.summary());
    audit::record(writer, target.actor(), action, view.name(), &detail).await?;
    Ok(view)
}

/// Gives the boxes whose homes are to be deleted after the commit.
pub(super) async fn remove(
    writer: &mut Writer,
    target: &EditableScope,
    row: &ConnectorRow,
) -> Result<Vec<BoxRow>> {
    let boxes = writer.boxes_of_connector(&row.id).await?;
    writer.discard_boxes(&boxes, now()).await?;
    writer.remove_connector(&row.id).await?;
    let detail = format!("of {}", target.label());
    audit::record(writer, target.actor(), "connector.remove", &row.name, &detail).await?;
    Ok(boxes)
}

/// A rollback or a file has made it, and neither holds a token.
pub(super) fn awaits_token(row: &ConnectorRow) -> bool {
    row.url.is_some() && row.sealed_credential.is_none()
}
