//! Where one box is in its life, and what the passing of time does to it.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::proto::Fault;
use tokio::time::Instant;

use crate::backend::{Idle, Progress, Run};

/// The longest that a box with the guest of another version is left idle, whatever its agent says.
const OUTDATED_IDLE: Duration = Duration::from_secs(60);

pub(super) struct State {
    /// Set once the box has started.
    pub(super) run: Option<Arc<dyn Run>>,
    pub(super) progress: Progress,
    pub(super) phase: Phase,
    pub(super) holds: usize,
    pub(super) idle_since: Instant,
    pub(super) idle: Idle,
    /// Its guest is of another version. It stops instead of hibernating, so that its next use starts ours.
    pub(super) is_outdated: bool,
    /// What the box says that its home takes.
    pub(super) reported_disk: Option<u64>,
    /// Why the box is stopping. Nothing can hold it once this is set.
    pub(super) ending: Option<Fault>,
    /// The box has stopped and its slot is free.
    pub(super) gone: bool,
}

/// They follow one another in a ring. Anyone may begin to freeze or thaw, and the box's own task finishes that.
/// A box that is held never leaves `Awake`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Awake,
    Freezing,
    Frozen { since: Instant },
    Thawing,
}

impl State {
    pub(super) fn new(idle: Idle) -> Self {
        Self {
            run: None,
            progress: Progress::default(),
            phase: Phase::Awake,
            holds: 0,
            idle_since: Instant::now(),
            idle,
            is_outdated: false,
            reported_disk: None,
            ending: None,
            gone: false,
        }
    }

    /// Whether its guest can be called.
    pub(super) fn is_awake(&self) -> bool {
        self.run.is_some() && self.phase == Phase::Awake
    }

    pub(super) fn is_frozen(&self) -> bool {
        matches!(self.phase, Phase::Frozen { .. })
    }

    /// It is neither in use nor set to stay on.
    pub(super) fn may_make_way(&self) -> bool {
        self.holds == 0 && self.idle.after.is_some()
    }

    /// When it hibernates or stops, if nothing holds it before then.
    pub(super) fn deadline(&self) -> Option<Instant> {
        let after = self.idle.after.into_iter().chain(self.is_outdated.then_some(OUTDATED_IDLE)).min();
        let after = after.filter(|_| self.holds == 0)?;
        match self.phase {
            Phase::Awake => Some(self.idle_since + after),
            Phase::Frozen { since } if self.is_outdated => Some(since),
            Phase::Frozen { since } => Some(since + self.idle.hibernation),
            Phase::Freezing | Phase::Thawing => None,
        }
    }

    /// Does what is due at the deadline, if that has come.
    pub(super) fn expire(&mut self) {
        if self.deadline().is_none_or(|deadline| deadline > Instant::now()) {
            return;
        }
        if self.phase == Phase::Awake && self.idle.hibernates {
            self.hibernate();
        } else {
            self.stop_as_idle();
        }
    }

    /// The box must be awake and not held. One that cannot be frozen stops, and so does one that is outdated.
    pub(super) fn hibernate(&mut self) {
        if !self.is_outdated && self.run.as_ref().is_some_and(|run| run.can_freeze()) {
            self.phase = Phase::Freezing;
        } else {
            self.stop_as_idle();
        }
    }

    pub(super) fn wake(&mut self) {
        if self.is_frozen() {
            self.phase = Phase::Thawing;
        }
    }

    pub(super) fn stop_as_idle(&mut self) {
        let why = || Fault::new("The box was idle and has stopped.", "Try again to start it.");
        self.ending.get_or_insert_with(why);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outdated_box_is_idle_for_a_minute_at_most_and_never_stops_while_it_is_held() {
        let idle_for = |seconds: Option<u64>, is_outdated, holds| {
            let idle = Idle { after: seconds.map(Duration::from_secs), ..Idle::default() };
            let state = State { is_outdated, holds, ..State::new(idle) };
            state.deadline().map(|deadline| (deadline - state.idle_since).as_secs())
        };
        assert_eq!(idle_for(None, false, 0), None);
        assert_eq!(idle_for(None, true, 0), Some(60));
        assert_eq!(idle_for(Some(600), true, 0), Some(60));
        assert_eq!(idle_for(Some(5), true, 0), Some(5));
        assert_eq!(idle_for(Some(5), true, 1), None);
    }
}
