//! Checkpoints at set intervals, of boxes that have run since their last.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use rowhouse_contract::ids::BoxId;
use rowhouse_store::BoxRow;
use rowhouse_store::checkpoints::TimerRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::saving::Draft;
use super::{CheckpointKind, saved, subject};
use crate::access::RestorableBox;
use crate::operations::{NewOperation, OperationKind, Reporter};
use crate::time::millis;
use crate::{Control, Error, Result, audit, fields};

const EVERY_HOURS: RangeInclusive<u32> = 1..=720;
const KEEP: RangeInclusive<usize> = 1..=100;

/// On each edge. The rest of its turns are left to people.
const TIMED_AT_ONCE: usize = 2;
const TIMERS_IN_A_ROUND: usize = 100;

/// After a failure, if the next one is not due sooner.
const RETRY_WAIT: Duration = Duration::from_hours(1);

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckpointTimer {
    /// A box that has not run since its last checkpoint is skipped.
    #[schema(minimum = 1, maximum = 720)]
    pub(super) every_hours: u32,
    /// How many of the timer's checkpoints stay. Older ones go once a new one is stored.
    #[schema(minimum = 1, maximum = 100)]
    pub(super) keep: usize,
}

impl Control {
    /// A new timer is due at once. Without `timer` there is none from now on, and its checkpoints stay.
    pub async fn set_checkpoint_timer(
        &self,
        of: &RestorableBox,
        timer: Option<CheckpointTimer>,
    ) -> Result<()> {
        let (of, now) = (of.savable(), self.clock.now());
        let (row, mut writer) = (self.registered(of).await?, self.store.write().await?);
        let detail = match timer {
            Some(CheckpointTimer { every_hours, keep }) => {
                let every_hours = fields::within("every_hours", every_hours, EVERY_HOURS)?;
                let keep = fields::within("keep", keep, KEEP)?;
                let timer = match writer.checkpoint_timer(&row.id).await? {
                    Some(old) => TimerRow {
                        every_hours,
                        keep,
                        due_at: old.due_at.min(now + hours(every_hours)),
                        ..old
                    },
                    None => TimerRow {
                        box_id: row.id.clone(),
                        every_hours,
                        keep,
                        due_at: now,
                        saved_as: None,
                        trouble: None,
                    },
                };
                writer.put_checkpoint_timer(&timer).await?;
                self.clock.wake_on_commit(&mut writer);
                format!("every {every_hours} hours, keeping {keep}")
            }
            None => {
                writer.remove_checkpoint_timer(&row.id).await?;
                "none".into()
            }
        };
        if row.holder.is_shared() {
            audit::record(&mut writer, of.caller().member(), "checkpoint.timer", &subject(&row), &detail)
                .await?;
        }
        Ok(writer.commit().await?)
    }

    /// Tells the box's timer that its files may differ from its last checkpoint.
    pub(crate) async fn note_change(&self, id: &BoxId) -> Result<()> {
        if self.store.read().start_marks(id).await?.is_saved {
            let mut writer = self.store.write().await?;
            writer.set_saved_as(id, None).await?;
            writer.commit().await?;
        }
        Ok(())
    }

    /// Gives when the next is due.
    pub(super) async fn fire_due_timers(self: &Arc<Self>) -> Result<Option<i64>> {
        loop {
            let mut timers = self.store.read().next_checkpoint_timers(TIMERS_IN_A_ROUND).await?;
            let (next, now) = (timers.first().map(|timer| timer.due_at), self.clock.now());
            timers.retain(|timer| timer.due_at <= now);
            if timers.is_empty() {
                return Ok(next);
            }
            let firings: Vec<_> = timers.into_iter().map(|timer| self.fire_timer(timer.box_id)).collect();
            stream::iter(firings).buffer_unordered(TIMED_AT_ONCE).try_collect::<()>().await?;
        }
    }

    async fn fire_timer(self: &Arc<Self>, id: BoxId) -> Result<()> {
        let Some(of) = self.claim_timer(&id).await? else { return Ok(()) };
        let new = NewOperation::for_box(OperationKind::Checkpoint, "timer", &id);
        let control = self.clone();
        let work = move |progress: Reporter| async move {
            let draft = Draft { kind: CheckpointKind::Timer, name: None, made_by: None };
            let made = control.make_checkpoint(&of, draft, &progress).await;
            if let Err(error) = &made {
                control.note_timer_trouble(&of.id, error.to_string()).await?;
            }
            saved(made?)
        };
        let operation = self.operate(new, work).await?;
        self.operation_end(&operation.id).await.map(drop)
    }

    /// Moves the timer on, unless another edge has. Gives the box if there is anything to save.
    async fn claim_timer(&self, id: &BoxId) -> Result<Option<BoxRow>> {
        let (mut writer, now) = (self.store.write().await?, self.clock.now());
        let Some(timer) = writer.checkpoint_timer(id).await?.filter(|timer| timer.due_at <= now) else {
            return Ok(None);
        };
        let is_saved = match &timer.saved_as {
            Some(checkpoint) => writer.checkpoint(checkpoint).await?.is_some(),
            None => false,
        };
        let is_worth_it = !is_saved && writer.has_home(id).await?;
        let of = writer.find_box(id).await?.filter(|_| is_worth_it);
        writer.put_checkpoint_timer(&TimerRow { due_at: now + hours(timer.every_hours), ..timer }).await?;
        writer.commit().await?;
        Ok(of)
    }

    async fn note_timer_trouble(&self, id: &BoxId, trouble: String) -> Result<()> {
        let mut writer = self.store.write().await?;
        if let Some(timer) = writer.checkpoint_timer(id).await? {
            let due_at = timer.due_at.min(self.clock.now() + millis(RETRY_WAIT));
            writer.put_checkpoint_timer(&TimerRow { due_at, trouble: Some(trouble), ..timer }).await?;
        }
        writer.commit().await.map_err(Error::from)
    }
}

fn hours(count: u32) -> i64 {
    millis(Duration::from_hours(count.max(1).into()))
}
