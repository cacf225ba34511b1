//! The record of who changed what. It never holds content or secrets.

use rowhouse_store::{AuditEntry, MemberRow, Writer};
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::Owner;
use crate::time::now;
use crate::{Control, Page, PageRequest, Result, Timestamp};

#[derive(Serialize, ToSchema)]
pub struct AuditEvent {
    id: String,
    at: Timestamp,
    /// The member's name at the time.
    actor: String,
    /// Such as `token.create`.
    action: String,
    /// The name of what was acted on.
    subject: String,
    detail: String,
}

impl Control {
    pub async fn audit(&self, owner: &Owner, page: &PageRequest) -> Result<Page<AuditEvent>> {
        let before = page.parsed_cursor()?.unwrap_or(u64::MAX);
        let rows = self.store.read().audit(&owner.member().org_id, before, page.rows()).await?;
        Ok(page.cut(rows, |row| row.seq.to_string()).map(|row| AuditEvent {
            id: row.seq.to_string(),
            at: Timestamp(row.at),
            actor: row.actor,
            action: row.action,
            subject: row.subject,
            detail: row.detail,
        }))
    }
}

/// Takes the transaction of the change itself, so that there is never one without the other.
pub(crate) async fn record(
    writer: &mut Writer,
    actor: &MemberRow,
    action: &str,
    subject: &str,
    detail: &str,
) -> Result<()> {
    let entry = AuditEntry { at: now(), actor: &actor.name, action, subject, detail };
    Ok(writer.add_audit(&actor.org_id, entry).await?)
}
