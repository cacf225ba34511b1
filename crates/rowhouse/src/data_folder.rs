//! The layout of the data folder, and the operator's way in through it.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};

#[derive(Clone)]
pub(crate) struct DataFolder(PathBuf);

/// Where a running server listens, and a token that is the operator's until that server stops.
#[derive(Serialize, Deserialize)]
pub(crate) struct OperatorAccess {
    pub(crate) url: String,
    pub(crate) token: String,
}

impl DataFolder {
    pub(crate) fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub(crate) fn default_path() -> anyhow::Result<PathBuf> {
        let xdg = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let base = xdg.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
        Ok(base
            .context("You have no home folder to keep data in. Name a folder with --data.")?
            .join("rowhouse"))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// The database and the key that signs box tokens.
    pub(crate) fn edge(&self) -> PathBuf {
        self.0.join("edge")
    }

    /// The master key.
    pub(crate) fn broker(&self) -> PathBuf {
        self.0.join("broker")
    }

    /// The homes.
    pub(crate) fn boxes(&self) -> PathBuf {
        self.0.join("boxes")
    }

    /// Sockets and locks, none of which is worth keeping.
    pub(crate) fn run(&self) -> PathBuf {
        self.0.join("run")
    }

    pub(crate) fn operator_file(&self) -> PathBuf {
        self.run().join("operator.json")
    }

    pub(crate) fn operator_access(&self) -> anyhow::Result<OperatorAccess> {
        let folder = self.0.display();
        let text = std::fs::read(self.operator_file()).map_err(|error| match error.kind() {
            ErrorKind::NotFound => anyhow!(
                "No server is running on {folder}. Start one with `rowhouse up`, or sign in to one elsewhere \
                 with `rowhouse login URL`."
            ),
            _ => anyhow!(
                "The data folder {folder} cannot be read: {error}. Run this as the user who runs the server, or \
                 sign in with `rowhouse login URL`."
            ),
        })?;
        serde_json::from_slice(&text).map_err(|error| {
            anyhow!("{} is damaged: {error}. Restart the server.", self.operator_file().display())
        })
    }

    pub(crate) fn publish(&self, access: &OperatorAccess) -> anyhow::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.run())?;
        draft.write_all(&serde_json::to_vec(access)?)?;
        draft.persist(self.operator_file())?;
        Ok(())
    }
}
