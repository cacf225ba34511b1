//! Giving a file new contents, wholly or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{PERMISSION_BITS, metadata, require_regular};

const NEW_FILE_MODE: u32 = 0o644;

/// As many links in a row as the kernel follows.
const LINK_HOPS: usize = 40;

/// New contents, gathered beside the file that they will replace. Dropping it leaves the old file as it was.
pub(crate) struct Replacement {
    draft: NamedTempFile,
    target: PathBuf,
    mode: u32,
}

impl Replacement {
    /// Makes the folders that `path` needs. A link stays a link: the file that it points to is replaced.
    pub(crate) fn begin(path: &Path, mode: Option<u32>) -> io::Result<Self> {
        let target = follow_links(path);
        let old_mode = match metadata(&target) {
            Ok(old) => require_regular(&old).map(|()| old.mode())?,
            Err(error) if error.kind() == ErrorKind::NotFound => NEW_FILE_MODE,
            Err(error) => return Err(error),
        };
        if target.as_os_str().as_bytes().ends_with(b"/") {
            return Err(ErrorKind::IsADirectory.into());
        }
        let folder = folder_of(&target)?;
        make_folders(folder)?;
        let draft = tempfile::Builder::new().prefix(".rowhouse-draft-").tempfile_in(folder)?;
        Ok(Self { draft, target, mode: mode.unwrap_or(old_mode) & PERMISSION_BITS })
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.draft.as_file().write_all(bytes)
    }

    /// Returns once the new contents are on disk under the file's name.
    pub(crate) fn commit(self) -> io::Result<()> {
        self.draft.as_file().set_permissions(Permissions::from_mode(self.mode))?;
        self.draft.as_file().sync_all()?;
        self.draft.persist(&self.target)?;
        sync_name(&self.target)
    }
}

/// Unlike `canonicalize`, this also finds where a link to a file that is yet to be made points.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..LINK_HOPS {
        let Ok(next) = path.read_link() else { break };
        path.pop();
        path.push(next);
    }
    path
}

fn make_folders(folder: &Path) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.is_dir()).collect();
    for folder in missing.into_iter().rev() {
        match fs::create_dir(folder) {
            // Another upload may have made it meanwhile.
            Err(error) if !folder.is_dir() => return Err(error),
            _ => sync_name(folder)?,
        }
    }
    Ok(())
}

fn sync_name(path: &Path) -> io::Result<()> {
    File::open(folder_of(path)?)?.sync_all()
}

fn folder_of(path: &Path) -> io::Result<&Path> {
    path.parent().ok_or_else(|| ErrorKind::IsADirectory.into())
}
