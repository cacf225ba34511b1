//! How much disk each home takes, with its box's overlay.
//!
//! A home is walked only when somebody asks and its figure is stale. One thread does all walks, a slice of each
//! in turn, and ends when none is left.

mod held;
mod walk;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::HomeSize;
use rustix::thread::CapabilitySet;
use tokio::sync::watch;

use self::held::Held;
use self::walk::Walk;
use crate::{BackendConfig, native};

/// How long a figure is good if its box has run since, and if it has not.
const GOOD_IN_USE: Duration = Duration::from_secs(30);
const GOOD_AT_REST: Duration = Duration::from_hours(1);

/// How long a figure stands against lower ones from walks under which folders changed.
const HIGH_WATER_TIME: Duration = Duration::from_mins(10);

/// The walks that take turns, the length of a turn, and the steps between two looks at the clock.
const WALKS: usize = 32;
const SLICE: Duration = Duration::from_millis(2);
const STEPS: u32 = 16;

/// The thread rests for this many times as long as it has worked, which holds it to a quarter of a core.
const REST: u32 = 3;

pub(crate) struct Disks {
    homes: PathBuf,
    /// Only a native box's processes can be looked into.
    native: Option<native::Config>,
    table: Mutex<Table>,
    walks_ended: watch::Sender<()>,
}

#[derive(Default)]
struct Table {
    homes: HashMap<BoxId, Home>,
    queue: VecDeque<BoxId>,
    has_thread: bool,
}

#[derive(Default)]
struct Home {
    figure: Option<Figure>,
    /// When the last walk that has ended began.
    walked: Option<Instant>,
    /// It is in the queue, or being walked.
    is_due: bool,
    is_incomplete: bool,
    /// Its box has run since the last walk was asked for.
    was_used: bool,
    /// Set as a walk begins, and kept only if that walk's figure is exact.
    basis: Option<Basis>,
}

/// A box that has had no processor time since a walk began has written nothing, so its home needs no other.
#[derive(Clone, Copy)]
struct Basis {
    cpu_time: Duration,
    began: Instant,
}

#[derive(Clone, Copy)]
struct Figure {
    bytes: u64,
    at: Instant,
}

impl Disks {
    /// `None` if the homes are not on this machine.
    pub(crate) fn of(backend: &BackendConfig) -> Option<Arc<Self>> {
        let (storage, native) = match backend {
            BackendConfig::Native(config) => (&config.storage, Some(config.clone())),
            BackendConfig::Docker(config) => (&config.storage, None),
            BackendConfig::Kubernetes(_) => return None,
        };
        let (homes, walks_ended) = (storage.join("homes"), watch::Sender::new(()));
        Some(Arc::new(Self { homes, native, table: Mutex::default(), walks_ended }))
    }

    /// What is known now. A stale figure is given too, and replaced in the background.
    pub(crate) fn size(self: &Arc<Self>, id: &BoxId, is_running: bool) -> HomeSize {
        let mut table = self.table();
        let home = table.homes.entry(id.clone()).or_default();
        home.was_used |= is_running;
        let (figure, incomplete) = (home.figure, home.is_incomplete);
        let good_for = if home.was_used { GOOD_IN_USE } else { GOOD_AT_REST };
        if !home.is_due && home.walked.is_none_or(|walked| walked.elapsed() > good_for) {
            (home.is_due, home.was_used) = (true, is_running);
            table.queue.push_back(id.clone());
        }
        self.see_to_queue(&mut table);
        HomeSize {
            box_id: id.to_string(),
            disk_bytes: figure.map(|figure| figure.bytes),
            incomplete,
            age_seconds: figure.map_or(0, |figure| figure.at.elapsed().as_secs()),
            ..HomeSize::default()
        }
    }

    /// Returns once each of the homes has had a walk, and with `since` one that began no earlier.
    pub(crate) async fn until_walked(self: &Arc<Self>, mut ids: Vec<BoxId>, since: Option<Instant>) {
        let mut walks_ended = self.walks_ended.subscribe();
        loop {
            {
                let table = &mut *self.table();
                ids.retain(|id| {
                    let home = table.homes.entry(id.clone()).or_default();
                    let is_wanted = home.walked.is_none() || home.walked < since;
                    home.basis.take_if(|_| is_wanted);
                    if is_wanted && !std::mem::replace(&mut home.is_due, true) {
                        table.queue.push_front(id.clone());
                    }
                    is_wanted
                });
                self.see_to_queue(table);
            }
            if ids.is_empty() || walks_ended.changed().await.is_err() {
                return;
            }
        }
    }

    /// Something is about to write to the home.
    pub(crate) fn note_use(&self, id: &BoxId) {
        if let Some(home) = self.table().homes.get_mut(id) {
            (home.was_used, home.basis) = (true, None);
        }
    }

    /// Its box has stopped, so whoever asks next waits for a new figure.
    pub(crate) fn expire(&self, id: &BoxId) {
        if let Some(home) = self.table().homes.get_mut(id) {
            home.walked = None;
        }
    }

    /// The home has been deleted or replaced.
    pub(crate) fn forget(&self, id: &BoxId) {
        self.table().homes.remove(id);
    }

