//! Lays one tar archive over the image so far, as the OCI describes it.
//!
//! What would be a power is dropped: devices, pipes, set-id bits, owners, and extended attributes, among which are
//! the marks that an overlay obeys. Every box of the image is the one owner, so nothing is left closed to the owner.

use std::collections::HashSet;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;

use rowhouse_contract::limits::CHUNK_BYTES;
use rustix::fs::{AtFlags, Mode, OFlags, Timespec, Timestamps};
use tar::{Archive, Entry, EntryType};

use super::flaw::Flaw;
use super::stream::Plain;
use super::tree::{Tree, child, make_folder, names_in, steps};
use crate::maintenance::folders::delete;
use crate::maintenance::node::Node;

/// Before a name, this deletes what lower layers have of that name.
const WHITEOUT: &[u8] = b".wh.";

/// This deletes all that lower layers have in its folder.
const OPAQUE: &[u8] = b".wh..wh..opq";

/// What an entry costs beside its content: a block of the disk, or its headers in the archive.
const ENTRY_BYTES: u64 = 4096;

/// For the names of folders whose times are still to be set. Those beyond it keep the time of the unpacking.
const FOLDER_MEMORY_BYTES: usize = 32 << 20;

const KEPT_MODE: u32 = 0o1777;

/// What the image may still take.
pub(super) struct Room {
    pub(super) bytes: u64,
    pub(super) entries: u64,
}

impl Room {
    fn take(&mut self, bytes: u64) -> Result<(), Flaw> {
        self.bytes = self.bytes.checked_sub(bytes.saturating_add(ENTRY_BYTES)).ok_or(Flaw::TooLarge)?;
        self.entries = self.entries.checked_sub(1).ok_or(Flaw::TooLarge)?;
        Ok(())
    }
}

/// What this layer has made or gone through, which its own whiteouts spare. Each is a hash of folder and name.
#[derive(Default)]
struct Own(HashSet<u64>, RandomState);

impl Own {
    fn key(&self, folder: &Node, name: &[u8]) -> io::Result<u64> {
        Ok(self.1.hash_one((folder.metadata()?.ino(), name)))
    }

    fn note(&mut self, folder: &Node, name: &[u8]) -> io::Result<()> {
        self.0.insert(self.key(folder, name)?);
        Ok(())
    }

    /// It recurses no deeper than a path can be walked.
    fn delete_lower(&self, folder: &Node, name: &[u8]) -> io::Result<()> {
        if !self.0.contains(&self.key(folder, name)?) {
            return delete(folder, name);
        }
        match child(folder, name)? {
            Some(node) if node.metadata()?.is_dir() => self.delete_lower_in(&node),
            _ => Ok(()),
        }
    }

    fn delete_lower_in(&self, folder: &Node) -> io::Result<()> {
        names_in(folder)?.iter().try_for_each(|name| self.delete_lower(folder, name))
    }
}

struct Layer<'a> {
    tree: &'a Tree,
    room: &'a mut Room,
    own: Own,
    /// Filling a folder changes its time, by which caches such as that of fonts go.
    folder_times: Vec<(Vec<u8>, Timestamps)>,
    remembered_bytes: usize,
    buffer: Vec<u8>,
}

/// What shows that an archive is whole. Tools leave the closing blocks out of some layers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Proof<'a> {
    /// The broker checks its digest.
    Elsewhere,
    /// It must have this once it is decompressed.
    Digest(&'a str),
    /// Without them, one that was cut off between two entries would pass.
    ClosingBlocks,
}

pub(super) fn apply(tree: &Tree, room: &mut Room, bytes: impl Read, proof: Proof<'_>) -> Result<(), Flaw> {
    let mut plain = Plain::of(bytes, room.bytes)?;
    let (own, buffer) = (Own::default(), vec![0; CHUNK_BYTES]);
    let mut layer = Layer { tree, room, own, folder_times: Vec::new(), remembered_bytes: 0, buffer };
    let added = layer.add_all(&mut plain);
    let is_cut_off = proof == Proof::ClosingBlocks && plain.has_ended();
    match added.and_then(|()| plain.finish()) {
        Err(_) if plain.has_overrun() => Err(Flaw::TooLarge),
        Ok(_) if is_cut_off => Err(Flaw::Damaged),
        Ok(found) if matches!(proof, Proof::Digest(digest) if digest != found) => Err(Flaw::WrongDigest),
        outcome => outcome.and_then(|_| layer.set_folder_times()),
    }
}

