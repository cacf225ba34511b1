//! The files that hold what was too long for a model's window. They are in the home, so they outlast a stop.

use std::cmp::Reverse;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::path::Path;
use std::{fs, io, mem};

use rowhouse_contract::proto::Fault;
use rowhouse_contract::text::LEFT_OUT;

use super::CONTENT_BYTES;
use crate::files::{self, Home, Replacement};

const FOLDER: &str = "~/.rowhouse/parked";

/// Beyond either, the oldest files are removed.
const MOST_FILES: usize = 500;
const MOST_BYTES: u64 = 64 << 20;

/// What is kept of one command's output, and how much of it is written at a time.
const SPOOL_BYTES: usize = 16 << 20;
const PIECE_BYTES: usize = 256 << 10;

/// Returns the path, which is the same for the same text: a prompt that names it stays the same too.
pub(super) async fn park(home: Home, text: String) -> Result<String, Fault> {
    let name = name(BuildHasherDefault::<DefaultHasher>::new().hash_one(&text));
    let write = move |path: &Path| commit(append(None, path, text.as_bytes())?, path);
    files::work_on(&home.resolve(&name), write).await?;
    Ok(name)
}

/// Keeps a program's output, if there turns out to be more than a result holds.
pub(super) struct Spool {
    home: Home,
    name: String,
    bytes: usize,
    unwritten: Vec<u8>,
    file: Option<Replacement>,
    /// A write has failed or was cancelled, so a piece is missing.
    is_broken: bool,
}

impl Spool {
    pub(super) fn new(home: Home) -> Self {
        let name = name(RandomState::new().hash_one(()));
        Self { home, name, bytes: 0, unwritten: Vec::new(), file: None, is_broken: false }
    }

    pub(super) async fn push(&mut self, piece: &[u8]) {
        let room = if self.is_broken { 0 } else { SPOOL_BYTES.saturating_sub(self.bytes) };
        self.unwritten.extend(&piece[..piece.len().min(room)]);
        self.bytes += piece.len();
        if self.unwritten.len() >= PIECE_BYTES {
            let (file, bytes) = (self.file.take(), mem::take(&mut self.unwritten));
            self.is_broken = true;
            let write = move |path: &Path| append(file, path, &bytes);
            self.file = files::work_on(&self.home.resolve(&self.name), write).await.ok();
            self.is_broken = self.file.is_none();
        }
    }

    /// What to say of the bytes that the result leaves out, if they are in a file.
    pub(super) async fn finish(self) -> Option<String> {
        let Self { home, name, bytes, unwritten, file, is_broken } = self;
        if is_broken || bytes <= CONTENT_BYTES {
            return None;
        }
        let write = move |path: &Path| commit(append(file, path, &unwritten)?, path);
        files::work_on(&home.resolve(&name), write).await.ok()?;
        let kept = match bytes > SPOOL_BYTES {
            true => format!("The first {} MiB that the command printed are", SPOOL_BYTES >> 20),
            false => "All that the command printed is".to_owned(),
        };
        Some(format!("{LEFT_OUT}. {kept} in {name}."))
    }
}

fn name(number: u64) -> String {
    format!("{FOLDER}/{number:016x}.txt")
}

fn append(file: Option<Replacement>, path: &Path, bytes: &[u8]) -> io::Result<Replacement> {
    let mut file = file.map_or_else(|| Replacement::begin(path, None), Ok)?;
    file.append(bytes).map(|()| file)
}

fn commit(file: Replacement, path: &Path) -> io::Result<()> {
    file.commit()?;
    // The text is safe, whatever becomes of the old ones.
    let _ = path.parent().map(remove_oldest);
    Ok(())
}

fn remove_oldest(folder: &Path) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let (entry, metadata) = entry.and_then(|entry| entry.metadata().map(|it| (entry, it))).ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.filter_map(describe).collect();
    files.sort_by_key(|(modified, ..)| Reverse(*modified));
    let mut bytes = 0;
    for (newer, (_, size, path)) in files.into_iter().enumerate() {
        bytes += size;
        if newer >= MOST_FILES || bytes > MOST_BYTES {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn the_oldest_files_make_way() {
        let folder = tempfile::tempdir().unwrap();
        for (second, size) in [(1, 1), (2, MOST_BYTES / 2), (3, MOST_BYTES / 2)] {
            let file = fs::File::create(folder.path().join(second.to_string())).unwrap();
            file.set_len(size).unwrap();
            file.set_modified(UNIX_EPOCH + Duration::from_secs(second)).unwrap();
        }
        remove_oldest(folder.path()).unwrap();
        assert_eq!(["1", "2", "3"].map(|name| folder.path().join(name).exists()), [false, true, true]);
    }
}
