//! The files of one bundle. Whatever their source, they pass the checks here.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::{BUNDLE_BYTES, BUNDLE_FILES, Refusal, text};

/// A path within a bundle. No part of it is then too long for a file system.
pub(crate) const PATH_BYTES: usize = 255;
pub(crate) const PATH_DEPTH: usize = 16;

/// The files, folders and litter that are looked at in a folder or a zip.
pub(crate) const ENTRIES: usize = 20 * BUNDLE_FILES;

/// What file managers, git and Python leave in a folder. So do macOS's names that start with `._`.
const LITTER: [&str; 6] = ["__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", "__pycache__"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

/// By path. Each path is relative, has `/` between its parts, and stays within the bundle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files {
    by_path: BTreeMap<String, File>,
    size: usize,
}

impl Files {
    pub fn single(name: &str, bytes: &[u8]) -> Result<Self, Refusal> {
        let mut files = Self::default();
        files.add(name, bytes, false)?;
        Ok(files)
    }

    /// Links are refused, as they are in a zip: one could lead to a file that nobody meant to share.
    pub fn from_folder(root: &Path) -> Result<Self, Refusal> {
        let (mut files, mut folders, mut seen) = (Self::default(), vec![String::new()], 0);
        while let Some(folder) = folders.pop() {
            let unreadable = |error| Refusal::Unreadable(root.join(&folder), error);
            for entry in fs::read_dir(root.join(&folder)).map_err(unreadable)? {
                seen += 1;
                if seen > ENTRIES {
                    return Err(Refusal::TooManyFiles);
                }
                let entry = entry.map_err(unreadable)?;
                let path = format!("{folder}{}", entry.file_name().to_string_lossy());
                if checked_path(&path)?.is_none() {
                    continue;
                }
                let unreadable = |error| Refusal::Unreadable(entry.path(), error);
                let metadata = entry.metadata().map_err(unreadable)?;
                if metadata.is_dir() {
                    folders.push(path + "/");
                } else if metadata.is_file() {
                    let content = fs::File::open(entry.path()).map_err(unreadable)?;
                    files.add(&path, content, metadata.permissions().mode() & 0o111 != 0)?;
                } else {
                    return Err(Refusal::Link(path));
                }
            }
        }
        Ok(files)
    }

    /// Reads no more of `content` than the bundle has room for, whatever size it claims. Litter is passed over.
    pub fn add(&mut self, path: &str, content: impl Read, executable: bool) -> Result<(), Refusal> {
        let Some(path) = checked_path(path)? else { return Ok(()) };
        if self.clashes_with(&path) {
            return Err(Refusal::Twice(path));
        }
        if self.by_path.len() >= BUNDLE_FILES {
            return Err(Refusal::TooManyFiles);
        }
        let (room, mut bytes) = (BUNDLE_BYTES.saturating_sub(self.size), Vec::new());
        if let Err(error) = content.take(room as u64 + 1).read_to_end(&mut bytes) {
            return Err(Refusal::Unreadable(path.into(), error));
        }
        if bytes.len() > room {
            return Err(Refusal::TooLarge);
        }
        let file = runnable(File { bytes, executable });
        self.size += file.bytes.len();
        self.by_path.insert(path, file);
        Ok(())
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &File)> {
        self.by_path.iter().map(|(path, file)| (path.as_str(), file))
    }

    /// Of all the files together, in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Takes away the one folder that holds everything, as zips of a folder have, and gives its name.
    pub fn without_top_folder(self) -> (Self, Option<String>) {
        let top =
            self.iter().next().and_then(|(path, _)| path.split_once('/')).map(|(top, _)| top.to_owned());
        match top.filter(|top| self.iter().all(|(path, _)| beneath(top, path).is_some())) {
            Some(top) => (self.within(&top), Some(top)),
            None => (self, None),
        }
    }

    /// Only what is in `folder`, with paths that start there.
    pub(crate) fn within(self, folder: &str) -> Self {
        let inside = |(path, file): (String, File)| Some((beneath(folder, &path)?.to_owned(), file));
        let by_path: BTreeMap<_, _> = self.by_path.into_iter().filter_map(inside).collect();
        Self { size: by_path.values().map(|file| file.bytes.len()).sum(), by_path }
    }

    pub(crate) fn remove(&mut self, path: &str) -> Option<File> {
        self.by_path.remove(path).inspect(|file| self.size -= file.bytes.len())
    }

    /// Whether it is there already, or one name would be both a file and a folder.
    fn clashes_with(&self, path: &str) -> bool {
        let as_folder = format!("{path}/");
        let next = self.by_path.range(as_folder.clone()..).next();
        next.is_some_and(|(other, _)| other.starts_with(&as_folder))
            || as_folder.match_indices('/').any(|(end, _)| self.by_path.contains_key(&as_folder[..end]))
    }
}

fn beneath<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(folder)?.strip_prefix('/')
}

/// The path in its one normal form, or `None` for litter and for the top itself.
pub(crate) fn checked_path(given: &str) -> Result<Option<String>, Refusal> {
    let parts: Vec<&str> = given.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let on_a_drive = matches!(given.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..]);
    if on_a_drive || parts.contains(&"..") || (given.starts_with(['/', '\\']) && !parts.is_empty()) {
        return Err(Refusal::Climbs(given.to_owned()));
    }
    // macOS keeps a folder's picture in a file whose name ends in a carriage return.
    let is_litter = |part: &&str| LITTER.contains(part) || part.starts_with("._") || *part == "Icon\r";
    if parts.is_empty() || parts.iter().any(is_litter) {
        return Ok(None);
    }
    let path = parts.join("/");
    let is_odd = |c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER;
    if path.len() > PATH_BYTES || parts.len() > PATH_DEPTH || path.contains(is_odd) {
        return Err(Refusal::BadPath(path));
    }
    Ok(Some(path))
}

/// Windows and browsers know no mode, and the kernel takes a `\r` for a part of the interpreter's name. So
/// whatever starts with `#!` is made executable, and loses the marks of Windows if its first line has them.
fn runnable(file: File) -> File {
    let script = file.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&file.bytes);
    if !script.starts_with(b"#!") {
        return file;
    }
    let first_line = script.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_marked = first_line.ends_with(b"\r") || script.len() < file.bytes.len();
    let tidied = str::from_utf8(script).ok().filter(|_| is_marked).map(text::tidy);
    File { bytes: tidied.map_or(file.bytes, String::into_bytes), executable: true }
}
