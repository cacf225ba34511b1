//! What follows a CONNECT or a SOCKS greeting: a splice, or the broker standing in for the host.

use std::time::Duration;

use rowhouse_contract::egress::Verdict;
use rowhouse_contract::hosts::{Host, Target};
use rustls::server::{Acceptor, ServerConnection};
use tokio::io::copy_bidirectional_with_sizes;
use tokio::time::timeout;

use super::admission::destination;
use super::exchange::Origin;
use super::pass::Pass;
use super::refusal::Refusal;
use super::session::{HEADER_TIME, IDLE_TIME, Session};
use crate::grants::Held;
use crate::stream::Stream;

/// The buffer for each direction of a splice.
const SPLICE_BYTES: usize = 64 << 10;

/// What is encrypted for a box at a time: all that was read ahead for it, which then takes one write.
const ENCRYPTED_BYTES: usize = 160 << 10;

/// The first byte of TLS, and the most that may come before the name that it asks for is known.
const TLS_HANDSHAKE: u8 = 0x16;
const HELLO_BYTES: usize = 32 << 10;

/// After this much silence, a port that is not the web's is taken to have a server that speaks first.
const SHY_TIME: Duration = Duration::from_secs(2);

/// The longest method that HTTP's registry has, and a space.
const METHOD_BYTES: usize = 18;

pub(super) enum Tunnel {
    Spliced(Stream, Box<Pass>),
    /// Nothing has been dialled or asked yet. That waits for the first request, so that it can be shown.
    Inspected(Target),
}

enum Protocol {
    Tls,
    Http,
    Other,
}

impl Session {
    pub(super) async fn open(&self, target: Target) -> Result<Tunnel, Refusal> {
        let tunnel = async {
            let held = self.grant().await?;
            if held.grant.stood_in {
                return Ok(Tunnel::Inspected(target.clone()));
            }
            if held.rules.inspects(&target) {
                return self.screen(&target, &held.rules).map(|()| Tunnel::Inspected(target.clone()));
            }
            self.unread(&target).await.map(|(server, pass)| Tunnel::Spliced(server, Box::new(pass)))
        };
        tunnel.await.inspect_err(|refusal| self.refused(&target, refusal))
    }

    /// The stream of requests inside an inspected tunnel. Any other is carried to its end.
    pub(super) async fn enter(&self, mut client: Stream, tunnel: Tunnel) -> Option<(Stream, Origin)> {
        let (is_inspected, (mut server, pass)) = match tunnel {
            Tunnel::Spliced(server, pass) => (false, (server, *pass)),
            Tunnel::Inspected(target) => match protocol(&mut client, target.port).await? {
                Protocol::Tls => return self.stand_in(client, target).await,
                Protocol::Http => return Some((client, Origin { target, tls: false })),
                // Such as SSH to a host that has a secret for its API.
                Protocol::Other => (
                    true,
                    self.unread(&target).await.inspect_err(|refusal| self.refused(&target, refusal)).ok()?,
                ),
            },
        };
        let pass = self.watch(pass);
        let is_tls = tokio::select! {
            first = client.peek(1) => first.is_ok_and(|bytes| bytes[0] == TLS_HANDSHAKE),
            _ = server.peek(1) => false,
        };
        if is_tls && is_inspected {
            // It was only slow to begin.
            return self.stand_in(client, pass.target.clone()).await;
        }
        // Many sites share a public address, and it is the name in the handshake that chooses among them.
        if is_tls && pass.openings.is_empty() && !self.may_ask_for_its_name(&mut client, &pass.target).await {
            self.refused(&pass.target, &Refusal::misdirected(&pass.target));
        } else {
            carry(client, server).await;
        }
        None
    }

    async fn unread(&self, target: &Target) -> Result<(Stream, Pass), Refusal> {
        let mut pass = self.admit(target, None, &destination(target)).await?;
        let visit = self.proxy.visits.begin(&self.caller.id, target, pass.reason())?;
        let (server, openings) = visit.unless_refused(self.dial(&pass).await)?.1;
        self.take_in(&mut pass).await?;
        Ok((server, Pass { openings, ..pass }))
    }

    async fn stand_in(&self, client: Stream, target: Target) -> Option<(Stream, Origin)> {
        let acceptor = self.proxy.authority.acceptor(&target.host)?;
        let widen = |tls: &mut ServerConnection| tls.set_buffer_limit(Some(ENCRYPTED_BYTES));
        let secured = timeout(HEADER_TIME, acceptor.accept_with(client, widen)).await.ok()?.ok()?;
        if secured.get_ref().1.server_name().is_some_and(|name| name.parse().as_ref() != Ok(&target.host)) {
            self.refused(&target, &Refusal::misdirected(&target));
            return None;
        }
        Some((Stream::new(secured), Origin { target, tls: true }))
    }

    async fn may_ask_for_its_name(&self, client: &mut Stream, target: &Target) -> bool {
        let Ok(Some(name)) = timeout(HEADER_TIME, tls_name(client)).await else { return false };
        let Some(host) = name.filter(|host| *host != target.host) else { return true };
        let named = Target { host, port: target.port };
        let Ok(Held { rules, .. }) = self.grant().await else { return false };
        matches!(rules.decide(&named, None), Verdict::Allow(_)) && !rules.inspects(&named)
    }
}

/// Passes bytes both ways, unread, until both ends are done.
pub(super) async fn carry(mut client: Stream, mut server: Stream) {
    _ = copy_bidirectional_with_sizes(&mut client, &mut server, SPLICE_BYTES, SPLICE_BYTES).await;
}

/// A wrong guess is safe: what is taken for HTTP is parsed strictly, and anything else gets no secret.
async fn protocol(client: &mut Stream, port: u16) -> Option<Protocol> {
    let guess = async {
        let mut wanted = 1;
        loop {
            let start = client.peek(wanted).await.ok()?;
            let start = &start[..start.len().min(METHOD_BYTES)];
            match start.iter().position(|byte| !byte.is_ascii_uppercase()) {
                Some(0) if start[0] == TLS_HANDSHAKE => return Some(Protocol::Tls),
                Some(length @ 3..) if start[length] == b' ' => return Some(Protocol::Http),
                None if start.len() < METHOD_BYTES => wanted = start.len() + 1,
                _ => return Some(Protocol::Other),
            }
        }
    };
    match port {
        80 | 443 => timeout(IDLE_TIME, guess).await.ok()?,
        _ => timeout(SHY_TIME, guess).await.unwrap_or(Some(Protocol::Other)),
    }
}

/// The name in a TLS handshake, if it has one, which is left to be read. `None` if it is malformed.
pub(super) async fn tls_name(client: &mut Stream) -> Option<Option<Host>> {
    let (mut acceptor, mut read) = (Acceptor::default(), 0);
    while read < HELLO_BYTES {
        let mut fresh = &client.peek(read + 1).await.ok()?[read..];
        read += acceptor.read_tls(&mut fresh).ok()?;
        if let Some(accepted) = acceptor.accept().ok()? {
            return accepted.client_hello().server_name().map(str::parse).transpose().ok();
        }
    }
    None
}
