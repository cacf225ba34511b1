//! Boxes' skills and shared files, as folders of this machine: `libraries/<box>` in the storage folder.
//!
//! A box has its own mounted read-only. What is written here shows in it at once, and nothing in here is a box's work.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use rowhouse_contract::ids::BoxId;
use rowhouse_library::{Guard, Keeper, Shelf};

use crate::backend::Spec;

/// In the storage folder.
pub(crate) const FOLDER: &str = "libraries";

/// The name of a box's library in that folder. All maintenance boxes have the same empty one.
pub(crate) fn name(spec: &Spec) -> &str {
    if spec.maintains.is_some() { "none" } else { spec.id.as_str() }
}

type Shelves = HashMap<BoxId, Arc<tokio::sync::Mutex<Shelf>>>;

#[derive(Clone)]
pub(crate) struct Libraries {
    folder: PathBuf,
    /// They outlast their boxes' runs, so that a start copies only what has changed.
    shelves: Arc<Mutex<Shelves>>,
}

impl Libraries {
    pub(crate) fn open(storage: &Path) -> io::Result<Self> {
        let folder = storage.join(FOLDER);
        fs::create_dir_all(&folder).map(|()| Self { folder, shelves: Arc::default() })
    }

    pub(crate) fn of(&self, id: &BoxId) -> PathBuf {
        self.folder.join(id.as_str())
    }

    pub(crate) fn shown_to(&self, spec: &Spec) -> PathBuf {
        self.folder.join(name(spec))
    }

    pub(crate) fn forget(&self, id: &BoxId) {
        self.shelves().remove(id);
    }

    fn shelves(&self) -> MutexGuard<'_, Shelves> {
        self.shelves.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Keeper for Libraries {
    async fn work<T: Send + 'static>(
        &self,
        id: BoxId,
        job: impl FnOnce(&mut Shelf) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let new = Arc::new(tokio::sync::Mutex::new(Shelf::new(self.of(&id), Guard::Mount)));
        let shelf = self.shelves().entry(id).or_insert(new).clone();
        let mut shelf = shelf.lock_owned().await;
        tokio::task::spawn_blocking(move || job(&mut shelf)).await?
    }
}
