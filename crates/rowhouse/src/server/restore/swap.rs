//! The new folder that a restore fills, and putting it in the place of the old.
//!
//! Both lie inside the data folder, which may be a disk of its own, and which keeps its settings and its owner. So the
//! swap is several renames, and a mark keeps a server from starting between the first and the last.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use rowhouse_sandbox::Account;

use crate::data_folder::DataFolder;
use crate::server::installation::{self, LOCKS};

const DRAFT: &str = "restoring";
const MARK: &str = "restore-unfinished";
const KEPT: &str = "before-restore-";

/// Unless it is swapped in, it is removed.
pub(super) struct Draft {
    data: DataFolder,
    folder: DataFolder,
    account: Account,
    /// The data folder was not there before.
    is_made: bool,
    _only_restore: File,
}

fn parts(data: &DataFolder) -> [PathBuf; 3] {
    [data.edge(), data.broker(), data.boxes()]
}

/// For a server that is about to start.
pub(in crate::server) fn require_whole(data: &DataFolder) -> Result<()> {
    let folder = data.path().display();
    ensure!(
        !data.path().join(MARK).exists(),
        "A `rowhouse restore` into {folder} was cut short. Run it again."
    );
    Ok(())
}

pub(super) fn require_usable(data: &DataFolder) -> Result<()> {
    keep_servers_out(data).map(drop)
}

/// `up` locks two files, and a service that runs by itself locks its folder.
fn keep_servers_out(data: &DataFolder) -> Result<Vec<File>> {
    let mut locks = Vec::new();
    for path in LOCKS.map(|name| data.run().join(name)).into_iter().chain(parts(data)) {
        match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            file => locks.push(locked(file, data, "Rowhouse is running on")?),
        }
    }
    Ok(locks)
}

fn locked(file: io::Result<File>, data: &DataFolder, otherwise: &str) -> Result<File> {
    let file = file.map_err(unusable(data))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(unusable(data)(error)),
        Err(TryLockError::WouldBlock) => Err(anyhow!(
            "{otherwise} {}, so nothing was changed. Stop it first, or name another folder with --data.",
            data.path().display()
        )),
    }
}

fn unusable(data: &DataFolder) -> impl Fn(io::Error) -> anyhow::Error {
    move |error| {
        anyhow!(
            "{} cannot be restored into: {error}. Check its permissions and its disk, or name another with --data.",
            data.path().display()
        )
    }
}

fn make_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

impl Draft {
    pub(super) fn begin(data: &DataFolder) -> Result<Self> {
        let is_made = !data.path().exists();
        make_folder(data.path()).map_err(unusable(data))?;
        let _only_restore = locked(File::open(data.path()), data, "Another restore is filling")?;
        let account = installation::account_for(&fs::metadata(data.path()).map_err(unusable(data))?);
        let folder = DataFolder::new(data.path().join(DRAFT));
        // One that was interrupted has left it.
        match fs::remove_dir_all(folder.path()) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(unusable(data)(error)),
            _ => {}
        }
        let draft = Self { data: data.clone(), folder, account, is_made, _only_restore };
        parts(&draft.folder).iter().try_for_each(|part| make_folder(part)).map_err(unusable(data))?;
        Ok(draft)
    }

    pub(super) fn folder(&self) -> &DataFolder {
        &self.folder
    }

    /// What root has written must be the services' own. No link is followed.
    pub(super) fn give_away(&self, path: &Path) -> io::Result<()> {
        if !Account::current().is_root() {
            return Ok(());
        }
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                self.give_away(&entry.path())?;
            } else {
                lchown(entry.path(), Some(self.account.uid), Some(self.account.gid))?;
            }
        }
        lchown(path, Some(self.account.uid), Some(self.account.gid))
    }

    /// Gives the folder in which what was there before is kept, if anything was.
    pub(super) fn swap(self) -> Result<Option<PathBuf>> {
        let unusable = unusable(&self.data);
        self.give_away(self.folder.path()).map_err(&unusable)?;
        rustix::fs::syncfs(&self._only_restore).map_err(|error| unusable(error.into()))?;
        self.make_locks().map_err(&unusable)?;
        let _locks = keep_servers_out(&self.data)?;
        self.rename_all().map_err(|error| anyhow!("{} Then run the restore again.", unusable(error)))
    }

    /// As `up` would make them, when the data folder's owner runs it.
    fn make_locks(&self) -> io::Result<()> {
        let (owner, run) = (fs::metadata(self.data.path())?.uid(), self.data.run());
        let owner = Account::current().is_root().then_some(owner);
        make_folder(&run)?;
        lchown(&run, owner, None)?;
        for lock in LOCKS.map(|name| run.join(name)) {
            match File::create_new(&lock) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => made.and_then(|_| lchown(&lock, owner, None))?,
            }
        }
        Ok(())
    }

    fn rename_all(&self) -> io::Result<Option<PathBuf>> {
        let (top, mark) = (self.data.path(), self.data.path().join(MARK));
        let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ").to_string();
        let kept = DataFolder::new(top.join(format!("{KEPT}{now}")));
        let was_whole = !mark.exists();
        File::create(&mark)?;
        File::open(top)?.sync_all()?;
        let mut has_moved = false;
        for (old, aside) in
            parts(&self.data).iter().zip(parts(&kept)).filter(|(old, _)| old.symlink_metadata().is_ok())
        {
            if let Err(error) = make_folder(kept.path()).and_then(|()| fs::rename(old, aside)) {
                // As when the part is a mount point. The old installation is then as it was.
                if was_whole && !has_moved {
                    _ = fs::remove_dir(kept.path());
                    fs::remove_file(&mark)?;
                }
                return Err(error);
            }
            has_moved = true;
        }
        for (new, place) in parts(&self.folder).iter().zip(parts(&self.data)) {
            fs::rename(new, place)?;
        }
        File::open(top)?.sync_all()?;
        fs::remove_file(&mark)?;
        File::open(top)?.sync_all()?;
        Ok(has_moved.then(|| kept.path().to_owned()))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(self.folder.path());
        if self.is_made {
            // Only if it is empty.
            _ = fs::remove_dir(self.data.path());
        }
    }
}
