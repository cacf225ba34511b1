//! Confines one of Rowhouse's own services.

use std::path::{Path, PathBuf};

use rustix::fs::Mode;
use rustix::process::Resource;
use rustix::thread::{CapabilitySet, UnshareFlags};
use serde::{Deserialize, Serialize};

use crate::landlock::{self, Rights};
use crate::namespaces::{self, ProcSelf};
use crate::privileges::{self, Account};
use crate::root::{self, Access, Content, Entry};
use crate::seccomp::{self, Profile};
use crate::step::{Result, Step};

/// Enough for a few sockets for each of many thousand boxes and clients.
const OPEN_FILES: u64 = 1 << 18;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confinement {
    /// Who the service runs as. Only root may name another account than its own.
    pub account: Account,
    /// All the files that it sees.
    pub root: Vec<Entry>,
    /// Without it, the service has only the sockets that it was handed.
    pub network: bool,
    /// Landlock and seccomp pass to children and forbid mounting, so a service that builds boxes has neither.
    pub builds_boxes: bool,
}

impl Confinement {
    /// Confines this process, which must not have started a thread.
    pub fn enter(&self) -> Result<()> {
        rustix::process::setsid().step("leave the terminal's session")?;
        privileges::cap(Resource::Nofile, OPEN_FILES)?;
        let proc_self = ProcSelf::open()?;
        let mut others = UnshareFlags::NEWIPC;
        others.set(UnshareFlags::NEWNET, !self.network);

        if Account::current().is_root() {
            // Root mounts first, as the account may have no way through the folders above the sources.
            self.enter_root()?;
            self.account.assume()?;
            proc_self.enter_user_namespace(self.account, others)?;
        } else {
            proc_self.enter_user_namespace(self.account, others)?;
            self.enter_root()?;
        }
        rustix::process::umask(Mode::from_raw_mode(0o077));
        // To measure homes with folders that a box has closed. In this user namespace it holds only for the
        // account's own files, whose modes the service could change anyway.
        let dormant = if self.builds_boxes { CapabilitySet::DAC_READ_SEARCH } else { CapabilitySet::empty() };
        privileges::drop_all_but(dormant)?;

        if !self.builds_boxes {
            let writable = self.writable().map(PathBuf::as_path).collect::<Vec<_>>();
            landlock::restrict(&Rights {
                writable: &writable,
                sockets: &[Path::new("/")],
                dial_tcp: self.network,
            })?;
            seccomp::restrict(Profile::Service)?;
        }
        Ok(())
    }

    fn enter_root(&self) -> Result<()> {
        namespaces::enter_mount_namespace()?;
        rustix::process::umask(Mode::from_raw_mode(0o022));
        root::enter(&self.root)
    }

    fn writable(&self) -> impl Iterator<Item = &PathBuf> {
        let is_writable = |entry: &&Entry| matches!(entry.content, Content::Host(_, Access::Writable));
        self.root.iter().filter(is_writable).map(|entry| &entry.at)
    }
}
