//! Keeping each box to its disk quota, and the last of the server's disk for the database.
//!
//! Few file systems give quotas to an ordinary user, so use is measured, and a box can overshoot between two
//! measurements. What is full stays open for cleaning up, and is stopped whenever it grows.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{Fault, HomeSize, RunningBox};
use rowhouse_store::BoxRow;
use tokio::time::sleep;

use super::{Holder, QuotaError, QuotaName};
use crate::access::OpenBox;
use crate::audit::{self, Actor};
use crate::boxes::{Detail, tree_id};
use crate::{Control, Error, Result};

const MIB: u64 = 1 << 20;

const RESERVE_CHECK: Duration = Duration::from_millis(500);
const QUOTA_CHECK: Duration = Duration::from_secs(5);

/// A member is warned from this share of their quota on.
const WARNING_PERCENT: u64 = 90;

/// What a box that is over its quota may still write while it is cleaned up, such as a shell's history.
const SLACK_BYTES: u64 = MIB;

const BOXES_IN_A_CALL: usize = 1000;
const STOPS_AT_ONCE: usize = 16;

/// Listing, downloading and deleting files need nothing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    /// A turn, an upload or an MCP call.
    Work,
    /// A member's own command, which may well be `rm`.
    Command,
}

/// The disk that the edge's folder is on, where the homes are on it too.
pub(crate) struct Disk {
    pub(crate) folder: PathBuf,
    pub(crate) reserve_mib: u32,
}

impl Disk {
    /// What is free, and what there is in all.
    pub(crate) fn bytes(&self) -> Option<(u64, u64)> {
        let disk = rustix::fs::statvfs(&self.folder).ok().filter(|disk| disk.f_blocks > 0)?;
        Some((disk.f_bavail.saturating_mul(disk.f_frsize), disk.f_blocks.saturating_mul(disk.f_frsize)))
    }

    pub(crate) fn reserve_bytes(&self) -> u64 {
        u64::from(self.reserve_mib) * MIB
    }

    fn allows_commands(&self, free: u64) -> bool {
        free >= self.reserve_bytes() / 2
    }

    fn lack(&self, free: u64) -> QuotaError {
        QuotaError::ServerDiskLow { may_run_commands: self.allows_commands(free) }
    }

    fn free_if_low(&self) -> Option<u64> {
        self.bytes().map(|(free, _)| free).filter(|free| *free < self.reserve_bytes())
    }
}

impl Control {
    pub(crate) async fn check_room(&self, own: &OpenBox, need: Need) -> Result<()> {
        let room = self.check_room_of(own.id(), own.into(), need).await;
        if matches!(room, Err(Error::Quota(_))) {
            rowhouse_contract::metrics::REFUSALS.count("disk");
        }
        room
    }

    pub(crate) async fn check_room_of(&self, id: &BoxId, holder: Holder<'_>, need: Need) -> Result<()> {
        if let Some(disk) = &self.disk
            && let Some(free) = disk.free_if_low()
            && (need == Need::Work || !disk.allows_commands(free))
        {
            return Err(disk.lack(free).into());
        }
        let Some(quota_mib) = self.quota(QuotaName::DiskMib, holder).await? else { return Ok(()) };
        self.verdict_on(id, quota_mib, need).await??;
        let Some(tree) = self.tree_of(id).await? else { return Ok(()) };
        self.verdict_on(&tree, quota_mib, need).await?.map_err(|refusal| {
            let used_mib =
                if let QuotaError::OverDisk { used_mib, .. } = refusal { Some(used_mib) } else { None };
            QuotaError::RoomsOverDisk { used_mib, quota_mib }.into()
        })
    }

    async fn verdict_on(&self, home: &BoxId, quota_mib: u32, need: Need) -> Result<Result<(), QuotaError>> {
        if judge(&self.home_size(home, false).await?, quota_mib, need).is_ok() {
            return Ok(Ok(()));
        }
        // It may have just been cleaned up.
        Ok(judge(&self.home_size(home, true).await?, quota_mib, need))
    }

