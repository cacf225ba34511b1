//! The audit log of each org.
//!
//! A transaction collects drafts, and its commit has them signed and inserts them. There is no other way to
//! insert one, so no unsigned record ever exists, and no audited change without its record.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::pin::Pin;

use rowhouse_contract::ids::OrgId;
use rowhouse_contract::proto::{AuditDrafts, AuditRecord};

use crate::values::{Column, Record, Row};
use crate::{Error, Reader, Result, Writer};

/// The records in one call to the notary, so that it fits in a message.
pub const AUDIT_BATCH: usize = 500;

pub type Notarizing<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Has the key of the chain, which is kept out of this process.
pub trait Notary: Send + Sync {
    /// `None` if it cannot be reached.
    fn sign(&self, drafts: AuditDrafts) -> Notarizing<'_, Option<Vec<AuditRecord>>>;

    /// Is told of an org's newest record, once that is on disk.
    fn witness(&self, newest: AuditRecord) -> Notarizing<'_, ()>;
}

pub(crate) type Drafts = BTreeMap<OrgId, Vec<AuditRecord>>;

/// Which records to read. An empty text matches all.
#[derive(Clone)]
pub struct AuditFilter {
    /// In lower case. It is looked for in every text.
    pub words: String,
    pub action_prefix: String,
    pub actor: String,
    pub since: i64,
    pub before: i64,
}

impl Record for AuditRecord {
    fn read(row: &Row) -> sqlx::Result<Self> {
        Ok(Self {
            org_id: Column::read(row, "org_id")?,
            seq: Column::read(row, "seq")?,
            at: Column::read(row, "at")?,
            actor: Column::read(row, "actor")?,
            action: Column::read(row, "action")?,
            subject: Column::read(row, "subject")?,
            detail: Column::read(row, "detail")?,
            previous: Column::read(row, "previous")?,
            mac: Column::read(row, "mac")?,
        })
    }
}

impl Reader {
    /// Newest first.
    pub async fn search_audit(
        &mut self,
        org: &OrgId,
        filter: &AuditFilter,
        before_seq: i64,
        limit: usize,
    ) -> Result<Vec<AuditRecord>> {
        let AuditFilter { words, action_prefix, actor, since, before } = filter;
        let sql = r"SELECT * FROM audit
                    WHERE org_id = $1 AND seq < $2 AND at >= $3 AND at < $4 AND ($5 = '' OR actor = $5)
                        AND action LIKE $6 ESCAPE '\'
                        AND LOWER(actor || ' ' || action || ' ' || subject || ' ' || detail) LIKE $7 ESCAPE '\'
                    ORDER BY seq DESC LIMIT $8";
        let (action, words) = (format!("{}%", literal(action_prefix)), format!("%{}%", literal(words)));
        self.all(sql, &[org, &before_seq, since, before, actor, &action, &words, &limit]).await
    }

    /// One batch, oldest first.
    pub async fn audit_from(&mut self, org: &OrgId, first_seq: i64) -> Result<Vec<AuditRecord>> {
        let sql = "SELECT * FROM audit WHERE org_id = $1 AND seq >= $2 ORDER BY seq LIMIT $3";
        self.all(sql, &[org, &first_seq, &AUDIT_BATCH]).await
    }

    pub async fn newest_pruning(&mut self, org: &OrgId) -> Result<Option<AuditRecord>> {
        let sql =
            "SELECT * FROM audit WHERE org_id = $1 AND action = 'audit.prune' ORDER BY seq DESC LIMIT 1";
        self.first(sql, &[org]).await
    }

    /// Of each org that has any.
    pub async fn newest_audit_records(&mut self) -> Result<Vec<AuditRecord>> {
        let sql = "SELECT a.* FROM orgs o JOIN audit a
                   ON a.org_id = o.id AND a.seq = (SELECT MAX(seq) FROM audit WHERE org_id = o.id)";
        self.all(sql, &[]).await
    }
}

impl Writer {
    /// The commit fills in the draft's org and its place in the chain.
    pub fn add_audit(&mut self, org: &OrgId, draft: AuditRecord) {
        self.drafts.entry(org.clone()).or_default().push(draft);
    }

    pub async fn prune_audit(&mut self, org: &OrgId, seqs: RangeInclusive<i64>) -> Result<()> {
        let sql = "DELETE FROM audit WHERE org_id = $1 AND seq BETWEEN $2 AND $3";
        self.run(sql, &[org, seqs.start(), seqs.end()]).await
    }

    /// Signs and inserts the drafts, and returns the newest record of each of their orgs.
    pub(crate) async fn chain_drafts(&mut self) -> Result<Vec<AuditRecord>> {
        let mut newest = Vec::new();
        for (org, drafts) in std::mem::take(&mut self.drafts) {
            let sql = "SELECT * FROM audit WHERE org_id = $1 ORDER BY seq DESC LIMIT 1";
            let none_yet = AuditRecord { org_id: org.to_string(), ..AuditRecord::default() };
            let mut last = self.first(sql, &[&org]).await?.unwrap_or(none_yet);
            for batch in drafts.chunks(AUDIT_BATCH) {
                let request = AuditDrafts { last: Some(last.clone()), drafts: batch.to_vec() };
                let signed = self.notary.as_ref().ok_or(Error::Unsigned)?.sign(request).await;
                for record in signed.ok_or(Error::Unsigned)? {
                    self.insert_audit(&record).await?;
                    last = record;
                }
            }
            newest.push(last);
        }
        Ok(newest)
    }

    async fn insert_audit(&mut self, record: &AuditRecord) -> Result<()> {
        let AuditRecord { org_id, seq, at, actor, action, subject, detail, previous, mac } = record;
        let sql = "INSERT INTO audit (org_id, seq, at, actor, action, subject, detail, previous, mac)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        self.run(sql, &[org_id, seq, at, actor, action, subject, detail, previous, mac]).await
    }
}

/// A pattern for `LIKE … ESCAPE '\'` that matches only this text.
pub(crate) fn literal(text: &str) -> String {
    text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_")
}
