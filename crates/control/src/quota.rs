//! How much one member may have going at once, so that nobody crowds out the others.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rowhouse_contract::ids::MemberId;

use crate::{Error, Result, lock};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Quota {
    what: &'static str,
    limit: usize,
}

pub(crate) const TURNS: Quota = Quota { what: "running turns", limit: 16 };
pub(crate) const BOX_CALLS: Quota = Quota { what: "commands, terminals and file transfers", limit: 128 };
pub(crate) const PLATFORM_CALLS: Quota = Quota { what: "tool calls running outside your boxes", limit: 32 };
pub(crate) const MCP_REQUESTS: Quota = Quota { what: "open MCP requests", limit: 32 };
pub(crate) const LIBRARY_TRANSFERS: Quota = Quota { what: "transfers of skills and shared files", limit: 4 };
pub(crate) const EXPORTS: Quota = Quota { what: "running exports", limit: 2 };
pub(crate) const PROVIDER_CHECKS: Quota = Quota { what: "running checks of providers", limit: 8 };
pub(crate) const LOCAL_CONNECTORS: Quota = Quota { what: "running local connectors", limit: 32 };
pub(crate) const STREAMS: Quota = Quota { what: "open conversation streams", limit: 64 };
pub(crate) const SEARCHES: Quota = Quota { what: "running searches", limit: 8 };
pub(crate) const TITLES: Quota = Quota { what: "titles being written", limit: 16 };
pub(crate) const APPROVAL_STREAMS: Quota = Quota { what: "open approval streams", limit: 64 };

#[derive(Clone, Default)]
pub(crate) struct Quotas(Arc<Mutex<HashMap<(MemberId, Quota), usize>>>);

/// Counts until it is dropped.
pub(crate) struct Slot {
    quotas: Quotas,
    key: (MemberId, Quota),
}

impl Quotas {
    pub(crate) fn take(&self, member: &MemberId, quota: Quota) -> Result<Slot> {
        let key = (member.clone(), quota);
        let mut counts = lock(&self.0);
        let count = counts.entry(key.clone()).or_default();
        if *count >= quota.limit {
            return Err(Error::TooManyAtOnce { what: quota.what, limit: quota.limit });
        }
        *count += 1;
        Ok(Slot { quotas: self.clone(), key })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut counts = lock(&self.quotas.0);
        match counts.get_mut(&self.key) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(counts.remove(&self.key)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_quota_stops_only_that_member_until_a_slot_is_free() {
        let (quotas, member) = (Quotas::default(), MemberId::random());
        let mut slots: Vec<_> = (0..TURNS.limit).map(|_| quotas.take(&member, TURNS).unwrap()).collect();
        assert!(quotas.take(&member, TURNS).is_err());
        assert!(quotas.take(&member, STREAMS).is_ok() && quotas.take(&MemberId::random(), TURNS).is_ok());
        slots.pop();
        assert!(quotas.take(&member, TURNS).is_ok());
        slots.clear();
        assert!(lock(&quotas.0).is_empty());
    }
}
