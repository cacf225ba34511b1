//! Laying out folders.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

/// Makes it, or empties it.
pub(crate) fn fresh_folder(folder: PathBuf) -> anyhow::Result<PathBuf> {
    let emptied = if folder.exists() { fs::remove_dir_all(&folder) } else { Ok(()) };
    emptied
        .and_then(|()| fs::create_dir_all(&folder))
        .with_context(|| format!("could not make {}", folder.display()))?;
    Ok(folder)
}

/// Copies a file or a folder, and makes the folders above the copy.
pub(crate) fn copy(from: &Path, to: &Path) -> anyhow::Result<()> {
    if from.is_dir() {
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))
        });
    }
    fs::create_dir_all(to.with_file_name(""))
        .and_then(|()| fs::copy(from, to).map(drop))
        .with_context(|| format!("could not copy {} to {}", from.display(), to.display()))
}

/// Fails unless the file has that text.
pub(crate) fn replace_in(file: &Path, from: &str, to: &str) -> anyhow::Result<()> {
    let text = fs::read_to_string(file).with_context(|| format!("could not read {}", file.display()))?;
    ensure!(text.contains(from), "{} no longer has {from:?}, which was to be replaced", file.display());
    Ok(fs::write(file, text.replace(from, to))?)
}
