//! Telling the edge what a box is about to read, which marks that box for the Guardian.

use std::collections::HashSet;
use std::time::Duration;

use rowhouse_contract::proto::note_request::Kind;
use rowhouse_contract::proto::{Grant, NoteRequest};
use tokio::sync::Mutex;

use crate::caller::Caller;
use crate::edge::persist;
use crate::grants::{Grants, Held, NoAnswer};

/// Enough to see the edge through a restart.
const NOTE_TRIES: u32 = 8;
const NOTE_WAIT: Duration = Duration::from_millis(250);

/// What the edge has on disk, for as long as one grant holds. The lock is held while the edge is told, so that a
/// burst of requests tells it once.
pub(crate) struct Noted(Mutex<HashSet<Kind>>);

impl Noted {
    pub(crate) fn of(grant: &Grant) -> Self {
        let known = grant.guard.iter().flat_map(|guard| {
            let hosts = guard.hosts.iter().cloned().map(Kind::Host);
            hosts.chain(guard.connectors.iter().cloned().map(Kind::Connector))
        });
        Self(Mutex::new(known.collect()))
    }
}

impl Held {
    /// How often the box's mark has been cleared. `None` for a box that the Guardian does not watch.
    pub(crate) fn clearings(&self) -> Option<u64> {
        self.grant.guard.as_ref().map(|guard| guard.clearings)
    }
}

impl Grants {
    /// It is on disk when this returns. Gives the `clearings` under which that is so.
    pub(crate) async fn note(&self, caller: &Caller, seen: Kind) -> Result<Option<u64>, NoAnswer> {
        let held = self.of(caller).await?;
        let mut noted = held.noted.0.lock().await;
        if held.clearings().is_some() && !noted.contains(&seen) {
            let tell = || {
                let request = NoteRequest { box_id: caller.id.to_string(), kind: Some(seen.clone()) };
                let mut client = self.client.clone();
                async move { client.note(request).await }
            };
            persist(NOTE_TRIES, NOTE_WAIT, tell).await.map_err(|_| NoAnswer)?;
            noted.insert(seen);
        }
        Ok(held.clearings())
    }
}
