//! Services on different machines: their settings, and the ways between them.

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;

use anyhow::{anyhow, bail, ensure};
use rowhouse_contract::wire::{Address, Door, Entrance, Tokens};
use rowhouse_watcher::{Place, Source};

use super::credentials::Credentials;
use crate::server::site::{ServiceName, WATCHED};

#[derive(clap::Args)]
#[command(next_help_heading = "Across machines")]
pub(super) struct NetworkFlags {
    /// Take the other services' calls here, over TLS, instead of on a Unix socket. It is usually 0.0.0.0:7421
    #[arg(long, env = "ROWHOUSE_INTERNAL_LISTEN", value_name = "IP:PORT", requires = "credentials")]
    #[arg(group = "peers")]
    pub(super) internal_listen: Option<SocketAddr>,

    /// The folder with this service's certificate, tokens and keys
    #[arg(long, env = "ROWHOUSE_CREDENTIALS", value_name = "DIR", requires = "peers")]
    credentials: Option<PathBuf>,

    /// Where an edge calls the orchestrator
    #[arg(long, env = "ROWHOUSE_ORCHESTRATOR_ADDRESS", value_name = "HOST:PORT")]
    #[arg(requires = "internal_listen", value_parser = host_and_port)]
    orchestrator_address: Option<String>,

    /// Where an edge calls any of the brokers
    #[arg(long, env = "ROWHOUSE_BROKER_ADDRESS", value_name = "HOST:PORT")]
    #[arg(requires = "internal_listen", value_parser = host_and_port)]
    broker_address: Option<String>,

    /// Where a broker calls any of the edges
    #[arg(long, env = "ROWHOUSE_EDGE_ADDRESS", value_name = "HOST:PORT")]
    #[arg(requires = "internal_listen", value_parser = host_and_port)]
    edge_address: Option<String>,

    /// Where edges call this one broker. Each of several brokers needs it
    #[arg(long, env = "ROWHOUSE_OWN_ADDRESS", value_name = "HOST:PORT")]
    #[arg(requires = "internal_listen", value_parser = host_and_port)]
    own_address: Option<String>,

    /// Where a broker takes boxes that are on other machines. It is usually 0.0.0.0:7422
    #[arg(long, env = "ROWHOUSE_LINK_LISTEN", value_name = "IP:PORT", requires = "internal_listen")]
    link_listen: Option<SocketAddr>,

    /// Where the watcher may read this service, and do nothing else. It is usually 0.0.0.0:7425
    #[arg(long, env = "ROWHOUSE_WATCH_LISTEN", value_name = "IP:PORT", requires = "internal_listen")]
    watch_listen: Option<SocketAddr>,

    /// What a watcher reads. Each address of the host is one replica
    #[arg(long, env = "ROWHOUSE_WATCHED", value_name = "SERVICE=HOST:PORT", value_delimiter = ',')]
    #[arg(group = "peers", requires = "credentials", value_parser = service_and_address)]
    watched: Vec<(ServiceName, String)>,
}

impl NetworkFlags {
    /// What a watcher reads over the network. `None` if the services share its machine.
    pub(super) fn sources(&self, service: ServiceName) -> anyhow::Result<Option<Vec<Source>>> {
        let Some(folder) = &self.credentials else { return Ok(None) };
        ensure!(
            (service == ServiceName::Watcher) != self.watched.is_empty(),
            "Across machines the watcher takes --watched, and each other service --internal-listen. Give the \
             {service} the one that is for it."
        );
        if self.watched.is_empty() {
            return Ok(None);
        }
        let credentials = Credentials::open(folder, service)?;
        let source = |(peer, at): &(ServiceName, String)| {
            let place = Place::Network(at.clone(), credentials.remote(service, *peer, at)?);
            anyhow::Ok(Source { process: peer.as_str(), place })
        };
        self.watched.iter().map(source).collect::<anyhow::Result<_>>().map(Some)
    }
}

/// What one service needs to call the others and to be called.
pub(in crate::server) struct Network {
    service: ServiceName,
    listen: SocketAddr,
    credentials: Credentials,
    flags: NetworkFlags,
}

