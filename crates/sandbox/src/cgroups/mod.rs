//! Limits and the freezer, through cgroup v2 or v1, always beneath the cgroup that we were started in.

mod claim;
mod discover;
mod freezer;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use claim::Claim;
use serde::{Deserialize, Serialize};

use crate::step::{Result, Step};
use crate::syscalls::{self, Forked};

/// The length of the period in which a CPU quota is counted.
const CPU_PERIOD_MICROS: u64 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Controller {
    Memory,
    Cpu,
    Pids,
    /// It limits nothing, and is needed only where v1 has it apart from `Cpu`.
    CpuAccounting,
    /// Under v2 it is no controller, but a part of every cgroup.
    Freezer,
}

impl Controller {
    /// Those that set a limit.
    pub const LIMITING: [Self; 3] = [Self::Memory, Self::Cpu, Self::Pids];

    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Cpu => "cpu",
            Self::Pids => "pids",
            Self::CpuAccounting => "cpuacct",
            Self::Freezer => "freezer",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Version {
    V1,
    V2,
}

/// A cgroup's folder in one hierarchy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    pub version: Version,
    pub controllers: Vec<Controller>,
    pub folder: PathBuf,
}

/// One cgroup, in each hierarchy that we can use. With none it limits nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Group {
    pub branches: Vec<Branch>,
}

pub struct Limits {
    pub memory_bytes: u64,
    /// Thousandths of a core.
    pub cpu_millis: u64,
    pub processes: u64,
}

impl Group {
    /// The cgroup `name` beneath this one, which need not exist yet.
    pub fn child(&self, name: &str) -> Self {
        let beneath = |branch: &Branch| Branch { folder: branch.folder.join(name), ..branch.clone() };
        Self { branches: self.branches.iter().map(beneath).collect() }
    }

    /// The names of the cgroups beneath this one.
    pub fn children(&self) -> Vec<String> {
        let entries =
            self.branches.iter().flat_map(|branch| fs::read_dir(&branch.folder)).flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    pub fn branch(&self, controller: Controller) -> Option<&Branch> {
        self.branches.iter().find(|branch| branch.controllers.contains(&controller))
    }

    pub fn create(&self, limits: &Limits) -> Result<()> {
        // An empty one left by a crash would keep its old counters, and v1 can refuse to raise its limits.
        self.remove()?;
        for branch in &self.branches {
            fs::create_dir(&branch.folder).step("make a cgroup")?;
            for &controller in &branch.controllers {
                branch.limit(controller, limits).step(format_args!("set the {} limit", controller.name()))?;
            }
        }
        Ok(())
    }

    /// Fails while a process is still in it. One that was killed while frozen is let go.
    pub fn remove(&self) -> Result<()> {
        self.thaw()?;
        let remove = |branch: &Branch| unless(ErrorKind::NotFound, fs::remove_dir(&branch.folder));
        self.branches.iter().try_for_each(remove).step("remove a cgroup")
    }

    /// Returns in the cgroup, under v2 as a new process: the caller exits, and what goes on must fork once more. It
    /// must have one thread.
    ///
    /// Moving a whole process takes a machine-wide lock, and getting that takes longer than all the rest of a box's
    /// start. v1 lets a thread move itself without it, and v2 lets a child be born in a cgroup.
    pub(crate) fn join(&self) -> Result<()> {
        let join = |branch: &Branch| match branch.version {
            Version::V1 => write(&branch.folder, "tasks", 0),
            Version::V2 => match fs::File::open(&branch.folder).and_then(syscalls::fork_into_cgroup) {
                Ok(Forked::Parent) => syscalls::exit_forked(0),
                Ok(Forked::Child) => Ok(()),
                // A container's seccomp filter may deny that the call exists.
                Err(_) => write(&branch.folder, "cgroup.procs", 0),
            },
        };
        self.branches.iter().try_for_each(join).step("join a cgroup")
    }

    pub fn memory_bytes(&self) -> Option<u64> {
        self.read_memory("memory.usage_in_bytes", "memory.current")?.trim().parse().ok()
    }

    /// The processor time of all its processes, living and dead.
    pub fn cpu_time(&self) -> Option<Duration> {
        self.branches.iter().find_map(|branch| {
            let read = |file| fs::read_to_string(branch.folder.join(file)).ok();
            Some(match branch.version {
                Version::V1 => Duration::from_nanos(read("cpuacct.usage")?.trim().parse().ok()?),
                Version::V2 => {
                    let stat = read("cpu.stat")?;
                    let micros = stat.lines().find_map(|line| line.strip_prefix("usage_usec "))?;
                    Duration::from_micros(micros.parse().ok()?)
                }
            })
        })
    }

    /// How many of its processes the kernel has killed for want of memory.
    pub fn oom_kills(&self) -> Option<u64> {
        let counters = self.read_memory("memory.oom_control", "memory.events")?;
        counters.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
    }

    fn read_memory(&self, v1: &str, v2: &str) -> Option<String> {
        let branch = self.branch(Controller::Memory)?;
        fs::read_to_string(branch.folder.join(if branch.version == Version::V1 { v1 } else { v2 })).ok()
    }
}

impl Branch {
    fn limit(&self, controller: Controller, limits: &Limits) -> io::Result<()> {
        let folder = &self.folder;
        let quota = limits.cpu_millis * CPU_PERIOD_MICROS / 1000;
        match (controller, self.version) {
            (Controller::CpuAccounting | Controller::Freezer, _) => Ok(()),
            (Controller::Pids, _) => write(folder, "pids.max", limits.processes),
            // The swap files are there only if the kernel accounts for swap.
            (Controller::Memory, Version::V1) => {
                write(folder, "memory.limit_in_bytes", limits.memory_bytes)?;
                unless(
                    ErrorKind::NotFound,
                    write(folder, "memory.memsw.limit_in_bytes", limits.memory_bytes),
                )?;
                // This setting is inherited. Left on, a box out of memory would hang instead of losing a process.
                write(folder, "memory.oom_control", 0)
            }
            (Controller::Memory, Version::V2) => {
                write(folder, "memory.max", limits.memory_bytes)?;
                unless(ErrorKind::NotFound, write(folder, "memory.swap.max", 0))
            }
            // v1 refuses a quota above an ancestor's, and then that lower one holds.
            (Controller::Cpu, Version::V1) => {
                unless(ErrorKind::InvalidInput, write(folder, "cpu.cfs_quota_us", quota))
            }
            (Controller::Cpu, Version::V2) => {
                write(folder, "cpu.max", format_args!("{quota} {CPU_PERIOD_MICROS}"))
            }
        }
    }
}

fn write(folder: &Path, file: &str, value: impl std::fmt::Display) -> io::Result<()> {
    io::Write::write_all(
        &mut fs::File::options().write(true).open(folder.join(file))?,
        value.to_string().as_bytes(),
    )
}

fn unless(harmless: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == harmless { Ok(()) } else { Err(error) })
}
