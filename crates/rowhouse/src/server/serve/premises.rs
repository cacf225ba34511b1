//! A service's part of the data folder. It touches no other part, which may be read-only or absent.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{anyhow, bail};

use crate::data_folder::DataFolder;
use crate::server::site::{ServiceName, WATCHED};

/// Makes the folders that the service writes to, and keeps others of its kind out until the locks are dropped.
pub(super) fn occupy(service: ServiceName, data: &DataFolder, has_socket: bool) -> anyhow::Result<Vec<File>> {
    crate::server::restore::require_whole(data)?;
    let (own, run) = (service.folder_in(data), data.run());
    let links: &[&str] = match service {
        ServiceName::Edge | ServiceName::Watcher => &[],
        ServiceName::Orchestrator => &["in", "out"],
        ServiceName::Broker => &["out"],
    };
    let in_run =
        links.iter().copied().chain(has_socket.then_some(service.as_str())).map(|name| run.join(name));
    let for_watcher = (has_socket && WATCHED.contains(&service)).then(|| run.join(service.watch_folder()));
    for folder in [own.clone(), run.clone()].into_iter().chain(in_run).chain(for_watcher) {
        DirBuilder::new().mode(0o700).recursive(true).create(&folder).map_err(unusable(&folder))?;
    }

    let own_lock = File::open(&own).map_err(unusable(&own))?;
    // The services of `up` hold this one, and `up` does not start while anyone else does.
    let beside_up = File::open(run.join("services.lock")).ok();
    match own_lock.try_lock().and_then(|()| beside_up.iter().try_for_each(File::try_lock_shared)) {
        Ok(()) => Ok(beside_up.into_iter().chain([own_lock]).collect()),
        Err(TryLockError::WouldBlock) => bail!(
            "Another {service} is running on {}. Stop it first, or choose another folder with --data.",
            data.path().display()
        ),
        Err(TryLockError::Error(error)) => Err(unusable(&own)(error)),
    }
}

fn unusable(folder: &Path) -> impl Fn(io::Error) -> anyhow::Error {
    move |error| {
        anyhow!(
            "{} cannot be used: {error}. Mount a volume there that user {} may write to, or choose another data \
             folder with --data.",
            folder.display(),
            rustix::process::geteuid().as_raw()
        )
    }
}