impl Layer<'_> {
    fn add_all(&mut self, archive: impl Read) -> Result<(), Flaw> {
        for entry in Archive::new(archive).entries().map_err(|_| Flaw::Damaged)? {
            let entry = entry.map_err(|_| Flaw::Damaged)?;
            let path = entry.path_bytes().into_owned();
            self.add(&path, entry).map_err(|flaw| flaw.about(&path))?;
        }
        Ok(())
    }

    fn add(&mut self, path: &[u8], mut entry: Entry<'_, impl Read>) -> Result<(), Flaw> {
        self.room.take(entry.size())?;
        let (header, mut above) = (entry.header(), steps(path)?);
        let kind = match header.entry_type() {
            EntryType::XGlobalHeader => return Ok(()),
            // As the oldest archives have it.
            EntryType::Regular if path.ends_with(b"/") => EntryType::Directory,
            kind => kind,
        };
        let Some(name) = above.pop() else { return Ok(()) };
        let folder = self.make_way(&above)?;
        match name.strip_prefix(WHITEOUT) {
            _ if name == OPAQUE => return Ok(self.own.delete_lower_in(&folder)?),
            Some(b"" | b"." | b"..") => return Err(Flaw::Entry("deletes what is not in its folder")),
            Some(gone) => return Ok(self.own.delete_lower(&folder, gone)?),
            None => self.own.note(&folder, name)?,
        }

        let mode = header.mode().map_err(|_| Flaw::Damaged)? & KEPT_MODE;
        let moment = Timespec { tv_sec: header.mtime().unwrap_or(0).try_into().unwrap_or(0), tv_nsec: 0 };
        let time = Timestamps { last_access: moment, last_modification: moment };
        let link = entry.link_name_bytes().unwrap_or_default().into_owned();
        match kind {
            EntryType::Directory => {
                self.folder(&folder, name)?.set_mode(mode | Mode::RWXU.bits())?;
                self.remembered_bytes += path.len() + size_of::<(Vec<u8>, Timestamps)>();
                if self.remembered_bytes <= FOLDER_MEMORY_BYTES {
                    self.folder_times.push((path.to_vec(), time));
                }
                return Ok(());
            }
            EntryType::Link => return self.hard_link(&link, &folder, name),
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let mut file = new_file(&folder, name)?;
                let size = entry.size();
                self.copy(&mut entry, size, &mut file)?;
                rustix::fs::fchmod(&file, Mode::from_raw_mode(mode) | Mode::RUSR)?;
            }
            EntryType::Symlink if link.is_empty() => return Err(Flaw::Entry("is a link to nothing")),
            EntryType::Symlink => {
                delete(&folder, name)?;
                rustix::fs::symlinkat(&link[..], &folder.0, name)?;
            }
            _ => return Ok(delete(&folder, name)?),
        }
        Ok(rustix::fs::utimensat(&folder.0, name, &time, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    /// An archive need not name the folders above an entry.
    fn make_way(&mut self, steps: &[&[u8]]) -> Result<Node, Flaw> {
        let reached = self.tree.walk(steps, |folder, name| {
            self.own.note(folder, name)?;
            if let Some(found) = child(folder, name)? {
                return Ok(Some(found));
            }
            self.room.take(0)?;
            Ok(Some(make_folder(folder, name)?))
        });
        reached?.ok_or(Flaw::Damaged)
    }

    /// One that is there keeps what it holds. Anything else makes way.
    fn folder(&self, parent: &Node, name: &[u8]) -> io::Result<Node> {
        match child(parent, name)? {
            Some(found) if found.metadata()?.is_dir() => Ok(found),
            _ => delete(parent, name).and_then(|()| make_folder(parent, name)),
        }
    }

    /// Unlike `io::copy`, it tells a failure of the archive from one of the disk.
    fn copy(&mut self, from: &mut impl Read, mut size: u64, to: &mut File) -> Result<(), Flaw> {
        while size > 0 {
            let count = from.read(&mut self.buffer).ok().filter(|&count| count > 0).ok_or(Flaw::Damaged)?;
            to.write_all(&self.buffer[..count])?;
            size = size.saturating_sub(count as u64);
        }
        Ok(())
    }

    fn hard_link(&mut self, target: &[u8], folder: &Node, name: &[u8]) -> Result<(), Flaw> {
        let astray = || Flaw::Entry("is another name for a file that the image does not have");
        let mut above = steps(target)?;
        let first_name = above.pop().ok_or_else(astray)?;
        let first_folder = self.tree.find(&above)?.ok_or_else(astray)?;
        let first = child(&first_folder, first_name)?.ok_or_else(astray)?;
        let metadata = first.metadata()?;
        if metadata.is_dir() {
            return Err(astray());
        }
        if child(folder, name)?
            .is_some_and(|there| there.metadata().is_ok_and(|it| it.ino() == metadata.ino()))
        {
            return Ok(());
        }
        delete(folder, name)?;
        match rustix::fs::linkat(&first_folder.0, first_name, &folder.0, name, AtFlags::empty()) {
            // Under the first version of Landlock, or beyond the most names that a file can have.
            Err(_) if metadata.is_file() => {
                self.room.take(metadata.len())?;
                let mut copy = new_file(folder, name)?;
                self.copy(&mut first.open()?, metadata.len(), &mut copy)?;
                Ok(copy.set_permissions(metadata.permissions())?)
            }
            linked => Ok(linked?),
        }
    }

    fn set_folder_times(&self) -> Result<(), Flaw> {
        for (path, time) in &self.folder_times {
            // A later entry may have taken its place.
            if let Ok(Some(folder)) = self.tree.find(&steps(path)?)
                && folder.metadata()?.is_dir()
            {
                rustix::fs::utimensat(&folder.0, ".", time, AtFlags::empty())?;
            }
        }
        Ok(())
    }
}

/// What is there is replaced and never written to, as it may be a link, or have other names.
fn new_file(folder: &Node, name: &[u8]) -> io::Result<File> {
    delete(folder, name)?;
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(&folder.0, name, flags, Mode::RUSR | Mode::WUSR)?.into())
}
