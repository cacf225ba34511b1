//! Which boxes run, who holds them, and when they hibernate and stop.
//!
//! Each box that is not stopped has a slot, and one task that lives its life from start to stop. Callers only
//! change the slot's state and wait, so a caller that goes away never leaves a box half started or half frozen.

mod life;
mod slot;
mod state;
mod table;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{Fault, HibernateOutcome, RunningBox};
use rowhouse_contract::{metrics, trace};

use self::slot::{Hold, Slot, end_all};
use self::state::{Phase, State};
use self::table::Table;
use crate::backend::{
    Backend, Failure, GUEST_VERSION, Idle, Run, Spec, Usage, mounted_by, start_unless_lost,
};
use crate::watching;

/// An adopted box that is awake counts as held for this long, which gives the edge time to hold it again.
const ADOPTION_GRACE: Duration = Duration::from_secs(3);

/// The maintenance boxes that run at once. They do not count against `max_boxes`, so a full server is backed up too.
const MAINTENANCE_BOXES: usize = 32;

pub(crate) enum Refusal {
    NotRunning,
    Full(usize),
    Closing,
    Failed(Fault),
}

pub(crate) struct Fleet {
    backend: Arc<dyn Backend>,
    max_boxes: usize,
    table: Mutex<Table>,
}

enum Attempt {
    Held(Hold),
    /// Try again when this box is gone.
    After(Slot),
}

impl Fleet {
    /// Takes over the boxes that an earlier orchestrator left running.
    pub(crate) async fn adopt(backend: Arc<dyn Backend>, max_boxes: usize) -> Result<Arc<Self>, Failure> {
        let fleet = Arc::new(Self { backend, max_boxes, table: Mutex::default() });
        for run in fleet.backend.clone().adopt().await? {
            let is_outdated = run.guest_version() != GUEST_VERSION;
            if is_outdated {
                let (box_id, version) = (run.id(), run.guest_version());
                tracing::info!(%box_id, "a box has the guest of version {version}, and stops once it is idle");
            }
            let slot = Slot::new(State { run: Some(run.clone()), is_outdated, ..State::new(run.idle()) });
            if run.is_frozen().await {
                // Its last orchestrator may have died half the way.
                slot.change(|state| state.phase = Phase::Freezing);
            } else {
                let hold = slot.hold();
                tokio::spawn(async move {
                    tokio::time::sleep(ADOPTION_GRACE).await;
                    drop(hold);
                });
            }
            let mut table = fleet.table();
            table.slots.insert(run.id().clone(), slot.clone());
            table.mounted.insert(run.id().clone(), mounted_by(&*run));
            tokio::spawn(fleet.clone().live(run.id().clone(), slot, async { Ok(run) }));
        }
        Ok(fleet)
    }

    /// The box may still be starting or waking: see [`Hold::started`].
    pub(crate) async fn hold(self: &Arc<Self>, spec: Spec, may_start: bool) -> Result<Hold, Refusal> {
        loop {
            match self.attempt(&spec, may_start)? {
                Attempt::Held(hold) => {
                    self.set_idle(&spec.id, spec.idle);
                    return Ok(hold);
                }
                Attempt::After(slot) => slot.until(|state| state.gone).await,
            }
        }
    }

    fn attempt(self: &Arc<Self>, spec: &Spec, may_start: bool) -> Result<Attempt, Refusal> {
        let mut table = self.table();
        if table.closing {
            return Err(Refusal::Closing);
        }
        if let Some(slot) = table.slots.get(&spec.id) {
            return Ok(slot.hold().map_or_else(|| Attempt::After(slot.clone()), Attempt::Held));
        }
        if !may_start {
            return Err(Refusal::NotRunning);
        }
        // A tree, an image or an overlay has a slot only while it is being deleted.
        let mounted = spec.mounted();
        if let Some(slot) = mounted.iter().find_map(|home| table.slots.get(home)) {
            return Ok(Attempt::After(slot.clone()));
        }
        if let Some(home) = &spec.maintains {
            // That box may be stopping because its home is being deleted.
            if let Some(slot) = table.slots.get(home).filter(|slot| slot.state().ending.is_some()) {
                return Ok(Attempt::After(slot.clone()));
            }
            if table.maintained.len() >= MAINTENANCE_BOXES {
                return Err(Refusal::Failed(Fault::new(
                    "Too many homes are being packed or filled at once.",
                    "Try again in a few minutes.",
                )));
            }
            table.maintained.insert(spec.id.clone(), home.clone());
        } else if table.slots.len() - table.maintained.len() >= self.max_boxes {
            let way = table.make_way().map(Attempt::After).ok_or(Refusal::Full(self.max_boxes));
            return way.inspect_err(|_| metrics::BOX_STARTS.count("full"));
        }
        let (hold, slot) = Hold::on_new_slot(spec.idle);
        table.slots.insert(spec.id.clone(), slot.clone());
        table.mounted.insert(spec.id.clone(), mounted);
        let start = start_unless_lost(self.backend.clone(), spec.clone(), slot.state().progress.clone());
        let start = trace::within(trace::current(), watching::start(spec.id.clone(), start));
        tokio::spawn(self.clone().live(spec.id.clone(), slot, start));
        Ok(Attempt::Held(hold))
    }

    async fn live(
        self: Arc<Self>,
        id: BoxId,
        slot: Slot,
        start: impl Future<Output = Result<Arc<dyn Run>, Failure>>,
    ) {
        life::live(&slot, start).await;
        self.vacate(&id, &slot);
    }

