//! A box's place in the fleet, and the holds on it.

use std::time::Duration;

use rowhouse_contract::proto::{Fault, HibernateOutcome, RunningBox};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::state::{Phase, State};
use crate::backend::Idle;

/// A hold ends a moment after the command that had it, so a box that is told to hibernate gets this long to be free.
const RELEASE_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct Slot(watch::Sender<State>);

/// Wakes a box, and keeps it from being idle.
pub(crate) struct Hold(Slot);

impl Slot {
    pub(super) fn new(state: State) -> Self {
        Self(watch::Sender::new(state))
    }

    pub(super) fn state(&self) -> watch::Ref<'_, State> {
        self.0.borrow()
    }

    pub(super) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut outcome = None;
        self.0.send_modify(|state| outcome = Some(change(state)));
        outcome.expect("the sender calls what it is given")
    }

    pub(super) async fn until(&self, condition: impl Fn(&State) -> bool) {
        // This slot is itself the sender, so the channel cannot close.
        _ = self.0.subscribe().wait_for(condition).await;
    }

    /// `None` if the box is stopping.
    pub(super) fn hold(&self) -> Option<Hold> {
        self.change(|state| {
            state.ending.is_none().then(|| {
                state.holds += 1;
                state.wake();
                Hold(self.clone())
            })
        })
    }

    pub(super) fn end(&self, why: Fault) {
        self.change(|state| _ = state.ending.get_or_insert(why));
    }

    pub(super) fn set_idle(&self, idle: Idle) {
        self.0.send_if_modified(|state| {
            let before = std::mem::replace(&mut state.idle, idle);
            // Whoever sets a box to stay on wants what is in it to run.
            if before.after.is_some() && idle.after.is_none() {
                state.wake();
            } else if before.hibernates && !idle.hibernates && matches!(state.phase, Phase::Frozen { .. }) {
                state.stop_as_idle();
            }
            before != idle
        });
        let run = self.state().run.clone();
        if let Some(run) = run {
            run.remember_idle(idle);
        }
    }

    /// Returns once the box is frozen and its memory given back, or it has stopped.
    pub(super) async fn hibernate(&self) -> HibernateOutcome {
        let is_free =
            |state: &State| state.run.is_some() && state.holds == 0 && state.phase != Phase::Thawing;
        _ = timeout(RELEASE_WAIT, self.until(|state| is_free(state) || state.ending.is_some())).await;
        let refusal = self.change(|state| {
            if state.ending.is_some() {
                return Some(HibernateOutcome::NotRunning);
            }
            if !is_free(state) {
                return Some(HibernateOutcome::InUse);
            }
            if state.phase == Phase::Awake {
                state.hibernate();
            }
            None
        });
        if let Some(refusal) = refusal {
            return refusal;
        }
        self.until(|state| state.gone || state.ending.is_none() && state.phase != Phase::Freezing).await;
        if self.state().gone { HibernateOutcome::StoppedInstead } else { HibernateOutcome::Hibernated }
    }
}

impl Hold {
    /// Waits for the box to start or wake. `None` if it did not.
    pub(crate) async fn started(&self) -> Option<RunningBox> {
        self.0.until(|state| state.is_awake() || state.gone).await;
        let run = Some(self.0.state()).filter(|state| state.is_awake())?.run.clone()?;
        Some(RunningBox { busy: true, ..run.describe() })
    }

    /// It starts as changed if the start has said anything yet.
    pub(crate) fn progress(&self) -> watch::Receiver<String> {
        let state = self.0.state();
        let mut progress = state.progress.subscribe();
        // A box that is waking has long done with what its start said.
        if state.run.is_none() && !progress.borrow().is_empty() {
            progress.mark_changed();
        }
        progress
    }

    /// Waits for the box to stop, and says why it did.
    pub(crate) async fn stopped(&self) -> Fault {
        self.0.until(|state| state.ending.is_some()).await;
        self.0.state().ending.clone().unwrap_or_default()
    }

    /// For a box that is about to start.
    pub(super) fn on_new_slot(idle: Idle) -> (Self, Slot) {
        let slot = Slot::new(State { holds: 1, ..State::new(idle) });
        (Self(slot.clone()), slot)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.change(|state| {
            state.holds -= 1;
            state.idle_since = Instant::now();
        });
    }
}

/// Returns once all have stopped.
pub(super) async fn end_all(slots: Vec<Slot>, why: Fault) {
    for slot in &slots {
        slot.end(why.clone());
    }
    for slot in slots {
        slot.until(|state| state.gone).await;
    }
}
