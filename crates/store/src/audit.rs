//! The audit log of each org.

use rowhouse_contract::ids::OrgId;

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct AuditRow {
        seq: u64,
        at: i64,
        actor: String,
        action: String,
        subject: String,
        detail: String,
    }
}

pub struct AuditEntry<'a> {
    pub at: i64,
    pub actor: &'a str,
    pub action: &'a str,
    pub subject: &'a str,
    pub detail: &'a str,
}

impl Reader {
    /// Newest first.
    pub async fn audit(&mut self, org: &OrgId, before_seq: u64, limit: usize) -> Result<Vec<AuditRow>> {
        let sql = "SELECT * FROM audit WHERE org_id = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3";
        self.all(sql, &[org, &before_seq, &limit]).await
    }
}

impl Writer {
    pub async fn add_audit(&mut self, org: &OrgId, entry: AuditEntry<'_>) -> Result<()> {
        let AuditEntry { at, actor, action, subject, detail } = entry;
        let sql = "INSERT INTO audit (org_id, seq, at, actor, action, subject, detail)
                   VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM audit WHERE org_id = $1), $2, $3, $4, $5, $6)";
        self.run(sql, &[org, &at, &actor, &action, &subject, &detail]).await
    }
}
