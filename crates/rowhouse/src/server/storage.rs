//! The database, the objects and the backups under `up`, whose edge has no network and sees only the folders that it is given.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use rowhouse_orchestrator::native::template::Template;
use rowhouse_sandbox::root::{Access, Entry};
use rowhouse_store::objects::Place;
use rowhouse_store::{Endpoint, Storage};
use tokio_util::task::AbortOnDropHandle;

use super::confinement::RUN_FOLDER;
use super::installation::Installation;
use super::relay::{self, Destination};

/// The folder of the relays' sockets, in the folder of all sockets.
pub(super) const RELAYS: &str = "storage";
const S3_SOCKET: &str = "s3.sock";

/// Where the edge has the folders that the settings `objects` and `backups` name.
const OBJECTS_FOLDER: &str = "/objects";
const BACKUPS_FOLDER: &str = "/backups";

/// Makes the ways by which the edge gets at its storage. They last until the result is dropped.
pub(super) fn provide(
    storage: &Storage,
    installation: &Installation,
    boxes_see: &Template,
) -> anyhow::Result<Vec<AbortOnDropHandle<()>>> {
    let (folder, mut relays) = (installation.data.run().join(RELAYS), Vec::new());
    let mut start = |what, socket: PathBuf, endpoint| {
        let destination = match endpoint {
            Endpoint::Tcp(address) => Destination::Tcp(address),
            Endpoint::Socket(path) => Destination::Socket(path),
        };
        relay::start(what, &socket, installation.account, destination).map(|relay| relays.push(relay))
    };
    if let Some(postgres) = &storage.database {
        start("PostgreSQL", postgres.socket_in(&folder), postgres.endpoint())?;
    }
    match &storage.objects {
        Place::Beside => {}
        Place::Folder(path) => prepare_folder("objects", path, installation, boxes_see)?,
        Place::Bucket(bucket) => start("S3", folder.join(S3_SOCKET), bucket.endpoint())?,
    }
    if let Some(path) = &storage.backups {
        prepare_folder("backups", path, installation, boxes_see)?;
    }
    Ok(relays)
}

/// The storage as the confined edge has it. What that takes is added to its `root`.
pub(super) fn confine(storage: &Storage, root: &mut Vec<Entry>) -> Storage {
    let relays = Path::new(RUN_FOLDER).join(RELAYS);
    let objects = match storage.objects.clone() {
        Place::Beside => Place::Beside,
        Place::Folder(path) => {
            root.push(Entry::host(OBJECTS_FOLDER, path, Access::Writable));
            Place::Folder(OBJECTS_FOLDER.into())
        }
        Place::Bucket(bucket) => Place::Bucket(bucket.through(relays.join(S3_SOCKET))),
    };
    root.extend(storage.backups.iter().map(|path| Entry::host(BACKUPS_FOLDER, path, Access::Writable)));
    let backups = storage.backups.as_ref().map(|_| BACKUPS_FOLDER.into());
    Storage { database: storage.database.clone().map(|postgres| postgres.through(relays)), objects, backups }
}

/// The folder must show the edge nothing of the other services, and must be out of sight of boxes.
fn prepare_folder(
    setting: &str,
    path: &Path,
    installation: &Installation,
    boxes_see: &Template,
) -> anyhow::Result<()> {
    let name = path.display();
    let unusable = |error: io::Error| {
        anyhow!(
            "The folder {name}, which `{setting}` names, cannot be made: {error}. Check the folder above it."
        )
    };
    let real = match path.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let above = path.parent().unwrap_or(path).canonicalize().map_err(unusable)?;
            above.join(path.file_name().unwrap_or_default())
        }
        other => other.map_err(unusable)?,
    };
    let data = &installation.data;
    let overlaps = |other: &PathBuf| real.starts_with(other) || other.starts_with(&real);
    ensure!(
        ![data.broker(), data.boxes(), data.run()].iter().any(overlaps),
        "`{setting}` names {name}, through which the edge would see other services' files. Choose a folder of its own."
    );
    let mut shown = boxes_see.entries.iter().filter_map(|entry| entry.source()?.canonicalize().ok());
    ensure!(
        real.starts_with(data.path()) || !shown.any(|folder| overlaps(&folder)),
        "`{setting}` names {name}, which every box can read. Choose a folder outside /usr and those in `show`."
    );
    if !fs::exists(&real).map_err(unusable)? {
        let account = installation.account;
        DirBuilder::new().mode(0o700).create(&real).map_err(unusable)?;
        std::os::unix::fs::lchown(&real, Some(account.uid), Some(account.gid)).map_err(unusable)?;
    }
    Ok(())
}
