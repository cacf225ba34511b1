//! What a restore refuses, and what it replaces.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use rowhouse_control::backups::format::{FORMAT, Item, Part};
use rowhouse_testkit::Stack;
use serde_json::Value;

use super::{PASSPHRASE, back_up, opened, parts_of, restore, with_passphrase};
use crate::cli::run;
use crate::ledger::run_sql;

/// The name, size, mode and time of all that is in a folder.
fn listing(folder: &Path) -> String {
    let found =
        Command::new("find").arg(folder).args(["-mindepth", "1", "-printf", "%p %s %m %T@\n"]).output();
    let mut lines: Vec<_> =
        String::from_utf8(found.unwrap().stdout).unwrap().lines().map(str::to_owned).collect();
    lines.sort();
    lines.join("\n")
}

/// As a backup, with a passphrase that is quick to check.
pub(super) fn sealed(parts: &[Part]) -> Vec<u8> {
    let mut recipient = age::scrypt::Recipient::new(PASSPHRASE.to_owned().into());
    recipient.set_work_factor(2);
    let encryptor = age::Encryptor::with_recipients(std::iter::once(&recipient as &dyn age::Recipient));
    let mut file = encryptor.unwrap().wrap_output(Vec::new()).unwrap();
    parts.iter().for_each(|part| part.write_to(&mut file).unwrap());
    file.flush().unwrap();
    file.finish().unwrap()
}

fn changed(parts: &[Part], item: &Item, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut parts = parts.to_vec();
    change(&mut parts.iter_mut().find(|part| part.item == *item).unwrap().bytes);
    sealed(&parts)
}

#[tokio::test]
async fn a_damaged_backup_is_refused_and_changes_nothing() {
    let mut stack = Stack::plan().sqlite().start().await;
    let ada = stack.add_member("ada").await;
    ada.sh("head -c 300K /dev/urandom >large; echo first >note").await;
    let parts = parts_of(&opened(&back_up(&stack, "").await));
    ada.sh("echo second >note").await;
    let (good, file) = (sealed(&parts), stack.scratch().join("copy.age"));
    fs::write(&file, &good).unwrap();
    restore(stack.as_planned(), &file).await.fails_with("Rowhouse is running");
    stack.stop();

    let flipped = |at: usize| [&good[..at], &[good[at] ^ 1], &good[at + 1..]].concat();
    let without_home: Vec<_> =
        parts.iter().filter(|part| !matches!(part.item, Item::Home(_))).cloned().collect();
    let newer = |bytes: &mut Vec<u8>| {
        let mut manifest: Value = serde_json::from_slice(bytes).unwrap();
        manifest["format"] = (FORMAT + 1).into();
        *bytes = manifest.to_string().into();
    };
    let damaged = [
        (Vec::new(), "no backup"),
        (b"PK\x03\x04 and so on".to_vec(), "no backup"),
        (flipped(70), "damaged"),
        (flipped(good.len() / 2), "damaged"),
        (flipped(good.len() - 1), "damaged"),
        (good[..good.len() / 2].to_vec(), "cut short"),
        (good[..good.len() - 1].to_vec(), "cut short"),
        ([&good[..], b"x"].concat(), "damaged"),
        (sealed(&without_home), "parts of it are missing"),
        (sealed(&parts[..parts.len() - 1]), "parts of it are missing"),
        (changed(&parts, &Item::Manifest, newer), "newer version"),
        (changed(&parts, &Item::Database, |bytes| bytes[8192..65536].fill(7)), "database is unusable"),
    ];
    let (before, empty) = (listing(stack.data()), Stack::plan().sqlite());
    assert!(before.contains("rowhouse.db") && before.contains("/note"));
    for (bytes, cause) in damaged {
        fs::write(&file, bytes).unwrap();
        restore(stack.as_planned(), &file).await.fails_with(cause);
        assert_eq!(listing(stack.data()), before, "{cause}");
        restore(&empty, &file).await.fails_with(cause);
        assert!(!empty.data_path().exists(), "{cause}");
    }
    fs::write(&file, &good).unwrap();
    let mut guessing = stack.as_planned().restore_command(&file);
    guessing.env("ROWHOUSE_BACKUP_PASSPHRASE", "a guess");
    run(guessing, "--json").await.fails_with("passphrase does not open");
    run(stack.as_planned().restore_command(&file), "--json").await.fails_with("No passphrase");
    let checked = run(with_passphrase(stack.as_planned().restore_command(&file)), "--check").await;
    assert!(checked.ok().contains("is undamaged. Homes: 1."));
    assert_eq!(listing(stack.data()), before);
    stack.restart().await;
    assert_eq!(ada.on(&stack).sh("cat note").await, "second");

    // A good one takes the installation's place, which is kept, and whose master key serves.
    stack.stop();
    let report = restore(stack.as_planned(), &file).await.json();
    assert!(listing(Path::new(report["kept"].as_str().unwrap())).contains("/note"));
    assert_eq!(report["keys"], "data_folder");
    stack.restart().await;
    assert_eq!(ada.on(&stack).sh("cat note").await, "first");

    // As after a crash in the middle of the swap.
    stack.stop();
    fs::write(stack.data().join("restore-unfinished"), "").unwrap();
    fs::rename(stack.data().join("edge"), stack.scratch().join("aside")).unwrap();
    run(stack.as_planned().up_command(), "--log info").await.fails_with("was cut short");
    restore(stack.as_planned(), &file).await.ok();
    stack.restart().await;
    assert_eq!(ada.on(&stack).sh("cat note").await, "first");
}

#[tokio::test]
async fn neither_a_start_nor_a_restore_takes_a_newer_versions_data() {
    let mut stack = Stack::plan().sqlite().start().await;
    let mut parts = parts_of(&opened(&back_up(&stack, "").await));
    stack.stop();
    let newer = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 VALUES (9999, 'future', 1, x'00', 0)";
    run_sql(&stack, newer).await;
    let database = fs::read(stack.data().join("edge/rowhouse.db")).unwrap();
    run(stack.as_planned().up_command(), "--log info")
        .await
        .fails_with("newer version of Rowhouse (schema 9999)");
    assert!(fs::read(stack.data().join("edge/rowhouse.db")).unwrap() == database);

    let old = &mut parts.iter_mut().find(|part| part.item == Item::Database).unwrap().bytes;
    let (removed, added) = (std::mem::replace(old, database.clone()).len() as u64, database.len() as u64);
    let summary = &mut parts.last_mut().unwrap().bytes;
    let mut counts: Value = serde_json::from_slice(summary).unwrap();
    counts["bytes"] = (counts["bytes"].as_u64().unwrap() + added - removed).into();
    *summary = counts.to_string().into();
    let (file, plan) = (stack.scratch().join("newer.age"), Stack::plan());
    fs::write(&file, sealed(&parts)).unwrap();
    restore(&plan, &file).await.fails_with("A newer version of Rowhouse made this backup");
    assert!(!plan.data_path().exists());
}
