//! The watcher: metrics of the host, the processes and the boxes, and never content.
//!
//! It keeps no history. When it is scraped, or a push is due, it asks each service what that has counted.
#![forbid(unsafe_code)]

mod gathering;
mod host;
mod otlp;
mod prometheus;
mod scrapes;
mod sources;

use std::io;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::OptionFuture;
use tokio_util::sync::CancellationToken;

use self::gathering::Gatherer;
pub use self::otlp::{Otlp, OtlpError};
pub use self::scrapes::{PATH, scrape};
pub use self::sources::{Place, Source};

pub struct Config {
    /// Whoever is shown it may scrape.
    pub socket: PathBuf,
    pub listener: Option<TcpListener>,
    /// What a scrape of the listener must bring.
    pub token: Option<String>,
    pub sources: Vec<Source>,
    pub otlp: Option<Otlp>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("The watcher cannot listen: {0}. Check the permissions of the data folder.")]
    Listen(#[from] io::Error),
    #[error(transparent)]
    Otlp(#[from] OtlpError),
}

/// Serves and pushes until `shutdown` is cancelled.
pub async fn run(config: Config, shutdown: CancellationToken) -> Result<(), StartError> {
    let Config { socket, listener, token, sources, otlp } = config;
    let gatherer = Arc::new(Gatherer::new(sources));
    let pushing = otlp.map(|otlp| otlp.keep_pushing(gatherer.clone())).transpose()?;
    let on_port = listener.map(|port| scrapes::on_port(port, token, gatherer.clone())).transpose()?;
    let on_socket = scrapes::on_socket(&socket, gatherer)?;
    tokio::select! {
        () = shutdown.cancelled() => Ok(()),
        never = on_socket => match never {},
        Some(never) = OptionFuture::from(on_port) => match never {},
        Some(never) = OptionFuture::from(pushing) => match never {},
    }
}
