//! `recovery-key`.

use std::path::PathBuf;
use std::{fs, io};

use age::secrecy::ExposeSecret;
use anyhow::{Context, Result, bail};
use clap::Subcommand;
use rowhouse_broker::recovery::{RECOVERY_ENDING_CHARS, RECOVERY_FILE, find_recovery_key};
use serde_json::{Value, json};

use crate::backup_secrets;
use crate::client::api::{Api, Problem};
use crate::client::input::Confirmation;
use crate::client::output::{Printer, remark};

const NEXT: &str =
    "Keep it away from the server, as in a password manager. Then run `rowhouse recovery-key confirm`.";

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print it. The server has it only until you confirm your copy
    Show,
    /// Show that you have it, at a prompt or on stdin. The server then forgets it
    Confirm,
    /// Make a new one, and print it. Earlier backups still need the old one. Only in the server's own shell
    Replace(Confirmation),
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Show => show(api, out).await,
            Self::Confirm => {
                let key = backup_secrets::recovery_key()?.to_string();
                let key = key.expose_secret();
                let ending = &key[key.len() - RECOVERY_ENDING_CHARS..];
                api.post(&["recovery-key", "confirmation"]).body(json!({ "ending": ending })).send().await?;
                out.done("Confirmed. From now on, yours is the only copy that counts.")
            }
            Self::Replace(confirmation) => {
                let file = file_on_this_machine(api).context(
                    "Only the server's own shell can replace the recovery key. Run this there, with --data.",
                )?;
                confirmation
                    .ask("Scheduled backups fail until you have confirmed the new key. Replace it?")?;
                match fs::remove_file(&file) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => {
                        bail!("{} cannot be removed: {error}. Run this as the server's user.", file.display())
                    }
                    // The broker makes another.
                    _ => show(api, out).await,
                }
            }
        }
    }
}

async fn show(api: &Api, out: Printer) -> Result<()> {
    let key: Value = match api.post(&["recovery-key", "handover"]).json().await {
        Err(error) if error.downcast_ref::<Problem>().is_some_and(|it| it.code == "recovery_key_refused") => {
            let text = file_on_this_machine(api).and_then(|file| fs::read_to_string(file).ok());
            let key = text.and_then(|text| find_recovery_key(&text)).ok_or(error)?.to_string();
            json!({ "key": key.expose_secret() })
        }
        answer => answer?,
    };
    out.field(&key, "key")?;
    remark(NEXT);
    Ok(())
}

fn file_on_this_machine(api: &Api) -> Option<PathBuf> {
    Some(api.data_folder()?.broker())
        .filter(|folder| folder.is_dir())
        .map(|folder| folder.join(RECOVERY_FILE))
}

/// `status` is that of the backups.
pub(super) fn remind(status: &Value) {
    if status["recovery_key"] == "new" || status["recovery_key"] == "unconfirmed" {
        remark("You have not confirmed the recovery key. Take it with `rowhouse recovery-key show`.");
    }
}
