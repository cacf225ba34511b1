//! What the Guardian lets pass although the box is marked.

use rowhouse_contract::hosts::Host;
use rowhouse_contract::ids::ExemptionId;
use rowhouse_store::{ApprovalRow, ExemptionRow, MemberRow, Reader, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::{Caller, Decider, EditableScope};
use crate::approvals::Ask;
use crate::policies::{self, PolicyKind};
use crate::scopes::Lifetime;
use crate::time::now;
use crate::words::words;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit};

/// Of one member's scope, and of one box.
const EXEMPTIONS: usize = 200;

/// As a subject, every secret or every connector.
const ANY: &str = "*";

words! {
    pub enum ExemptionKind {
        Connector = "connector",
        Secret = "secret",
    }
}

#[derive(Serialize, ToSchema)]
pub struct Exemption {
    id: String,
    kind: ExemptionKind,
    subject: String,
    /// Null for every host of the secret.
    #[schema(required)]
    host: Option<String>,
    /// The one box that it is for, as `HOLDER/AGENT`. Null for all of your own.
    #[schema(required)]
    only_in: Option<String>,
    #[schema(required)]
    expires_at: Option<Timestamp>,
    /// The member's name at the time.
    created_by: String,
    created_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewExemption {
    kind: ExemptionKind,
    /// A secret's name, `CONNECTOR`, `CONNECTOR/TOOL`, or `*` for all of the kind.
    subject: String,
    /// For a secret, the only host. `example.com` and `api.example.com` count as one.
    host: Option<String>,
    expires_in_s: Option<u32>,
}

/// Whether it lets the ask pass, as far as one of its subjects goes.
pub(super) fn covers(exemption: &ExemptionRow, ask: &Ask, subject: &str) -> bool {
    let is_beneath =
        |rest: &str| rest.is_empty() || rest.starts_with('/') && !exemption.subject.contains('/');
    ask.kind.policy().is_some_and(|kind| kind.name() == exemption.kind)
        && (exemption.subject == ANY || subject.strip_prefix(&exemption.subject).is_some_and(is_beneath))
        && (exemption.host.is_empty() || ask.host.as_deref().map(destination) == Some(&exemption.host))
}

/// A service and its API are one destination, so that a push and its pull request take one approval.
fn destination(host: &str) -> &str {
    host.strip_prefix("api.").filter(|rest| rest.contains('.')).unwrap_or(host)
}

impl Control {
    /// The caller's own, and those of the boxes that they share. Oldest first.
    pub async fn exemptions(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Exemption>> {
        let mut reader = self.store.read();
        let all = seen_by(&mut reader, caller).await?;
        let Page { items: rows, next_cursor } =
            page.slice(all, |it| format!("{:015}.{}", it.created_at, it.id));
        let mut items = Vec::new();
        for row in rows {
            items.push(view(&mut reader, row).await?);
        }
        Ok(Page { items, next_cursor })
    }

    /// For all of the caller's own boxes.
    pub async fn add_exemption(&self, caller: &Caller, request: NewExemption) -> Result<Exemption> {
        let NewExemption { kind, subject, host, expires_in_s } = request;
        let scope = self.editable_scope(caller, None, None).await?;
        let subject = match subject.as_str() {
            ANY => subject,
            _ => policies::checked_subject(PolicyKind::of(kind.name()), &subject)?,
        };
        let host = match host {
            None => String::new(),
            Some(_) if kind != ExemptionKind::Secret => {
                return Err(Error::invalid("host", "goes only with the kind `secret`"));
            }
            Some(host) => {
                let rule = |_| Error::invalid("host", "must be one host, with no port, path or `*`");
                destination(&host.parse::<Host>().map_err(rule)?.to_string()).to_owned()
            }
        };
        let lifetime = Lifetime::checked(expires_in_s, None, true)?;
        let row = ExemptionRow {
            scope_id: Some(scope.id().to_owned()),
            host,
            ..draft(caller.member(), kind.name(), &subject, lifetime)
        };
        let mut writer = self.store.write().await?;
        scope.ensure(&mut writer).await?;
        store(&mut writer, caller.member(), &row).await?;
        let added = view(&mut writer, row).await?;
        self.commit_grant_change(writer, Some(scope.id())).await?;
        Ok(added)
    }

    /// Whoever sees one may remove it, which only makes the Guardian ask more.
    pub async fn remove_exemption(&self, caller: &Caller, id: &str) -> Result<()> {
        let mut writer = self.store.write().await?;
        let found = seen_by(&mut writer, caller).await?.into_iter().find(|row| row.id.as_str() == id);
        let row = found.ok_or(Error::NotFound("exemption"))?;
        writer.remove_exemption(&row.id).await?;
        audit::record(&mut writer, caller.member(), "guardian.unexempt", &row.subject, &describe(&row))
            .await?;
        Ok(writer.commit().await?)
    }
}

/// What a card's `hour` or `always` leaves: for an hour it is the box's that asked, and always it is its member's.
pub(crate) async fn exempt_by_approval(
    writer: &mut Writer,
    decider: &Decider,
    approval: &ApprovalRow,
    ask: &Ask,
    lifetime: Lifetime,
) -> Result<()> {
    let Some(kind) = ask.kind.policy() else { return Ok(()) };
    let mut scope_id = None;
    if let (Some(member), None) = (approval.holder.member(), lifetime.expires_at) {
        let holder = writer.member(&approval.team_id, member.as_str()).await?;
        let scope = EditableScope::by_approval(decider, &holder.ok_or(Error::NotFound("approval"))?);
        scope.ensure(writer).await?;
        scope_id = Some(scope.id().to_owned());
    }
    for subject in ask.subjects() {
        let row = ExemptionRow {
            box_id: scope_id.is_none().then(|| approval.box_id.clone()),
            scope_id: scope_id.clone(),
            host: ask.host.as_deref().map(destination).unwrap_or_default().to_owned(),
            ..draft(decider.member(), kind.name(), subject, lifetime)
        };
        store(writer, decider.member(), &row).await?;
    }
    Ok(())
}

/// It is nobody's yet, and for any host.
fn draft(author: &MemberRow, kind: &str, subject: &str, lifetime: Lifetime) -> ExemptionRow {
    ExemptionRow {
        id: ExemptionId::random(),
        scope_id: None,
        box_id: None,
        kind: kind.to_owned(),
        subject: subject.to_owned(),
        host: String::new(),
        expires_at: lifetime.expires_at,
        created_by: author.name.clone(),
        created_at: now(),
    }
}

/// It takes the place of one for the same.
async fn store(writer: &mut Writer, actor: &MemberRow, row: &ExemptionRow) -> Result<()> {
    writer.remove_expired_exemptions(now()).await?;
    let beside = writer.exemptions_of(row.scope_id.as_deref(), row.box_id.as_ref(), now()).await?;
    match beside.iter().find(|it| (&it.kind, &it.subject, &it.host) == (&row.kind, &row.subject, &row.host)) {
        Some(same) => writer.remove_exemption(&same.id).await?,
        None if beside.len() >= EXEMPTIONS => {
            return Err(Error::TooMany { what: "exemptions", limit: EXEMPTIONS });
        }
        None => {}
    }
    writer.add_exemption(row).await?;
    let detail = describe(row) + &Lifetime { expires_at: row.expires_at, uses: None }.clause();
    audit::record(writer, actor, "guardian.exempt", &row.subject, &detail).await
}

/// A viewer works in no box.
async fn seen_by(reader: &mut Reader, caller: &Caller) -> Result<Vec<ExemptionRow>> {
    let mut all = reader.exemptions_around(caller.member(), now()).await?;
    all.retain(|row| row.box_id.is_none() || caller.role().may_work());
    Ok(all)
}

fn describe(row: &ExemptionRow) -> String {
    if row.host.is_empty() { row.kind.clone() } else { format!("{} to {}", row.kind, row.host) }
}

async fn view(reader: &mut Reader, row: ExemptionRow) -> Result<Exemption> {
    let only_in = match &row.box_id {
        Some(id) => reader.find_box(id).await?.map(|found| format!("{}/{}", found.member, found.agent)),
        None => None,
    };
    Ok(Exemption {
        id: row.id.to_string(),
        kind: ExemptionKind::of(&row.kind),
        subject: row.subject,
        host: Some(row.host).filter(|host| !host.is_empty()),
        only_in,
        expires_at: row.expires_at.map(Timestamp),
        created_by: row.created_by,
        created_at: Timestamp(row.created_at),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_service_and_its_api_are_one_destination() {
        assert_eq!(destination("api.github.com"), destination("github.com"));
        for other in ["gist.github.com", "api.api.github.com", "api-github.com", "api.github.com.evil.test"] {
            assert_ne!(destination(other), "github.com");
        }
        assert_eq!(destination("api.lan"), "api.lan");
    }
}
