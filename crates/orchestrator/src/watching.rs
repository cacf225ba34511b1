//! What the orchestrator tells the watcher: its running boxes, and how their starts went.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::metrics;
use rowhouse_contract::proto::{RunningBox, Series};

use crate::backend::{Failure, Run};
use crate::fleet::Fleet;
use crate::service::Service;

/// An engine that is slower at telling what its containers use must not make the orchestrator look dead.
const INSPECTION_WAIT: Duration = Duration::from_secs(5);

pub(crate) fn declare() {
    metrics::BOX_STARTS.declare(&["started", "failed", "full"]);
    metrics::BOX_START_SECONDS.declare(&[""]);
    metrics::BOX_WAKE_SECONDS.declare(&[""]);
    metrics::BOX_DEATHS.declare(&[""]);
}

/// Counts and logs a box's start.
pub(crate) async fn start(
    id: BoxId,
    start: impl Future<Output = Result<Arc<dyn Run>, Failure>>,
) -> Result<Arc<dyn Run>, Failure> {
    let began = Instant::now();
    let started = start.await;
    if let Err(failure) = &started {
        metrics::BOX_STARTS.count("failed");
        tracing::error!(box_id = %id, "a box did not start: {failure}");
    } else {
        metrics::BOX_STARTS.count("started");
        metrics::BOX_START_SECONDS.observe(began.elapsed());
        tracing::info!(box_id = %id, millis = began.elapsed().as_millis() as u64, "a box started");
    }
    started
}

pub(crate) async fn readings(service: Service, fleet: Arc<Fleet>) -> Vec<Series> {
    let (ids, [max_boxes, _]) = (fleet.working_ids(), fleet.room());
    let totals = [
        metrics::BOXES.reading("", ids.len() as f64),
        metrics::BOXES_HIBERNATED.reading("", fleet.hibernated() as f64),
        metrics::BOXES_LIMIT.reading("", max_boxes as f64),
    ];
    let running = tokio::time::timeout(INSPECTION_WAIT, service.running(ids)).await.unwrap_or_default();
    running.iter().flat_map(of_box).chain(totals).collect()
}

fn of_box(running: &RunningBox) -> Vec<Series> {
    let since = u64::try_from(running.started_at).unwrap_or(0);
    let values = [
        (metrics::BOX_UP, Some(1.0)),
        (metrics::BOX_BUSY, Some(f64::from(u8::from(running.busy)))),
        (metrics::BOX_HIBERNATED, Some(f64::from(u8::from(running.hibernated)))),
        (metrics::BOX_START_TIME, Some(since as f64)),
        (metrics::BOX_CPU_SECONDS, running.cpu_millis_used.map(|millis| millis as f64 / 1000.0)),
        (metrics::BOX_MEMORY, running.memory_bytes.map(|bytes| bytes as f64)),
        (metrics::BOX_MEMORY_LIMIT, Some((u64::from(running.memory_mib) << 20) as f64)),
        (metrics::BOX_OOM_KILLS, Some(running.oom_kills as f64)),
        (metrics::BOX_DISK, running.disk_bytes.map(|bytes| bytes as f64)),
    ];
    let known =
        values.into_iter().filter_map(|(metric, value)| Some(metric.reading(&running.box_id, value?)));
    known.map(|series| Series { since, ..series }).collect()
}
