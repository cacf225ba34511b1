//! Learning that a container has ended or run out of memory, over one connection for all boxes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, SystemTime};

use bollard::models::EventMessage;
use futures::StreamExt;

use super::container::Container;
use super::{Engine, Error};

/// The wait for an engine that has gone doubles from the first to the second.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub(super) struct Events {
    engine: Engine,
    installation: String,
    /// By the engine's id.
    watched: Mutex<HashMap<String, Weak<Container>>>,
}

impl Events {
    /// It goes on for as long as the process does.
    pub(super) fn follow(engine: Engine, installation: String) -> Arc<Self> {
        let events = Arc::new(Self { engine, installation, watched: Mutex::default() });
        tokio::spawn(events.clone().keep_following(SystemTime::now()));
        events
    }

    /// Until it is dropped.
    pub(super) fn watch(&self, container: &Arc<Container>) {
        let mut watched = self.lock();
        watched.retain(|_, container| container.strong_count() > 0);
        watched.insert(container.engine_id().to_owned(), Arc::downgrade(container));
    }

    async fn keep_following(self: Arc<Self>, mut since: SystemTime) {
        loop {
            let mut events = self.engine.events(&self.installation, since);
            while let Some(Ok(event)) = events.next().await {
                self.take(event);
            }
            let mut pause = FIRST_PAUSE;
            loop {
                tokio::time::sleep(pause).await;
                // What happens after this is replayed, and what happened before it is caught up with.
                since = SystemTime::now();
                match (self.catch_up().await, pause == FIRST_PAUSE) {
                    (Ok(()), true) => break,
                    (Ok(()), false) => break tracing::info!("the container engine answers again"),
                    (Err(error), true) => tracing::error!("no box can start: {error}"),
                    (Err(_), false) => {}
                }
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        }
    }

    fn take(&self, event: EventMessage) {
        let container = event.actor.and_then(|actor| self.lock().get(&actor.id?)?.upgrade());
        match (container, event.action.as_deref()) {
            (Some(container), Some("oom")) => container.ran_out_of_memory(),
            (Some(container), Some("die" | "died")) => container.has_ended(),
            _ => {}
        }
    }

    /// A container can outlive its engine, and a box needs none to be used. So without one, the guests are tried.
    async fn catch_up(&self) -> Result<(), Error> {
        let watched: Vec<_> = self.lock().values().filter_map(Weak::upgrade).collect();
        let listed = self.engine.containers(&self.installation, None).await;
        for container in watched {
            let alive = match &listed {
                Ok(listed) => listed.get(container.engine_id()) == Some(&true),
                // A guest that is paused takes no connection off its queue, which would fill.
                Err(_) => container.may_be_paused() || container.guest_listens().await,
            };
            if !alive {
                container.has_ended();
            }
        }
        listed.map(drop)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Weak<Container>>> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
