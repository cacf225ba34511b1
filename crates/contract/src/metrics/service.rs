//! The Watch service. It is the only one behind its entrance, so whoever is let in there can only read.

use std::convert::Infallible;
use std::io;
use std::path::PathBuf;

use tonic::{Request, Response, Status};

use super::{DISK_FREE, DISK_SIZE, counted, of_this_process};
use crate::proto::watch_server::{Watch, WatchServer};
use crate::proto::{Reading, ReadingRequest, Series};
use crate::wire::Entrance;

/// How a service is watched.
#[derive(Clone, Debug)]
pub struct Watched {
    pub entrance: Entrance,
    /// The service's own part of the data folder.
    pub folder: PathBuf,
}

struct Service<F> {
    folder: PathBuf,
    look: F,
}

/// Opens the entrance, if there is one, and gives the future that serves it. `look` reads what is not counted.
pub fn serve<F, R>(watched: Option<Watched>, look: F) -> io::Result<impl Future<Output = Infallible>>
where
    F: Fn() -> R + Send + Sync + 'static,
    R: Future<Output = Vec<Series>> + Send + 'static,
{
    let opened = match watched {
        Some(Watched { entrance, folder }) => Some((entrance.open()?, Service { folder, look })),
        None => None,
    };
    Ok(async move {
        if let Some((callers, service)) = opened {
            // Should it end, the watcher reports the service as down, which is no reason for that to stop.
            _ = tonic::transport::Server::builder()
                .add_service(WatchServer::new(service))
                .serve_with_incoming(callers)
                .await;
        }
        std::future::pending().await
    })
}

#[tonic::async_trait]
impl<F, R> Watch for Service<F>
where
    F: Fn() -> R + Send + Sync + 'static,
    R: Future<Output = Vec<Series>> + Send + 'static,
{
    async fn read(&self, _: Request<ReadingRequest>) -> Result<Response<Reading>, Status> {
        let mut series = (self.look)().await;
        series.extend(counted().into_iter().chain(of_this_process()));
        if let Ok(disk) = rustix::fs::statvfs(&self.folder) {
            let bytes = |blocks: u64| blocks as f64 * disk.f_frsize as f64;
            series.push(DISK_SIZE.reading("", bytes(disk.f_blocks)));
            series.push(DISK_FREE.reading("", bytes(disk.f_bavail)));
        }
        Ok(Response::new(Reading { series }))
    }
}
