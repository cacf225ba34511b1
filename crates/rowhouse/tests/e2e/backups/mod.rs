//! Backups, restores, the recovery key, and members' exports. `conformance` has what homes may hold.

mod damage;
mod export;
mod gaps;
mod keys;
mod load;
mod losses;
mod places;
mod schedule;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use rowhouse_control::backups::format::{self, Part};
use rowhouse_testkit::{Client, Plan, Stack};
use serde_json::json;

use crate::cli::{Ran, run, run_with_input};

const PASSPHRASE: &str = "a long walk to the far shore";
pub(crate) const RECOVERY_VARIABLE: &str = "ROWHOUSE_RECOVERY_KEY";

pub(crate) fn with_passphrase(mut command: Command) -> Command {
    command.env("ROWHOUSE_BACKUP_PASSPHRASE", PASSPHRASE);
    command
}

/// `rowhouse backup`, into the stack's scratch folder.
pub(crate) async fn back_up(stack: &Stack, options: &str) -> PathBuf {
    let file = stack.scratch().join("backup.age");
    run(with_passphrase(stack.command()), format!("backup {} {options}", file.display()).trim()).await.ok();
    file
}

pub(crate) async fn restore(plan: &Plan, file: &Path) -> Ran {
    run(with_passphrase(plan.restore_command(file)), "--json").await
}

/// A new installation, from that backup.
pub(crate) async fn restored(file: &Path) -> Stack {
    let plan = Stack::plan();
    restore(&plan, file).await.ok();
    plan.start().await
}

/// Takes the recovery key and confirms it.
pub(crate) async fn take_recovery_key(stack: &Stack) -> String {
    let key = run(stack.command(), "recovery-key show").await.ok().trim().to_owned();
    run_with_input(stack.command(), "recovery-key confirm", key.as_bytes()).await.ok();
    key
}

/// The tar archive in a backup.
fn opened(file: &Path) -> Vec<u8> {
    let mut identity = age::scrypt::Identity::new(PASSPHRASE.to_owned().into());
    identity.set_max_work_factor(18);
    let sealed = age::Decryptor::new(std::fs::File::open(file).unwrap()).unwrap();
    let mut archive = Vec::new();
    let mut reader = sealed.decrypt(std::iter::once(&identity as &dyn age::Identity)).unwrap();
    reader.read_to_end(&mut archive).unwrap();
    archive
}

fn parts_of(archive: &[u8]) -> Vec<Part> {
    let mut parts = Vec::new();
    let keep = |_: &format::Manifest, part: &Part| {
        parts.push(part.clone());
        Ok(())
    };
    format::read(archive, keep).unwrap();
    parts
}

/// What verification finds wrong with the audit log.
async fn audit_flaw(operator: &Client) -> Option<String> {
    let verdict = operator.post("/api/v1/audit/verification", json!({})).await.ok();
    verdict["problem"]["cause"].as_str().map(str::to_owned)
}
