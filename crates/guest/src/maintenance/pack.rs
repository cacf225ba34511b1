//! Writes a home as a GNU tar archive, while its own box may be changing it.
//!
//! A file has the length that it had when it was opened, whatever happens to it then, so the archive is always
//! well formed. Names and links are written byte for byte. Sockets mean nothing without their process, and are
//! passed over. What an overlay marks as deleted stays so: a whiteout is the device 0:0, and an opaque folder has its
//! attribute in a PAX record, both as GNU tar would store them.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use rustix::fs::SeekFrom;
use rustix::io::Errno;
use tar::{EntryType, GnuExtSparseHeader, GnuSparseHeader, Header};

use super::node::{MODE_BITS, Node, OPAQUE};

/// Each level holds a descriptor, of which a box may have as few as 1,024. What lies deeper is left out.
pub(super) const DEPTH: usize = 512;

/// Of the names that are remembered for hard links. Beyond it, a further file's names each get a copy.
const LINK_MEMORY_BYTES: usize = 64 << 20;

const BLOCK: u64 = 512;

/// Comes before an extended attribute's name.
pub(super) const PAX_ATTRIBUTE: &str = "SCHILY.xattr.";

struct Packer<W> {
    out: W,
    /// Of what is being packed, from the home.
    path: Vec<u8>,
    /// By inode.
    first_names: HashMap<u64, Vec<u8>>,
    remembered_bytes: usize,
    left_out: u64,
}

/// What has been opened of one thing, before any of it is written.
enum Found {
    Folder(Vec<Vec<u8>>),
    File(File),
    Link(Vec<u8>),
    Pipe,
    Whiteout,
    Nothing,
}

/// Returns how many things were left out.
pub(super) fn pack(home: &Node, out: impl Write) -> io::Result<u64> {
    let mut packer =
        Packer { out, path: Vec::new(), first_names: HashMap::new(), remembered_bytes: 0, left_out: 0 };
    packer.folder(home, own_names_in(home)?, 1)?;
    packer.out.write_all(&[0; 2 * BLOCK as usize])?;
    packer.out.flush()?;
    Ok(packer.left_out)
}

/// Without the `lost+found` that a new volume comes with, which is root's.
pub(super) fn own_names_in(home: &Node) -> io::Result<Vec<Vec<u8>>> {
    let mut names = names_in(home)?;
    let is_ours =
        |node: Node| node.metadata().is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw());
    names.retain(|name| name != b"lost+found" || home.child(name).is_ok_and(is_ours));
    Ok(names)
}

