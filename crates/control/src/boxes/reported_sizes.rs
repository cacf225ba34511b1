//! Asking boxes on other machines how much disk they take, as their orchestrator can reach neither them nor their
//! homes. The answer is only the box's word, so it is shown and decides nothing.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{HomeSizeQuestion, ReportDiskRequest, RunningBox};
use rowhouse_store::BoxRow;
use tokio::time::{sleep, timeout};

use super::Detail;
use crate::{Control, Error, Result};

const ROUND_GAP: Duration = Duration::from_secs(30);
const ANSWER_WAIT: Duration = Duration::from_secs(15);
const QUESTIONS_AT_ONCE: usize = 16;

/// A larger claim is cut to this.
const MOST_BYTES: u64 = 16 << 40;

impl Control {
    pub(crate) async fn gather_reported_sizes(self: Arc<Self>) {
        // The orchestrator is on this machine, and so are the homes.
        if self.disk.is_none() {
            self.edges.do_alone("reported sizes", || self.keep_asking_for_sizes()).await;
        }
    }

    async fn keep_asking_for_sizes(&self) {
        let ask = |(row, run): (BoxRow, RunningBox)| async move {
            if let Err(error) = self.pass_on_size(&row.id, &run).await {
                tracing::debug!(%error, box_id = %row.id, "a box's size is not known");
            }
        };
        loop {
            sleep(ROUND_GAP).await;
            let mut running = self.running_boxes(Detail::WithoutUsage).await.unwrap_or_default();
            running.retain(|(_, run)| run.remote.is_some());
            stream::iter(running).for_each_concurrent(QUESTIONS_AT_ONCE, ask).await;
        }
    }

    /// The box is not held, so this does not keep it from being idle.
    async fn pass_on_size(&self, id: &BoxId, run: &RunningBox) -> Result<()> {
        let guest = self.guests.reach(id, run).map_err(|_| Error::BoxLost)?;
        let answer =
            timeout(ANSWER_WAIT, guest.errands().measure_home(guest.request(HomeSizeQuestion {}))).await;
        let claimed = answer.ok().and_then(Result::ok).ok_or(Error::BoxLost)?.into_inner().disk_bytes;
        let request = &ReportDiskRequest { box_id: id.to_string(), disk_bytes: claimed.min(MOST_BYTES) };
        self.peers
            .ask_orchestrator(|mut client| async move { client.report_disk(request.clone()).await })
            .await
            .map(drop)
    }
}
