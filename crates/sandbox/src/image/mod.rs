//! A box's root, made of an image with an overlay on it.
//!
//! Strangers wrote the image and the box wrote its overlay, so any path in either may be a link. None is therefore
//! looked at before the pivot, and all that we write is written while the root holds nothing else: a link can lead only
//! to another of the box's own files.

mod accounts;
mod additions;

use std::ffi::CString;
use std::fs::{self, Permissions};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags};
use rustix::mount::MountFlags;
use serde::{Deserialize, Serialize};

pub use self::additions::{Addition, Made};
use crate::privileges::Account;
use crate::root;
use crate::step::{Result, Step};

/// In an overlay's folder: what has changed, and the kernel's room to work in.
pub const UPPER: &str = "upper";
pub const WORK: &str = "work";

/// Without a lasting overlay, this much memory holds our additions.
const PASSING_OVERLAY: &str = "mode=700,size=8m";

#[derive(Debug, Serialize, Deserialize)]
pub struct Image {
    /// The root file system. Boxes share it, and none can change it.
    pub files: PathBuf,
    /// A folder with [`UPPER`] and [`WORK`]. With it the box's account is root, and may change any file of the image.
    pub overlay: Option<PathBuf>,
    pub additions: Vec<Addition>,
    /// Further files of the template that it has, read-only: each path there, and its path here.
    pub from_template: Vec<(PathBuf, PathBuf)>,
}

impl Image {
    /// Moves this process into the image, and takes along the `mounts`: each is a path at present, and its path there.
    /// `stage` is any folder that may be covered.
    pub(crate) fn enter(&self, stage: &Path, mounts: &[(PathBuf, &Path)], account: Account) -> Result<()> {
        let copies = mounts.iter().map(|(from, _)| root::copy_of(from)).collect::<Result<Vec<_>>>()?;
        root::pivot(&self.mount(stage)?)?;

        // A box must start on a full disk and on an image that has a file where we expect a folder, to be put right.
        for addition in &self.additions {
            _ = addition.put_in_place();
        }
        _ = accounts::name(account);

        for ((_, at), copy) in mounts.iter().zip(copies) {
            attach(copy, at).step(format_args!("mount {} in the image", at.display()))?;
        }
        if self.overlay.is_none() {
            root::make_read_only(Path::new("/"))?;
        }
        Ok(())
    }

    /// Gives the mount point.
    fn mount(&self, stage: &Path) -> Result<PathBuf> {
        let lower = open_folder(CWD, &self.files).step("open the image")?;
        root::mount_tmpfs(stage, PASSING_OVERLAY)?;
        let at = stage.join("root");
        fs::create_dir(&at).and_then(|()| prepare_overlay(stage)).step("make room for the image")?;

        let overlay = open_folder(CWD, self.overlay.as_deref().unwrap_or(stage)).step("open the overlay")?;
        let [upper, work] = [UPPER, WORK].map(|name| open_folder(&overlay, Path::new(name)));
        let (upper, work) = (upper.step("open the overlay")?, work.step("open the overlay")?);
        // By descriptor, since a path would need escaping, and would be there for the box to read.
        let [lower, upper, work] =
            [&lower, &upper, &work].map(|it| format!("/proc/self/fd/{}", it.as_raw_fd()));
        // With no index and no inode numbers in it, an overlay fits any copy of its image.
        let options =
            format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,index=off,xino=off");
        let step = "lay an overlay on the image, which takes the kernel's `overlay` module and a data folder on a local \
                    file system such as ext4, XFS or Btrfs";
        let (options, flags) = (CString::new(options).step(step)?, MountFlags::NOSUID | MountFlags::NODEV);
        rustix::mount::mount("overlay", &at, "overlay", flags, options.as_c_str()).step(step)?;
        Ok(at)
    }
}

/// Makes what [`Image::overlay`] must hold. No box may be running on it.
pub fn prepare_overlay(folder: &Path) -> io::Result<()> {
    // The mode of the upper folder is that of the box's `/`, which root can close.
    for (at, mode) in [(folder, 0o700), (&folder.join(UPPER), 0o755), (&folder.join(WORK), 0o700)] {
        make_real_folder(at)?;
        fs::set_permissions(at, Permissions::from_mode(mode))?;
    }
    Ok(())
}

fn open_folder(from: impl std::os::fd::AsFd, path: &Path) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat(from, path, flags, Mode::empty())
}

/// Whatever is in the way gives way. A link on the path would put the mount elsewhere, or on top of an earlier one.
fn attach(copy: OwnedFd, at: &Path) -> io::Result<()> {
    let copy = fs::File::from(copy);
    let is_folder = copy.metadata()?.is_dir();
    let mut folders: Vec<&Path> = at.ancestors().skip(usize::from(!is_folder)).collect();
    folders.reverse();
    folders.into_iter().try_for_each(make_real_folder)?;
    if !is_folder {
        match fs::symlink_metadata(at) {
            Ok(found) if found.is_file() => {}
            // This takes a link as itself, and fails for a pipe.
            Ok(_) => {
                fs::remove_dir_all(at).or_else(|_| fs::remove_file(at)).and_then(|()| fs::write(at, ""))?
            }
            Err(_) => fs::write(at, "")?,
        }
    }
    root::attach(&copy.into(), at)
}

fn make_real_folder(at: &Path) -> io::Result<()> {
    match fs::symlink_metadata(at) {
        Ok(found) if found.is_dir() => return Ok(()),
        Ok(_) => fs::remove_file(at)?,
        Err(_) => {}
    }
    fs::create_dir(at)
}
