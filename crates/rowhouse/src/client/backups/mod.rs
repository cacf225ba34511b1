//! `backup`, `backups`, `recovery-key` and `export`. `restore` needs no server, and is in `server`.

mod export;
mod recovery;
mod saving;
mod scheduled;
mod target;

use anyhow::Result;
use clap::Subcommand;

use super::api::Api;
use super::output::Printer;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Save the database, the objects and every home to an encrypted file, while the server runs (for the operator)
    Backup(saving::Backup),
    /// Schedule backups on the server, and see how they went (for the operator)
    #[command(subcommand)]
    Backups(scheduled::Command),
    /// Take and confirm the key that recovers stored secrets from a backup (for the operator)
    #[command(subcommand)]
    RecoveryKey(recovery::Command),
    /// Save all of your own data as a zip
    Export(export::Export),
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Backup(backup) => backup.run(api, out).await,
            Self::Backups(command) => command.run(api, out).await,
            Self::RecoveryKey(command) => command.run(api, out).await,
            Self::Export(export) => export.run(api, out).await,
        }
    }
}
