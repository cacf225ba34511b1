//! PID 1 of a box: it serves the Guest contract, relays the way out, and reaps orphans.
//!
//! It knows nothing of its backend and guards nothing: code in the box may own it, and all that matters is
//! enforced outside. There is one in every box, so it has a single thread and allocates only for open calls.
#![forbid(unsafe_code)]

mod accept;
mod agents_file;
mod blocking;
mod conduit;
mod container;
mod desktop;
mod dev_servers;
mod errands;
mod exec;
mod files;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod gate;
mod home_size;
mod host_ports;
mod library;
mod link;
mod loopback;
mod maintenance;
mod mcp;
mod network;
mod process;
mod relay;
mod service;
mod settings;
mod sftp;
mod terminals;
#[cfg(test)]
mod tests;
mod tools;
mod turns;

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::os::unix::net::UnixListener;

use rowhouse_contract::proto::{CheckFailure, GuestSetup};
use rowhouse_contract::sockets::LINK_PORT;
use rowhouse_contract::wire::{Address, Callers};
use rustix::process::Signal;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

pub use crate::container::run_in_container;
use crate::link::Link;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("the guest was given no valid box id or public key")]
    Setup,
    #[error("the guest cannot listen on the box's loopback port {LINK_PORT}: {0}")]
    Relay(#[source] io::Error),
    #[error("the guest cannot set up its runtime: {0}")]
    Runtime(#[from] io::Error),
    #[error("the guest stopped serving: {0}")]
    Serve(#[from] tonic::transport::Error),
    #[error("the guest cannot reach {0}, which the network policy should allow")]
    Unreached(String),
    #[error("the guest can reach {0}, which the network policy should forbid")]
    Reached(String),
}

impl StartError {
    /// It tells the backend how a check of the network failed.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Unreached(_) => CheckFailure::Unreached as u8,
            Self::Reached(_) => CheckFailure::Reached as u8,
            _ => 1,
        }
    }
}

/// Runs the guest on this thread until the box is stopped.
pub fn run(setup: GuestSetup, listener: UnixListener) -> Result<Infallible, StartError> {
    let broker = Address::Socket(setup.link.clone().into());
    on_this_thread(async { serve(setup, broker, accept::callers(listener)?).await })
}

fn on_this_thread(
    work: impl Future<Output = Result<Infallible, StartError>>,
) -> Result<Infallible, StartError> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

async fn serve(setup: GuestSetup, broker: Address, callers: Callers) -> Result<Infallible, StartError> {
    withstand_signals()?;
    if setup.maintenance {
        return maintenance::serve(setup, callers).await;
    }
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, LINK_PORT)).await.map_err(StartError::Relay)?;
    let link = Link::new(broker);
    tokio::spawn(relay::serve(port, link.clone(), None));
    service::serve(setup, link, callers).await
}

/// The kernel drops every signal that PID 1 has no handler for, so only handlers can do harm.
fn withstand_signals() -> io::Result<()> {
    // Rust's handlers for a stack overflow run on a stack so small that a few more signals, arriving
    // meanwhile, overflow it and kill the process. Each removes itself on a signal that is no overflow.
    let guest = rustix::process::getpid();
    if guest.is_init() {
        rustix::process::kill_process(guest, Signal::SEGV)?;
        rustix::process::kill_process(guest, Signal::BUS)?;
    }
    // A signal that is ignored (as under `nohup`) stays ignored in children, while a handled one returns to
    // its default. Without these handlers that do nothing, Ctrl-C might not work on a box's terminal.
    for kind in [SignalKind::hangup(), SignalKind::interrupt(), SignalKind::quit(), SignalKind::terminate()] {
        drop(signal(kind)?);
    }
    Ok(())
}
