//! How much one member or shared holder may have going at once, so that nobody crowds out the others.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_store::Holder;

use crate::{Error, Result, lock};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Allowance {
    what: &'static str,
    limit: usize,
}

pub(crate) const TURNS: Allowance = Allowance { what: "running turns", limit: 16 };
pub(crate) const BOX_CALLS: Allowance =
    Allowance { what: "commands, terminals and file transfers", limit: 128 };
pub(crate) const PLATFORM_CALLS: Allowance =
    Allowance { what: "tool calls running outside your boxes", limit: 32 };
pub(crate) const MCP_REQUESTS: Allowance = Allowance { what: "open MCP requests", limit: 32 };
pub(crate) const LIBRARY_TRANSFERS: Allowance =
    Allowance { what: "transfers of skills and shared files", limit: 4 };
pub(crate) const CLONES: Allowance = Allowance { what: "rooms and clones being made", limit: 16 };
pub(crate) const SSH_CONNECTIONS: Allowance = Allowance { what: "SSH connections", limit: 32 };
pub(crate) const SSH_FORWARDS: Allowance = Allowance { what: "forwarded connections", limit: 128 };
pub(crate) const EXPORTS: Allowance = Allowance { what: "running exports", limit: 2 };
pub(crate) const PROVIDER_CHECKS: Allowance = Allowance { what: "running checks of providers", limit: 8 };
pub(crate) const LOCAL_CONNECTORS: Allowance = Allowance { what: "running local connectors", limit: 32 };
pub(crate) const STREAMS: Allowance = Allowance { what: "open conversation streams", limit: 64 };
pub(crate) const CHAT_STREAMS: Allowance = Allowance { what: "open streams of rooms", limit: 64 };
pub(crate) const INBOX_STREAMS: Allowance = Allowance { what: "open inbox streams", limit: 64 };
pub(crate) const OPERATION_STREAMS: Allowance = Allowance { what: "open streams of operations", limit: 64 };
pub(crate) const WORKFLOW_STREAMS: Allowance = Allowance { what: "open streams of runs", limit: 16 };
pub(crate) const PREVIEW_CONNECTIONS: Allowance = Allowance { what: "connections to previews", limit: 256 };
pub(crate) const SCREEN_VIEWS: Allowance = Allowance { what: "open views of your screens", limit: 8 };
pub(crate) const SHARE_STREAMS: Allowance = Allowance { what: "followers of one member's shares", limit: 64 };
pub(crate) const SHARE_SCREENS: Allowance = Allowance { what: "viewers of one member's screens", limit: 16 };
pub(crate) const SHARE_DOWNLOADS: Allowance =
    Allowance { what: "downloads from one member's shares", limit: 32 };
pub(crate) const SEARCHES: Allowance = Allowance { what: "running searches", limit: 8 };
pub(crate) const TITLES: Allowance = Allowance { what: "titles being written", limit: 16 };
pub(crate) const REVIEWS: Allowance = Allowance { what: "reviews by a second model", limit: 4 };
pub(crate) const APPROVAL_STREAMS: Allowance = Allowance { what: "open approval streams", limit: 64 };

#[derive(Clone, Default)]
pub(crate) struct Slots(Arc<Mutex<HashMap<(Holder, Allowance), usize>>>);

/// Counts until it is dropped.
pub(crate) struct Slot {
    all: Slots,
    key: (Holder, Allowance),
}

impl Slots {
    pub(crate) fn take(&self, holder: impl Into<Holder>, allowance: Allowance) -> Result<Slot> {
        let key = (holder.into(), allowance);
        let mut counts = lock(&self.0);
        let count = counts.entry(key.clone()).or_default();
        if *count >= allowance.limit {
            return Err(Error::TooManyAtOnce { what: allowance.what, limit: allowance.limit });
        }
        *count += 1;
        Ok(Slot { all: self.clone(), key })
    }
}

impl Slot {
    /// It then counts until the stream is dropped.
    pub(crate) fn kept_by<T: 'static>(self, items: BoxStream<'static, T>) -> BoxStream<'static, T> {
        items
            .inspect(move |_| {
                let _kept = &self;
            })
            .boxed()
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut counts = lock(&self.all.0);
        match counts.get_mut(&self.key) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(counts.remove(&self.key)),
        }
    }
}

#[cfg(test)]
mod tests {
    use rowhouse_contract::ids::MemberId;

    use super::*;

    #[test]
    fn a_used_up_allowance_stops_only_that_member_until_a_slot_is_free() {
        let (all, member) = (Slots::default(), MemberId::random());
        let mut slots: Vec<_> = (0..TURNS.limit).map(|_| all.take(&member, TURNS).unwrap()).collect();
        assert!(all.take(&member, TURNS).is_err());
        assert!(all.take(&member, STREAMS).is_ok() && all.take(&MemberId::random(), TURNS).is_ok());
        slots.pop();
        assert!(all.take(&member, TURNS).is_ok());
        slots.clear();
        assert!(lock(&all.0).is_empty());
    }
}
