//! Discarding scratch boxes, and sweeping up after an edge that could not.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_store::{BoxRow, Writer};

use super::{Purpose, Scratch};
use crate::edges::Change;
use crate::time::{millis, now};
use crate::{Control, Error, Result};

const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// No case takes this long, so the box of one that is older was lost track of.
const CASE_TIME: Duration = Duration::from_hours(24);

/// How long a broker has to tell of the traffic of a box that is gone.
const REPORT_TIME: Duration = Duration::from_hours(24);

/// How long after its last event a conversation can be read, once its box is gone.
const CONVERSATION_TIME: Duration = Duration::from_hours(90 * 24);
const CONVERSATIONS_IN_A_SWEEP: usize = 200;

/// Discards a box as it is dropped.
pub(super) struct Discarder {
    control: Arc<Control>,
    id: BoxId,
}

impl Discarder {
    pub(super) fn new(control: &Arc<Control>, id: &BoxId) -> Self {
        Self { control: control.clone(), id: id.clone() }
    }
}

impl Drop for Discarder {
    fn drop(&mut self) {
        let (control, id) = (self.control.clone(), self.id.clone());
        self.control.spawn_until_shutdown(async move {
            control.discard_scratch(&id).await.unwrap_or_else(|error| error.log());
        });
    }
}

/// For the transaction that ends a run or a commission. Gives what [`Control::after_discarding`] takes.
pub(crate) async fn discard_of(writer: &mut Writer, purpose: &Purpose) -> Result<Vec<BoxRow>> {
    let Some(owner) = purpose.owner() else { return Ok(Vec::new()) };
    match writer.scratch_of_owner(owner).await? {
        Some(row) => discard(writer, &row.box_id).await,
        None => Ok(Vec::new()),
    }
}

async fn discard(writer: &mut Writer, id: &BoxId) -> Result<Vec<BoxRow>> {
    let boxes = writer.boxes_of_scratch(id).await?;
    for row in &boxes {
        writer.remember_scratch_box(row, now()).await?;
    }
    writer.discard_boxes(&boxes, now()).await?;
    Ok(boxes)
}

impl Scratch {
    /// Its conversations stay, to be read.
    pub(crate) async fn discard(&self) -> Result<()> {
        let id = self.id().clone();
        self.control.to_the_end(move |control| async move { control.discard_scratch(&id).await }).await
    }
}

impl Control {
    async fn discard_scratch(&self, id: &BoxId) -> Result<()> {
        let mut writer = self.store.write().await?;
        let boxes = discard(&mut writer, id).await?;
        writer.commit().await?;
        self.after_discarding(&boxes).await;
        Ok(())
    }

    /// Ends their turns and deletes their homes. It must not be awaited by one of those turns' own tasks.
    pub(crate) async fn after_discarding(&self, boxes: &[BoxRow]) {
        let mut is_running = false;
        for row in boxes {
            match self.store.read().running_conversations_of_scratch(&row.id).await {
                Ok(running) => self.cancel_turns(&running).await,
                Err(error) => Error::from(error).log(),
            }
            is_running |= self.stop(&row.id).await.is_err();
        }
        // A box that has stopped uses no grant. So the brokers need not forget everyone's after each case.
        if is_running {
            self.grants_changed().await;
        }
        self.delete_homes(boxes).await;
    }

    pub(crate) async fn tend_scratches(self: Arc<Self>) {
        let keep_sweeping = || async {
            loop {
                self.sweep_scratches().await.unwrap_or_else(|error| error.log());
                self.clock.sleep_until(self.clock.now() + millis(SWEEP_INTERVAL)).await;
            }
        };
        self.edges.do_alone("scratch boxes", keep_sweeping).await;
    }

    async fn sweep_scratches(&self) -> Result<()> {
        for row in self.store.read().abandoned_scratches(self.edges.id(), now() - millis(CASE_TIME)).await? {
            self.discard_scratch(&row.box_id).await?;
        }
        let forgotten = now() - millis(REPORT_TIME);
        if self.store.read().has_scratch_boxes_from_before(forgotten).await? {
            let mut writer = self.store.write().await?;
            writer.forget_scratch_boxes_before(forgotten).await?;
            writer.commit().await?;
        }
        let oldest = self.clock.now() - millis(CONVERSATION_TIME);
        for row in self.store.read().stale_scratch_conversations(oldest, CONVERSATIONS_IN_A_SWEEP).await? {
            let mut writer = self.store.write().await?;
            writer.remove_conversation(&row.id).await?;
            writer.commit().await?;
            self.announce(Change::Removed(row.id.to_string()));
            self.delete_abandoned_attachments(row.holder.member()).await;
        }
        Ok(())
    }
}
