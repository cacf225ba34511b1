//! Copying out of a box.
//!
//! The box may be hostile, and it chooses the names. So each must be a plain name, no link is ever made, and
//! a link that is already inside the target is never followed.

use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Response;
use serde::Deserialize;

use super::{Found, MODE_BITS, OWNER_BITS, Transfer, is_plain_name, join};

/// Folders inside folders. A box can answer for a tree that never ends.
const DEPTH: usize = 128;

/// For a file whose mode the server did not give.
const PRIVATE_MODE: u32 = 0o600;

#[derive(Deserialize)]
struct Entry {
    name: String,
    kind: String,
    mode: u32,
}

impl Transfer<'_> {
    /// Copies `source` to `target`, or to `name` inside it.
    pub(super) async fn download(&mut self, source: &str, target: &Path, name: Option<&str>) -> Result<()> {
        let is_folder = self.find(source).await? == Found::Folder;
        if is_folder {
            self.require_recursive(&format!("box:{source}"))?;
        }
        if name.is_some() {
            fs::create_dir_all(target).with_context(|| cannot_write(target))?;
        }
        // What the person named may be a link, and that one is followed.
        let named = target.canonicalize().unwrap_or_else(|_| target.to_owned());
        let target = name.map_or_else(|| named.clone(), |name| named.join(name));
        if is_folder {
            make_folder(&target, self.folder_mode(source).await)?;
            self.download_folder(source, &target, 0).await
        } else if name.is_none() && target.metadata().is_ok_and(|found| !found.is_file()) {
            // /dev/stdout and its like are written to, not replaced.
            let sink = File::options().write(true).open(&target).with_context(|| cannot_write(&target))?;
            self.receive(self.open(source).await?, &sink, &target).await
        } else {
            self.download_file(source, &target).await
        }
    }

    async fn download_folder(&mut self, source: &str, target: &Path, depth: usize) -> Result<()> {
        ensure!(depth <= DEPTH, "The folders are more than {DEPTH} deep. Pack them with `tar` in the box.");
        for Entry { name, kind, mode } in self.listing(source).list().await? {
            ensure!(
                is_plain_name(&name),
                "The box listed {name:?}, which is no file name. Do not trust its files."
            );
            let (source, target) = (join(source, &name), target.join(&name));
            match kind.as_str() {
                _ if name.contains(char::REPLACEMENT_CHARACTER)
                    && self.find(&source).await? == Found::Nothing =>
                {
                    self.skip(&source, "its name is not UTF-8");
                }
                "file" => self.download_file(&source, &target).await?,
                "folder" => {
                    make_folder(&target, Some(mode))?;
                    Box::pin(self.download_folder(&source, &target, depth + 1)).await?;
                }
                _ => self.skip(&source, "only files and folders are copied"),
            }
        }
        Ok(())
    }

    /// The file appears whole or not at all, and the rename replaces a link in place of following it.
    async fn download_file(&mut self, source: &str, target: &Path) -> Result<()> {
        let response = self.open(source).await?;
        let mode = response.headers().get("x-rowhouse-mode").and_then(|mode| mode.to_str().ok());
        let mode = mode.and_then(|mode| u32::from_str_radix(mode, 8).ok()).unwrap_or(PRIVATE_MODE);
        let folder = target.parent().unwrap_or(target);
        let draft = tempfile::Builder::new().prefix(".rowhouse-draft-").tempfile_in(folder);
        let draft = draft
            .map_err(|error| std::io::Error::from(error.kind()))
            .with_context(|| cannot_write(target))?;
        self.receive(response, draft.as_file(), target).await?;
        draft.as_file().set_permissions(Permissions::from_mode(mode & MODE_BITS))?;
        draft.persist(target).map_err(|failure| failure.error).with_context(|| cannot_write(target))?;
        Ok(())
    }

    async fn open(&self, source: &str) -> Result<Response> {
        let call = self.api.get(&["agents", &self.agent, "file"]).query("path", source);
        call.stream().await.with_context(|| format!("Cannot read box:{source}"))
    }

    async fn receive(&mut self, mut response: Response, mut file: &File, target: &Path) -> Result<()> {
        while let Some(chunk) = response.chunk().await.map_err(|error| self.api.unreachable(error))? {
            file.write_all(&chunk).with_context(|| cannot_write(target))?;
            self.bytes += chunk.len() as u64;
        }
        self.files += 1;
        Ok(())
    }

    /// A folder's mode is known only to the listing of its parent.
    async fn folder_mode(&self, folder: &str) -> Option<u32> {
        let folder = Path::new(folder);
        let siblings: Vec<Entry> = self.listing(folder.parent()?.to_str()?).list().await.ok()?;
        let name = folder.file_name()?.to_str()?;
        siblings
            .into_iter()
            .find(|entry| entry.name == name && entry.kind == "folder")
            .map(|entry| entry.mode)
    }
}

/// A folder that is already there keeps its mode.
fn make_folder(path: &Path, mode: Option<u32>) -> Result<()> {
    match (fs::create_dir(path), mode) {
        (Ok(()), Some(mode)) => {
            Ok(fs::set_permissions(path, Permissions::from_mode(mode & MODE_BITS | OWNER_BITS))?)
        }
        (Err(error), _) if error.kind() == ErrorKind::AlreadyExists => {
            match path.symlink_metadata()?.is_dir() {
                true => Ok(()),
                false => {
                    bail!("{} is in the way of a folder. Move it, or copy to another place.", path.display())
                }
            }
        }
        (made, _) => made.with_context(|| cannot_write(path)),
    }
}

fn cannot_write(path: &Path) -> String {
    format!("Cannot write {}", path.display())
}
