//! The files that are put into an image at each start. Links are followed, as the image is all of the root by now.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Of a file that is read to be compared or amended.
const FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Addition {
    pub at: PathBuf,
    pub made: Made,
    /// It is left out unless the image has this.
    pub needs: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Made {
    File(String),
    Program(String),
    Link(PathBuf),
}

impl Addition {
    pub fn new(at: impl Into<PathBuf>, made: Made) -> Self {
        Self { at: at.into(), made, needs: None }
    }

    pub fn needing(self, path: impl Into<PathBuf>) -> Self {
        Self { needs: Some(path.into()), ..self }
    }

    /// What is there already is left alone, so that most starts write nothing to disk.
    pub(super) fn put_in_place(&self) -> io::Result<()> {
        if self.needs.as_ref().is_some_and(|needed| !needed.exists()) || self.is_in_place() {
            return Ok(());
        }
        let folder = self.at.parent().ok_or(ErrorKind::InvalidInput)?;
        let draft = folder.join(".rowhouse-new");
        fs::create_dir_all(folder)?;
        _ = fs::remove_file(&draft);
        let write = |text: &str, mode| {
            let mut file = File::options().write(true).create_new(true).mode(mode).open(&draft)?;
            file.write_all(text.as_bytes())
        };
        let made = match &self.made {
            Made::File(text) => write(text, 0o644),
            Made::Program(text) => write(text, 0o755),
            Made::Link(to) => std::os::unix::fs::symlink(to, &draft),
        };
        made.and_then(|()| fs::rename(&draft, &self.at)).inspect_err(|_| _ = fs::remove_file(&draft))
    }

    fn is_in_place(&self) -> bool {
        match &self.made {
            Made::File(text) | Made::Program(text) => read(&self.at).is_ok_and(|found| found == *text),
            Made::Link(to) => fs::read_link(&self.at).is_ok_and(|found| found == *to),
        }
    }
}

/// It fails for anything but a short, plain file of text. A pipe would never end.
pub(super) fn read(path: &Path) -> io::Result<String> {
    let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let (found, mut text) = (file.metadata()?, String::new());
    if !found.is_file() || found.len() > FILE_BYTES {
        return Err(ErrorKind::InvalidData.into());
    }
    file.read_to_string(&mut text).map(|_| text)
}
