//! Zips: those that people make, and the one in which a bundle is stored and sent.

use std::io::{self, Cursor, Read, Write};

use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::files::{ENTRIES, checked_path};
use crate::{Files, Refusal};

/// The part of a mode that tells a file's kind, and what it is for a file, a folder, and a system without modes.
const KIND: u32 = 0o170_000;
const PLAIN_KINDS: [u32; 3] = [0o100_000, 0o040_000, 0];

impl Files {
    pub fn from_zip(zip: &[u8]) -> Result<Self, Refusal> {
        let mut files = Self::default();
        each_file(zip, |path, content, executable| files.add(path, content, executable))?;
        Ok(files)
    }

    /// The same files and `comment` always give the same bytes.
    pub fn to_zip(&self, comment: &str) -> io::Result<Vec<u8>> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        zip.set_comment(comment)?;
        for (path, file) in self.iter() {
            let options = SimpleFileOptions::DEFAULT
                .compression_method(CompressionMethod::Deflated)
                .unix_permissions(if file.executable { 0o755 } else { 0o644 });
            zip.start_file(path, options)?;
            zip.write_all(&file.bytes)?;
        }
        Ok(zip.finish()?.into_inner())
    }
}

/// Gives `take` each file's checked path and its content, and says whether it is executable.
pub(crate) fn each_file<E: From<Refusal>>(
    zip: &[u8],
    mut take: impl FnMut(&str, &mut dyn Read, bool) -> Result<(), E>,
) -> Result<(), E> {
    // The index is read whole, at many times its size. Each of its records starts with these bytes.
    if zip.windows(4).filter(|bytes| bytes == b"PK\x01\x02").count() > ENTRIES {
        return Err(Refusal::TooManyFiles.into());
    }
    let mut archive = ZipArchive::new(Cursor::new(zip)).map_err(refusal)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(refusal)?;
        // macOS writes names in UTF-8 and does not say so.
        let name = str::from_utf8(entry.name_raw()).unwrap_or(entry.name());
        let Some(path) = checked_path(name)? else { continue };
        let mode = entry.unix_mode().unwrap_or_default();
        if !PLAIN_KINDS.contains(&(mode & KIND)) {
            return Err(Refusal::Link(path).into());
        }
        if !entry.is_dir() {
            take(&path, &mut entry, mode & 0o111 != 0)?;
        }
    }
    Ok(())
}

fn refusal(error: ZipError) -> Refusal {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Refusal::Encrypted,
        other => Refusal::Damaged(other.to_string()),
    }
}