    fn vacate(&self, id: &BoxId, slot: &Slot) {
        self.table().remove(id);
        slot.change(|state| state.gone = true);
    }

    /// For a tree, an image or an overlay, it stops the boxes that have it.
    pub(crate) async fn stop(&self, id: &BoxId, why: Option<Fault>) {
        let slots = {
            let table = self.table();
            table.slots.get(id).cloned().into_iter().chain(table.sharing(id)).collect()
        };
        end_all(slots, why.unwrap_or_else(stopped_on_request)).await;
    }

    pub(crate) async fn remove(self: &Arc<Self>, id: BoxId) -> Result<(), Refusal> {
        // It keeps a slot meanwhile, so that it cannot start again while its home is taken away.
        let slot = loop {
            self.stop(&id, None).await;
            let mut table = self.table();
            if !table.slots.contains_key(&id) {
                let slot = Slot::new(State::new(Idle::default()));
                slot.end(Fault::new("The box is being deleted.", "Try again to get a new one."));
                table.slots.insert(id.clone(), slot.clone());
                break slot;
            }
        };
        let fleet = self.clone();
        let removal = tokio::spawn(async move {
            let maintained = fleet.table().maintained.clone();
            for (maintenance_box, _) in maintained.iter().filter(|(_, home)| **home == id) {
                let why =
                    Fault::new("The box's files were deleted meanwhile.", "Use the box to get a new home.");
                fleet.stop(maintenance_box, Some(why)).await;
            }
            let sharing = fleet.table().sharing(&id);
            end_all(sharing, stopped_on_request()).await;
            let removed = fleet.backend.remove_home(&id).await;
            fleet.vacate(&id, &slot);
            removed.inspect_err(|failure| tracing::error!(%id, "a box was not removed: {failure}"))
        });
        removal.await.map_err(|_| Refusal::Closing)?.map_err(|failure| Refusal::Failed(failure.fault))
    }

    pub(crate) async fn ready(&self) -> Result<(), Refusal> {
        self.backend.ready().await.map_err(|failure| Refusal::Failed(failure.fault))
    }

    pub(crate) async fn hibernate(&self, id: &BoxId) -> HibernateOutcome {
        let Some(slot) = self.slot(id) else { return HibernateOutcome::NotRunning };
        slot.hibernate().await
    }

    /// `None` if the box is stopped or still starting.
    pub(crate) async fn wake(&self, id: &BoxId) -> Option<RunningBox> {
        let hold = self.table().slots.get(id).filter(|slot| slot.state().run.is_some())?.hold()?;
        hold.started().await
    }

    pub(crate) async fn until_asleep(&self, id: &BoxId) {
        if let Some(slot) = self.slot(id) {
            slot.until(|state| state.ending.is_some() || state.phase != Phase::Awake && state.holds == 0)
                .await;
        }
    }

    pub(crate) fn set_idle(&self, id: &BoxId, idle: Idle) {
        if let Some(slot) = self.slot(id) {
            slot.set_idle(idle);
        }
    }

    pub(crate) fn report_disk(&self, id: &BoxId, bytes: u64) {
        if let Some(slot) = self.slot(id) {
            slot.change(|state| state.reported_disk = Some(bytes));
        }
    }

    /// Without what it uses.
    pub(crate) fn describe(&self, id: &BoxId) -> Option<RunningBox> {
        let slot = self.slot(id)?;
        let (run, busy, hibernated) = {
            let state = slot.state();
            (state.run.clone()?, state.holds > 0, !state.is_awake())
        };
        Some(RunningBox { busy, hibernated, ..run.describe() })
    }

    pub(crate) async fn inspect(&self, id: &BoxId) -> Option<RunningBox> {
        let (slot, described) = (self.slot(id)?, self.describe(id)?);
        let (run, disk_bytes) = {
            let state = slot.state();
            (state.run.clone()?, state.reported_disk)
        };
        let Usage { memory_bytes, cpu_millis_used } = run.usage().await;
        Some(RunningBox { memory_bytes, cpu_millis_used, disk_bytes, ..described })
    }

    /// The boxes that are not stopped.
    pub(crate) fn ids(&self) -> Vec<BoxId> {
        self.table().slots.keys().cloned().collect()
    }

    pub(crate) fn is_in_use(&self, home: &BoxId) -> bool {
        self.table().is_in_use(home)
    }

    /// The same as [`Self::ids`] without maintenance boxes.
    pub(crate) fn working_ids(&self) -> Vec<BoxId> {
        self.table().working().map(|(id, _)| id.clone()).collect()
    }

    pub(crate) fn hibernated(&self) -> usize {
        self.table().working().filter(|(_, slot)| slot.state().phase != Phase::Awake).count()
    }

    /// The cap, and the boxes under it that are in use or set to stay on.
    pub(crate) fn room(&self) -> [usize; 2] {
        [self.max_boxes, self.table().working().filter(|(_, slot)| !slot.state().may_make_way()).count()]
    }

    /// Stops every box, and starts no more.
    pub(crate) async fn close(&self) {
        let slots: Vec<Slot> = {
            let mut table = self.table();
            table.closing = true;
            table.slots.values().cloned().collect()
        };
        end_all(slots, Fault::shutdown()).await;
    }

    fn slot(&self, id: &BoxId) -> Option<Slot> {
        self.table().slots.get(id).cloned()
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn stopped_on_request() -> Fault {
    Fault::new("The box was stopped.", "Try again to start it. Its home is kept.")
}
