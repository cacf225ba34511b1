//! Landlock: a second wall, behind the mounts, around what a process can reach.

use std::io;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};

use crate::step::{Result, Step};

/// The newest set of rules that we ask for. An older kernel enforces those that it knows.
const RULES: ABI = ABI::V9;

/// The kernel's Landlock version, if it has Landlock.
pub fn version() -> Option<u32> {
    crate::syscalls::landlock_version()
}

/// Everything in the root may be read; this is what more may be done.
pub(crate) struct Rights<'a> {
    pub(crate) writable: &'a [&'a Path],
    /// Folders whose Unix sockets may be dialled, besides the writable ones.
    pub(crate) sockets: &'a [&'a Path],
    pub(crate) dial_tcp: bool,
}

pub(crate) fn restrict(rights: &Rights<'_>) -> Result<()> {
    apply(rights).map_err(io::Error::other).step("apply the Landlock rules")
}

fn apply(rights: &Rights<'_>) -> std::result::Result<(), RulesetError> {
    let mut ruleset =
        Ruleset::default().handle_access(AccessFs::from_all(RULES))?.scope(Scope::from_all(RULES))?;
    if !rights.dial_tcp {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    ruleset
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::from_read(RULES)))?
        .add_rules(path_beneath_rules(rights.writable, AccessFs::from_all(RULES)))?
        .add_rules(path_beneath_rules(rights.sockets, AccessFs::ResolveUnix))?
        .restrict_self()
        .map(drop)
}
