//! The record of which grants have been used. It has at most one row for each, so it reaches back to when each was
//! made, whatever is pruned from the audit log.

use std::collections::HashSet;

use rowhouse_contract::hosts::{HostPattern, Target};
use rowhouse_contract::proto::Visit;
use rowhouse_store::{BoxRow, MemberRow, Reader, Whose, WorkflowRow, Writer};
use rowhouse_workshop::workflow::Definition;

use crate::time::now;
use crate::{Control, Result};

#[derive(Clone, Copy)]
pub(crate) enum Use<'a> {
    Visit(&'a Visit),
    /// Holds `CONNECTOR/TOOL`.
    Call(&'a str),
}

/// Something that a member's own boxes may use, and its name in the record.
pub(super) struct Usable {
    pub(super) name: String,
    /// A visit to any of these counts, whichever rule let it through.
    hosts: Vec<HostPattern>,
    secret: Option<String>,
    /// `CONNECTOR/TOOL`, or a connector's name.
    tool: Option<String>,
}

impl Usable {
    fn new(name: impl ToString) -> Self {
        Self { name: name.to_string(), hosts: Vec::new(), secret: None, tool: None }
    }

    fn is_used_by(&self, it: Use<'_>) -> bool {
        match it {
            Use::Visit(Visit { host, port, secrets, .. }) => {
                // Beyond a number of visits the broker names no host, and so it may have been any.
                let target = Target::parse(&format!("{host}:{port}"), None).ok();
                self.hosts.iter().any(|pattern| target.as_ref().is_none_or(|target| pattern.matches(target)))
                    || self.secret.as_ref().is_some_and(|secret| target.is_none() || secrets.contains(secret))
            }
            Use::Call(called) => self
                .tool
                .as_deref()
                .is_some_and(|tool| tool == called || Some(tool) == called.split('/').next()),
        }
    }
}

/// For the transaction that audits the use.
pub(crate) async fn note_use(writer: &mut Writer, from: &BoxRow, it: Use<'_>) -> Result<()> {
    let Some(member) = from.holder.member() else { return Ok(()) };
    let Some(me) = writer.member_even_if_suspended(&from.team_id, member.as_str()).await? else {
        return Ok(());
    };
    let workflow = writer.workflow_of_box(from.scratch_id.as_ref().unwrap_or(&from.id)).await?;
    let mut usables = own_grants(writer, &me).await?;
    usables.extend(workflow.iter().flat_map(rights_of));
    usables.retain(|usable| usable.is_used_by(it));
    for usable in usables {
        writer.note_used_grant(&me, &usable.name).await?;
    }
    Ok(())
}

/// The name of an entry in one list of a workflow's grant.
pub(super) fn right_name(workflow: &WorkflowRow, field: &str, entry: &str) -> String {
    format!("{} {field} {entry}", workflow.id)
}

pub(super) fn rights_of(workflow: &WorkflowRow) -> Vec<Usable> {
    let Ok(Definition { grant, .. }) = Definition::parse(&workflow.text) else { return Vec::new() };
    let named = |field, entry: &str| Usable::new(right_name(workflow, field, entry));
    let hosts = grant
        .hosts
        .iter()
        .map(|it| Usable { hosts: vec![it.host.clone()], ..named("hosts", &it.to_string()) });
    let secrets = grant.secrets.iter().map(|it| Usable { secret: Some(it.clone()), ..named("secrets", it) });
    let tools =
        grant.connectors.iter().map(|it| Usable { tool: Some(it.clone()), ..named("connectors", it) });
    hosts.chain(secrets).chain(tools).collect()
}

async fn own_grants(reader: &mut Reader, me: &MemberRow) -> Result<Vec<Usable>> {
    let (whose, own) = (Whose::with_every_agent(me), me.membership_id.as_str());
    let patterns = |hosts: &str| hosts.split_whitespace().filter_map(|host| host.parse().ok()).collect();
    let mut usables = Vec::new();
    for rule in reader.rules(&whose, now()).await?.into_iter().filter(|it| it.scope_id == own && !it.deny) {
        usables.push(Usable { hosts: patterns(&rule.host), ..Usable::new(rule.id) });
    }
    // A secret also allows its hosts, and a box may rest on that without ever sending it.
    for secret in reader.secrets(&whose).await?.into_iter().filter(|it| it.scope_id == own) {
        usables.push(Usable {
            hosts: patterns(&secret.hosts),
            secret: Some(secret.name),
            ..Usable::new(secret.id)
        });
    }
    for connector in reader.connectors(&whose).await?.into_iter().filter(|it| it.scope_id == own) {
        usables.push(Usable { tool: Some(connector.name), ..Usable::new(connector.id) });
    }
    Ok(usables)
}

impl Control {
    /// Forgets those that the member no longer has.
    pub(super) async fn used_grants(&self, me: &MemberRow) -> Result<HashSet<String>> {
        let mut reader = self.store.read();
        let used: HashSet<_> = reader.used_grants(me).await?.into_iter().collect();
        let mut usables = own_grants(&mut reader, me).await?;
        usables.extend(reader.workflows(&me.id).await?.iter().flat_map(rights_of));
        let names: HashSet<_> = usables.into_iter().map(|usable| usable.name).collect();
        if !used.is_subset(&names) {
            let mut writer = self.store.write().await?;
            for gone in used.difference(&names) {
                writer.forget_used_grant(me, gone).await?;
            }
            writer.commit().await?;
        }
        Ok(used)
    }
}