    fn see_to_queue(self: &Arc<Self>, table: &mut Table) {
        if !table.has_thread && !table.queue.is_empty() {
            let disks = self.clone();
            let thread = std::thread::Builder::new().spawn(move || disks.work());
            table.has_thread =
                thread.inspect_err(|error| tracing::warn!("homes cannot be measured: {error}")).is_ok();
        }
    }

    fn work(&self) {
        read_past_modes();
        let mut walks: Vec<(BoxId, Instant, Walk)> = Vec::new();
        loop {
            let round = Instant::now();
            let next: Vec<BoxId> = {
                let mut table = self.table();
                table.has_thread = !walks.is_empty() || !table.queue.is_empty();
                if !table.has_thread {
                    return;
                }
                let room = table.queue.len().min(WALKS - walks.len());
                table.queue.drain(..room).collect()
            };
            let mut has_news = false;
            for id in next {
                let cpu_time =
                    self.native.as_ref().and_then(|native| native.cgroup.child(id.as_str()).cpu_time());
                if self.table().homes.get_mut(&id).is_some_and(|home| home.confirm(cpu_time)) {
                    has_news = true;
                    continue;
                }
                let [home, overlay] = [&id, &id.overlay()].map(|id| self.homes.join(id.as_str()));
                let (began, walk) = (Instant::now(), Walk::new(&home).and_then(overlay));
                let held = self.native.as_ref().and_then(|native| Held::by(&id, native.first_process(&id)?));
                walks.push((id, began, walk.with(held)));
            }
            let before = walks.len();
            walks.retain_mut(|(id, began, walk)| {
                let (turn, mut has_ended) = (Instant::now(), false);
                while !has_ended && turn.elapsed() < SLICE {
                    has_ended = walk.advance(STEPS);
                }
                if let Some(home) = self.table().homes.get_mut(id) {
                    home.take(walk, *began, has_ended);
                }
                !has_ended
            });
            if has_news || walks.len() < before {
                self.walks_ended.send_replace(());
            }
            std::thread::sleep(round.elapsed() * REST);
        }
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Home {
    /// Renews the figure without a walk, if it can. If not, one must begin.
    fn confirm(&mut self, cpu_time: Option<Duration>) -> bool {
        let now = Instant::now();
        let holds = |basis: Basis| Some(basis.cpu_time) == cpu_time && now - basis.began < GOOD_AT_REST;
        let Some(figure) = self.figure.as_mut().filter(|_| self.basis.is_some_and(holds)) else {
            self.basis = cpu_time.map(|cpu_time| Basis { cpu_time, began: now });
            return false;
        };
        (figure.at, self.walked, self.is_due) = (now, Some(now), false);
        true
    }

    /// A walk that is under way can only raise the figure, so a box gains nothing by making it long.
    fn take(&mut self, walk: &Walk, began: Instant, has_ended: bool) {
        let stands = self.figure.is_some_and(|old| {
            old.bytes >= walk.bytes && (!has_ended || !walk.is_settled && old.at.elapsed() < HIGH_WATER_TIME)
        });
        if !stands {
            self.figure = Some(Figure { bytes: walk.bytes, at: began });
        }
        if has_ended {
            (self.walked, self.is_due, self.is_incomplete) = (Some(began), false, !walk.is_whole);
            self.basis.take_if(|_| !walk.is_whole || !walk.is_settled);
        }
    }
}

/// A box can close a folder to its owner, who is also us. Confinement leaves an orchestrator the capability to look
/// in all the same, and only this thread takes it up. Without it, such a home's figure is marked as incomplete.
fn read_past_modes() {
    if let Ok(mut sets) = rustix::thread::capabilities(None) {
        sets.effective |= sets.permitted & CapabilitySet::DAC_READ_SEARCH;
        _ = rustix::thread::set_capabilities(None, sets);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_is_walked_again_unless_its_box_has_not_run_since_an_exact_walk() {
        let (mut home, mut walk) = (Home::default(), Walk::new("/nowhere".as_ref()));
        for (nanos, is_settled, is_walked) in [
            (Some(5), true, true),
            (Some(5), true, false),
            (Some(6), false, true),
            (Some(6), true, true),
            (Some(6), true, false),
            (None, true, true),
            (None, true, true),
        ] {
            assert_eq!(!home.confirm(nanos.map(Duration::from_nanos)), is_walked);
            walk.is_settled = is_settled;
            if is_walked {
                home.take(&walk, Instant::now(), true);
            }
        }
    }

    #[test]
    fn only_a_finished_walk_of_folders_that_held_still_lowers_a_figure() {
        let (mut home, mut walk) = (Home::default(), Walk::new("/nowhere".as_ref()));
        for (bytes, has_ended, is_settled, expected) in [
            (50, false, true, 50),
            (90, true, true, 90),
            (10, false, true, 90),
            (10, true, false, 90),
            (95, true, false, 95),
            (10, true, true, 10),
        ] {
            (walk.bytes, walk.is_settled) = (bytes, is_settled);
            home.take(&walk, Instant::now(), has_ended);
            assert_eq!(home.figure.map(|figure| figure.bytes), Some(expected));
        }
    }
}
