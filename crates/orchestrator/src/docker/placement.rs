//! Our folders and our user, as the engine knows them.
//!
//! A box runs as the orchestrator's own user. So the edge can dial its socket, it can dial the broker's, and its
//! home can be deleted, with no folder open to anyone else.

use std::path::{Path, PathBuf};

use bollard::models::MountPoint;
use rowhouse_contract::sockets::RunFolder;
use rowhouse_sandbox::Account;

use super::{Engine, Error, Outside, Survey, storage};

const CONTAINER_ID_DIGITS: usize = 64;

pub(super) struct Placement {
    pub(super) user: Account,
    pub(super) user_namespace: Option<String>,
    pub(super) homes: PathBuf,
    pub(super) libraries: PathBuf,
    pub(super) kit: PathBuf,
    pub(super) etc: PathBuf,
    pub(super) ways_in: PathBuf,
    pub(super) ways_out: PathBuf,
}

impl Placement {
    pub(super) async fn find(engine: &Engine, survey: &Survey, outside: &Outside) -> Result<Self, Error> {
        // An engine that does not know our container runs in it too, and sees what we see.
        let own = match &outside.container {
            Some(container) => engine.inspect(container).await?,
            None => None,
        };
        let (user, user_namespace) = match (&own, Account::current()) {
            // What such an engine calls root is the user who runs it, and it has no other name for that one.
            (None, _) if survey.rootless => (Account { uid: 0, gid: 0 }, None),
            (_, user) if user.is_root() => return Err(Error::Root),
            (None, user) => (user, survey.remaps_users.then(|| "host".to_owned())),
            (Some(own), user) => (user, own.host_config.as_ref().and_then(|host| host.userns_mode.clone())),
        };
        let place = |path: PathBuf| match &own {
            Some(own) => on_the_engine(&path, own.mounts.as_deref().unwrap_or_default())
                .ok_or(Error::NotOnVolume(path)),
            None => Ok(path),
        };
        let run = RunFolder::new(&outside.run);
        Ok(Self {
            user,
            user_namespace,
            homes: place(outside.storage.join("homes"))?,
            libraries: place(outside.storage.join(crate::libraries::FOLDER))?,
            kit: place(outside.storage.join(storage::KIT))?,
            etc: place(outside.storage.join(storage::ETC))?,
            ways_in: place(run.ways_in())?,
            ways_out: place(run.ways_out())?,
        })
    }
}

/// Where the engine has a path of a container with these mounts. Docker 20.10 cannot mount a part of a volume, but
/// it can bind one by this path.
fn on_the_engine(path: &Path, mounts: &[MountPoint]) -> Option<PathBuf> {
    let covering =
        mounts.iter().filter_map(|mount| Some((mount, path.strip_prefix(mount.destination.as_ref()?).ok()?)));
    let (mount, beneath) = covering.min_by_key(|(_, beneath)| beneath.components().count())?;
    let source = Path::new(mount.source.as_ref()?);
    source.is_absolute().then(|| source.join(beneath))
}

/// The id of the container that this process runs in.
pub fn own_container() -> Option<String> {
    container_in(&String::from_utf8_lossy(&std::fs::read("/proc/self/mountinfo").ok()?))
}

/// Docker and Podman mount `/etc/hostname` from a folder that is named for the container.
fn container_in(mountinfo: &str) -> Option<String> {
    let sources = mountinfo.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(3);
        fields.next().filter(|_| fields.next() == Some("/etc/hostname"))
    });
    let is_id =
        |name: &&str| name.len() == CONTAINER_ID_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    sources.flat_map(|source| source.split('/')).rfind(is_id).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_translated_by_the_innermost_mount_over_it() {
        let mounts = [("/data", "/v/all"), ("/data/run/in", "/v/in"), ("/data/tmp", "")];
        let mounts = mounts.map(|(at, from)| MountPoint {
            destination: Some(at.to_owned()),
            source: Some(from.to_owned()),
            ..MountPoint::default()
        });
        for (path, expected) in [
            ("/data/boxes/homes", Some("/v/all/boxes/homes")),
            ("/data/run/in", Some("/v/in")),
            ("/data/run/inner", Some("/v/all/run/inner")),
            ("/data/tmp/in", None),
            ("/database", None),
        ] {
            let found = on_the_engine(Path::new(path), &mounts);
            assert_eq!(found, expected.map(PathBuf::from), "{path}");
        }
    }

    #[test]
    fn a_container_is_known_by_where_its_host_name_comes_from() {
        let (id, other) = ("ab".repeat(32), "cd".repeat(32));
        let table = |source: &str| {
            format!(
                "1 0 8:1 /volumes/{other}/_data /data rw - ext4 /dev/a rw\n2 1 8:1 {source} /etc/hostname rw - ext4"
            )
        };
        for source in [
            format!("/var/lib/docker/containers/{id}/hostname"),
            format!("/volumes/{other}/_data/containers/{id}/hostname"),
            format!("/containers/storage/overlay-containers/{id}/userdata/hostname"),
        ] {
            assert_eq!(container_in(&table(&source)), Some(id.clone()));
        }
        assert_eq!(container_in(&table("/etc/hostname")), None);
    }
}
