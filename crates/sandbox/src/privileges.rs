//! Giving up root, capabilities, and the means to get them back.

use rustix::io::Errno;
use rustix::process::{DumpableBehavior, Gid, Resource, Rlimit, Uid};
use rustix::thread::{CapabilitySet, CapabilitySets};
use serde::{Deserialize, Serialize};

use crate::step::{Result, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
}

impl Account {
    pub fn current() -> Self {
        Self { uid: rustix::process::geteuid().as_raw(), gid: rustix::process::getegid().as_raw() }
    }

    pub fn is_root(self) -> bool {
        self.uid == 0
    }

    /// Turns a single-threaded root process into this account, for good.
    pub(crate) fn assume(self) -> Result<()> {
        let (uid, gid) = (Uid::from_raw(self.uid), Gid::from_raw(self.gid));
        rustix::thread::set_thread_groups(&[]).step("leave root's groups")?;
        rustix::thread::set_thread_res_gid(gid, gid, gid).step(format_args!("become group {}", self.gid))?;
        rustix::thread::set_thread_res_uid(uid, uid, uid).step(format_args!("become user {}", self.uid))
    }
}

/// Drops every capability but `kept`, which root's programs get too. It bars set-id programs from granting any, and
/// closes this process's memory to others of its account and to core dumps.
pub(crate) fn keep_only(kept: CapabilitySet) -> Result<()> {
    reduce(kept, CapabilitySet::empty())
}

/// The same with none kept, but a thread may take up `dormant` again. No program that it starts gets them.
pub(crate) fn drop_all_but(dormant: CapabilitySet) -> Result<()> {
    reduce(CapabilitySet::empty(), dormant)
}

fn reduce(kept: CapabilitySet, dormant: CapabilitySet) -> Result<()> {
    for bit in (0..u64::BITS).filter(|bit| kept.bits() & (1 << bit) == 0) {
        match rustix::thread::remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit)) {
            // The first capability that this kernel does not have.
            Err(Errno::INVAL) if bit > 0 => break,
            result => result.step("empty the capability bounding set")?,
        }
    }
    rustix::thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept | dormant, inheritable: CapabilitySet::empty() },
    )
    .step("drop capabilities")?;
    rustix::thread::set_no_new_privs(true).step("set no_new_privs")?;
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable).step("become undumpable")?;
    cap(Resource::Core, 0)
}

/// Sets a resource limit to `wanted`, or to the present ceiling if that is lower.
pub(crate) fn cap(resource: Resource, wanted: u64) -> Result<()> {
    let limit = Some(rustix::process::getrlimit(resource).maximum.map_or(wanted, |most| most.min(wanted)));
    rustix::process::setrlimit(resource, Rlimit { current: limit, maximum: limit })
        .step(format_args!("set the {resource:?} limit"))
}
