//! Whether the audit log is still as it was written.

use std::collections::BTreeMap;

use rowhouse_contract::ids::OrgId;
use rowhouse_contract::proto::{AuditHead, AuditRecord};
use serde::Serialize;
use utoipa::ToSchema;

use super::pruning::Cut;
use crate::access::Owner;
use crate::{Control, Result};

/// The flaws that are described. The others are counted.
const FLAWS_TOLD: usize = 5;

#[derive(Serialize, ToSchema)]
pub struct AuditVerification {
    ok: bool,
    /// How many records were checked.
    rows: u64,
    #[schema(required)]
    problem: Option<AuditProblem>,
}

#[derive(Serialize, ToSchema)]
pub struct AuditProblem {
    cause: String,
    remedy: String,
}

#[derive(Clone, Default)]
struct Findings {
    rows: u64,
    flaws: usize,
    told: Vec<String>,
}

/// Follows one org's records in their order. It goes on after a flaw, so that an old one hides no newer one.
struct Walk<'a> {
    findings: &'a mut Findings,
    /// Names the org, unless it is the caller's.
    whose: String,
    head: AuditHead,
    next_seq: i64,
    /// `None` after a record that is not good, as its `mac` proves nothing.
    last_mac: Option<String>,
}

impl Control {
    /// The operator's covers every org, also one that is gone from the database.
    pub async fn verify_audit(&self, owner: &Owner) -> Result<AuditVerification> {
        let me = owner.member();
        // Heads are read before records, as a record is on disk before it becomes the head.
        let mut heads = BTreeMap::from([(me.org_id.clone(), AuditHead::default())]);
        let known = self.notary.heads().await?.into_iter();
        heads.extend(known.filter_map(|head| Some((head.org_id.parse::<OrgId>().ok()?, head))));
        // The record of an org's removal is in the operator's own log, which is checked here too.
        let removed = self.store.read().removed_orgs().await?;
        heads.retain(|org, _| *org == me.org_id || (me.is_operator && !removed.contains(org)));

        let mut findings = Findings::default();
        for (org, head) in heads {
            let whose = if org == me.org_id { String::new() } else { format!(" of the org {org}") };
            let (so_far, mut cut) = (findings.clone(), self.audit_cut(&org).await?);
            loop {
                self.walk_audit(&org, Walk::new(&mut findings, whose.clone(), head.clone(), &cut)).await?;
                // What was pruned meanwhile would look as if it were missing.
                match self.audit_cut(&org).await? {
                    later if later.seq > cut.seq => (findings, cut) = (so_far.clone(), later),
                    _ => break,
                }
            }
        }
        Ok(findings.into())
    }

    async fn walk_audit(&self, org: &OrgId, mut walk: Walk<'_>) -> Result<()> {
        let mut from = Some(i64::MIN);
        while let Some(first) = from {
            let records = self.store.read().audit_from(org, first).await?;
            from = records.last().and_then(|last| last.seq.checked_add(1));
            let mut verdicts = self.notary.check(&records).await?.into_iter();
            records.into_iter().for_each(|record| walk.step(record, verdicts.next() == Some(true)));
        }
        walk.finish();
        Ok(())
    }
}

impl<'a> Walk<'a> {
    fn new(findings: &'a mut Findings, whose: String, head: AuditHead, cut: &Cut) -> Self {
        Self { findings, whose, head, next_seq: cut.seq + 1, last_mac: Some(cut.mac.clone()) }
    }

    fn step(&mut self, record: AuditRecord, is_good: bool) {
        let AuditRecord { seq, previous, mac, .. } = record;
        self.findings.rows += 1;
        self.expect_nothing_before(seq);
        if !is_good {
            self.flaw(format!("record {seq}{} was altered, moved or made up", self.whose));
        } else if self.last_mac.as_ref().is_some_and(|last| *last != previous) {
            self.flaw(format!("record {seq}{} was written after another record", self.whose));
        } else if seq == self.head.seq && mac != self.head.mac {
            self.flaw(format!("record {seq}{} is not the one that was committed", self.whose));
        }
        (self.next_seq, self.last_mac) = (self.next_seq.max(seq.saturating_add(1)), is_good.then_some(mac));
    }

    fn finish(mut self) {
        self.expect_nothing_before(self.head.seq.saturating_add(1));
    }

    fn expect_nothing_before(&mut self, seq: i64) {
        if seq > self.next_seq {
            self.last_mac = None;
            self.flaw(match (self.next_seq, seq - 1) {
                (first, last) if first == last => format!("record {first}{} is missing", self.whose),
                (first, last) => format!("records {first} to {last}{} are missing", self.whose),
            });
        }
    }

    fn flaw(&mut self, flaw: String) {
        self.findings.flaws += 1;
        if self.findings.told.len() < FLAWS_TOLD {
            self.findings.told.push(flaw);
        }
    }
}

impl From<Findings> for AuditVerification {
    fn from(Findings { rows, flaws, mut told }: Findings) -> Self {
        if flaws > told.len() {
            told.push(format!("and {} more", flaws - told.len()));
        }
        let problem = (flaws > 0).then(|| AuditProblem {
            cause: format!("The audit log is not as it was written: {}.", told.join("; ")),
            remedy:
                "Keep a copy of the data folder, and find out who could write to the database. A database \
                     that was restored without the broker's folder from the same backup looks the same."
                    .into(),
        });
        Self { ok: problem.is_none(), rows, problem }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each record is its `seq`, `previous` and `mac`, and was signed unless its `mac` is `forged`.
    fn flaws(records: &[(i64, &str, &str)]) -> Vec<String> {
        let mut findings = Findings::default();
        let head = AuditHead { seq: 2, mac: "b".into(), ..AuditHead::default() };
        let mut walk = Walk::new(&mut findings, String::new(), head, &Cut::default());
        for &(seq, previous, mac) in records {
            let record =
                AuditRecord { seq, previous: previous.into(), mac: mac.into(), ..Default::default() };
            walk.step(record, mac != "forged");
        }
        walk.finish();
        findings.told
    }

    /// A record is signed before its commit, so one that was rolled back is good too.
    #[test]
    fn a_signed_record_that_was_never_committed_does_not_pass() {
        assert!(flaws(&[(1, "", "a"), (2, "a", "b"), (3, "b", "c")]).is_empty());
        assert_eq!(flaws(&[(1, "", "a"), (2, "a", "x")]), ["record 2 is not the one that was committed"]);
        assert_eq!(flaws(&[(1, "", "x"), (2, "a", "b")]), ["record 2 was written after another record"]);
    }

    #[test]
    fn one_flaw_hides_no_other() {
        let found = flaws(&[(i64::MIN, "", "forged"), (2, "a", "b"), (5, "d", "e"), (6, "e", "forged")]);
        assert_eq!(found[1..3], ["record 1 is missing", "records 3 to 4 are missing"]);
        assert_eq!(found.len(), 4);
    }
}
