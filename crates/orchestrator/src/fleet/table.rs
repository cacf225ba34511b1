//! The slots of all boxes that are not stopped, and whose homes they have.

use std::collections::HashMap;

use rowhouse_contract::ids::BoxId;

use super::slot::Slot;
use super::state::State;

#[derive(Default)]
pub(super) struct Table {
    pub(super) slots: HashMap<BoxId, Slot>,
    /// Of the maintenance boxes among them, whose home each has.
    pub(super) maintained: HashMap<BoxId, BoxId>,
    /// The tree, the image and the overlay that each has, which are homes of boxes that never run.
    pub(super) mounted: HashMap<BoxId, Vec<BoxId>>,
    pub(super) closing: bool,
}

impl Table {
    pub(super) fn remove(&mut self, id: &BoxId) {
        self.slots.remove(id);
        self.maintained.remove(id);
        self.mounted.remove(id);
    }

    /// All but the maintenance boxes.
    pub(super) fn working(&self) -> impl Iterator<Item = (&BoxId, &Slot)> {
        self.slots.iter().filter(|(id, _)| !self.maintained.contains_key(*id))
    }

    /// The boxes that have `home` mounted.
    pub(super) fn sharing(&self, home: &BoxId) -> Vec<Slot> {
        let boxes = self.mounted.iter().filter(|(_, mounted)| mounted.contains(home));
        boxes.filter_map(|(id, _)| self.slots.get(id).cloned()).collect()
    }

    /// Whether a box may be writing to it. A frozen one is not.
    pub(super) fn is_in_use(&self, home: &BoxId) -> bool {
        let writes = |slot: &Slot| !slot.state().is_frozen();
        self.slots.get(home).map_or_else(|| self.sharing(home).iter().any(writes), writes)
    }

    /// A slot that is about to be free: one that is stopping anyway, or else that of the longest-idle box, with those
    /// that hibernate before all others.
    pub(super) fn make_way(&self) -> Option<Slot> {
        if let Some(slot) = self.slots.values().find(|slot| slot.state().ending.is_some()) {
            return Some(slot.clone());
        }
        let idle = self.slots.values().filter(|slot| slot.state().may_make_way());
        let first = idle.min_by_key(|slot| {
            let state = slot.state();
            (state.is_awake(), state.idle_since)
        })?;
        first.change(State::stop_as_idle);
        Some(first.clone())
    }
}
