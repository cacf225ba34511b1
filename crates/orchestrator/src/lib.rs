//! The lifecycle of boxes: start on demand, hibernate or stop when idle, adopt after a restart.
//!
//! The orchestrator knows a box by its id alone. It holds no secret and has no idea of what a member is.
#![forbid(unsafe_code)]

mod backend;
mod disks;
pub mod docker;
mod environment;
mod fleet;
mod homes;
mod kit;
pub mod kubernetes;
mod libraries;
pub mod native;
mod runnable;
mod service;
mod trash;
mod watching;

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use rowhouse_contract::metrics::{self, Watched};
use rowhouse_contract::proto::orchestrator_server::OrchestratorServer;
use rowhouse_contract::proto::{BackendTraits, HomeSize};
use rowhouse_contract::sockets::RunFolder;
use rowhouse_contract::wire::Entrance;
use rowhouse_library::LibraryService;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::backend::Backend;
pub use crate::backend::Failure;
use crate::docker::Docker;
use crate::fleet::Fleet;
use crate::kubernetes::Kubernetes;
use crate::native::Native;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub run: std::path::PathBuf,
    /// The most boxes that run at once.
    pub max_boxes: usize,
    pub backend: BackendConfig,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum BackendConfig {
    Native(native::Config),
    Docker(Box<docker::Config>),
    Kubernetes(Box<kubernetes::Config>),
}

impl BackendConfig {
    fn traits(&self) -> BackendTraits {
        let (name, is_native) = match self {
            Self::Native(_) => ("native", true),
            Self::Docker(_) => ("docker", false),
            Self::Kubernetes(_) => ("kubernetes", false),
        };
        BackendTraits { name: name.to_owned(), unpacks_images: is_native, gives_root: is_native }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a box cannot be isolated here: {0}")]
    NoIsolation(native::Error),
    #[error(transparent)]
    Backend(#[from] Failure),
    #[error("could not listen for the edge: {0}")]
    Listen(std::io::Error),
    #[error("could not serve the edge: {0}")]
    Serve(#[from] tonic::transport::Error),
    #[error("the process that forks boxes has ended")]
    SpawnerEnded,
}

/// Builds one empty box and throws it away, to show that this machine can isolate one.
pub async fn probe(config: Config) -> Result<(), Error> {
    match config.backend {
        BackendConfig::Docker(docker) => {
            let docker = Docker::open(*docker, RunFolder::new(config.run)).await.map_err(Failure::from)?;
            Ok(Arc::new(docker).probe().await?)
        }
        _ => open_backend(config).await.map(drop),
    }
}

/// Serves until `shutdown`, and then stops every box. After an error the boxes run on, for the next
/// orchestrator to adopt.
pub async fn run(
    config: Config,
    entrance: Entrance,
    watched: Option<Watched>,
    shutdown: CancellationToken,
) -> Result<(), Error> {
    let max_boxes = config.max_boxes;
    let disks = disks::Disks::of(&config.backend);
    let [volume_bytes, tree_volume_bytes] = match &config.backend {
        BackendConfig::Kubernetes(cluster) => {
            [&cluster.home_size, &cluster.rooms.size].map(|size| kubernetes::homes::size_in_bytes(size))
        }
        BackendConfig::Native(_) | BackendConfig::Docker(_) => [None; 2],
    };
    let traits = config.backend.traits();
    let (backend, broken) = open_backend(config).await?;
    let libraries = backend.libraries().map(LibraryService::server);
    let fleet = Fleet::adopt(backend, max_boxes).await?;

    let unmeasured = HomeSize { volume_bytes, tree_volume_bytes, ..HomeSize::default() };
    let service = service::Service::new(fleet.clone(), disks, unmeasured, traits);
    let (seen, all) = (service.clone(), fleet.clone());
    watching::declare();
    let for_watcher = metrics::serve(watched, move || watching::readings(seen.clone(), all.clone()));
    let for_watcher = for_watcher.map_err(Error::Listen)?;
    let server = tonic::transport::Server::builder()
        .add_service(OrchestratorServer::new(service))
        .add_optional_service(libraries)
        .serve_with_incoming(entrance.open().map_err(Error::Listen)?);
    tokio::select! {
        biased;
        () = shutdown.cancelled() => fleet.close().await,
        error = broken => return Err(error),
        never = for_watcher => match never {},
        result = server => result?,
    }
    Ok(())
}

/// With it comes a future that ends if the backend breaks in a way that only a new orchestrator mends.
async fn open_backend(config: Config) -> Result<(Arc<dyn Backend>, BoxFuture<'static, Error>), Error> {
    let sockets = RunFolder::new(config.run);
    match config.backend {
        BackendConfig::Kubernetes(config) => {
            Ok((Arc::new(Kubernetes::open(*config).await?), std::future::pending().boxed()))
        }
        BackendConfig::Native(config) => {
            let native = Arc::new(Native::open(config, sockets).map_err(Failure::from)?);
            native.probe().await.map_err(Error::NoIsolation)?;
            Ok((
                native.clone(),
                async move { native.spawner_ended().await }.map(|()| Error::SpawnerEnded).boxed(),
            ))
        }
        BackendConfig::Docker(config) => {
            let docker = Docker::open(*config, sockets).await.map_err(Failure::from)?;
            Ok((Arc::new(docker), std::future::pending().boxed()))
        }
    }
}
