//! `config export`.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};
use rowhouse_control::library::digest;
use rowhouse_library::Files;
use serde_json::{Value, json};

use super::folder::Folder;
use super::{get, seen};
use crate::client::api::Api;
use crate::client::output::{Printer, remark};

pub(super) async fn run(api: &Api, out: Printer, root: &Path, force: bool) -> Result<()> {
    let export: Value = get(api, &["config"]).json().await?;
    let unwritable = || format!("Cannot write to {}", root.display());
    fs::create_dir_all(root).with_context(unwritable)?;
    let old = Folder::find(root, export["team"].as_str())?;
    ensure!(
        force || old.is_empty(),
        "{} holds a configuration already. Give --force to replace it, with any comments and edits in it.",
        root.display()
    );

    // Nothing is replaced until all of it has arrived.
    let staged = tempfile::Builder::new().prefix(".export").tempdir_in(root).with_context(unwritable)?;
    let mut paths = Vec::new();
    for file in export["files"].as_array().into_iter().flatten() {
        let (path, text) = (path_of(file)?, file["text"].as_str().unwrap_or_default());
        write(&staged.path().join(path), text.as_bytes(), false).with_context(unwritable)?;
        paths.push(path);
    }
    for folder in export["folders"].as_array().into_iter().flatten() {
        let path = path_of(folder)?;
        let zip = api.get(&["config", "folder"]).query("path", path).patiently().send().await?;
        let files = Files::from_zip(&zip.bytes().await.map_err(|error| api.unreachable(error))?)?;
        ensure!(folder["digest"] == digest(&files), "{path} changed on the server meanwhile. Export again.");
        for (name, file) in files.iter() {
            write(&staged.path().join(path).join(name), &file.bytes, file.executable)
                .with_context(unwritable)?;
        }
        paths.push(path);
    }
    replace(root, &old, staged.path(), &paths).with_context(unwritable)?;

    seen::note(root, &export, &export);
    remark(&format!("Wrote generation {} to {}.", export["generation"], root.display()));
    out.result(&json!({ "generation": export["generation"], "paths": paths }), "")
}

/// A server does not get to write anywhere but where a configuration has its files.
fn path_of(entry: &Value) -> Result<&str> {
    let path = entry["path"].as_str().unwrap_or_default();
    let is_plain = |part: Component<'_>| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
    let is_ours =
        path == "org.toml" || ["teams/", "skills/", "shared/"].iter().any(|top| path.starts_with(top));
    ensure!(
        is_ours && Path::new(path).components().all(is_plain),
        "The server named the path {path:?}. Check that it is Rowhouse."
    );
    Ok(path)
}

fn write(path: &Path, bytes: &[u8], executable: bool) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mode = if executable { 0o777 } else { 0o666 };
    OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(bytes)
}

fn replace(root: &Path, old: &Folder<'_>, staged: &Path, paths: &[&str]) -> io::Result<()> {
    for path in old.files.iter().chain(old.bundles.iter().map(|(path, _)| path)) {
        let whole = root.join(path);
        if whole.is_dir() {
            fs::remove_dir_all(&whole)?
        } else {
            fs::remove_file(&whole)?
        }
        // Only a folder that is left empty can be removed so.
        for parent in Path::new(path).ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty()) {
            _ = fs::remove_dir(root.join(parent));
        }
    }
    for path in paths {
        root.join(path).parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::rename(staged.join(path), root.join(path))?;
    }
    Ok(())
}