    /// Whether so much more can be stored without touching the database's reserve.
    pub(crate) fn check_reserve(&self, bytes: u64) -> Result<()> {
        let Some(disk) = &self.disk else { return Ok(()) };
        match disk.bytes() {
            Some((free, _)) if free.saturating_sub(bytes) < disk.reserve_bytes() => {
                Err(disk.lack(free).into())
            }
            _ => Ok(()),
        }
    }

    /// So that an upload whose size is known is refused before it has filled the box.
    pub(crate) async fn check_room_for(&self, own: &OpenBox, size: u64) -> Result<()> {
        self.check_room(own, Need::Work).await?;
        self.check_reserve(size)?;
        let quota = self.quota(QuotaName::DiskMib, own.into()).await?;
        let Some(quota_mib) = quota else { return Ok(()) };
        let home = &home_at_hand(own);
        let left = async |fresh| {
            Result::<_>::Ok(bytes(quota_mib).saturating_sub(self.home_size(home, fresh).await?.disk_bytes()))
        };
        if size <= left(false).await? {
            return Ok(());
        }
        match left(true).await? {
            left if size <= left => Ok(()),
            left => Err(QuotaError::DoesNotFit { size_mib: size.div_ceil(MIB), left_mib: left / MIB }.into()),
        }
    }

    /// If a box that has stopped has no room, that is why.
    pub(crate) async fn lack_of_room(&self, id: &BoxId) -> Option<Error> {
        let row = self.store.read().find_box(id).await.ok()??;
        self.check_room_of(id, (&row).into(), Need::Work)
            .await
            .err()
            .filter(|it| matches!(it, Error::Quota(_)))
    }

    pub(crate) async fn disk_warning(&self, own: &OpenBox) -> Result<Option<String>> {
        let quota = self.quota(QuotaName::DiskMib, own.into()).await?;
        let Some(quota_mib) = quota else { return Ok(None) };
        let home = home_at_hand(own);
        let used = self.home_size(&home, false).await?.disk_bytes();
        let (what, stop) =
            if home == *own.id() { ("Your box", "it is") } else { ("/rooms", "its boxes are") };
        Ok((used >= bytes(quota_mib) / 100 * WARNING_PERCENT).then(|| {
            format!(
                "{what} holds {} MiB of the {quota_mib} MiB that it may. Beyond that {stop} stopped, so delete what \
                 you no longer need.",
                used / MIB
            )
        }))
    }

    pub(crate) async fn guard_disk(self: Arc<Self>) {
        let guard = async || _ = tokio::join!(self.guard_reserve(), self.guard_quotas());
        self.edges.do_alone("disk", guard).await;
    }

    /// A measurement would come too late to tell which box is filling the disk, so all of them are stopped.
    async fn guard_reserve(&self) {
        let Some(disk) = self.disk.as_ref().filter(|disk| disk.reserve_mib > 0) else { return };
        let mut stopped_at = None::<u64>;
        loop {
            sleep(RESERVE_CHECK).await;
            stopped_at = match (disk.free_if_low(), stopped_at) {
                (None, _) => None,
                // The database grows too, which is no reason to stop someone who is cleaning up.
                (Some(free), Some(before)) if free + disk.reserve_bytes() / 16 > before => {
                    Some(before.max(free))
                }
                (Some(free), before) => {
                    tracing::error!(
                        free_mib = free / MIB,
                        "the disk is nearly full, so every box is being stopped"
                    );
                    self.stop_every_box().await.inspect_err(Error::log).map_or(before, |()| Some(free))
                }
            };
        }
    }

    async fn stop_every_box(&self) -> Result<()> {
        let stop = |(row, _): (BoxRow, RunningBox)| async move { self.stop(&row.id).await };
        let stops = stream::iter(self.running_boxes(Detail::WithoutUsage).await?)
            .map(stop)
            .buffer_unordered(STOPS_AT_ONCE);
        stops.collect::<Vec<_>>().await.into_iter().collect()
    }

