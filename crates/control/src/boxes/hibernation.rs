//! What becomes of a box that is not used, and reaching one without holding it.
//!
//! A hibernated box is frozen. Its sockets still take connections, and nothing answers. So whatever calls a guest
//! either holds its box, which wakes it, or gives up when the box falls asleep.

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{HibernateOutcome, Idle, RunningBox, SetIdleRequest};
use rowhouse_store::AgentRow;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Guest, box_ref};
use crate::access::StoppableBox;
use crate::console::BoxState;
use crate::peers::RETRY_PAUSE;
use crate::words::words;
use crate::{Control, Error, Result};

/// How long a box hibernates before it stops, for a new agent and for a workbench.
pub(crate) const HIBERNATE_SECONDS: u32 = 8 * 3600;

words! {
    /// What becomes of a box that has been idle for its time. One that cannot be frozen stops either way.
    pub enum IdleMode {
        Hibernate = "hibernate",
        Stop = "stop",
    }
}

#[derive(Serialize, ToSchema)]
pub struct Hibernation {
    /// `stopped` if it was not running, or cannot be frozen on this backend.
    state: BoxState,
    /// It was running, and stopped as it cannot be frozen.
    stopped_instead: bool,
}

pub(crate) fn idle_of(agent: &AgentRow) -> Idle {
    Idle {
        seconds: agent.idle_seconds,
        hibernates: IdleMode::of(&agent.idle_mode) == IdleMode::Hibernate,
        hibernate_seconds: agent.hibernate_seconds,
    }
}

/// For a box that has nothing in it to keep.
pub(crate) fn stops_after(seconds: u32) -> Idle {
    Idle { seconds: Some(seconds), ..Idle::default() }
}

impl Control {
    /// Returns once the box is frozen or has stopped.
    pub async fn hibernate_box(&self, which: &StoppableBox) -> Result<Hibernation> {
        let outcome = self.hibernate(which.id()).await?;
        let is_frozen = outcome == HibernateOutcome::Hibernated;
        Ok(Hibernation {
            state: if is_frozen { BoxState::Hibernated } else { BoxState::Stopped },
            stopped_instead: outcome == HibernateOutcome::StoppedInstead,
        })
    }

    pub(crate) async fn hibernate(&self, id: &BoxId) -> Result<HibernateOutcome> {
        let reply =
            self.peers.ask_orchestrator(|mut client| async move { client.hibernate(box_ref(id)).await });
        match reply.await?.outcome() {
            HibernateOutcome::InUse => Err(Error::BoxInUse),
            outcome => Ok(outcome),
        }
    }

    pub(crate) async fn send_idle_time(&self, agent: &AgentRow) -> Result<()> {
        let mut boxes = self.store.read().boxes_of_agent(&agent.id).await?;
        boxes.retain(|row| !row.is_backstage());
        for running in self.inspect(boxes.iter().map(|row| row.id.to_string()).collect()).await? {
            let request = &SetIdleRequest { box_id: running.box_id.clone(), idle: Some(idle_of(agent)) };
            self.peers
                .ask_orchestrator(|mut client| async move { client.set_idle(request.clone()).await })
                .await?;
            // To be set to stay on wakes it.
            if let (true, None, Ok(id)) = (running.hibernated, agent.idle_seconds, running.box_id.parse()) {
                self.note_change(&id).await?;
            }
        }
        Ok(())
    }

    /// `None` if the box is stopped or hibernates. It is not held, so a call neither wakes it nor keeps it awake.
    /// See [`Self::unless_asleep`].
    pub(crate) async fn guest_if_running(&self, id: &BoxId) -> Result<Option<Guest>> {
        let run = self.inspect(vec![id.to_string()]).await?.pop();
        self.guest_of(id, run.filter(|run| !run.hibernated))
    }

    /// Wakes a box that hibernates, and begins its idle time anew. `None` if it is stopped.
    pub(crate) async fn guest_unless_stopped(&self, id: &BoxId) -> Result<Option<Guest>> {
        let reply = self.peers.ask_orchestrator(|mut client| async move { client.wake(box_ref(id)).await });
        let running = reply.await?.running;
        if running.is_some() {
            self.note_change(id).await?;
        }
        self.guest_of(id, running)
    }

    fn guest_of(&self, id: &BoxId, run: Option<RunningBox>) -> Result<Option<Guest>> {
        run.map(|run| self.guests.reach(id, &run).map_err(|_| Error::BoxLost)).transpose()
    }

    /// For a call to a box that is not held. `None` if that hibernates or stops before the call ends.
    pub(crate) async fn unless_asleep<T>(&self, id: &BoxId, call: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            outcome = call => Some(outcome),
            () = self.until_asleep(id) => None,
        }
    }

    /// Returns once the box hibernates or stops. It outlasts an orchestrator, as the box does.
    pub(crate) async fn until_asleep(&self, id: &BoxId) {
        while self.peers.orchestrator.clone().await_sleep(box_ref(id)).await.is_err() {
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}
