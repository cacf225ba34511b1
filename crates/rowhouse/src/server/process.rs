//! The processes that `up` starts, from their side, and how a job becomes a running service, there and in `serve`.
//!
//! A service's standard input is a socket from `up`. Over it come descriptors and an assignment, so nothing
//! secret is in an argument or a variable. Its end, even by `kill -9` of `up`, tells the service to stop.

use std::io;
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::{FromArgMatches, Subcommand};
use rowhouse_contract::metrics;
use rowhouse_contract::proto::ContainerSetup;
use rowhouse_control::previews::PreviewSettings;
use rowhouse_control::ssh::SshAddress;
use rowhouse_sandbox::handover;
use rowhouse_sandbox::service::Confinement;
use rowhouse_store::Storage;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use super::exposure::Exposure;
use super::logging::{self, Log};
use super::ports::{Port, Ports};
use super::serve::Network;
use super::settings::Settings;
use super::site::{ServiceName, Site};
use super::watcher::Outlets;

/// A service exits with this when the machine refuses to isolate it or its boxes.
pub(super) const NO_ISOLATION: u8 = 78;

/// `rowhouse up` starts these; they are not for people to run.
#[derive(Subcommand)]
pub(crate) enum Process {
    #[command(hide = true)]
    Edge,
    #[command(hide = true)]
    Orchestrator,
    #[command(hide = true)]
    Broker,
    #[command(hide = true)]
    Watcher,
    #[command(hide = true)]
    Guest {
        /// Copy this program and its libraries to a folder, for a box to run them from
        #[arg(long, value_name = "DIR")]
        copy_to: Option<PathBuf>,
    },
}

