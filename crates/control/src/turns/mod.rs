//! A turn: a task that runs the harness in a box and logs what it does, whether or not anyone watches.

mod attachments;
mod harness;
mod news;
mod prompt;
mod referee;
#[cfg(test)]
mod tests;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use rowhouse_contract::ids::TurnId;
use rowhouse_contract::proto::{CompactionRequest, HistoryEvent, Model};
use rowhouse_contract::trace::{self, TraceId};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::referee::Referee;
use crate::access::AgentBox;
use crate::boxes::{self, HeldBox, Step};
use crate::conversations::{Entry, EventBody, Live, Outcome, RunningTurn};
use crate::quotas::Need;
use crate::slots::Slot;
use crate::time::now;
use crate::watching::{self, TurnWatch};
use crate::{Control, Error, Result, scratch};

/// The messages that may join one running turn.
pub(crate) const STEERING_MESSAGES: usize = 64;

const TURN_TIME: Duration = Duration::from_hours(12);

/// How long a turn waits for a database server that is away, each time that it has something to store.
const OUTAGE_WAIT: Duration = Duration::from_secs(60);
const OUTAGE_PAUSE: Duration = Duration::from_millis(250);

pub(crate) struct Turn {
    control: Arc<Control>,
    live: Arc<Live>,
    /// Its caller is who asked.
    open: AgentBox,
    brief: Option<Brief>,
    id: TurnId,
    referee: Referee,
    /// Until the run that is to compact has been started.
    compact: Option<CompactionRequest>,
    steering: mpsc::Receiver<HistoryEvent>,
    cancel: CancellationToken,
    lost: CancellationToken,
    deadline: Instant,
    /// The time before which the call for the next reply cannot have been made.
    step_began: i64,
}

pub(crate) struct Task {
    pub(crate) purpose: Purpose,
    /// For a turn in a room.
    pub(crate) brief: Option<Brief>,
}

/// What a room gives a turn, in the place of a project.
#[derive(Clone, Default)]
pub(crate) struct Brief {
    /// Absolute.
    pub(crate) directory: String,
    /// A part of the system prompt.
    pub(crate) prompt: String,
    /// The agent is offered no tool, as it is only to write something.
    pub(crate) no_tools: bool,
}

pub(crate) enum Purpose {
    /// The `seq` of the prompt.
    Answer(u64),
    Compact(CompactionRequest),
}

/// How a run of the harness ended, if it did not fail.
#[derive(Debug, PartialEq)]
enum Finish {
    Completed,
    Cancelled,
}

impl Turn {
    /// The turn's first event is on disk.
    pub(crate) fn spawn(
        control: &Arc<Control>,
        live: &Arc<Live>,
        open: &AgentBox,
        model: Model,
        id: TurnId,
        Task { purpose, brief }: Task,
        slot: Slot,
    ) -> RunningTurn {
        let (prompt, compact) = match purpose {
            Purpose::Answer(prompt) => (prompt, None),
            Purpose::Compact(request) => (0, Some(request)),
        };
        let (steer, steering) = mpsc::channel(STEERING_MESSAGES);
        let [cancel, lost, ended] = std::array::from_fn(|_| CancellationToken::new());
        let turn = Self {
            control: control.clone(),
            live: live.clone(),
            referee: Referee::new(model, open.agent().step_limit),
            compact,
            open: open.clone(),
            brief,
            id: id.clone(),
            steering,
            cancel: cancel.clone(),
            lost: lost.clone(),
            deadline: Instant::now() + TURN_TIME,
            step_began: now(),
        };
        let at_end = ended.clone().drop_guard();
        control.tasks.spawn(trace::within(Some(TraceId::of_turn(&id)), async move {
            turn.run(slot).await;
            drop(at_end);
        }));
        RunningTurn { id, newest_message: prompt, steer, cancel, lost, ended }
    }

    async fn run(mut self, slot: Slot) {
        if let Err(error) = self.run_to_end(slot).await {
            error.log();
            let mut state = self.live.state.lock().await;
            state.drop_followers();
            state.turn = None;
            self.control.lives.suspect_abandoned_turns();
        }
    }

