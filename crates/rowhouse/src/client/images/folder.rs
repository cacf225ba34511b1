//! A folder as a tar archive. The same files give the same bytes, so the server can tell that it has them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tar::{Builder, EntryType, Header};

#[derive(Clone, Copy)]
pub(super) enum Times {
    /// For what is unpacked: Python's caches, for one, go by them.
    Kept,
    /// For telling whether it is the same image.
    LeftOut,
}

struct Packer<'a, W: Write> {
    archive: Builder<W>,
    top: &'a Path,
    device: u64,
    times: Times,
    /// Of files that have several, by inode.
    first_names: HashMap<u64, PathBuf>,
}

/// No link is followed. Devices, pipes and sockets are left out, and so is what is mounted within, such as `/proc`.
pub(super) fn pack(top: &Path, times: Times, out: impl Write) -> Result<()> {
    let device = fs::metadata(top)?.dev();
    let mut packer = Packer { archive: Builder::new(out), top, device, times, first_names: HashMap::new() };
    let mut ahead = names_in(top)?;
    while let Some(path) = ahead.pop() {
        let below = packer.add(&path).with_context(|| {
            format!("{} cannot be read. Run this as a user who may read all of the folder", path.display())
        });
        ahead.extend(below?);
    }
    Ok(packer.archive.into_inner()?.flush()?)
}

/// The last first.
fn names_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort_by(|one, other| other.cmp(one));
    Ok(paths)
}

impl<W: Write> Packer<'_, W> {
    /// Gives what is in it.
    fn add(&mut self, path: &Path) -> Result<Vec<PathBuf>> {
        let (name, metadata) = (path.strip_prefix(self.top)?, fs::symlink_metadata(path)?);
        let mut header = Header::new_gnu();
        header.set_mode(metadata.mode() & 0o7777);
        header.set_mtime(match self.times {
            Times::Kept => metadata.mtime().try_into().unwrap_or(0),
            Times::LeftOut => 0,
        });
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(0);
        if metadata.is_dir() {
            header.set_entry_type(EntryType::Directory);
            self.archive.append_data(&mut header, name, io::empty())?;
            if metadata.dev() == self.device {
                return Ok(names_in(path)?);
            }
        } else if metadata.is_symlink() {
            header.set_entry_type(EntryType::Symlink);
            self.archive.append_link(&mut header, name, fs::read_link(path)?)?;
        } else if let Some(first) = self.first_names.get(&metadata.ino()).filter(|_| metadata.nlink() > 1) {
            header.set_entry_type(EntryType::Link);
            self.archive.append_link(&mut header, name, first)?;
        } else if metadata.is_file() {
            self.first_names.extend((metadata.nlink() > 1).then(|| (metadata.ino(), name.to_owned())));
            header.set_size(metadata.len());
            // One that changes meanwhile still leaves the archive well formed, and then its digest tells.
            let content = File::open(path)?.chain(io::repeat(0)).take(metadata.len());
            self.archive.append_data(&mut header, name, content)?;
        }
        Ok(Vec::new())
    }
}
