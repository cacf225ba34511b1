//! Following an operation. A follower is told only that it has changed, and reads the rest from the database, where
//! its access is checked each time.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_contract::ids::OperationId;
use rowhouse_store::OperationEventRow;
use serde::Serialize;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;
use utoipa::ToSchema;

use super::{Operation, OperationState};
use crate::access::SeenOperation;
use crate::slots::OPERATION_STREAMS;
use crate::{Control, Error, Result, Timestamp, lock};

/// How often a follower looks unprompted, as nothing announces an operation that goes with its box.
const REFRESH: Duration = Duration::from_secs(15);

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum OperationFrame {
    /// A step has begun.
    Step(OperationEvent),
    /// A line of detail, such as a program's output.
    Log(OperationEvent),
    /// The operation as it is now.
    Operation { operation: Box<Operation> },
}

#[derive(Serialize, ToSchema)]
pub struct OperationEvent {
    /// Counts up from 1. Old lines are dropped, so there may be gaps.
    pub seq: u64,
    text: String,
    at: Timestamp,
}

impl From<OperationEventRow> for OperationFrame {
    fn from(row: OperationEventRow) -> Self {
        let event = OperationEvent { seq: row.seq, text: row.text, at: Timestamp(row.at) };
        if row.is_step { Self::Step(event) } else { Self::Log(event) }
    }
}

/// The operations that this edge runs, and who here waits for one to change.
#[derive(Default)]
pub(crate) struct Operations {
    running: Arc<Mutex<HashSet<OperationId>>>,
    followed: Mutex<HashMap<OperationId, watch::Sender<()>>>,
    suspicion: Notify,
}

/// Until it is dropped, no sweep at this edge takes the operation for abandoned.
pub(super) struct Running {
    all: Arc<Mutex<HashSet<OperationId>>>,
    id: OperationId,
}

impl Operations {
    pub(crate) fn wake(&self, id: &OperationId) {
        if let Some(changes) = lock(&self.followed).get(id) {
            changes.send_replace(());
        }
    }

    /// For when an edge has gone, or a change may have been missed.
    pub(crate) fn look_again(&self) {
        lock(&self.followed).values().for_each(|changes| changes.send_replace(()));
        self.suspicion.notify_one();
    }

    pub(super) async fn abandoned_ones_suspected(&self) {
        self.suspicion.notified().await;
    }

    pub(super) fn follow(&self, id: &OperationId) -> watch::Receiver<()> {
        let mut followed = lock(&self.followed);
        followed.retain(|_, changes| !changes.is_closed());
        followed.entry(id.clone()).or_default().subscribe()
    }

    pub(super) fn run(&self, id: OperationId) -> Running {
        lock(&self.running).insert(id.clone());
        Running { all: self.running.clone(), id }
    }

    pub(super) fn runs(&self, id: &OperationId) -> bool {
        lock(&self.running).contains(id)
    }
}

impl Running {
    pub(super) fn id(&self) -> &OperationId {
        &self.id
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        lock(&self.all).remove(&self.id);
    }
}

impl Control {
    /// The events after `after`, and the operation at once and after each change. It ends when that has.
    pub fn follow_operation(
        self: &Arc<Self>,
        seen: SeenOperation,
        mut after: u64,
    ) -> Result<BoxStream<'static, OperationFrame>> {
        let (control, caller) = (self.clone(), seen.caller().clone());
        let slot = self.slots.take(&caller.member().id, OPERATION_STREAMS)?;
        let mut changes = self.operations.follow(&seen.row().id);
        let frames = async_stream::stream! {
            let (_slot, mut sent) = (slot, None);
            while let Ok((operation, events)) = control.news_of(&seen, after).await.inspect_err(Error::log) {
                for event in events {
                    after = event.seq;
                    yield OperationFrame::from(event);
                }
                let has_ended = operation.state != OperationState::Running;
                if sent.as_ref() != Some(&operation) {
                    sent = Some(operation.clone());
                    yield OperationFrame::Operation { operation: Box::new(operation) };
                }
                if has_ended {
                    break;
                }
                let _ = timeout(REFRESH, changes.changed()).await;
            }
        };
        Ok(caller.until_revoked(frames.boxed()))
    }

    /// The operation is read first, so that one that has ended comes with all of its events.
    async fn news_of(&self, seen: &SeenOperation, after: u64) -> Result<(Operation, Vec<OperationEventRow>)> {
        let id = &seen.row().id;
        let operation = self.seen_operation(seen.caller(), id.as_str()).await?.operation();
        Ok((operation, self.store.read().operation_events(id, after).await?))
    }

    /// Waits for its end, whichever that is.
    pub(crate) async fn operation_end(&self, id: &OperationId) -> Result<Operation> {
        let mut changes = self.operations.follow(id);
        loop {
            let row = self.store.read().operation(id).await?.ok_or(Error::NotFound("operation"))?;
            if row.ended_at.is_some() {
                return Ok(row.into());
            }
            let _ = timeout(REFRESH, changes.changed()).await;
        }
    }
}
