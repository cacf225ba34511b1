//! Backups at set times, made by one edge.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use jiff::civil::Time;
use rowhouse_store::backups::{BackupRow, BackupScheduleRow};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{BACKING_UP, BackupState, folder};
use crate::access::Operator;
use crate::time::{millis, now};
use crate::{Control, Error, Result, audit, fields};

const EVERY_HOURS: RangeInclusive<u32> = 1..=168;
const KEEP: RangeInclusive<usize> = 1..=1000;

/// How often the edge looks whether a backup is due, and how long after a failure it is.
const TICK: Duration = Duration::from_secs(30);
const RETRY_WAIT: Duration = Duration::from_hours(1);

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BackupSchedule {
    #[schema(minimum = 1, maximum = 168)]
    every_hours: u32,
    /// The time of one of the runs, as `HH:MM` in UTC.
    at: String,
    /// How many whole backups stay. Older ones are deleted once a new one is on disk.
    #[schema(minimum = 1, maximum = 1000)]
    keep: usize,
}

impl From<BackupScheduleRow> for BackupSchedule {
    fn from(BackupScheduleRow { every_hours, at_minute, keep }: BackupScheduleRow) -> Self {
        Self { every_hours, at: format!("{:02}:{:02}", at_minute / 60, at_minute % 60), keep }
    }
}

impl BackupSchedule {
    fn checked(&self) -> Result<BackupScheduleRow> {
        let Self { every_hours, keep, ref at } = *self;
        let at = Time::strptime("%H:%M", at.trim())
            .map_err(|_| Error::invalid("at", "must be a time such as 03:00"))?;
        let every_hours = fields::within("every_hours", every_hours, EVERY_HOURS)?;
        let keep = fields::within("keep", keep, KEEP)?;
        let at_minute = u32::from(at.hour().unsigned_abs()) * 60 + u32::from(at.minute().unsigned_abs());
        Ok(BackupScheduleRow { every_hours, at_minute, keep })
    }
}

/// Never before `now`. The first is due at once, and so is one that was missed, however many were.
pub(super) fn next_run(schedule: &BackupScheduleRow, last: Option<&BackupRow>, now: i64) -> i64 {
    let Some(last) = last else { return now };
    let period = millis(Duration::from_hours(schedule.every_hours.max(1).into()));
    let anchor = millis(Duration::from_mins(schedule.at_minute.into()));
    let regular = last.started_at - (last.started_at - anchor).rem_euclid(period) + period;
    let failed_at = last.ended_at.filter(|_| BackupState::of(last) == BackupState::Failed);
    failed_at.map_or(regular, |at| regular.min(at + millis(RETRY_WAIT))).max(now)
}

impl Control {
    /// Without `schedule`, there is none from now on, and no backup is deleted.
    pub async fn set_backup_schedule(
        &self,
        operator: &Operator,
        schedule: Option<BackupSchedule>,
    ) -> Result<()> {
        let row = schedule.as_ref().map(BackupSchedule::checked).transpose()?;
        if row.is_some() {
            self.destination().await?;
        }
        let detail = row.clone().map(BackupSchedule::from).map_or("none".into(), |it| {
            format!("every {} hours from {} UTC, keeping {}", it.every_hours, it.at, it.keep)
        });
        let mut writer = self.store.write().await?;
        writer.set_backup_schedule(row.as_ref()).await?;
        audit::record(&mut writer, operator.member(), "backup.schedule", "schedule", &detail).await?;
        writer.commit().await?;
        self.backups.schedule_changed.notify_one();
        Ok(())
    }

    pub(super) async fn keep_schedule(self: &Arc<Self>) {
        loop {
            if let Err(error) = self.back_up_if_due().await {
                error.log();
                tracing::error!(%error, "a scheduled backup could not begin");
            }
            _ = tokio::time::timeout(TICK, self.backups.schedule_changed.notified()).await;
        }
    }

    async fn back_up_if_due(self: &Arc<Self>) -> Result<()> {
        let newest = self.store.read().backups(i64::MAX, 1).await?.pop();
        if newest.is_none_or(|row| BackupState::of(&row) != BackupState::Running)
            && !self.is_backup_due().await?
        {
            return Ok(());
        }
        // One that seemed to run has either ended by the time that the lease is free, or was interrupted.
        let turn = self.edges.lease(BACKING_UP).await?;
        self.note_interruption(&turn).await?;
        if self.is_backup_due().await? {
            let row = self.note_start(&turn, Some(folder::file_name), None).await?;
            self.back_up_to_folder(turn, row).await;
        }
        Ok(())
    }

    async fn is_backup_due(&self) -> Result<bool> {
        let Some(schedule) = self.store.read().backup_schedule().await? else { return Ok(false) };
        let (made, now) = (self.store.read().backups_to_folder().await?, now());
        Ok(next_run(&schedule, made.first(), now) == now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_keep_to_their_times_and_a_failure_is_tried_again_sooner() {
        const HOUR: i64 = 3_600_000;
        let daily_at_three = BackupScheduleRow { every_hours: 24, at_minute: 180, keep: 7 };
        let ran = |hour: i64, state: &str| BackupRow {
            started_at: hour * HOUR,
            file: None,
            state: state.into(),
            ended_at: Some((hour + 1) * HOUR),
            bytes: 0,
            homes_done: 0,
            homes: 0,
            cause: String::new(),
            remedy: String::new(),
        };
        for (last, now, next) in [
            (None, 10, 10),
            (Some(ran(1, "whole")), 2, 3),
            (Some(ran(3, "whole")), 4, 27),
            (Some(ran(10, "incomplete")), 11, 27),
            (Some(ran(10, "failed")), 11, 12),
            (Some(ran(3, "whole")), 200, 200),
        ] {
            assert_eq!(next_run(&daily_at_three, last.as_ref(), now * HOUR), next * HOUR);
        }
    }
}
