//! Tar archives of homes and images. Whatever one holds, nothing outside its folder changes.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rowhouse_guest::fuzz::{pack_home, unpack_home, unpack_image};
use tar::{EntryType, Header};
use tempfile::TempDir;

const BLOCK: usize = 512;
const SET_ID: u32 = 0o6000;

/// What is unpacked can be backed up, and that backup restored.
pub(crate) fn home(input: &[u8]) {
    let place = Place::new();
    let is_whole = unpack_home(&place.inside, &archive(input, &place.outside));
    place.assert_nothing_else_changed();
    if is_whole {
        let (packed, copy) = (pack_home(&place.inside), Place::new());
        assert!(unpack_home(&copy.inside, &packed), "its own archive is refused");
    }
}

/// As two layers and as a whole image. It brings no device, pipe or set-id bit.
pub(crate) fn image(input: &[u8]) {
    for layers in [&[true, true][..], &[false]] {
        let place = Place::new();
        for &is_layer in layers {
            unpack_image(&place.inside, is_layer, &archive(input, &place.outside));
        }
        place.assert_nothing_else_changed();
        for (path, found) in beneath(&place.inside, None) {
            let is_plain = found.is_dir() || found.is_file() || found.is_symlink();
            assert!(is_plain && found.mode() & SET_ID == 0, "{path:?}");
        }
    }
}

/// Chance seldom makes a good header. So text is read as a list of entries, a line each: tar's letter for the kind, a
/// name, and a link's target or a file's content, in which `@` stands for `outside`. Other bytes are taken as they are,
/// but for their checksums.
pub(crate) fn archive(input: &[u8], outside: &Path) -> Vec<u8> {
    let Some(list) = str::from_utf8(input).ok().filter(|text| !text.contains('\0')) else {
        return with_checksums(input.to_vec());
    };
    let mut archive = Vec::new();
    for line in list.replace('@', &outside.to_string_lossy()).lines() {
        let mut words = line.splitn(3, ' ').map(str::as_bytes);
        let [kind, name, text] = std::array::from_fn(|_| words.next().unwrap_or_default());
        let (mut header, kind) =
            (Header::new_gnu(), EntryType::new(kind.first().copied().unwrap_or_default()));
        let (link, content) =
            if kind.is_symlink() || kind.is_hard_link() { (text, &[][..]) } else { (&[][..], text) };
        header.as_old_mut().name.iter_mut().zip(name).for_each(|(to, from)| *to = *from);
        header.as_old_mut().linkname.iter_mut().zip(link).for_each(|(to, from)| *to = *from);
        header.set_entry_type(kind);
        header.set_mode(SET_ID | 0o755);
        header.set_mtime(1);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.extend(header.as_bytes().iter().chain(content));
        archive.resize(archive.len().next_multiple_of(BLOCK), 0);
    }
    archive.extend([0; 2 * BLOCK]);
    archive
}

fn with_checksums(mut archive: Vec<u8>) -> Vec<u8> {
    for block in archive.as_chunks_mut::<BLOCK>().0 {
        let mut header = Header::from_byte_slice(block).clone();
        if header.as_gnu().is_some() || header.as_ustar().is_some() {
            header.set_cksum();
            *block = *header.as_bytes();
        }
    }
    archive
}

/// A folder to unpack into, and beside it one that has a file.
struct Place {
    top: TempDir,
    inside: PathBuf,
    outside: PathBuf,
    before: Vec<Facts>,
}

/// A path, its mode, its number of names, its size and its time.
type Facts = (PathBuf, u32, u64, u64, i64);

impl Place {
    fn new() -> Self {
        let top = tempfile::tempdir().expect("a temporary folder");
        let (inside, outside) = (top.path().join("a/inside"), top.path().join("a/outside"));
        let made = [&inside, &outside].into_iter().try_for_each(fs::create_dir_all);
        made.and_then(|()| fs::write(outside.join("file"), "as it was")).expect("room in that folder");
        let place = Self { top, inside, outside, before: Vec::new() };
        Self { before: place.all_else(), ..place }
    }

    fn all_else(&self) -> Vec<Facts> {
        let all = beneath(self.top.path(), Some(&self.inside)).into_iter();
        all.map(|(path, it)| (path, it.mode(), it.nlink(), it.size(), it.mtime())).collect()
    }

    fn assert_nothing_else_changed(&self) {
        assert_eq!(self.all_else(), self.before);
    }
}

fn beneath(top: &Path, but: Option<&Path>) -> Vec<(PathBuf, fs::Metadata)> {
    let (mut found, mut folders) = (Vec::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        for path in paths.filter(|path| Some(path.as_path()) != but) {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            folders.extend(metadata.is_dir().then(|| path.clone()));
            found.push((path, metadata));
        }
    }
    found.sort_by(|one, other| one.0.cmp(&other.0));
    found
}
