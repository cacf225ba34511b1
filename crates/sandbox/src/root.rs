//! Building a root file system that holds only what is listed.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags};
use rustix::mount::{MountFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags};
use serde::{Deserialize, Serialize};

use crate::step::{Result, Step};
use crate::syscalls::add_mount_attributes;

/// The new root is put together on top of this folder, which every Linux has. All sources are opened
/// before it is covered.
const STAGE: &str = "/proc";

/// One thing in a root. `at` is its absolute path there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub at: PathBuf,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// A file or folder of the host, with the mounts beneath it.
    Host(PathBuf, Access),
    /// The same, read-only, and left out if the host does not have it.
    HostIfPresent(PathBuf),
    /// Covers a folder of an earlier entry with an empty one, if it exists. Later entries may fill that.
    Hidden,
    Folder,
    File(String),
    Link(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    ReadOnly,
    Writable,
    Device,
}

impl Entry {
    pub fn new(at: impl Into<PathBuf>, content: Content) -> Self {
        Self { at: at.into(), content }
    }

    pub fn host(at: impl Into<PathBuf>, from: impl Into<PathBuf>, access: Access) -> Self {
        Self::new(at, Content::Host(from.into(), access))
    }

    /// The same entry, in a tree that begins at `folder`.
    pub fn beneath(self, folder: &Path) -> Self {
        Self { at: join(folder, &self.at), content: self.content }
    }

    /// The host path that this entry shows.
    pub fn source(&self) -> Option<&Path> {
        match &self.content {
            Content::Host(from, _) | Content::HostIfPresent(from) => Some(from),
            _ => None,
        }
    }
}

/// `path`, which is absolute, in a tree that begins at `folder`.
pub(crate) fn join(folder: &Path, path: &Path) -> PathBuf {
    folder.join(path.strip_prefix("/").unwrap_or(path))
}

/// Builds a read-only root of `entries`, in order, and moves this process into it.
pub(crate) fn enter(entries: &[Entry]) -> Result<()> {
    let sources = entries.iter().map(open_source).collect::<Result<Vec<_>>>()?;
    mount_tmpfs(Path::new(STAGE), "mode=755")?;
    let mut our_own = vec![open_path(Path::new(STAGE)).step("open the new root")?];
    for (entry, source) in entries.iter().zip(sources) {
        place(entry, source, &mut our_own).step(format_args!("put {} in place", entry.at.display()))?;
    }
    for mount in our_own {
        add_mount_attributes(mount, libc::MOUNT_ATTR_RDONLY, false).step("make the new root read-only")?;
    }
    pivot(Path::new(STAGE))
}

fn open_source(entry: &Entry) -> Result<Option<OwnedFd>> {
    match &entry.content {
        Content::HostIfPresent(from) if !from.exists() => Ok(None),
        Content::HostIfPresent(from) => detached_copy(from, Access::ReadOnly).map(Some),
        Content::Host(from, access) => detached_copy(from, *access).map(Some),
        _ => Ok(None),
    }
}

/// Adds to `our_own` a file system that it makes, which stays writable until all is in place.
fn place(entry: &Entry, source: Option<OwnedFd>, our_own: &mut Vec<OwnedFd>) -> io::Result<()> {
    let at = join(Path::new(STAGE), &entry.at);
    let make_parent = || at.parent().map_or(Ok(()), fs::create_dir_all);
    match (&entry.content, source) {
        (_, Some(source)) => {
            let source = fs::File::from(source);
            if source.metadata()?.is_dir() {
                fs::create_dir_all(&at)?;
            } else if !at.exists() {
                make_parent()?;
                fs::write(&at, "")?;
            }
            attach(&source.into(), &at)
        }
        (Content::Host(..) | Content::HostIfPresent(_), None) => Ok(()),
        (Content::Hidden, None) => hide(&at).map(|cover| our_own.extend(cover)),
        (Content::Folder, None) => fs::create_dir_all(&at),
        (Content::File(text), None) => make_parent().and_then(|()| fs::write(&at, text)),
        (Content::Link(to), None) => make_parent().and_then(|()| std::os::unix::fs::symlink(to, &at)),
    }
}

fn hide(at: &Path) -> io::Result<Option<OwnedFd>> {
    match fs::symlink_metadata(at) {
        Ok(found) if found.is_dir() => {
            mount_tmpfs(at, "mode=755").map_err(io::Error::other)?;
            open_path(at).map(Some)
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        // A link holds nothing but a path, which leads nowhere unless its target is shown too.
        _ => Ok(None),
    }
}

/// A copy of the mounts at `from` that is not yet attached anywhere.
fn detached_copy(from: &Path, access: Access) -> Result<OwnedFd> {
    let attributes = libc::MOUNT_ATTR_NOSUID
        | match access {
            Access::ReadOnly => libc::MOUNT_ATTR_NODEV | libc::MOUNT_ATTR_RDONLY,
            Access::Writable => libc::MOUNT_ATTR_NODEV,
            // A device can still be written; its mode and times cannot.
            Access::Device => libc::MOUNT_ATTR_RDONLY,
        };
    let copy = copy_of(from)?;
    add_mount_attributes(&copy, attributes, true).step(format_args!("restrict {}", from.display()))?;
    Ok(copy)
}

/// The same, with the restrictions that they have and no more.
pub(crate) fn copy_of(from: &Path) -> Result<OwnedFd> {
    let flags =
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    rustix::mount::open_tree(CWD, from, flags).step(format_args!("mount {}", from.display()))
}

/// The mounts beneath it stay as they are.
pub(crate) fn make_read_only(mount: &Path) -> Result<()> {
    let changed = open_path(mount).and_then(|it| add_mount_attributes(it, libc::MOUNT_ATTR_RDONLY, false));
    changed.step(format_args!("make {} read-only", mount.display()))
}

pub(crate) fn attach(copy: &OwnedFd, at: &Path) -> io::Result<()> {
    Ok(rustix::mount::move_mount(copy, "", CWD, at, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

fn open_path(path: &Path) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)
}

pub(crate) fn bind(from: &Path, at: &Path, access: Access) -> Result<()> {
    attach(&detached_copy(from, access)?, at).step(format_args!("mount {}", at.display()))
}

pub(crate) fn mount_tmpfs(at: &Path, options: &str) -> Result<()> {
    mount_new("tmpfs", at, MountFlags::NODEV, options)
}

pub(crate) fn mount_new(kind: &str, at: &Path, flags: MountFlags, options: &str) -> Result<()> {
    let step = format!("mount {kind} at {}", at.display());
    let options = std::ffi::CString::new(options).step(&step)?;
    rustix::mount::mount(kind, at, kind, flags | MountFlags::NOSUID, options.as_c_str()).step(&step)
}

/// Makes the mount at `new_root` the root, and lets go of the old one.
pub(crate) fn pivot(new_root: &Path) -> Result<()> {
    std::env::set_current_dir(new_root).step("enter the new root")?;
    // This stacks the old root on top of the new one, from where it is then taken off.
    rustix::process::pivot_root(".", ".").step("pivot to the new root")?;
    rustix::mount::unmount(".", UnmountFlags::DETACH).step("let go of the old root")?;
    std::env::set_current_dir("/").step("enter the new root")
}
