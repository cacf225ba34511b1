//! Copying into a box.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio_util::io::ReaderStream;

use super::{MODE_BITS, OWNER_BITS, Transfer, join};

const CHUNK_BYTES: usize = 256 << 10;

impl Transfer<'_> {
    /// Copies `source` to `target`, or to `name` inside it.
    pub(super) async fn upload(&mut self, source: &Path, target: &str, name: Option<&str>) -> Result<()> {
        let target = name.map_or_else(|| target.to_owned(), |name| join(target, name));
        if !source.is_dir() {
            return self.upload_file(source, &target).await;
        }
        self.require_recursive(&source.to_string_lossy())?;
        let mut folders = vec![(source.to_owned(), target)];
        while let Some((source, target)) = folders.pop() {
            self.make_folder(&target, source.metadata().with_context(|| cannot_read(&source))?.mode())
                .await?;
            for entry in source.read_dir().with_context(|| cannot_read(&source))? {
                let entry = entry.with_context(|| cannot_read(&source))?;
                let (path, kind) = (entry.path(), entry.file_type()?);
                match entry.file_name().to_str().map(|name| join(&target, name)) {
                    Some(target) if kind.is_dir() => folders.push((path, target)),
                    Some(target) if kind.is_file() => self.upload_file(&path, &target).await?,
                    Some(_) => self.skip(&path.to_string_lossy(), "only files and folders are copied"),
                    None => self.skip(&path.to_string_lossy(), "its name is not UTF-8"),
                }
            }
        }
        Ok(())
    }

    async fn upload_file(&mut self, source: &Path, target: &str) -> Result<()> {
        let file = tokio::fs::File::open(source).await.with_context(|| cannot_read(source))?;
        let metadata = file.metadata().await?;
        let body = reqwest::Body::wrap_stream(ReaderStream::with_capacity(file, CHUNK_BYTES));
        let mut call = self.api.put(&["agents", &self.agent, "file"]).query("path", target);
        // A pipe such as /dev/stdin has no mode to keep, and files in /proc state no size.
        if metadata.is_file() {
            call = call.query("mode", format!("{:o}", metadata.mode() & MODE_BITS));
        }
        if metadata.is_file() && metadata.len() > 0 {
            call = call.with(|request| request.header(reqwest::header::CONTENT_LENGTH, metadata.len()));
        }
        call.with(|request| request.body(body))
            .stream()
            .await
            .with_context(|| format!("Cannot write box:{target}"))?;
        self.files += 1;
        self.bytes += metadata.len();
        Ok(())
    }

    /// An upload makes the folders that it needs, but not empty ones, and not with their modes.
    async fn make_folder(&self, path: &str, mode: u32) -> Result<()> {
        let mode = format!("{:o}", mode & MODE_BITS | OWNER_BITS);
        let command = ["mkdir", "-p", "-m", &mode, "--", if path.is_empty() { "." } else { path }];
        let result: Value =
            self.api.post(&["agents", &self.agent, "exec"]).body(json!({"command": command})).json().await?;
        let reason = result["stderr"].as_str().unwrap_or_default().trim();
        ensure!(
            result["exit_code"] == 0,
            "Cannot make the folder {path} in the box ({reason}). Choose another path."
        );
        Ok(())
    }
}

fn cannot_read(path: &Path) -> String {
    format!("Cannot read {}", path.display())
}
