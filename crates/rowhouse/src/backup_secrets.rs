//! What opens a backup: its passphrase, or the recovery key. Each comes from a variable, a prompt or stdin.

use std::io::{self, IsTerminal};

use age::pq::Identity;
use age::secrecy::SecretString;
use anyhow::{Context, Result, ensure};
use rowhouse_broker::recovery::find_recovery_key;

use crate::client::read_secret;

pub(crate) const PASSPHRASE_VARIABLE: &str = "ROWHOUSE_BACKUP_PASSPHRASE";
pub(crate) const RECOVERY_VARIABLE: &str = "ROWHOUSE_RECOVERY_KEY";

/// scrypt's cost, as a power of two: what `age` itself uses, and the most that a file may ask for, which takes 4 GiB.
pub(crate) const WORK_FACTOR: u8 = 18;
pub(crate) const MOST_WORK: u8 = 22;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn passphrase() -> Result<SecretString> {
    let text = variable(PASSPHRASE_VARIABLE).map_or_else(|| read_secret("The backup's passphrase: "), Ok)?;
    ensure!(
        !text.is_empty(),
        "No passphrase was given. Type one at the prompt, or set {PASSPHRASE_VARIABLE}."
    );
    Ok(text.into())
}

/// A person types it twice, as a slip would make the backup useless.
pub(crate) fn new_passphrase() -> Result<SecretString> {
    if variable(PASSPHRASE_VARIABLE).is_some() || !io::stdin().is_terminal() {
        return passphrase();
    }
    let text = read_secret("A passphrase for the backup: ")?;
    ensure!(!text.is_empty(), "A backup holds everyone's content, so it needs a passphrase. Type one.");
    ensure!(read_secret("Once more: ")? == text, "The two differ, so no backup was made. Try again.");
    Ok(text.into())
}

pub(crate) fn recovery_key() -> Result<Identity> {
    let text = variable(RECOVERY_VARIABLE).map_or_else(|| read_secret("The recovery key: "), Ok)?;
    ensure!(
        !text.trim().is_empty(),
        "This takes the recovery key. Paste it at the prompt, give its file on stdin, or set {RECOVERY_VARIABLE}."
    );
    parsed(&text)
}

/// Only a person is asked, with `question`.
pub(crate) fn recovery_key_if_any(question: &str) -> Result<Option<Identity>> {
    let text = match variable(RECOVERY_VARIABLE) {
        Some(text) => text,
        None if io::stdin().is_terminal() => read_secret(question)?,
        None => return Ok(None),
    };
    (!text.trim().is_empty()).then(|| parsed(&text)).transpose()
}

fn parsed(text: &str) -> Result<Identity> {
    find_recovery_key(text)
        .context("That is not a whole recovery key. Copy it again: it is one word that starts with AGE-SECRET-KEY-PQ-1.")
}