    async fn guard_quotas(&self) {
        let (mut changes, mut marks) = (self.quota_tables.changes(), HashMap::new());
        loop {
            let teams = self.store.read().teams_with_quota(QuotaName::DiskMib.name()).await;
            if teams.is_ok_and(|teams| teams.is_empty()) {
                _ = changes.changed().await;
                continue;
            }
            if let Err(error) = self.stop_those_that_grow(&mut marks).await {
                tracing::warn!(%error, "disk quotas were not checked");
            }
            sleep(QUOTA_CHECK).await;
        }
    }

    /// `marks` has, for each box that is over its quota, the least that it held since it was last stopped for that.
    async fn stop_those_that_grow(&self, marks: &mut HashMap<BoxId, u64>) -> Result<()> {
        let mut limited = Vec::new();
        for row in self.homes_in_use().await? {
            let quota = self.quota(QuotaName::DiskMib, (&row).into()).await?;
            limited.extend(quota.map(|quota_mib| (row, quota_mib)));
        }
        for batch in limited.chunks(BOXES_IN_A_CALL) {
            for ((row, quota_mib), size) in batch.iter().zip(self.home_sizes(batch).await?) {
                let used = size.disk_bytes();
                if judge(&size, *quota_mib, Need::Work).is_ok() {
                    marks.remove(&row.id);
                } else if let Some(mark) = marks.get_mut(&row.id).filter(|mark| used <= **mark + SLACK_BYTES)
                {
                    *mark = used.min(*mark);
                } else {
                    marks.insert(row.id.clone(), self.stop_for_its_size(row, used, *quota_mib).await?);
                }
            }
        }
        Ok(())
    }

    /// Those of the boxes that run, and their trees. To stop a tree is to stop all who have it.
    async fn homes_in_use(&self) -> Result<Vec<BoxRow>> {
        let (mut rows, runs): (Vec<_>, Vec<_>) =
            self.running_boxes(Detail::WithoutUsage).await?.into_iter().unzip();
        let trees: HashSet<BoxId> = runs.into_iter().filter_map(|run| run.rooms?.parse().ok()).collect();
        for tree in trees {
            rows.extend(self.store.read().find_box(&tree).await?);
        }
        Ok(rows)
    }

    /// Gives what it holds in the end, as it goes on writing until it has stopped.
    async fn stop_for_its_size(&self, row: &BoxRow, seen: u64, quota_mib: u32) -> Result<u64> {
        // The member hears this only if the stop has made room. Otherwise `lack_of_room` speaks.
        let what = if row.is_tree() { "/rooms" } else { "it" };
        let why = Fault::new(
            format!(
                "Your box was stopped, as {what} held more than its quota of {quota_mib} MiB. Deleted files count for as \
                 long as a program has them open."
            ),
            "The stop has freed those, so try again, or ask an owner for a higher quota.",
        );
        self.stop_because(&row.id, Some(why)).await?;
        let used = self.home_size(&row.id, true).await?.disk_bytes();
        let subject = format!("{}/{}", row.member, row.agent);
        let detail = format!("{} MiB, with a quota of {quota_mib}", used.max(seen).div_ceil(MIB));
        let mut writer = self.store.write().await?;
        audit::record(&mut writer, Actor::rowhouse(&row.org_id), "box.stop", &subject, &detail).await?;
        writer.commit().await?;
        Ok(used)
    }
}

/// The tree if the caller works in a room, and otherwise the box's own home.
fn home_at_hand(open: &OpenBox) -> BoxId {
    let me = open.caller().member();
    if open.directory().starts_with("/rooms") {
        tree_id(&me.org_id, &me.team_id, open.holder())
    } else {
        open.id().clone()
    }
}

fn judge(size: &HomeSize, quota_mib: u32, need: Need) -> Result<(), QuotaError> {
    let used = size.disk_bytes();
    // Each start could add what is written until the next measurement, so commands too have an end.
    let may_run_commands = used <= 2 * bytes(quota_mib);
    if used > bytes(quota_mib) && (need == Need::Work || !may_run_commands) {
        return Err(QuotaError::OverDisk { used_mib: used.div_ceil(MIB), quota_mib, may_run_commands });
    }
    if size.incomplete { Err(QuotaError::Unmeasurable) } else { Ok(()) }
}

fn bytes(mib: u32) -> u64 {
    u64::from(mib) * MIB
}
