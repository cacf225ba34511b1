//! A file that appears whole and on disk, or not at all; or stdout.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use tempfile::NamedTempFile;

pub(super) enum Target {
    File { draft: NamedTempFile, path: PathBuf },
    Stdout,
}

impl Target {
    pub(super) fn new(path: &Path) -> Result<Self> {
        if path == "-" {
            ensure!(
                !io::stdout().is_terminal(),
                "That would go to your terminal. Name a file, or redirect it."
            );
            return Ok(Self::Stdout);
        }
        ensure!(
            path.metadata().ok().is_none_or(|found| found.is_file()),
            "{} is not a plain file. Name a file, or - for stdout.",
            path.display()
        );
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let draft = tempfile::Builder::new().prefix(".rowhouse-draft-").tempfile_in(folder_of(&path));
        Ok(Self::File { draft: draft.map_err(|error| unwritten(&path, error.kind().into()))?, path })
    }

    pub(super) fn is_stdout(&self) -> bool {
        matches!(self, Self::Stdout)
    }

    pub(super) fn name(&self) -> &Path {
        match self {
            Self::File { path, .. } => path,
            Self::Stdout => Path::new("stdout"),
        }
    }

    pub(super) fn writer(&self) -> io::Result<File> {
        match self {
            Self::File { draft, .. } => draft.as_file().try_clone(),
            Self::Stdout => Ok(io::stdout().as_fd().try_clone_to_owned()?.into()),
        }
    }

    /// For what is not whole, and so must not take the place of an older file that may be.
    pub(super) fn spare_older(&mut self) {
        if let Self::File { path, .. } = self
            && path.exists()
        {
            *path = path.with_added_extension("incomplete");
        }
    }

    /// Only now does it take the place of an older file.
    pub(super) fn keep(self) -> Result<()> {
        let Self::File { draft, path } = self else { return Ok(()) };
        let kept =
            draft.as_file().sync_all().and_then(|()| draft.persist(&path).map_err(|failure| failure.error));
        kept.map_err(|error| unwritten(&path, error))?;
        // A drop folder may be written to and not read.
        File::open(folder_of(&path))
            .map_or(Ok(()), |folder| folder.sync_all())
            .map_err(|error| unwritten(&path, error))
    }
}

pub(super) fn unwritten(path: &Path, error: io::Error) -> anyhow::Error {
    anyhow!("{} cannot be written: {error}. Check its folder, and the space on its disk.", path.display())
}

/// So that Ctrl-C leaves no draft behind.
pub(super) async fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let told_to_stop = crate::server::stop_signal()?;
    tokio::select! {
        outcome = work => outcome,
        () = told_to_stop => Err(anyhow!("It was interrupted, and nothing was saved.")),
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
