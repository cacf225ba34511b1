//! How work says how far it is. No call here waits, so work is never slowed by the database or by a follower.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use rowhouse_contract::text::head;
use rowhouse_store::{OperationEventRow, OperationProgress};
use tokio::sync::Notify;

use super::OperationError;
use crate::time::now;
use crate::{Result, lock};

/// Of one step or line.
const TEXT_BYTES: usize = 500;

/// Later steps are kept as lines are.
const STEPS: usize = 500;

/// Lines are kept of so many of the latest events.
const LINES: u64 = 1000;

#[derive(Clone, Default)]
pub(crate) struct Reporter(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    progress: OperationProgress,
    /// Those that are not known to be stored.
    steps: Vec<OperationEventRow>,
    lines: VecDeque<OperationEventRow>,
    last_seq: u64,
    step_count: usize,
    cancelled: bool,
}

/// All that is yet to be stored.
pub(super) struct Report {
    pub(super) progress: OperationProgress,
    pub(super) events: Vec<OperationEventRow>,
    last_seq: u64,
}

impl Reporter {
    /// Begins the next step, such as "Unpacking layer 1 of 3". The text may come from a box.
    pub(crate) fn step(&self, text: impl AsRef<str>) {
        self.change(|state| {
            state.step_count += 1;
            let text = inert(text.as_ref());
            state.add(state.step_count <= STEPS, text.clone());
            state.progress =
                OperationProgress { step: text, committed: state.progress.committed, ..Default::default() };
        });
    }

    /// How far the present step is. It is cheap enough for every chunk.
    pub(crate) fn bytes(&self, done: u64, total: Option<u64>) {
        self.change(|state| {
            state.progress.done_bytes = Some(done);
            state.progress.total_bytes = total.map(|total| total.max(done));
        });
    }

    /// Adds a line of detail, which may come from a box.
    pub(crate) fn log(&self, line: impl AsRef<str>) {
        self.change(|state| state.add(false, inert(line.as_ref())));
    }

    /// Until this is called, a cancel drops the work wherever it is. It fails if one has come already.
    pub(crate) fn commit(&self) -> Result<()> {
        let committed = self.change(|state| {
            state.progress.committed = !state.cancelled;
            state.progress.committed
        });
        if committed { Ok(()) } else { Err(OperationError::Cancelled.into()) }
    }

    /// Whether the work may be dropped. If so, it can no longer commit.
    pub(super) fn cancel(&self) -> bool {
        let mut state = lock(&self.0.state);
        state.cancelled = !state.progress.committed;
        state.cancelled
    }

    pub(super) async fn changed(&self) {
        self.0.changed.notified().await;
    }

    pub(super) fn report(&self) -> Report {
        let state = lock(&self.0.state);
        let events = state.steps.iter().chain(&state.lines).cloned().collect();
        Report { progress: state.progress.clone(), events, last_seq: state.last_seq }
    }

    pub(super) fn stored(&self, report: &Report) {
        let mut state = lock(&self.0.state);
        state.steps.retain(|event| event.seq > report.last_seq);
        state.lines.retain(|event| event.seq > report.last_seq);
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut lock(&self.0.state));
        self.0.changed.notify_one();
        result
    }
}

impl State {
    fn add(&mut self, is_step: bool, text: String) {
        self.last_seq += 1;
        let event = OperationEventRow { seq: self.last_seq, is_step, text, at: now() };
        if is_step {
            self.steps.push(event);
        } else {
            self.lines.push_back(event);
        }
        while self.lines.front().is_some_and(|line| line.seq + LINES <= self.last_seq) {
            self.lines.pop_front();
        }
    }
}

impl Report {
    /// The `seq` up to which lines are too old to keep.
    pub(super) fn lines_after(&self) -> u64 {
        self.last_seq.saturating_sub(LINES)
    }
}

pub(super) fn inert(text: &str) -> String {
    head(text, TEXT_BYTES).replace(char::is_control, " ").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_bounded_and_pushes_out_no_step() {
        let reporter = Reporter::default();
        reporter.step("first");
        (0..5000).for_each(|_| reporter.step("取\x1b".repeat(400)));
        reporter.log("last");
        let report = reporter.report();
        assert_eq!(report.events.len(), STEPS + LINES as usize);
        assert_eq!((&*report.events[0].text, &*report.events.last().unwrap().text), ("first", "last"));
        assert!(report.events.iter().all(|it| it.text.len() <= TEXT_BYTES && !it.text.contains('\x1b')));

        reporter.log("meanwhile");
        reporter.stored(&report);
        assert_eq!(reporter.report().events.iter().map(|it| &*it.text).collect::<Vec<_>>(), ["meanwhile"]);
    }

    #[test]
    fn of_a_cancel_and_a_commit_only_the_first_holds() {
        let cancelled = Reporter::default();
        assert!(cancelled.cancel() && cancelled.commit().is_err() && cancelled.cancel());

        let committed = Reporter::default();
        committed.commit().unwrap();
        committed.step("next");
        assert!(!committed.cancel() && committed.commit().is_ok());
    }
}
