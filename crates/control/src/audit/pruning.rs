//! Deleting the oldest records, so that the rest can still be verified.
//!
//! A pruning adds a signed record of where it cut the chain, and verification starts there. Only records that
//! verify are deleted: otherwise, whoever can write to the database could have their traces pruned for them.

use rowhouse_contract::ids::OrgId;
use rowhouse_contract::proto::AuditRecord;

use super::{Actor, record};
use crate::{Control, Result};

/// The store looks such records up by this word.
const ACTION: &str = "audit.prune";

/// The records that one transaction deletes, at most.
const RECORDS_AT_ONCE: i64 = 20_000;

/// The last record that is gone. The default is that of a log that was never pruned.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Cut {
    pub(super) seq: i64,
    pub(super) mac: String,
}

impl Cut {
    fn told_by(record: &AuditRecord) -> Option<Self> {
        let seq = record.subject.strip_prefix("records up to ")?.parse().ok()?;
        Some(Self { seq, mac: record.detail.clone() })
    }
}

impl Control {
    pub(super) async fn audit_cut(&self, org: &OrgId) -> Result<Cut> {
        let Some(newest) = self.store.read().newest_pruning(org).await? else { return Ok(Cut::default()) };
        let is_good = self.notary.check(std::slice::from_ref(&newest)).await? == [true];
        Ok(Cut::told_by(&newest).filter(|_| is_good).unwrap_or_default())
    }

    pub(crate) async fn prune_audit(&self, org: &OrgId, before: i64) -> Result<()> {
        loop {
            let last = self.audit_cut(org).await?;
            let next = self.next_cut(org, &last, before).await?;
            if next == last {
                return Ok(());
            }
            let mut writer = self.store.write().await?;
            writer.prune_audit(org, last.seq + 1..=next.seq).await?;
            writer.prune_visits(org, before).await?;
            let subject = format!("records up to {}", next.seq);
            record(&mut writer, Actor::rowhouse(org), ACTION, &subject, &next.mac).await?;
            writer.commit().await?;
        }
    }

    async fn next_cut(&self, org: &OrgId, last: &Cut, before: i64) -> Result<Cut> {
        let mut cut = last.clone();
        while cut.seq - last.seq < RECORDS_AT_ONCE {
            let mut records = self.store.read().audit_from(org, cut.seq + 1).await?;
            records.truncate(records.iter().take_while(|record| record.at < before).count());
            if records.is_empty() {
                break;
            }
            let verdicts = self.notary.check(&records).await?.into_iter().chain(std::iter::repeat(false));
            for (record, is_good) in records.into_iter().zip(verdicts) {
                if !is_good || record.seq != cut.seq + 1 || record.previous != cut.mac {
                    tracing::warn!(%org, "the audit log is not pruned past a flaw; `rowhouse audit verify` names it");
                    return Ok(cut);
                }
                cut = Cut { seq: record.seq, mac: record.mac };
            }
        }
        Ok(cut)
    }
}
