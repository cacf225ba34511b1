//! The other edges on this database: which are there, what each holds, and what they tell one another.
//!
//! The database is the truth, and no edge ever calls another. On SQLite there is no other edge, so nothing is
//! told, no question has an answer, and a lease is a lock in memory.

mod bus;
mod doubts;
mod heeding;
mod leases;
mod notice;
mod packets;
mod presence;

use std::sync::Arc;

use rowhouse_contract::ids::RunId;
use rowhouse_store::Store;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::leases::Lease;
pub(crate) use self::notice::{Change, Notice, Question};
use crate::{Control, Result};

#[derive(Clone)]
pub(crate) struct Edges(Arc<Inner>);

struct Inner {
    /// Of this run of this edge.
    id: String,
    store: Store,
    /// `None` on SQLite.
    bus: Option<bus::Bus>,
    holdings: leases::Holdings,
    /// These outlast all other tasks, which still have things to tell as they stop.
    tasks: TaskTracker,
    leaving: CancellationToken,
}

impl Edges {
    pub(crate) fn new(store: Store) -> Self {
        Self(Arc::new(Inner {
            id: RunId::random().to_string(),
            bus: store.line().map(|_| bus::Bus::default()),
            store,
            holdings: Default::default(),
            tasks: TaskTracker::new(),
            leaving: CancellationToken::new(),
        }))
    }

    pub(crate) fn id(&self) -> &str {
        &self.0.id
    }

    /// Whether the database is one that other edges can use.
    pub(crate) fn are_possible(&self) -> bool {
        self.0.bus.is_some()
    }

    pub(crate) async fn count_others(&self) -> Result<u64> {
        if self.are_possible() { Ok(self.0.store.read().count_other_edges(self.id()).await?) } else { Ok(0) }
    }

    /// Tells what is left to tell and gives up all that this edge holds, so that nobody waits for it to lapse.
    pub(crate) async fn leave(&self) {
        self.0.leaving.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }
}

impl Control {
    pub(crate) async fn join_edges(self: &Arc<Self>) -> Result<()> {
        let (Some(outward), Some(inward), Some(line)) =
            (self.store.line(), self.store.line(), self.store.line())
        else {
            return Ok(());
        };
        // Whoever finds this edge in the database can count on being heard by it.
        let listener = inward.listen().await?;
        let presence = presence::Heartbeat::start(self.clone(), line).await?;
        let Inner { tasks, leaving, .. } = &*self.edges.0;
        tasks.spawn(leaving.clone().run_until_cancelled_owned(self.clone().listen(inward, listener)));
        tasks.spawn(self.edges.clone().send(outward));
        tasks.spawn(presence.keep());
        self.spawn_until_shutdown(self.clone().settle_doubts());
        Ok(())
    }
}
