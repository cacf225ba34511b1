//! Namespaces, mounts, seccomp, Landlock and cgroups.
//!
//! [`jail`] and [`service`] are the two recipes, each an ordered list of steps; the other modules are the
//! steps. This crate knows nothing of what runs inside, and it is the only one with `unsafe`, all of which
//! is in `syscalls`.

pub mod cgroups;
pub mod handover;
pub mod image;
pub mod jail;
pub mod landlock;
mod namespaces;
mod privileges;
pub mod root;
mod seccomp;
pub mod service;
mod shares;
mod step;
#[allow(unsafe_code)]
mod syscalls;

pub use privileges::Account;
pub use step::Error;
pub use syscalls::{
    Forked, close_inherited_on_exec, exit_forked, fork, reap_descendants, release_free_memory,
    release_startup_memory,
};
