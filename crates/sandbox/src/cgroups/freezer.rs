//! Halting all of a cgroup's processes, which cannot notice or resist it, and giving back their memory.

use std::fs;
use std::io::{self, ErrorKind};

use super::{Branch, Controller, Group, Version, unless, write};
use crate::step::{Result, Step};

/// What one call of [`Group::reclaim`] asks for under v2.
const RECLAIM_STEP_BYTES: u64 = 16 << 20;

impl Group {
    pub fn can_freeze(&self) -> bool {
        self.branch(Controller::Freezer).is_some()
    }

    /// Each process halts as soon as the kernel can halt it: see [`Self::has_halted`].
    pub fn freeze(&self) -> Result<()> {
        let freezer = self.branch(Controller::Freezer).ok_or(io::Error::from(ErrorKind::Unsupported));
        freezer.and_then(|freezer| freezer.set_frozen(true)).step("freeze a cgroup")
    }

    /// Under v1, a frozen process does not even die until this is called. It does nothing where nothing is frozen.
    pub fn thaw(&self) -> Result<()> {
        // First, as swap would let a running box past its memory limit.
        let closed = self.set_swap_limit("0");
        let thawed = self.branch(Controller::Freezer).map_or(Ok(()), |freezer| freezer.set_frozen(false));
        unless(ErrorKind::NotFound, closed.and(thawed)).step("thaw a cgroup")
    }

    /// Whether it has been told to freeze, and not yet to thaw.
    pub fn is_frozen(&self) -> bool {
        self.freezer_says(["freezer.self_freezing", "1"], ["cgroup.freeze", "1"])
    }

    pub fn has_halted(&self) -> bool {
        self.freezer_says(["freezer.state", "FROZEN"], ["cgroup.events", "frozen 1"])
    }

    /// Has the kernel drop a frozen cgroup's cached files, and move the rest to swap if the machine has any. It
    /// blocks, and says whether another call may give back more.
    pub fn reclaim(&self) -> bool {
        let Some(Branch { version, folder, .. }) = self.branch(Controller::Memory) else { return false };
        if *version == Version::V1 {
            _ = write(folder, "memory.force_empty", 0);
            return false;
        }
        if let Ok(limit) = fs::read_to_string(folder.join("memory.max")) {
            _ = self.set_swap_limit(limit.trim());
        }
        // This fails once there is less left than is asked for, and before Linux 5.19.
        write(folder, "memory.reclaim", RECLAIM_STEP_BYTES).is_ok()
    }

    /// v1 needs none, as it limits memory and swap together.
    fn set_swap_limit(&self, bytes: &str) -> io::Result<()> {
        let memory = self.branch(Controller::Memory).filter(|branch| branch.version == Version::V2);
        memory.map_or(Ok(()), |memory| {
            unless(ErrorKind::NotFound, write(&memory.folder, "memory.swap.max", bytes))
        })
    }

    /// Whether a file of the freezer has a line. Each version has its own pair of the two.
    fn freezer_says(&self, v1: [&str; 2], v2: [&str; 2]) -> bool {
        self.branch(Controller::Freezer).is_some_and(|freezer| {
            let [file, line] = if freezer.version == Version::V1 { v1 } else { v2 };
            fs::read_to_string(freezer.folder.join(file)).is_ok_and(|text| text.lines().any(|it| it == line))
        })
    }
}

impl Branch {
    fn set_frozen(&self, frozen: bool) -> io::Result<()> {
        match self.version {
            Version::V1 => write(&self.folder, "freezer.state", if frozen { "FROZEN" } else { "THAWED" }),
            Version::V2 => write(&self.folder, "cgroup.freeze", u8::from(frozen)),
        }
    }
}
