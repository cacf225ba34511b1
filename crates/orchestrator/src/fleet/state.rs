//! Where one box is in its life, and what the passing of time does to it.

use std::sync::Arc;

use rowhouse_contract::proto::Fault;
use tokio::time::Instant;

use crate::backend::{Idle, Progress, Run};

pub(super) struct State {
    /// Set once the box has started.
    pub(super) run: Option<Arc<dyn Run>>,
    pub(super) progress: Progress,
    pub(super) phase: Phase,
    pub(super) holds: usize,
    pub(super) idle_since: Instant,
    pub(super) idle: Idle,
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
        let after = self.idle.after.filter(|_| self.holds == 0)?;
        match self.phase {
            Phase::Awake => Some(self.idle_since + after),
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

    /// The box must be awake and not held. One that cannot be frozen stops.
    pub(super) fn hibernate(&mut self) {
        if self.run.as_ref().is_some_and(|run| run.can_freeze()) {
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
