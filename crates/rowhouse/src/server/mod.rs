//! `up`, `serve`, `doctor`, and the processes that `up` starts.

mod account;
mod address;
mod cluster;
mod confinement;
mod database;
mod diagnosis;
mod docker;
mod doctor;
mod down;
mod exposure;
mod installation;
mod logging;
mod process;
mod relay;
mod restore;
mod serve;
mod service;
mod settings;
mod site;
mod storage;
mod supervisor;
mod up;
mod watcher;
mod welcome;

pub(crate) use cluster::{ClusterCommand, cluster};
pub(crate) use database::{Database, database};
pub(crate) use doctor::doctor;
pub(crate) use down::down;
pub(crate) use process::{Process, run_process};
pub(crate) use restore::{Restore, restore};
pub(crate) use serve::{Serve, serve};
pub(crate) use service::{ServiceCommand, service};
pub(crate) use settings::Flags;
pub(crate) use up::{stop_signal, up};
pub(crate) use watcher::metrics;
