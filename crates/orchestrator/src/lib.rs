//! The lifecycle of boxes: start on demand, stop when idle, adopt after a restart.
//!
//! The orchestrator knows a box by its id alone. It holds no secret and has no idea of what a member is.
#![forbid(unsafe_code)]

mod fleet;
pub mod native;
mod service;

use std::sync::Arc;

use rowhouse_contract::proto::orchestrator_server::OrchestratorServer;
use rowhouse_contract::sockets::{self, RunFolder};
use serde::{Deserialize, Serialize};
use tokio::net::UnixListener;
use tokio_stream::wrappers::UnixListenerStream;
use tokio_util::sync::CancellationToken;

use crate::fleet::Fleet;
use crate::native::Native;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub run: std::path::PathBuf,
    /// The most boxes that run at once.
    pub max_boxes: usize,
    pub native: native::Config,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a box cannot be isolated here: {0}")]
    NoIsolation(native::Error),
    #[error(transparent)]
    Backend(#[from] native::Error),
    #[error("could not listen for the edge: {0}")]
    Listen(std::io::Error),
    #[error("could not serve the edge: {0}")]
    Serve(#[from] tonic::transport::Error),
    #[error("the process that forks boxes has ended")]
    SpawnerEnded,
}

/// Builds one empty box and throws it away, to show that this machine can isolate one.
pub async fn probe(config: Config) -> Result<(), Error> {
    open_backend(config).await.map(drop)
}

/// Serves until `shutdown`, and then stops every box. After an error the boxes run on, for the next
/// orchestrator to adopt.
pub async fn run(config: Config, shutdown: CancellationToken) -> Result<(), Error> {
    let (socket, max_boxes) = (RunFolder::new(&config.run).orchestrator_socket(), config.max_boxes);
    let native = Arc::new(open_backend(config).await?);
    let fleet = Fleet::adopt(native.clone(), max_boxes).await?;

    let listener = sockets::bind(&socket).and_then(UnixListener::from_std).map_err(Error::Listen)?;
    let server = tonic::transport::Server::builder().serve_with_incoming(
        OrchestratorServer::new(service::Service::new(fleet.clone())),
        UnixListenerStream::new(listener),
    );
    tokio::select! {
        biased;
        () = shutdown.cancelled() => fleet.close().await,
        () = native.spawner_ended() => return Err(Error::SpawnerEnded),
        result = server => result?,
    }
    Ok(())
}

async fn open_backend(config: Config) -> Result<Native, Error> {
    let native = Native::open(config.native, RunFolder::new(config.run))?;
    native.probe().await.map_err(Error::NoIsolation)?;
    Ok(native)
}