/// A folder that changes while it is read can give a name twice.
pub(super) fn names_in(folder: &Node) -> io::Result<Vec<Vec<u8>>> {
    let names = folder.list()?.map(|entry| Ok(entry?.file_name().into_vec()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

fn find(folder: &Node, name: &[u8]) -> io::Result<(Node, Metadata, Found)> {
    let node = folder.child(name)?;
    let metadata = node.metadata()?;
    let found = match metadata.file_type() {
        kind if kind.is_dir() => Found::Folder(names_in(&node)?),
        kind if kind.is_file() => Found::File(node.open()?),
        kind if kind.is_symlink() => {
            Found::Link(rustix::fs::readlinkat(&node.0, "", Vec::new())?.into_bytes())
        }
        kind if kind.is_fifo() => Found::Pipe,
        kind if kind.is_char_device() && metadata.rdev() == 0 => Found::Whiteout,
        _ => Found::Nothing,
    };
    Ok((node, metadata, found))
}

impl<W: Write> Packer<W> {
    fn folder(&mut self, folder: &Node, names: Vec<Vec<u8>>, depth: usize) -> io::Result<()> {
        let start = self.path.len();
        for name in names {
            self.path.truncate(start);
            self.path.extend(&name);
            match find(folder, &name) {
                Ok(_) if depth > DEPTH => self.left_out += 1,
                Ok((node, metadata, Found::Folder(names))) => {
                    self.path.push(b'/');
                    if node.is_opaque() {
                        self.mark_opaque()?;
                    }
                    self.begin(header(EntryType::Directory, &metadata), b"")?;
                    self.folder(&node, names, depth + 1)?;
                }
                Ok((_, metadata, Found::File(file))) => self.file(&file, &metadata)?,
                Ok((_, metadata, Found::Link(to))) => {
                    self.begin(header(EntryType::Symlink, &metadata), &to)?
                }
                Ok((_, metadata, Found::Pipe)) => self.begin(header(EntryType::Fifo, &metadata), b"")?,
                Ok((_, metadata, Found::Whiteout)) => {
                    let mut header = header(EntryType::Char, &metadata);
                    header.set_device_major(0).and_then(|()| header.set_device_minor(0))?;
                    self.begin(header, b"")?;
                }
                Ok((_, _, Found::Nothing)) => {}
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(_) => self.left_out += 1,
            }
        }
        Ok(())
    }

    fn file(&mut self, mut file: &File, metadata: &Metadata) -> io::Result<()> {
        if metadata.nlink() > 1 {
            if let Some(first) = self.first_names.get(&metadata.ino()).cloned() {
                return self.begin(header(EntryType::Link, metadata), &first);
            }
            if self.remembered_bytes < LINK_MEMORY_BYTES {
                self.remembered_bytes += self.path.len() + size_of::<(u64, Vec<u8>)>();
                self.first_names.insert(metadata.ino(), self.path.clone());
            }
        }
        let stretches = stretches(file, metadata);
        let stored: u64 = stretches.iter().map(|stretch| stretch.end - stretch.start).sum();
        if stored == metadata.len() {
            let mut header = header(EntryType::Regular, metadata);
            header.set_size(stored);
            self.begin(header, b"")?;
        } else {
            self.begin_sparse(metadata, &stretches, stored)?;
        }
        for Range { start, end } in stretches {
            file.seek(io::SeekFrom::Start(start))?;
            io::copy(&mut file.chain(io::repeat(0)).take(end - start), &mut self.out)?;
        }
        self.pad(stored)
    }

    fn begin_sparse(&mut self, metadata: &Metadata, stretches: &[Range<u64>], stored: u64) -> io::Result<()> {
        // The last one tells where the file ends.
        let end = metadata.len()..metadata.len();
        let mut all = stretches.iter().chain([&end]).peekable();
        let mut list_in = |places: &mut [GnuSparseHeader]| {
            for (place, stretch) in places.iter_mut().zip(&mut all) {
                place.set_offset(stretch.start);
                place.set_length(stretch.end - stretch.start);
            }
            all.peek().is_some()
        };
        let mut header = header(EntryType::GNUSparse, metadata);
        header.set_size(stored);
        let gnu = header.as_gnu_mut().ok_or(ErrorKind::InvalidData)?;
        let mut has_more = list_in(&mut gnu.sparse);
        gnu.set_is_extended(has_more);
        gnu.set_real_size(metadata.len());
        self.begin(header, b"")?;
        while has_more {
            let mut further = GnuExtSparseHeader::new();
            has_more = list_in(further.sparse_mut());
            further.set_is_extended(has_more);
            self.out.write_all(further.as_bytes())?;
        }
        Ok(())
    }

    fn begin(&mut self, mut header: Header, link: &[u8]) -> io::Result<()> {
        let (fields, path) = (header.as_old_mut(), self.path.clone());
        self.spell(&mut fields.linkname, link, EntryType::GNULongLink)?;
        self.spell(&mut fields.name, &path, EntryType::GNULongName)?;
        header.set_cksum();
        self.out.write_all(header.as_bytes())
    }

    /// What does not fit in its field goes ahead, in an entry of its own.
    fn spell(&mut self, field: &mut [u8], text: &[u8], if_long: EntryType) -> io::Result<()> {
        field.iter_mut().zip(text).for_each(|(place, byte)| *place = *byte);
        if text.len() < field.len() {
            return Ok(());
        }
        self.put_ahead(if_long, &[text, &[0]].concat())
    }

    fn mark_opaque(&mut self) -> io::Result<()> {
        let record = format!(" {PAX_ATTRIBUTE}{OPAQUE}=y\n");
        // A record begins with its length, of which that number's two digits are a part.
        self.put_ahead(EntryType::XHeader, format!("{}{record}", record.len() + 2).as_bytes())
    }

    /// An entry that tells more of the next one.
    fn put_ahead(&mut self, kind: EntryType, text: &[u8]) -> io::Result<()> {
        let (mut ahead, size) = (Header::new_gnu(), text.len() as u64);
        let name = b"././@LongLink";
        ahead.as_old_mut().name[..name.len()].copy_from_slice(name);
        ahead.set_entry_type(kind);
        ahead.set_mode(0o644);
        ahead.set_uid(0);
        ahead.set_gid(0);
        ahead.set_size(size);
        ahead.set_cksum();
        self.out.write_all(&[ahead.as_bytes(), text].concat())?;
        self.pad(size)
    }

    fn pad(&mut self, written: u64) -> io::Result<()> {
        self.out.write_all(&[0; BLOCK as usize][..(written.next_multiple_of(BLOCK) - written) as usize])
    }
}

fn header(kind: EntryType, metadata: &Metadata) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(metadata.mode() & MODE_BITS);
    match metadata.mtime().try_into() {
        Ok(since_1970) => header.set_mtime(since_1970),
        // GNU tar writes an earlier time in two's complement, over the field's 12 bytes.
        Err(_) => header.as_old_mut().mtime.copy_from_slice(&i128::from(metadata.mtime()).to_be_bytes()[4..]),
    }
    header.set_uid(metadata.uid().into());
    header.set_gid(metadata.gid().into());
    header.set_size(0);
    header
}

/// The parts of a file that are not holes, so that `truncate -s 1T` costs a backup nothing. All but the last are
/// whole blocks.
fn stretches(file: &File, metadata: &Metadata) -> Vec<Range<u64>> {
    let (size, mut found, mut at) = (metadata.len(), Vec::new(), 0);
    let may_have_holes = metadata.blocks().saturating_mul(BLOCK) < size;
    while at < size {
        let start = match may_have_holes.then(|| rustix::fs::seek(file, SeekFrom::Data(at))) {
            Some(Ok(start)) => start - start % BLOCK,
            Some(Err(Errno::NXIO)) => break,
            _ => at,
        };
        if start >= size {
            break;
        }
        let hole = may_have_holes.then(|| rustix::fs::seek(file, SeekFrom::Hole(start)).ok()).flatten();
        at = hole.map_or(size, |hole| hole.max(start + 1).next_multiple_of(BLOCK).min(size));
        found.push(start..at);
    }
    found
}
