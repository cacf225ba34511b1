//! The edge: REST with SSE and WebSockets, the OpenAI API, MCP, SSH, and the web app.
//!
//! This crate knows HTTP and SSH, and no rules. A handler asks `rowhouse-control` for a proof of access, makes one
//! call with it, and renders the result.
#![forbid(unsafe_code)]
// An optimised build works out the layout of futures that nest deeper than the default allows.
#![recursion_limit = "256"]

mod app;
mod cookie;
mod crowd;
mod extract;
mod forwarded;
mod gate;
mod health;
mod mcp;
mod openai;
mod pace;
mod previews;
mod problem;
mod rest;
mod server;
mod site;
mod socket;
mod ssh;
mod tls;

use std::io;
use std::sync::Arc;

use rowhouse_contract::metrics::{self, Watched};
use rowhouse_contract::proto::connector_host_server::ConnectorHostServer;
use rowhouse_contract::proto::grants_server::GrantsServer;
use rowhouse_contract::proto::ledger_server::LedgerServer;
use rowhouse_contract::proto::platform_server::PlatformServer;
use rowhouse_contract::proto::roster_server::RosterServer;
use rowhouse_contract::proto::stand_ins_server::StandInsServer;
use rowhouse_contract::wire::Entrance;
use rowhouse_control::connectors::ConnectorHostService;
use rowhouse_control::{
    Control, GrantService, LedgerService, PlatformService, RosterService, StandInService,
};
use tokio_util::sync::CancellationToken;
use url::Url;

pub use self::tls::{Certificate, CertificateError, CertificateFiles, Renewals};

pub struct Config {
    pub listener: std::net::TcpListener,
    pub ssh: Option<std::net::TcpListener>,
    /// The ports of the range for previews.
    pub preview_listeners: Vec<std::net::TcpListener>,
    /// Without it, the listener speaks plain HTTP.
    pub certificate: Option<CertificateFiles>,
    /// Whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<ipnet::IpNet>,
    /// Where brokers call.
    pub entrance: Entrance,
    pub watched: Option<Watched>,
    pub control: rowhouse_control::Config,
    /// Called before the first request is read.
    pub once_started: fn(),
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Open(#[from] rowhouse_control::OpenError),
    #[error(transparent)]
    Certificate(#[from] CertificateError),
    #[error("The edge could not listen: {0}. Check that the data folder can be written to, and start again.")]
    Listen(#[from] io::Error),
    #[error("The edge's service for the broker failed: {0}. Start Rowhouse again.")]
    ControlService(#[from] tonic::transport::Error),
}

/// What every handler can reach.
struct Shared {
    control: Arc<Control>,
    public_url: Url,
}

type Edge = axum::extract::State<Arc<Shared>>;

/// Serves until `shutdown` is cancelled. Open streams are then cut, and running turns marked as interrupted.
pub async fn run(config: Config, shutdown: CancellationToken) -> Result<(), StartError> {
    let Config {
        listener,
        preview_listeners,
        ssh: ssh_listener,
        certificate,
        trusted_proxies,
        entrance,
        watched,
        control,
        once_started,
    } = config;
    let tls = certificate.map(|files| tls::Tls::new(files, control.public_url.clone())).transpose()?;
    let listeners = server::Listeners::new(listener, preview_listeners)?;
    let ssh_listener = ssh_listener.map(ssh::listener).transpose()?;
    let (from_broker, public_url) = (entrance.open()?, control.public_url.clone());
    let control = Control::open(control).await?;

    let for_broker = tonic::transport::Server::builder()
        .add_service(ConnectorHostServer::new(ConnectorHostService(control.clone())))
        .add_service(GrantsServer::new(GrantService(control.clone())))
        .add_service(LedgerServer::new(LedgerService(control.clone())))
        .add_service(PlatformServer::new(PlatformService(control.clone())))
        .add_service(StandInsServer::new(StandInService(control.clone())))
        .add_service(RosterServer::new(RosterService(control.clone())));
    let seen = control.clone();
    let for_watcher = metrics::serve(watched, move || seen.clone().readings())?;
    let site = site::Site::new(control.clone(), public_url.clone());
    let server = server::Server { site, control: control.clone(), public_url, tls, trusted_proxies };
    once_started();
    let outcome = tokio::select! {
        () = shutdown.cancelled() => Ok(()),
        never = server.serve(listeners) => match never {},
        never = ssh::serve(control.clone(), ssh_listener) => match never {},
        never = for_watcher => match never {},
        failed = for_broker.serve_with_incoming(from_broker) => failed,
    };
    control.close().await;
    Ok(outcome?)
}
