//! Giving back the memory that a service no longer needs.

use std::time::{Duration, Instant};

use tokio::runtime::Handle;

const LOOK_GAP: Duration = Duration::from_secs(5);

/// A service is quiet if it worked for less than this between two looks.
const QUIET: Duration = Duration::from_millis(100);

/// Less work than this leaves nothing that is worth looking for.
const LEAST_WORK: Duration = Duration::from_millis(5);

/// Without this, a service would stay as large as it was in its busiest minute.
pub(super) async fn trim_when_quiet() {
    let metrics = Handle::current().metrics();
    let worked = || -> Duration {
        (0..metrics.num_workers()).map(|worker| metrics.worker_total_busy_duration(worker)).sum()
    };
    let (mut at_last_look, mut at_last_trim) = (Duration::ZERO, Duration::ZERO);
    loop {
        tokio::time::sleep(LOOK_GAP).await;
        let now = worked();
        if now - at_last_look < QUIET && now >= at_last_trim + LEAST_WORK {
            let began = Instant::now();
            rowhouse_sandbox::release_free_memory();
            // Or one trim would call for the next.
            at_last_trim = now + began.elapsed();
        }
        at_last_look = now;
    }
}