    /// Fails only if the turn's end could not be stored.
    async fn run_to_end(&mut self, slot: Slot) -> Result<()> {
        tracing::info!(turn = %self.id, conversation = %self.live.id, box_id = %self.open.id(), "a turn began");
        let (live, watch) = (self.live.clone(), TurnWatch::begin());
        let mut held = None;
        let (mut begun, ending) = loop {
            // A panic must not leave the conversation with a turn that never ends.
            let finish = AssertUnwindSafe(self.run_in_box(&mut held)).catch_unwind().await;
            let finish = finish.unwrap_or_else(|_| Err(Error::Internal("a turn panicked".into())));
            let mut begun = self.despite_outage(|| live.begin()).await?;
            if self.lost.is_cancelled() {
                begun.state.turn = None;
                return Ok(());
            }
            let unanswered = begun
                .state
                .turn
                .as_ref()
                .is_some_and(|turn| turn.newest_message > self.referee.seen_through());
            let ending = match finish {
                Ok(Finish::Completed) if !unanswered => EventBody::ended(Outcome::Completed),
                _ if self.cancel.is_cancelled() => EventBody::ended(Outcome::Cancelled),
                // A message came too late for the last reply.
                Ok(_) if self.referee.steps_left() > 0 => continue,
                Ok(_) => EventBody::ended_by(&Error::StepLimit(self.open.agent().step_limit)),
                Err(error) if self.control.is_due_to_shutdown(&error) => {
                    EventBody::ended_by(&Error::Interrupted)
                }
                Err(error) => {
                    error.log();
                    EventBody::ended_by(&error)
                }
            };
            break (begun, ending);
        };

        let wants_title = begun.row.wants_title && ending == EventBody::ended(Outcome::Completed);
        let entitler = held.as_ref().filter(|_| wants_title).map(|held| held.guest.clone());
        // Whoever sees the end may start another turn at once, or expect the box to be idle.
        drop((slot, held));
        let partial = self.referee.partial_reply(begun.state.draft());
        begun.append.end_turn(&self.id, partial, ending.clone()).await?;
        // A commission goes on once its Builder's turn has ended.
        if self.open.confinement().is_some_and(|it| matches!(it.purpose, scratch::Purpose::Builder(_))) {
            self.control.clock.wake_on_commit(&mut begun.append.writer);
        }
        begun.commit().await?.turn = None;
        if let EventBody::TurnEnded { outcome, .. } = ending {
            watch.end(outcome);
        }
        if let Some(guest) = entitler {
            self.control.entitle(&live, &self.open.caller().member().id, guest, self.referee.model().clone());
        }
        Ok(())
    }

    /// Fails if another edge has ended the turn, so that one which was taken for dead adds nothing to it.
    /// Returns the event's `seq`.
    async fn store(&self, entry: Entry) -> Result<u64> {
        let (entry, before) = (&entry, self.live.state.lock().await.last_output);
        let attempt = || async move {
            let mut begun = self.live.begin().await?;
            if self.lost.is_cancelled() {
                return Err(Error::Interrupted);
            }
            // If not, an earlier attempt was committed, and only the answer to that was lost.
            if begun.state.last_output == before {
                begun.append.add(&self.id, entry.clone()).await?;
            }
            begun.commit().await.map(|state| state.last_output)
        };
        self.despite_outage(attempt).await.inspect(|_| watching::count_event(&entry.body))
    }

    async fn run_in_box(&mut self, held: &mut Option<HeldBox>) -> Result<Finish> {
        let held = match held {
            Some(held) => held,
            None => {
                self.control.check_room(&self.open, Need::Work).await?;
                if let Some(warning) = self.control.disk_warning(&self.open).await? {
                    self.tell(warning).await?;
                }
                self.tell_of_changes().await?;
                if self.open.holder().is_shared() {
                    self.control.require_budget_of(self.open.caller().member()).await?;
                }
                let Some(started) = self.start_box().await? else { return Ok(Finish::Cancelled) };
                held.insert(started)
            }
        };
        self.run_harness(held).await
    }

    /// What a slow start reports becomes notices. `None` if the turn is cancelled first.
    async fn start_box(&self) -> Result<Option<HeldBox>> {
        let mut steps = std::pin::pin!(boxes::steps(|progress| self.control.hold(&self.open, progress)));
        let held = loop {
            match self.unless_stopped(steps.next().map(Ok)).await?.flatten() {
                Some(Step::Progress(text)) => self.tell(text).await?,
                Some(Step::Done(held)) => break held?,
                None => return Ok(None),
            }
        };
        Ok(self.unless_stopped(self.control.open_link(self.open.id())).await?.map(|()| held))
    }

    /// Does work that may be dropped halfway. `None` if the turn is cancelled first.
    async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        tokio::select! {
            biased;
            why = self.halted() => Err(why),
            () = self.cancel.cancelled() => Ok(None),
            result = work => result.map(Some),
        }
    }

    /// Tries again while a database server fails. SQLite fails for reasons that waiting does not cure.
    async fn despite_outage<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Result<T> {
        let give_up = Instant::now() + OUTAGE_WAIT;
        loop {
            let error = match attempt().await {
                Err(error @ Error::Database(_))
                    if self.control.edges.are_possible() && Instant::now() < give_up =>
                {
                    error
                }
                outcome => return outcome,
            };
            tokio::select! {
                _ = self.halted() => return Err(error),
                () = sleep(OUTAGE_PAUSE) => {}
            }
        }
    }

    /// Waits until the turn must end without asking its harness.
    fn halted(&self) -> impl Future<Output = Error> + use<> {
        let (shutdown, closed, lost, deadline) =
            (self.control.shutdown.clone(), self.live.closed.clone(), self.lost.clone(), self.deadline);
        async move {
            tokio::select! {
                () = shutdown.cancelled() => Error::Interrupted,
                () = lost.cancelled() => Error::Interrupted,
                () = closed.cancelled() => Error::NotFound("conversation"),
                () = tokio::time::sleep_until(deadline) => Error::TurnTooLong,
            }
        }
    }
}
