//! The public port, and the addresses by which it is reached.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};

use anyhow::anyhow;
use url::Url;

/// Connections wait here while the edge is busy or restarting.
const BACKLOG: i32 = 1024;

/// Interfaces that exist for containers and virtual machines, by which no other device reaches this one.
const INTERNAL_INTERFACES: [&str; 6] = ["br-", "cni", "docker", "lxc", "veth", "virbr"];

pub(super) fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).map_err(|error| {
        let remedy = match error.kind() {
            ErrorKind::AddrInUse => "Stop the program that has that port, or choose another with --listen",
            ErrorKind::PermissionDenied => "Choose a port above 1023 with --listen",
            _ => "Give --listen one of this machine's addresses and a port, such as 127.0.0.1:7420",
        };
        anyhow!("Rowhouse cannot listen on {address}: {error}. {remedy}.")
    })?;
    rustix::net::listen(&listener, BACKLOG)?;
    Ok(listener)
}

pub(super) fn resolve(listen: &str) -> anyhow::Result<SocketAddr> {
    listen.to_socket_addrs().ok().and_then(|mut addresses| addresses.next()).ok_or_else(|| {
        anyhow!("`listen` is \"{listen}\". Give the address that the edge listens on, such as 0.0.0.0:7420.")
    })
}

/// How this machine reaches the port.
pub(super) fn local_url(mut bound: SocketAddr) -> String {
    if bound.ip().is_unspecified() {
        bound.set_ip(if bound.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("http://{bound}")
}

/// How others reach the port, for the links that we hand out.
pub(super) fn public_url(bound: SocketAddr) -> anyhow::Result<Url> {
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    let live = interfaces.iter().filter(|interface| interface.is_oper_up());
    Ok(reachable(bound, live.map(|interface| (interface.name.as_str(), interface.ip()))).parse()?)
}

fn reachable<'a>(mut bound: SocketAddr, interfaces: impl Iterator<Item = (&'a str, IpAddr)>) -> String {
    let candidates = interfaces.filter_map(|(name, ip)| match ip {
        IpAddr::V4(ip) if !ip.is_loopback() && !ip.is_link_local() => Some((name, ip)),
        _ => None,
    });
    let is_internal = |name: &str| INTERNAL_INTERFACES.iter().any(|start| name.starts_with(start));
    let best = candidates.min_by_key(|(name, ip)| (is_internal(name), !ip.is_private()));
    if let (true, Some((_, ip))) = (bound.ip().is_unspecified(), best) {
        bound.set_ip(ip.into());
    }
    local_url(bound)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_carries_an_address_that_a_phone_can_reach() {
        let machine =
            [("lo", "127.0.0.1"), ("docker0", "172.17.0.1"), ("wlan0", "fe80::1"), ("wlan0", "192.168.1.20")];
        let link = |bound: &str, count| {
            reachable(
                bound.parse().unwrap(),
                machine[..count].iter().map(|(name, ip)| (*name, ip.parse().unwrap())),
            )
        };
        assert_eq!(link("0.0.0.0:7420", 4), "http://192.168.1.20:7420");
        assert_eq!(link("[::]:7420", 4), "http://192.168.1.20:7420");
        assert_eq!(link("127.0.0.1:7420", 4), "http://127.0.0.1:7420");
        assert_eq!(link("0.0.0.0:7420", 1), "http://127.0.0.1:7420");
    }
}
