//! Listing folders and removing what is in them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rowhouse_contract::proto::{Fault, FolderPage};
use tonic::{Code, Status};

use super::{FileError, Home, describe, work_on};

/// The entries in one page, also when no limit is asked for.
const PAGE_ENTRIES: u32 = 1000;

pub(crate) async fn list(folder: PathBuf, after: String, limit: u32) -> Result<FolderPage, FileError> {
    let limit = if limit == 0 { PAGE_ENTRIES } else { limit.min(PAGE_ENTRIES) };
    work_on(&folder, move |folder| page(folder, &after, limit as usize)).await
}

/// A folder is read in no order, so each page reads all of it and keeps only the names that sort first.
fn page(folder: &Path, after: &str, limit: usize) -> io::Result<FolderPage> {
    let (mut first, mut more) = (BTreeMap::new(), false);
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.as_str() > after {
            first.insert(name, entry);
        }
        if first.len() > limit {
            first.pop_last();
            more = true;
        }
    }
    // An entry that was removed since is left out.
    let entries = first.into_iter().filter_map(|(name, entry)| Some(describe(name, &entry.metadata().ok()?)));
    let path = folder.canonicalize()?.to_string_lossy().into_owned();
    Ok(FolderPage { path, entries: entries.collect(), more })
}

/// Removes a link itself, never what it points to.
pub(crate) async fn remove(home: &Home, path: &str) -> Result<(), Status> {
    // With a slash at its end, the name of a link would mean its target.
    let (path, home): (PathBuf, _) = (home.resolve(path).components().collect(), home.clone());
    let removed = work_on(&path, move |path| {
        if !path.symlink_metadata()?.is_dir() {
            fs::remove_file(path).map(|()| true)
        } else if home.root.canonicalize()?.starts_with(path.canonicalize()?) {
            Ok(false)
        } else {
            fs::remove_dir_all(path).map(|()| true)
        }
    });
    let refusal = || Fault::new("The home itself cannot be removed.", "Name a file or a folder in it.");
    if removed.await? { Ok(()) } else { Err(refusal().into_status(Code::InvalidArgument)) }
}
