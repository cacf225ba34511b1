//! The task of one box. It alone freezes, thaws and stops that box, so those calls never overlap.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::metrics;
use tokio::time::{Instant, timeout_at};

use super::slot::Slot;
use super::state::{Phase, State};
use crate::backend::{Failure, Run};

/// No new step of giving back memory begins after this long.
const SHEDDING_TIME: Duration = Duration::from_secs(30);

/// Returns once the box has stopped.
pub(super) async fn live(slot: &Slot, start: impl Future<Output = Result<Arc<dyn Run>, Failure>>) {
    let run = match start.await {
        Ok(run) => run,
        Err(failure) => return slot.end(failure.fault),
    };
    slot.change(|state| state.run = Some(run.clone()));
    tokio::select! {
        () = until_ending(slot, &*run) => {}
        fault = run.died() => {
            metrics::BOX_DEATHS.count("");
            tracing::warn!(box_id = %run.id(), "a box ended by itself: {}", fault.cause);
            slot.end(fault);
        }
    }
    run.stop().await;
}

async fn until_ending(slot: &Slot, run: &dyn Run) {
    loop {
        let (phase, deadline, is_ending) = slot.change(|state| {
            state.expire();
            (state.phase, state.deadline(), state.ending.is_some())
        });
        let has_changed =
            |state: &State| state.ending.is_some() || (state.phase, state.deadline()) != (phase, deadline);
        match (phase, deadline) {
            _ if is_ending => return,
            (Phase::Freezing, _) => freeze(slot, run).await,
            (Phase::Thawing, _) => thaw(slot, run).await,
            (_, Some(deadline)) => _ = timeout_at(deadline, slot.until(has_changed)).await,
            (_, None) => slot.until(has_changed).await,
        }
    }
}

async fn freeze(slot: &Slot, run: &dyn Run) {
    let frozen = run.freeze().await;
    match &frozen {
        Ok(()) => {
            let until = Instant::now() + SHEDDING_TIME;
            let is_left_alone = || {
                let state = slot.state();
                state.holds == 0 && state.ending.is_none()
            };
            while Instant::now() < until && is_left_alone() && run.shed_memory().await {}
        }
        Err(failure) => {
            tracing::warn!(box_id = %run.id(), "a box could not hibernate, so it stops: {failure}")
        }
    }
    slot.change(|state| match frozen {
        // A freeze that failed may have gone half the way.
        _ if state.holds > 0 => state.phase = Phase::Thawing,
        Ok(()) => state.phase = Phase::Frozen { since: Instant::now() },
        Err(_) => state.stop_as_idle(),
    });
}

async fn thaw(slot: &Slot, run: &dyn Run) {
    let began = Instant::now();
    match run.thaw().await {
        Ok(()) => {
            metrics::BOX_WAKE_SECONDS.observe(began.elapsed());
            slot.change(|state| (state.phase, state.idle_since) = (Phase::Awake, Instant::now()));
        }
        Err(failure) => {
            tracing::error!(box_id = %run.id(), "a box did not wake, so it stops: {failure}");
            slot.end(failure.fault);
        }
    }
}
