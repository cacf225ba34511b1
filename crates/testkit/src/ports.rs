//! Ports for servers that must be told one, and cannot be handed a socket.

use std::net::{IpAddr, TcpListener};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

/// Below those that the kernel hands out, so that no other test is given one while its server is down.
const RANGE: Range<u32> = 10_000..20_000;

static TRIED: AtomicU32 = AtomicU32::new(0);

/// A free port that this process has not named before.
pub(crate) fn spare_port(ip: IpAddr) -> u16 {
    let next = |_| std::process::id() * 97 + TRIED.fetch_add(1, Ordering::Relaxed);
    let mut ports = RANGE.map(next).map(|number| (RANGE.start + number % (RANGE.end - RANGE.start)) as u16);
    ports.find(|&port| TcpListener::bind((ip, port)).is_ok()).expect("a free port")
}
