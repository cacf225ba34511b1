//! Taking a data folder into use: its lock, its subfolders, the account that owns them, and its cgroup.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use rowhouse_contract::sockets::RunFolder;
use rowhouse_sandbox::Account;
use rowhouse_sandbox::cgroups::Claim;

use super::site::WATCHED;
use super::storage::RELAYS;
use crate::data_folder::DataFolder;

/// Who the services and boxes run as when root starts them on a folder of its own. Neither distributions
/// nor systemd hand out this number, and it fits in the 65,536 ids that a container may have.
const UNPRIVILEGED: Account = Account { uid: 65_530, gid: 65_530 };

/// How long the services of an `up` that was killed get to notice and stop.
const PREDECESSOR_WAIT: Duration = Duration::from_secs(30);

/// Set when `up` has been started again inside a scope, so that it does so only once.
const IN_SCOPE: &str = "ROWHOUSE_IN_SCOPE";

/// Among the sockets.
const UP_LOCK: &str = "up.lock";
const SERVICES_LOCK: &str = "services.lock";
pub(super) const LOCKS: [&str; 2] = [UP_LOCK, SERVICES_LOCK];

pub(super) struct Installation {
    pub(super) data: DataFolder,
    pub(super) account: Account,
    /// The same for as long as the folder exists, and different for a copy of it.
    pub(super) id: String,
    /// Every service holds this lock too, so it is free only when the last of them has gone.
    pub(super) services_lock: File,
    pub(super) cgroup: Claim,
    _lock: File,
}

impl Installation {
    pub(super) fn open(path: &Path) -> anyhow::Result<Self> {
        let unusable = |error: io::Error| {
            anyhow!(
                "The data folder {} cannot be used: {error}. Check its permissions and its disk, or choose another \
                 with --data.",
                path.display()
            )
        };
        private_folder().recursive(true).create(DataFolder::new(path).run()).map_err(unusable)?;
        let data = DataFolder::new(path.canonicalize().map_err(unusable)?);
        let Some(lock) = try_lock(&data.run().join(UP_LOCK)).map_err(unusable)? else {
            let address =
                data.operator_access().map(|access| format!(", at {}", access.url)).unwrap_or_default();
            bail!(
                "Rowhouse is already running on {}{address}. Use that one, stop it first, or choose another folder \
                 with --data.",
                path.display()
            );
        };
        let services_lock = outwait_predecessor(&data.run().join(SERVICES_LOCK)).map_err(unusable)?;
        super::restore::require_whole(&data)?;

        let folder = fs::metadata(data.path()).map_err(unusable)?;
        let account = account_for(&folder);
        let sockets = ["edge", "orchestrator", "broker", "watcher", "in", "out", RELAYS]
            .map(|name| data.run().join(name));
        let for_watcher = WATCHED.map(|service| data.run().join(service.watch_folder()));
        for folder in [data.edge(), data.broker(), data.boxes()].iter().chain(&sockets).chain(&for_watcher) {
            if owner_of_service_folder(folder, account).map_err(unusable)? != account.uid {
                bail!(
                    "{} belongs to another user, so Rowhouse could not use it. Start Rowhouse as that user, or run \
                     `chown -hR {}:{} {}`.",
                    folder.display(),
                    account.uid,
                    account.gid,
                    data.path().display()
                );
            }
        }

        let bundle =
            File::options().append(true).create(true).open(RunFolder::new(data.run()).trust_bundle());
        bundle.and_then(|file| fchown(file, Some(account.uid), None)).map_err(unusable)?;

        let id = format!("{:x}-{:x}", folder.dev(), folder.ino());
        let cgroup = Claim::take(&format!("rowhouse-{id}"), account);
        Ok(Self { data, account, id, services_lock, cgroup, _lock: lock })
    }

    /// Makes a folder for the services, if it is not there.
    pub(super) fn service_folder(&self, folder: &Path) -> io::Result<()> {
        owner_of_service_folder(folder, self.account).map(drop)
    }

    /// The file alone is shown to the broker, which therefore cannot put a link in its place.
    pub(super) fn trust_bundle(&self) -> PathBuf {
        RunFolder::new(self.data.run()).trust_bundle()
    }

    /// A file with this very program in it that the account may run. That is the file that we were started
    /// from, unless it has been replaced since or only root may run it.
    pub(super) fn program(&self) -> io::Result<PathBuf> {
        let (running, path) = (fs::metadata("/proc/self/exe")?, std::env::current_exe()?);
        let unchanged =
            fs::metadata(&path).is_ok_and(|file| (file.dev(), file.ino()) == (running.dev(), running.ino()));
        if unchanged && (running.uid() == self.account.uid || running.mode() & 0o005 == 0o005) {
            return Ok(path);
        }
        let copy = self.data.run().join("rowhouse");
        let mut draft = tempfile::NamedTempFile::new_in(self.data.run())?;
        io::copy(&mut File::open("/proc/self/exe")?, &mut draft)?;
        draft.as_file().set_permissions(fs::Permissions::from_mode(0o555))?;
        draft.persist(&copy)?;
        Ok(copy)
    }
}

/// Under cgroup v2 a login session's cgroup is not ours to divide, but systemd gives anyone one that is. If
/// that is needed and possible, this runs the present command again inside such a scope and does not return.
pub(super) fn move_to_own_scope_if_needed() {
    let trial = format!("rowhouse-trial-{}", std::process::id());
    if std::env::var_os(IN_SCOPE).is_some() || !Claim::take(&trial, Account::current()).wants_delegation() {
        return;
    }
    let in_scope = |flags: &[&str]| {
        let mut command = Command::new("systemd-run");
        command.args((!Account::current().is_root()).then_some("--user")).args(flags);
        command.args(["--scope", "--quiet", "--collect", "--property=Delegate=yes", "--"]);
        command
    };
    let works = |flags: &&[&str]| {
        let trial = in_scope(flags).arg("true").stdin(Stdio::null()).stderr(Stdio::null()).status();
        trial.is_ok_and(|status| status.success())
    };
    // A newer systemd would take a `$` in a setting for a variable, and one before 254 does not know the flag.
    let flags = [&["--expand-environment=no"][..], &[]].into_iter().find(works);
    if let (Some(flags), Ok(program)) = (flags, std::env::current_exe()) {
        // Should this fail after all, the limits are reported as not enforced.
        _ = in_scope(flags).arg(program).args(std::env::args_os().skip(1)).env(IN_SCOPE, "1").exec();
    }
}

/// Who the services run as on a data folder.
pub(super) fn account_for(folder: &fs::Metadata) -> Account {
    match Account::current() {
        account if !account.is_root() => account,
        _ if folder.uid() == 0 => UNPRIVILEGED,
        _ => Account {
            uid: folder.uid(),
            gid: if folder.gid() == 0 { UNPRIVILEGED.gid } else { folder.gid() },
        },
    }
}

fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

/// Makes the folder for `account` if it is not there.
fn owner_of_service_folder(folder: &Path, account: Account) -> io::Result<u32> {
    match private_folder().create(folder) {
        Ok(()) => std::os::unix::fs::lchown(folder, Some(account.uid), Some(account.gid))?,
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        Err(error) => return Err(error),
    }
    Ok(fs::metadata(folder)?.uid())
}

fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().append(true).create(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn outwait_predecessor(lock: &Path) -> io::Result<File> {
    let deadline = Instant::now() + PREDECESSOR_WAIT;
    while Instant::now() < deadline {
        if let Some(lock) = try_lock(lock)? {
            return Ok(lock);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Err(io::Error::other("a process of an earlier `rowhouse up` still uses it"))
}
