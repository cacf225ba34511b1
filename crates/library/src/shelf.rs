//! The folder that is one box's library, kept in step with the bundles that the box is to have.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rowhouse_contract::proto::BundleVersion;
use sha2::{Digest, Sha256};

use crate::archive::each_file;
use crate::files::PATH_DEPTH;
use crate::{BUNDLE_FILES, Refusal, SHARED, SKILLS};

/// Beside the bundles, whose names have no dot: one that is being unpacked, and one that it has replaced.
const COMING: &str = ".coming";
const GOING: &str = ".going";

/// What keeps a box from changing its library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    /// The box sees the folder through a read-only mount.
    Mount,
    /// Only modes, which the box can change. So each bundle is looked over, and put again if it was touched.
    Modes,
}

/// It remembers what it has put there, and trusts nothing else that it finds.
pub struct Shelf {
    root: PathBuf,
    guard: Guard,
    /// By folder.
    placed: HashMap<String, Placed>,
}

#[derive(PartialEq)]
struct Placed {
    version: String,
    fingerprint: u64,
}

impl Shelf {
    /// `root` must exist.
    pub fn new(root: PathBuf, guard: Guard) -> Self {
        Self { root, guard, placed: HashMap::new() }
    }

    /// Removes all but `wanted`, and gives the folders of those that are yet to be put.
    pub fn keep(&mut self, wanted: &[BundleVersion]) -> io::Result<Vec<String>> {
        remove_all_but(&self.root, |name, path| [SKILLS, SHARED].contains(&name) && is_folder(path))?;
        let folders: BTreeSet<&str> = wanted.iter().map(|bundle| bundle.folder.as_str()).collect();
        self.placed.retain(|folder, _| folders.contains(folder.as_str()));
        for kind in [SKILLS, SHARED] {
            let path = self.root.join(kind);
            fs::create_dir_all(&path)?;
            set_mode(&path, 0o755)?;
            remove_all_but(&path, |name, _| folders.contains(format!("{kind}/{name}").as_str()))?;
        }
        Ok(wanted.iter().filter(|bundle| !self.has(bundle)).map(|bundle| bundle.folder.clone()).collect())
    }

    /// No program sees a bundle half unpacked.
    pub fn put(&mut self, bundle: &BundleVersion, zip: &[u8]) -> io::Result<()> {
        let is_name = |name: &str| !name.is_empty() && !name.contains(['/', '.']);
        let parts = bundle.folder.split_once('/');
        let (kind, name) = parts
            .filter(|(kind, name)| [SKILLS, SHARED].contains(kind) && is_name(name))
            .ok_or_else(|| io::Error::other("no bundle has such a folder"))?;
        if hex::encode(Sha256::digest(zip)) != bundle.version {
            return Err(io::Error::other("a bundle did not arrive whole"));
        }
        if self.has(bundle) {
            return Ok(());
        }
        let [coming, going, place] = [COMING, GOING, name].map(|name| self.root.join(kind).join(name));
        remove(&coming)?;
        remove(&going)?;
        self.unpack(zip, &coming)?;
        self.placed.remove(&bundle.folder);
        unless_gone(fs::rename(&place, &going))?;
        fs::rename(&coming, &place)?;
        let placed = Placed { version: bundle.version.clone(), fingerprint: self.fingerprint(&place)? };
        self.placed.insert(bundle.folder.clone(), placed);
        remove(&going)
    }

    fn has(&self, bundle: &BundleVersion) -> bool {
        self.placed.get(&bundle.folder).is_some_and(|placed| {
            placed.version == bundle.version
                && self.fingerprint(&self.root.join(&bundle.folder)).ok() == Some(placed.fingerprint)
        })
    }

    fn unpack(&self, zip: &[u8], into: &Path) -> io::Result<()> {
        let writable = if self.guard == Guard::Mount { 0o200 } else { 0 };
        fs::create_dir(into)?;
        let mut folders = BTreeSet::from([into.to_owned()]);
        each_file(zip, |path, content, executable| {
            let path = into.join(path);
            let above = path.ancestors().skip(1).take_while(|folder| *folder != into);
            folders.extend(above.map(Path::to_owned));
            fs::create_dir_all(path.parent().unwrap_or(into))?;
            io::copy(content, &mut File::create_new(&path)?)?;
            set_mode(&path, writable | if executable { 0o555 } else { 0o444 })
        })?;
        folders.iter().try_for_each(|folder| set_mode(folder, writable | 0o555))
    }

    /// It differs once anything in the folder was changed, as no program can set a file's `ctime`.
    fn fingerprint(&self, folder: &Path) -> io::Result<u64> {
        let (mut marks, mut waiting) = (BTreeMap::new(), vec![folder.to_owned()]);
        while let Some(path) = waiting.pop() {
            let it = path.symlink_metadata()?;
            if it.is_dir() && self.guard == Guard::Modes {
                let room = (BUNDLE_FILES * PATH_DEPTH).saturating_sub(marks.len() + waiting.len());
                for entry in fs::read_dir(&path)?.take(room) {
                    waiting.push(entry?.path());
                }
            }
            marks.insert(path, (it.ino(), it.mode(), it.len(), it.ctime(), it.ctime_nsec()));
        }
        let mut hasher = DefaultHasher::new();
        marks.hash(&mut hasher);
        Ok(hasher.finish())
    }
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        Self::other(refusal)
    }
}

fn remove_all_but(folder: &Path, stays: impl Fn(&str, &Path) -> bool) -> io::Result<()> {
    fs::read_dir(folder)?.try_for_each(|entry| {
        let entry = entry?;
        let path = entry.path();
        if stays(&entry.file_name().to_string_lossy(), &path) { Ok(()) } else { remove(&path) }
    })
}

/// Whatever its modes are, and without following a link.
fn remove(path: &Path) -> io::Result<()> {
    if !is_folder(path) {
        return unless_gone(fs::remove_file(path));
    }
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        set_mode(&folder, 0o700)?;
        let entries = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        folders.extend(entries.filter(|path| is_folder(path)));
    }
    fs::remove_dir_all(path)
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

fn unless_gone(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