impl Process {
    /// The one that the arguments name, if any. The parser of all commands takes far more time and memory.
    pub(crate) fn from_arguments() -> Option<Self> {
        let matches = Self::augment_subcommands(clap::Command::new("rowhouse")).try_get_matches().ok()?;
        Self::from_arg_matches(&matches).ok()
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Assignment {
    pub(super) confinement: Confinement,
    pub(super) log: Log,
    /// What each listener that was handed down is for.
    pub(super) ports: Vec<Port>,
    pub(super) job: Job,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    Edge {
        public_url: String,
        operator_token: String,
        storage: Box<Storage>,
        model_titles: bool,
        movable_clock: bool,
        exposure: Exposure,
        disk_reserve_mib: u32,
        default_image: Option<String>,
        ssh_address: Option<SshAddress>,
        preview_domain: Option<String>,
    },
    Orchestrator(rowhouse_orchestrator::Config),
    /// An orchestrator that only tries to build a box.
    Probe(rowhouse_orchestrator::Config),
    Broker {
        found_keys: Vec<rowhouse_broker::FoundKey>,
        edge_ports: Vec<u16>,
        private_ranges: Vec<String>,
        upstream: Option<rowhouse_broker::UpstreamProxy>,
        telegram_api: Option<String>,
    },
    Watcher(Outlets),
}

impl Job {
    pub(super) fn edge(
        public_url: &str,
        operator_token: &str,
        storage: Storage,
        exposure: Exposure,
        settings: &Settings,
    ) -> Self {
        Self::Edge {
            public_url: public_url.to_owned(),
            operator_token: operator_token.to_owned(),
            storage: storage.into(),
            model_titles: settings.model_titles,
            movable_clock: settings.movable_clock,
            exposure,
            disk_reserve_mib: settings.disk_reserve_mib,
            default_image: settings.image.clone(),
            ssh_address: settings.ssh.address.clone(),
            preview_domain: settings.previews.domain.clone(),
        }
    }

    /// `edge_ports` are those at which the edge listens for members.
    pub(super) fn broker(settings: &Settings, edge_ports: Vec<u16>) -> Self {
        let (found_keys, upstream) = (rowhouse_broker::find_keys(), settings.upstream.clone());
        let private_ranges = settings.private_ranges.iter().map(ToString::to_string).collect();
        let telegram_api = settings.telegram_api.as_ref().map(ToString::to_string);
        Self::Broker { found_keys, edge_ports, private_ranges, upstream, telegram_api }
    }

    pub(super) fn service(&self) -> ServiceName {
        match self {
            Self::Edge { .. } => ServiceName::Edge,
            Self::Orchestrator(_) | Self::Probe(_) => ServiceName::Orchestrator,
            Self::Broker { .. } => ServiceName::Broker,
            Self::Watcher(_) => ServiceName::Watcher,
        }
    }
}

pub(crate) fn run_process(process: Process) -> anyhow::Result<ExitCode> {
    // A program that is run as `/proc/self/exe` would otherwise show as "exe".
    rustix::thread::set_name(c"rowhouse")?;
    if let Process::Guest { copy_to } = process {
        return guest(copy_to);
    }

    let lifeline = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // The lock that all services hold stays open until this one ends.
    let Ok(Some(_services_lock)) = handover::receive_descriptors(&lifeline) else {
        bail!("This is one of the server's own processes. Start the server with `rowhouse up`.");
    };
    let listeners = Ports::receive(&lifeline)?;
    let Assignment { confinement, log, ports, job } = handover::receive(&lifeline)?;
    let name = job.service();
    if let Err(error) = confinement.enter() {
        eprintln!("rowhouse: The {name} cannot be confined: {error}.");
        return Ok(NO_ISOLATION.into());
    }
    logging::start(log, name.as_str());

    let site = Site::confined(name, Ports::labelled(ports, listeners));
    run_to_end(name, async { work(job, site, when_closed(lifeline)?).await })
        .with_context(|| format!("The {name} has stopped"))
}

/// Runs a service on the kind of runtime that suits it.
pub(super) fn run_to_end<T>(
    service: ServiceName,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    metrics::started_at();
    rowhouse_sandbox::release_startup_memory();
    let mut runtime = match service {
        // They only ever wait.
        ServiceName::Orchestrator | ServiceName::Watcher => Builder::new_current_thread(),
        ServiceName::Edge | ServiceName::Broker => Builder::new_multi_thread(),
    };
    let runtime = runtime.enable_all().build()?;
    runtime.spawn(super::thrift::trim_when_quiet());
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

fn guest(copy_to: Option<PathBuf>) -> anyhow::Result<ExitCode> {
    if let Some(folder) = copy_to {
        rowhouse_orchestrator::kubernetes::provision(&folder).context("The guest was not copied")?;
        return Ok(ExitCode::SUCCESS);
    }
    rowhouse_sandbox::release_startup_memory();
    if let Ok(setup) = std::env::var(ContainerSetup::VARIABLE) {
        let Err(error) = rowhouse_guest::run_in_container(&setup);
        eprintln!("rowhouse: {error}");
        return Ok(error.exit_code().into());
    }
    // A forked guest that fails has nowhere to say so. The orchestrator sees it end.
    rowhouse_orchestrator::native::spawner::serve(|setup, listener| {
        _ = rowhouse_guest::run(setup, listener)
    })?;
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn work(job: Job, mut site: Site, shutdown: CancellationToken) -> anyhow::Result<ExitCode> {
    let (entrance, watched) = (site.entrance()?, site.watched()?);
    match job {
        Job::Edge {
            public_url,
            operator_token,
            storage,
            model_titles,
            movable_clock,
            exposure,
            disk_reserve_mib,
            default_image,
            ssh_address,
            preview_domain,
        } => {
            let listener = site.ports.take(Port::Web).pop().context("it was handed no listener")?;
            let preview_listeners = site.ports.take(Port::Preview);
            let port = |listener: &TcpListener| listener.local_addr().map(|address| address.port());
            let ports = preview_listeners.iter().map(port).collect::<Result<_, _>>()?;
            let previews = PreviewSettings { domain: preview_domain, ports, own_port: port(&listener)? };
            let (public_url, ssh) = (public_url.parse()?, site.ports.take(Port::Ssh).pop());
            let usual =
                ssh.as_ref().map(|listener| super::ssh::usual_address(&public_url, listener)).transpose()?;
            let control = rowhouse_control::Config {
                orchestrator: site.address_of(ServiceName::Orchestrator)?,
                broker: site.address_of(ServiceName::Broker)?,
                given_keys: site.network.as_ref().map(Network::given_keys),
                folder: site.folder,
                storage: *storage,
                run: site.run,
                public_url,
                previews,
                ssh_address: usual.map(|usual| ssh_address.unwrap_or(usual)),
                operator_token: operator_token.into(),
                model_titles,
                movable_clock,
                disk_reserve_mib,
                default_image,
            };
            // Migrations and the making of the router are much code that never runs again.
            let once_started = rowhouse_sandbox::release_startup_memory;
            let Exposure { certificate, trusted_proxies } = exposure;
            let trusted_proxies =
                trusted_proxies.iter().map(|range| range.parse()).collect::<Result<_, _>>()?;
            let config = rowhouse_edge::Config {
                listener,
                preview_listeners,
                ssh,
                certificate,
                trusted_proxies,
                entrance,
                watched,
                control,
                once_started,
            };
            rowhouse_edge::run(config, shutdown).await?;
        }
        Job::Broker { found_keys, edge_ports, private_ranges, upstream, telegram_api } => {
            let config = rowhouse_broker::Config {
                edge: site.address_of(ServiceName::Edge)?,
                given_keys: site.network.as_ref().map(Network::given_keys),
                own_address: site.network.as_ref().and_then(Network::own_address),
                link_door: site.network.as_ref().map_or(Ok(None), Network::link_door)?,
                folder: site.folder,
                run: site.run,
                entrance,
                found_keys,
                edge_ports,
                private_ranges: private_ranges.iter().map(|range| range.parse()).collect::<Result<_, _>>()?,
                upstream,
                telegram_api,
            };
            let for_watcher = metrics::serve(watched, || std::future::ready(Vec::new()))
                .context("it cannot listen for the watcher")?;
            tokio::select! {
                result = rowhouse_broker::run(config, shutdown) => result?,
                never = for_watcher => match never {},
            }
        }
        Job::Orchestrator(config) => {
            return exit_code(rowhouse_orchestrator::run(config, entrance, watched, shutdown).await);
        }
        Job::Watcher(outlets) => {
            return outlets.serve(&site.run, site.ports.take(Port::Metrics).pop(), None, shutdown).await;
        }
        Job::Probe(config) => return exit_code(rowhouse_orchestrator::probe(config).await),
    }
    Ok(ExitCode::SUCCESS)
}

fn exit_code(result: Result<(), rowhouse_orchestrator::Error>) -> anyhow::Result<ExitCode> {
    match result {
        Err(rowhouse_orchestrator::Error::NoIsolation(cause)) => {
            eprintln!("rowhouse: A box cannot be isolated: {cause}.");
            Ok(NO_ISOLATION.into())
        }
        other => Ok(other.map(|()| ExitCode::SUCCESS)?),
    }
}

fn when_closed(lifeline: UnixStream) -> io::Result<CancellationToken> {
    lifeline.set_nonblocking(true)?;
    let mut lifeline = tokio::net::UnixStream::from_std(lifeline)?;
    let closed = CancellationToken::new();
    let guard = closed.clone().drop_guard();
    tokio::spawn(async move {
        _ = lifeline.read_u8().await;
        drop(guard);
    });
    Ok(closed)
}
