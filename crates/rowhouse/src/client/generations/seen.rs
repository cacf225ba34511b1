//! The generation that a folder was last compared with, so that `apply` notices what has changed since.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::client::output::remark;

/// It has a file for each org or team, as one folder may be applied to several servers.
const FOLDER: &str = ".rowhouse";

fn file(root: &Path, export: &Value) -> PathBuf {
    let part = export["part"].as_str().unwrap_or_default();
    root.join(FOLDER).join(format!("seen-{}", part.replace(|c: char| !c.is_ascii_alphanumeric(), "-")))
}

pub(super) fn generation(root: &Path, export: &Value) -> Option<u64> {
    fs::read_to_string(file(root, export)).ok()?.trim().parse().ok()
}

pub(super) fn note(root: &Path, export: &Value, outcome: &Value) {
    let (folder, generation) = (root.join(FOLDER), &outcome["generation"]);
    // A checkout may hold links, and a rename replaces one where a write would follow it.
    let put = |path: PathBuf, text: String| -> io::Result<()> {
        let staged = tempfile::NamedTempFile::new_in(&folder)?;
        fs::write(staged.path(), text)?;
        Ok(staged.persist(path).map(drop)?)
    };
    let written = || {
        if folder.is_symlink() {
            return Err(io::Error::other("it is a link"));
        }
        fs::create_dir_all(&folder)?;
        put(folder.join(".gitignore"), "*\n".into())?;
        put(file(root, export), format!("{generation}\n"))
    };
    if let Err(error) = written() {
        remark(&format!(
            "Cannot write to {} ({error}), so give `apply` --expect {generation}.",
            folder.display()
        ));
    }
}
