//! Entering namespaces.

use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::mount::MountPropagationFlags;
use rustix::net::{AddressFamily, SocketType};
use rustix::process::DumpableBehavior;
use rustix::thread::UnshareFlags;

use crate::privileges::Account;
use crate::step::{Result, Step};
use crate::syscalls;

/// This process's folder in `/proc`, held open so that it can be used from a root that has none.
pub(crate) struct ProcSelf(OwnedFd);

impl ProcSelf {
    pub(crate) fn open() -> Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        rustix::fs::open("/proc/self", flags, Mode::empty()).map(Self).step("open /proc/self")
    }

    /// Enters a new user namespace, and the `others` under it. Its one account is `inside`, and that is
    /// the present account as seen from outside.
    pub(crate) fn enter_user_namespace(self, inside: Account, others: UnshareFlags) -> Result<()> {
        let outside = Account::current();
        // Giving up root makes a process undumpable, and then it may not write its own maps.
        rustix::process::set_dumpable_behavior(DumpableBehavior::Dumpable).step("become dumpable")?;
        syscalls::unshare(UnshareFlags::NEWUSER | others).step("make a user namespace")?;
        self.write("setgroups", "deny")?;
        self.write("uid_map", &format!("{} {} 1", inside.uid, outside.uid))?;
        self.write("gid_map", &format!("{} {} 1", inside.gid, outside.gid))
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        let step = format!("write {name} in a new user namespace");
        let file = rustix::fs::openat(&self.0, name, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty());
        File::from(file.step(&step)?).write_all(text.as_bytes()).step(&step)
    }
}

/// Enters a new mount namespace that neither shows its mounts to the old one nor gets the old one's.
pub(crate) fn enter_mount_namespace() -> Result<()> {
    syscalls::unshare(UnshareFlags::NEWNS).step("make a mount namespace")?;
    rustix::mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .step("make the mounts private")
}

pub(crate) fn raise_loopback() -> Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None).step("open a socket")?;
    syscalls::raise_loopback(socket).step("bring up the loopback interface")
}
