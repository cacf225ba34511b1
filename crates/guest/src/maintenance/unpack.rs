//! Fills a new home from an archive that `pack` wrote, in which each folder comes just before what it holds.
//!
//! Everything is made in a folder that was made here and is still open, so no entry leads through a link.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FileType, Mode, Timespec, Timestamps, XattrFlags};
use tar::{Archive, Entry, EntryType};

use super::node::{MODE_BITS, Node, OPAQUE};
use super::pack::PAX_ATTRIBUTE;

/// A folder gets its mode and its time once it is full.
struct OpenFolder {
    name: Vec<u8>,
    node: Node,
    mode: u32,
    time: Timestamps,
}

struct Unpacker {
    home: Node,
    /// The outermost first.
    open: Vec<OpenFolder>,
}

pub(super) fn unpack(home: Node, archive: impl Read) -> io::Result<()> {
    let mut unpacker = Unpacker { home, open: Vec::new() };
    let unpacked = Archive::new(archive).entries()?.try_for_each(|entry| unpacker.add(entry?));
    unpacker.close_down_to(0).and(unpacked)
}

pub(super) fn steps(path: &[u8]) -> io::Result<Vec<&[u8]>> {
    let steps: Vec<_> = path.strip_suffix(b"/").unwrap_or(path).split(|&byte| byte == b'/').collect();
    let is_plain = steps.iter().all(|&step| !matches!(step, b"" | b"." | b".."));
    if is_plain { Ok(steps) } else { Err(ErrorKind::InvalidData.into()) }
}

fn is_opaque(entry: &mut Entry<'_, impl Read>) -> io::Result<bool> {
    let mut keys = entry.pax_extensions()?.into_iter().flatten().filter_map(|record| record.ok()?.key().ok());
    Ok(keys.any(|key| key.strip_prefix(PAX_ATTRIBUTE) == Some(OPAQUE)))
}

/// Whether it was done. Storage that cannot hold an overlay's marks runs no overlay, and a home does well without them.
fn unless_unsupported(outcome: rustix::io::Result<()>) -> io::Result<bool> {
    match outcome {
        Err(rustix::io::Errno::PERM | rustix::io::Errno::NOTSUP) => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}

impl Unpacker {
    fn add(&mut self, mut entry: Entry<'_, impl Read>) -> io::Result<()> {
        let path = entry.path_bytes().into_owned();
        let mut above = steps(&path)?;
        let name = above.pop().ok_or(ErrorKind::InvalidData)?;
        self.close_down_to(above.len())?;
        if !self.open.iter().map(|folder| &folder.name[..]).eq(above) {
            return Err(ErrorKind::InvalidData.into());
        }

        let header = entry.header();
        let (kind, mode) = (header.entry_type(), header.mode()? & MODE_BITS);
        let is_whiteout =
            matches!((header.device_major(), header.device_minor()), (Ok(Some(0)), Ok(Some(0))));
        let moment = Timespec { tv_sec: header.mtime()?.cast_signed(), tv_nsec: 0 };
        let time = Timestamps { last_access: moment, last_modification: moment };
        let link = entry.link_name_bytes().unwrap_or_default().into_owned();
        let folder = self.innermost();
        let at = folder.path().join(OsStr::from_bytes(name));
        match kind {
            EntryType::Directory => {
                // A new volume has its `lost+found` already.
                match rustix::fs::mkdirat(&folder.0, name, Mode::RWXU) {
                    Err(rustix::io::Errno::EXIST) if fs::symlink_metadata(&at)?.is_dir() => {}
                    made => made?,
                }
                let node = folder.child(name)?;
                if is_opaque(&mut entry)? {
                    unless_unsupported(rustix::fs::setxattr(node.path(), OPAQUE, b"y", XattrFlags::empty()))?;
                }
                self.open.push(OpenFolder { name: name.to_vec(), node, mode, time });
                return Ok(());
            }
            EntryType::Regular | EntryType::GNUSparse => {
                entry.set_preserve_mtime(false);
                entry.unpack(&at)?;
            }
            EntryType::Link => self.link(&link, &at)?,
            EntryType::Symlink => rustix::fs::symlinkat(&link[..], &folder.0, name)?,
            EntryType::Fifo => rustix::fs::mknodat(&folder.0, name, FileType::Fifo, Mode::RUSR, 0)?,
            EntryType::Char if is_whiteout => {
                let made = rustix::fs::mknodat(&folder.0, name, FileType::CharacterDevice, Mode::empty(), 0);
                if !unless_unsupported(made)? {
                    return Ok(());
                }
            }
            _ => return Err(ErrorKind::InvalidData.into()),
        }
        if kind != EntryType::Symlink {
            folder.child(name)?.set_mode(mode)?;
        }
        Ok(rustix::fs::utimensat(&folder.0, name, &time, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    /// Where the kernel refuses the link, the file is copied.
    fn link(&self, first_name: &[u8], at: &Path) -> io::Result<()> {
        let home = Node(self.home.0.try_clone()?);
        let first = steps(first_name)?.into_iter().try_fold(home, |folder, name| folder.child(name))?;
        if !first.metadata()?.is_file() {
            return Err(ErrorKind::InvalidData.into());
        }
        if rustix::fs::linkat(CWD, first.path(), CWD, at, AtFlags::SYMLINK_FOLLOW).is_err() {
            io::copy(&mut first.open()?, &mut File::create_new(at)?)?;
        }
        Ok(())
    }

    fn innermost(&self) -> &Node {
        self.open.last().map_or(&self.home, |folder| &folder.node)
    }

    fn close_down_to(&mut self, depth: usize) -> io::Result<()> {
        while self.open.len() > depth
            && let Some(OpenFolder { name, node, mode, time }) = self.open.pop()
        {
            // One that the volume came with is not ours to change.
            let closed =
                rustix::fs::utimensat(&self.innermost().0, &name[..], &time, AtFlags::SYMLINK_NOFOLLOW);
            if closed != Err(rustix::io::Errno::PERM) {
                closed?;
                node.set_mode(mode)?;
            }
        }
        Ok(())
    }
}
