//! One thing in a home, held by a descriptor, so that no link is followed and no path is too long.
//!
//! A pod may have no capability that overrides a mode. But every file is ours, so one that denies its owner is
//! opened up for the length of one system call.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

const READ: u32 = 0o400;
const SEARCH: u32 = 0o100;
pub(super) const MODE_BITS: u32 = 0o7777;

/// In an overlay, marks a folder that was deleted and made anew, so that nothing of the image's shows through it.
pub(super) const OPAQUE: &str = "user.overlay.opaque";

/// Opened with `O_PATH`.
pub(super) struct Node(pub(super) File);

impl Node {
    pub(super) fn home(path: &Path) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(path, flags, Mode::empty())?.into()))
    }

    /// A link is given as itself.
    pub(super) fn child(&self, name: &[u8]) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        self.with_right(SEARCH, || Ok(Self(rustix::fs::openat(&self.0, name, flags, Mode::empty())?.into())))
    }

    pub(super) fn metadata(&self) -> io::Result<Metadata> {
        self.0.metadata()
    }

    /// Leads to this very thing, wherever it has been moved.
    pub(super) fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }

    /// Only for a plain file.
    pub(super) fn open(&self) -> io::Result<File> {
        self.with_right(READ, || File::open(self.path()))
    }

    pub(super) fn list(&self) -> io::Result<fs::ReadDir> {
        self.with_right(READ, || fs::read_dir(self.path()))
    }

    /// Only for a folder.
    pub(super) fn is_opaque(&self) -> bool {
        let read = || {
            let mut mark = [0; 1];
            Ok(rustix::fs::getxattr(self.path(), OPAQUE, &mut mark[..]).map(|_| mark)?)
        };
        self.with_right(READ, read).is_ok_and(|mark| mark == *b"y")
    }

    pub(super) fn set_mode(&self, mode: u32) -> io::Result<()> {
        fs::set_permissions(self.path(), Permissions::from_mode(mode))
    }

    fn mode(&self) -> io::Result<u32> {
        Ok(self.metadata()?.mode() & MODE_BITS)
    }

    fn with_right<T>(&self, right: u32, call: impl Fn() -> io::Result<T>) -> io::Result<T> {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            outcome => return outcome,
        }
        let mode = self.mode()?;
        self.set_mode(mode | right)?;
        let outcome = call();
        // A mode that the home's own box has set meanwhile stays.
        if self.mode()? == mode | right {
            self.set_mode(mode)?;
        }
        outcome
    }
}

/// Returns once all that was written to the home is on disk.
pub(super) fn sync(home: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(home)?)?)
}
