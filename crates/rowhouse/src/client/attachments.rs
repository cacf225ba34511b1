//! `attachment`, and the files that `chat` sends.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::io::ReaderStream;

use super::api::Api;
use super::output::{self, Printer};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the files in your conversations
    List,
    /// Save a file that was attached or handed to you. It wakes no box
    Get {
        id: String,
        /// Where to, or `-` for stdout [default: its own name, if no file has that]
        target: Option<PathBuf>,
    },
    /// Delete a file from your conversations
    Remove { id: String },
}

#[derive(Deserialize)]
pub(super) struct Attachment {
    pub(super) id: String,
    pub(super) name: String,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::List => {
                out.table(api.get(&["attachments"]).list().await?, &["id", "name", "media_type", "size"])
            }
            Self::Get { id, target } if target.as_deref() == Some(Path::new("-")) => {
                ensure!(
                    !io::stdout().is_terminal(),
                    "A file could steer your terminal. Send it to a pipe or a file."
                );
                download(api, &id, io::stdout()).await
            }
            Self::Get { id, target } => {
                let file: Value = api.get(&["attachments", &id]).json().await?;
                let saved = save(api, &id, file["name"].as_str().unwrap_or_default(), target).await?;
                out.result(&file, &saved.to_string_lossy())
            }
            Self::Remove { id } => {
                api.delete(&["attachments", &id]).send().await?;
                out.done("Deleted the file.")
            }
        }
    }
}

/// Gives the ids of the files.
pub(super) async fn upload(api: &Api, paths: &[PathBuf]) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for path in paths {
        let cannot = || format!("Cannot attach {}", path.display());
        ensure!(!path.is_dir(), "{}: it is a folder. Copy it into your box with `rowhouse cp -r`.", cannot());
        let body = reqwest::Body::wrap_stream(ReaderStream::new(
            tokio::fs::File::open(path).await.with_context(cannot)?,
        ));
        let call =
            api.post(&["attachments"]).query("name", path.file_name().unwrap_or_default().to_string_lossy());
        ids.push(
            call.with(|request| request.body(body))
                .patiently()
                .json::<Attachment>()
                .await
                .with_context(cannot)?
                .id,
        );
    }
    Ok(ids)
}

/// An agent chose `name`, so under that name nothing is replaced, and nothing hidden such as `.bashrc` is made.
async fn save(api: &Api, id: &str, name: &str, target: Option<PathBuf>) -> Result<PathBuf> {
    let name = Path::new(name.trim_start_matches('.')).file_name().unwrap_or("file".as_ref());
    let (target, may_replace) = match target {
        Some(target) if !target.is_dir() => (target, true),
        folder => (folder.unwrap_or_default().join(name), false),
    };
    let cannot = || format!("Cannot write {}", target.display());
    let taken = target.symlink_metadata().is_ok() && !may_replace;
    ensure!(
        !taken,
        "{} is there already. Name the file to write: rowhouse attachment get {id} FILE",
        target.display()
    );
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::with_prefix_in(".rowhouse-draft-", folder).with_context(cannot)?;
    download(api, id, draft.as_file()).await?;
    let saved = if may_replace { draft.persist(&target) } else { draft.persist_noclobber(&target) };
    saved.map_err(|failure| failure.error).with_context(cannot)?;
    Ok(target)
}

async fn download(api: &Api, id: &str, mut sink: impl io::Write) -> Result<()> {
    let mut response = api.get(&["attachments", id, "content"]).stream().await?;
    while let Some(chunk) = response.chunk().await.map_err(|error| api.unreachable(error))? {
        output::write(&mut sink, &chunk)?;
    }
    Ok(())
}
