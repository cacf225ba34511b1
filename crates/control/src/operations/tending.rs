//! Ending the operations that no edge runs any more, and forgetting old ones.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::OperationError;
use super::view::Ending;
use crate::edges::Change;
use crate::time::{DAY, now};
use crate::{Control, Result};

const KEPT_DAYS: i64 = 30;

/// How often an edge looks unprompted.
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);
const PRUNE_INTERVAL: Duration = Duration::from_hours(6);

impl Control {
    pub(crate) async fn tend_operations(self: Arc<Self>) {
        let mut next_pruning = Instant::now();
        loop {
            if Instant::now() >= next_pruning {
                self.forget_old_operations().await.unwrap_or_else(|error| error.log());
                next_pruning = Instant::now() + PRUNE_INTERVAL;
            }
            let _ = timeout(SWEEP_INTERVAL, self.operations.abandoned_ones_suspected()).await;
            self.end_abandoned_operations().await.unwrap_or_else(|error| error.log());
        }
    }

    pub(crate) async fn end_abandoned_operations(&self) -> Result<()> {
        let left = self.store.read().operations_left_to(self.edges.id()).await?;
        for row in left.into_iter().filter(|row| !self.operations.runs(&row.id)) {
            let (state, ending) = Ending::of(Err(OperationError::Interrupted.into()));
            let mut writer = self.store.write().await?;
            writer.end_operation(&row.id, state.name(), &serde_json::to_string(&ending)?, now()).await?;
            writer.commit().await?;
            self.announce(Change::Operation(row.id));
        }
        Ok(())
    }

    async fn forget_old_operations(&self) -> Result<()> {
        let mut writer = self.store.write().await?;
        writer.remove_operations_ended_before(now() - KEPT_DAYS * DAY).await?;
        Ok(writer.commit().await?)
    }
}
