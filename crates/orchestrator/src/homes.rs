//! Homes as folders of this machine: `homes/<box>` in the storage folder, and `trash/` while they are deleted.
//!
//! An overlay is a home too. It holds one folder, which is named for the image that it lies on.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::Fault;
use sha2::{Digest, Sha256};

use crate::backend::{Failure, Progress, Spec};
use crate::libraries::Libraries;
use crate::trash::Trash;

pub(crate) struct Homes {
    folder: PathBuf,
    /// Each goes when its box's home does.
    pub(crate) libraries: Libraries,
    trash: Trash,
}

impl Homes {
    pub(crate) fn open(storage: &Path) -> io::Result<Self> {
        let folder = storage.join("homes");
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, libraries: Libraries::open(storage)?, trash: Trash::open(storage.join("trash"))? })
    }

    pub(crate) fn of(&self, id: &BoxId) -> PathBuf {
        self.folder.join(id.as_str())
    }

    /// If that cannot be told, the start says why.
    pub(crate) fn has(&self, id: &BoxId) -> bool {
        fs::exists(self.of(id)).unwrap_or(true)
    }

    /// `None` unless the box has root.
    pub(crate) fn overlay_for(&self, spec: &Spec) -> Option<PathBuf> {
        Some(self.of(&spec.id.overlay()).join(hex::encode(Sha256::digest(spec.overlay_on()?))))
    }

    /// Comes before a start. It makes the overlay that the box needs, and deletes one that it had on another image or
    /// has no root for: half of one system on top of another would break in ways that nobody could explain.
    pub(crate) fn fit_overlay(&self, spec: &Spec, progress: &Progress) -> io::Result<()> {
        let (home, wanted) = (self.of(&spec.id.overlay()), self.overlay_for(spec));
        if wanted.is_some() {
            prepare(&home)?;
        }
        let mut obsolete = Vec::new();
        match fs::read_dir(&home) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            _ if wanted.is_none() => obsolete.push(home),
            entries => {
                for entry in entries? {
                    let entry = entry?;
                    // What is hidden belongs to a restore.
                    let is_overlay =
                        entry.file_type()?.is_dir() && !entry.file_name().as_bytes().starts_with(b".");
                    obsolete.extend(
                        Some(entry.path()).filter(|path| is_overlay && Some(path) != wanted.as_ref()),
                    );
                }
            }
        }
        if !obsolete.is_empty() {
            obsolete.iter().try_for_each(|folder| self.trash.take(folder))?;
            self.trash.empty_meanwhile();
            tracing::info!(id = %spec.id, "a box's overlay no longer fits, and is deleted");
            let news = "The box has another image or no longer has root, so what was installed outside its home is gone.";
            progress.send_replace(news.to_owned());
        }
        wanted.as_deref().map_or(Ok(()), rowhouse_sandbox::image::prepare_overlay)
    }

    /// No process of the box may be left.
    pub(crate) async fn remove(&self, id: &BoxId) -> Result<(), Failure> {
        let removed = async {
            self.libraries.forget(id);
            self.trash.take(&self.libraries.of(id))?;
            self.trash.take(&self.of(id))?;
            self.trash.empty().await
        };
        removed.await.map_err(|error| {
            let cause = format!("The box was not removed: could not delete its home: {error}.");
            Failure::new(
                Fault::new(cause, "Ask the operator to check the data folder, and try again."),
                error,
            )
        })
    }

    /// Goes on with what an earlier orchestrator was deleting.
    pub(crate) fn finish_removals(&self) {
        self.trash.empty_meanwhile();
    }
}

pub(crate) fn prepare(home: &Path) -> io::Result<()> {
    fs::create_dir_all(home)?;
    // A box can change its home's mode, and so lock itself out until its next start.
    fs::set_permissions(home, Permissions::from_mode(0o700))
}
