//! The egress proxy: HTTP, CONNECT, SOCKS5 and WebSockets, on each box's link.
//!
//! A connection is spliced unread, unless its host has a secret or a rule about methods or paths. Then the
//! broker stands in for the host, with a certificate that only boxes trust, and judges each request.
//!
//! `session` reads a connection. `admission` decides. `tunnel` and `exchange` carry what was
//! admitted, for as long as its `pass` holds.

mod admission;
pub(crate) mod authority;
mod carrying;
mod exchange;
#[cfg(feature = "fuzz")]
pub(crate) mod fuzz;
mod pass;
mod refusal;
mod replies;
mod sending;
mod session;
mod socks;
mod swap;
mod trial;
mod tunnel;
mod visits;
mod websocket;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use rowhouse_contract::proto::Fault;
use tokio::sync::Semaphore;

pub(crate) use self::authority::Authority;
pub(crate) use self::session::serve;
pub(crate) use self::visits::Visits;
use crate::dialer::{Dialer, Lookups};
use crate::grants::Grants;
use crate::lock;
use crate::vault::Vault;

/// The compressed replies that are unpacked at once for one box. Each may need 16 MiB.
const DECODERS: usize = 4;

/// The WebSockets that one box has open to hosts with a secret. Each may hold whole messages.
const SCRUBBED_SOCKETS: usize = 8;

/// The refusals that are kept for a box to ask about.
const RECENT_REFUSALS: usize = 3;

pub(crate) struct Proxy {
    pub(crate) authority: Authority,
    pub(crate) dialer: Arc<Dialer>,
    pub(crate) grants: Arc<Grants>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) visits: Arc<Visits>,
}

/// One box's share of the proxy.
pub(crate) struct Share {
    lookups: Lookups,
    decoders: Arc<Semaphore>,
    sockets: Arc<Semaphore>,
    refusals: Mutex<VecDeque<Fault>>,
}

impl Default for Share {
    fn default() -> Self {
        Self {
            lookups: Lookups::default(),
            decoders: Arc::new(Semaphore::new(DECODERS)),
            sockets: Arc::new(Semaphore::new(SCRUBBED_SOCKETS)),
            refusals: Mutex::default(),
        }
    }
}

impl Share {
    /// The newest refusals since the last call, a line each. Most programs do not show why a tunnel was
    /// refused, so the guest asks.
    pub(crate) fn take_refusals(&self) -> String {
        lock(&self.refusals).drain(..).map(|fault| format!("{fault}\n")).collect()
    }

    fn remember(&self, fault: &Fault) {
        let mut refusals = lock(&self.refusals);
        refusals.retain(|other| other != fault);
        if refusals.len() == RECENT_REFUSALS {
            refusals.pop_front();
        }
        refusals.push_back(fault.clone());
    }
}
