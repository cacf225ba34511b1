//! Puts failed sign-ins in the audit log, which strangers must not be able to fill.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::Duration;

use rowhouse_contract::ids::OrgId;
use rowhouse_store::MemberRow;

use crate::audit::{self, Actor};
use crate::time::{millis, now};
use crate::{Control, Result, lock};

/// The failures that are recorded for one org in each hour of the clock.
const FAILURES_PER_HOUR: u32 = 30;

/// For each org, the hour of its last failure and how many that hour has had.
#[derive(Default)]
pub(crate) struct Failures(Mutex<HashMap<OrgId, (i64, u32)>>);

impl Failures {
    fn count(&self, org: &OrgId, at: i64) -> u32 {
        let (mut orgs, hour) = (lock(&self.0), at / millis(Duration::from_hours(1)));
        let tally = orgs.entry(org.clone()).or_default();
        *tally = (hour, if tally.0 == hour { tally.1.saturating_add(1) } else { 1 });
        tally.1
    }
}

impl Control {
    /// It takes as long for a name that does not exist. Such a name is not recorded, as it may be a password.
    pub(super) async fn record_failed_sign_in(
        &self,
        org: Option<&str>,
        member: Option<&MemberRow>,
        from: IpAddr,
    ) -> Result<()> {
        // An org that does not exist takes as long too: the failure then goes in the oldest org's log.
        let mut reader = self.store.read();
        let (named, oldest) = (reader.org_by_name(org).await?, reader.org_by_name(None).await?);
        let Some(org) = member.map(|member| member.org_id.clone()).or(named).or(oldest) else {
            return Ok(());
        };
        let name = member.map_or("(no such member)", |member| &member.name);
        self.record_failure(&org, name, format!("from {from}")).await
    }

    pub(crate) async fn record_failure(&self, org: &OrgId, name: &str, detail: String) -> Result<()> {
        let detail = match self.failures.count(org, now()) {
            ..FAILURES_PER_HOUR => detail,
            FAILURES_PER_HOUR => format!("{detail}; no more are recorded in this hour"),
            _ => return Ok(()),
        };
        let mut writer = self.store.write().await?;
        audit::record(&mut writer, Actor::stranger(org), "session.fail", name, &detail).await?;
        Ok(writer.commit().await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_counted_by_org_and_hour() {
        let (failures, org, hour) = (Failures::default(), OrgId::random(), millis(Duration::from_hours(1)));
        assert_eq!([hour, hour + 1, 2 * hour].map(|at| failures.count(&org, at)), [1, 2, 1]);
        assert_eq!(failures.count(&OrgId::random(), 2 * hour), 1);
    }
}