impl Network {
    /// `None` if the services share a machine.
    pub(super) fn open(service: ServiceName, flags: NetworkFlags) -> anyhow::Result<Option<Self>> {
        let (Some(listen), Some(folder)) = (flags.internal_listen, &flags.credentials) else {
            return Ok(None);
        };
        check_free(service, listen, "internal-listen", 7421)?;
        Ok(Some(Self { service, listen, credentials: Credentials::open(folder, service)?, flags }))
    }

    pub(in crate::server) fn entrance(&self) -> anyhow::Result<Entrance> {
        let caller = if self.service == ServiceName::Edge { ServiceName::Broker } else { ServiceName::Edge };
        let tokens = Tokens::new(self.credentials.tokens(caller, self.service)?);
        Ok(Entrance::Remote(self.credentials.door(self.listen)?, tokens))
    }

    pub(in crate::server) fn watch_entrance(&self) -> anyhow::Result<Option<Entrance>> {
        let Some(listen) = self.flags.watch_listen else { return Ok(None) };
        check_free(self.service, listen, "watch-listen", 7425)?;
        let tokens = Tokens::new(self.credentials.tokens(ServiceName::Watcher, self.service)?);
        Ok(Some(Entrance::Remote(self.credentials.door(listen)?, tokens)))
    }

    pub(in crate::server) fn link_door(&self) -> anyhow::Result<Option<Door>> {
        self.flags.link_listen.map(|listen| self.credentials.door(listen)).transpose()
    }

    pub(in crate::server) fn given_keys(&self) -> PathBuf {
        self.credentials.folder().to_owned()
    }

    pub(in crate::server) fn own_address(&self) -> Option<String> {
        self.flags.own_address.clone()
    }

    /// Nothing is looked up or dialled yet, so the peer may start later.
    pub(in crate::server) fn address_of(&self, peer: ServiceName) -> anyhow::Result<Address> {
        let (service, flags) = (self.service, &self.flags);
        let at = match peer {
            ServiceName::Edge => &flags.edge_address,
            ServiceName::Orchestrator => &flags.orchestrator_address,
            ServiceName::Broker => &flags.broker_address,
            ServiceName::Watcher => &None,
        };
        let Some(at) = at else {
            bail!("The {service} does not know where the {peer} is. Give --{peer}-address as HOST:PORT.");
        };
        Ok(Address::Remote(self.credentials.remote(service, peer, at)?))
    }
}

/// The service binds it later, and could not say which setting is at fault.
fn check_free(service: ServiceName, listen: SocketAddr, flag: &str, usual_port: u16) -> anyhow::Result<()> {
    TcpListener::bind(listen).map(drop).map_err(|error| {
        anyhow!(
            "The {service} cannot listen on {listen}: {error}. Give --{flag} a free port and one of this \
             machine's addresses, such as 0.0.0.0:{usual_port}."
        )
    })
}

fn service_and_address(text: &str) -> Result<(ServiceName, String), &'static str> {
    let (name, at) = text.trim().split_once('=').unwrap_or_default();
    let service = WATCHED.into_iter().find(|service| service.as_str() == name);
    Ok((service.ok_or("Begin with edge=, orchestrator= or broker=.")?, host_and_port(at)?))
}

/// An IPv6 address may come without its brackets, as Kubernetes fills in a variable that way.
pub(super) fn host_and_port(text: &str) -> Result<String, &'static str> {
    let is_plain = |host: &str| host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let (host, port) = text.rsplit_once(':').unwrap_or_default();
    match (port.parse::<std::num::NonZeroU16>(), host.trim_matches(['[', ']']).parse::<std::net::Ipv6Addr>())
    {
        (Ok(port), Ok(address)) => Ok(format!("[{address}]:{port}")),
        (Ok(port), _) if !host.is_empty() && is_plain(host) => Ok(format!("{host}:{port}")),
        _ => Err("Give a host and a port, such as broker.example.internal:7421."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_a_host_and_a_port() {
        for (given, taken) in
            [("b.svc:7421", "b.svc:7421"), ("fd00::1:80", "[fd00::1]:80"), ("[::1]:1", "[::1]:1")]
        {
            assert_eq!(host_and_port(given).unwrap(), taken);
        }
        for bad in ["", "broker", ":7421", "broker:0", "broker:70000", "https://broker:7421", "$(HOST):7421"]
        {
            assert!(host_and_port(bad).is_err(), "{bad}");
        }
    }
}
