//! Commits whose answer was lost. Each may have been made, without anything that should have followed it.

use std::sync::Arc;
use std::time::Duration;

use super::Notice;
use crate::Control;

const RETRY_WAIT: Duration = Duration::from_millis(250);

impl Control {
    pub(super) async fn settle_doubts(self: Arc<Self>) {
        loop {
            self.store.commit_in_doubt().await;
            // The next transaction begins only once that one has ended, whichever way.
            while self.store.write().await.is_err() {
                tokio::time::sleep(RETRY_WAIT).await;
            }
            self.read_everything_again();
            self.edges.tell(Notice::Doubt);
            // Whoever tries a withdrawal again is told that there is nothing to withdraw.
            self.grants_changed().await;
        }
    }
}
