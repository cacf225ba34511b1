//! Beginning an operation, storing what its work reports, and ending it.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::OperationId;
use rowhouse_contract::metrics;
use rowhouse_store::{NewOperationRow, OperationRow};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::Instrument;

use super::following::Running;
use super::reporter::inert;
use super::view::Ending;
use super::{NewOperation, Operation, OperationError, OperationKind, OperationState, Outcome, Reporter};
use crate::edges::Change;
use crate::time::now;
use crate::{Control, Error, Result};

/// Of one holder's boxes together, and of the operator.
const AT_ONCE: usize = 16;

/// The ended operations that are kept of each box, and of the operator.
const KEPT: usize = 100;

/// The least time between two reports, each of which is a transaction.
const REPORT_PAUSE: Duration = Duration::from_millis(250);

/// How often, and how far apart, the end is offered to a database that is away.
const END_TRIES: usize = 30;
const END_RETRY_WAIT: Duration = Duration::from_secs(2);

struct Supervisor {
    control: Arc<Control>,
    running: Running,
    reporter: Reporter,
    changes: watch::Receiver<()>,
}

impl Control {
    /// Stores the operation and starts `work`. That is dropped at any `await` when Rowhouse stops, when the
    /// operation's box is removed, and by a cancel before [`Reporter::commit`].
    pub(crate) async fn operate<F>(
        self: &Arc<Self>,
        new: NewOperation,
        work: impl FnOnce(Reporter) -> F,
    ) -> Result<Operation>
    where
        F: Future<Output = Result<Outcome>> + Send + 'static,
    {
        let running = self.operations.run(OperationId::random());
        let changes = self.operations.follow(running.id());
        let row = self.add_operation(running.id(), new).await?;
        let span = tracing::info_span!("operation", id = %row.id, kind = %row.kind);
        let reporter = Reporter::default();
        if !row.cancellable {
            reporter.commit()?;
        }
        let work = self.tasks.spawn(work(reporter.clone()).instrument(span.clone()));
        let supervisor = Supervisor { control: self.clone(), running, reporter, changes };
        self.tasks.spawn(supervisor.supervise(work).instrument(span));
        Ok(row.into())
    }

    async fn add_operation(&self, id: &OperationId, new: NewOperation) -> Result<OperationRow> {
        if self.shutdown.is_cancelled() {
            return Err(Error::ShuttingDown);
        }
        let mut writer = self.store.write().await?;
        if let Some(id) = &new.box_id {
            writer.find_box(id).await?.ok_or(Error::NotFound("box"))?;
        }
        if let Some(claim) = &new.claim
            && let Some(other) = writer.operation_with_claim(claim).await?
        {
            return Err(OperationError::Busy(OperationKind::of(&other.kind)).into());
        }
        if writer.count_running_operations(new.box_id.as_ref()).await? >= AT_ONCE as u64 {
            return Err(Error::TooManyAtOnce { what: "running operations", limit: AT_ONCE });
        }
        let subject = inert(&new.subject);
        let row = NewOperationRow {
            id,
            kind: new.kind.name(),
            subject: &subject,
            box_id: new.box_id,
            started_by: new.started_by,
            claim: new.claim,
            // That work is the engine's or a node's.
            cancellable: new.kind != OperationKind::ImagePull,
            edge: self.edges.id(),
            at: now(),
        };
        writer.add_operation(&row, KEPT).await?;
        let row = writer.operation(id).await?.ok_or(Error::NotFound("operation"))?;
        writer.commit().await?;
        Ok(row)
    }
}

impl Supervisor {
    async fn supervise(mut self, mut work: JoinHandle<Result<Outcome>>) {
        let shutdown = self.control.shutdown.clone();
        let (joined, why) = tokio::select! {
            joined = &mut work => (Some(joined), OperationError::Interrupted),
            why = self.attend() => (None, why),
            () = shutdown.cancelled() => (None, OperationError::Interrupted),
        };
        // The end is told only once the work has let go of all that it held. It may also have finished meanwhile.
        work.abort();
        let joined = match joined {
            Some(joined) => joined,
            None => work.await,
        };
        let outcome = joined.unwrap_or_else(|error| {
            Err(if error.is_panic() { Error::Internal("an operation panicked".into()) } else { why.into() })
        });
        let ending = Ending::of(outcome);
        metrics::OPERATIONS.count(ending.0.name());
        tracing::info!(state = ending.0.name(), "an operation ended");
        // If none of these succeeds, a sweep ends it as interrupted.
        for _ in 0..END_TRIES {
            if self.store(Some(&ending)).await.inspect_err(Error::log).is_ok()
                || shutdown.run_until_cancelled(sleep(END_RETRY_WAIT)).await.is_none()
            {
                break;
            }
        }
    }

    /// Stores reports until the work has to stop, and says why.
    async fn attend(&mut self) -> OperationError {
        let mut next_report = Instant::now();
        loop {
            let reporter = self.reporter.clone();
            let reported = async {
                sleep_until(next_report).await;
                reporter.changed().await;
            };
            tokio::select! {
                () = reported => {
                    // What could not be stored goes with the next.
                    self.store(None).await.unwrap_or_else(|error| error.log());
                    next_report = Instant::now() + REPORT_PAUSE;
                }
                Ok(()) = self.changes.changed() => {}
            }
            self.changes.mark_unchanged();
            match self.control.store.read().operation(self.running.id()).await {
                Ok(Some(row)) if row.cancelling && reporter.cancel() => return OperationError::Cancelled,
                Ok(Some(row)) if row.ended_at.is_none() => {}
                // Its box is gone, or this edge was taken for dead.
                Ok(_) => return OperationError::Interrupted,
                Err(error) => Error::from(error).log(),
            }
        }
    }

    async fn store(&self, ending: Option<&(OperationState, Ending)>) -> Result<()> {
        let (id, report) = (self.running.id(), self.reporter.report());
        let mut writer = self.control.store.write().await?;
        if writer.operation(id).await?.is_some_and(|row| row.ended_at.is_none()) {
            writer.report_on_operation(id, &report.progress, &report.events, report.lines_after()).await?;
            if let Some((state, ending)) = ending {
                writer.end_operation(id, state.name(), &serde_json::to_string(ending)?, now()).await?;
            }
            writer.commit().await?;
        }
        self.reporter.stored(&report);
        self.control.announce(Change::Operation(id.clone()));
        Ok(())
    }
}
