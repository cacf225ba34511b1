//! What cannot be read costs nothing else: no other file, no earlier backup, no home that is still there.

use std::fs::{self, File, Permissions};
use std::io::read_to_string;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rowhouse_control::backups::format::Item;
use rowhouse_testkit::Stack;
use serde_json::Value;

use super::damage::sealed;
use super::{RECOVERY_VARIABLE, back_up, opened, parts_of, restore, take_recovery_key, with_passphrase};
use crate::attachments::upload;
use crate::cli::run;

#[tokio::test]
async fn an_unreadable_object_stops_no_backup_or_export_and_costs_no_earlier_one() {
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    ada.sh("echo wrote-quince >note").await;
    upload(&ada, "note.txt", b"attached").await;
    let (backup, export) = (back_up(&stack, "").await, stack.scratch().join("export.zip"));
    let exporting = format!("export {}", export.display());
    run(ada.command(), &exporting).await.ok();
    let both = || [&backup, &export].map(|file| fs::read(file).unwrap());
    let whole = both();

    for owner in stack.data().join("edge/objects").read_dir().unwrap().flatten() {
        for object in owner.path().read_dir().unwrap().flatten() {
            fs::set_permissions(object.path(), Permissions::from_mode(0o000)).unwrap();
        }
    }
    let line = format!("backup {}", backup.display());
    run(with_passphrase(stack.command()), &line).await.fails_with("backup.age.incomplete can be restored");
    run(ada.command(), &exporting).await.fails_with("export.zip.incomplete says what");
    assert!(both() == whole);

    let mut zip =
        zip::ZipArchive::new(File::open(export.with_added_extension("incomplete")).unwrap()).unwrap();
    let gaps = read_to_string(zip.by_name("INCOMPLETE.txt").unwrap()).unwrap();
    assert!(gaps.ends_with("/note.txt: It could not be read whole.\n"), "{gaps}");
    assert!(zip.file_names().any(|name| name.starts_with("homes/")));
    let plan = Stack::plan();
    assert_eq!(restore(&plan, &backup.with_added_extension("incomplete")).await.json()["not_whole_count"], 1);
    assert_eq!(ada.on(&plan.start().await).sh("cat note").await, "wrote-quince");
}

#[tokio::test]
async fn a_home_that_a_backup_lacks_is_left_as_it_is() {
    let mut stack = Stack::plan().sqlite().start().await;
    let ada = stack.add_member("ada").await;
    ada.sh("echo kept >note").await;
    let file = back_up(&stack, "").await;
    stack.stop();

    // As when its maintenance box did not start.
    let mut parts = parts_of(&opened(&file));
    let home = parts.iter_mut().find(|part| matches!(part.item, Item::Home(_))).unwrap();
    let removed = std::mem::take(&mut home.bytes).len() as u64;
    let summary = &mut parts.last_mut().unwrap().bytes;
    let mut counts: Value = serde_json::from_slice(summary).unwrap();
    counts["bytes"] = (counts["bytes"].as_u64().unwrap() - removed).into();
    *summary = counts.to_string().into();
    fs::write(&file, sealed(&parts)).unwrap();
    let report = restore(stack.as_planned(), &file).await.json();
    let database = stack.data().join("edge/rowhouse.db").metadata().unwrap();
    assert_eq!(database.permissions().mode() & 0o777, 0o600);

    // As a cluster's volumes outlast a restore.
    fs::rename(Path::new(report["kept"].as_str().unwrap()).join("boxes"), stack.data().join("boxes"))
        .unwrap();
    stack.restart().await;
    assert_eq!(ada.on(&stack).sh("cat note").await, "kept");
}

#[tokio::test]
async fn a_restore_warns_of_the_backups_that_it_sets_aside_and_of_the_recovery_key_that_it_brings_back() {
    let mut stack = Stack::plan().sqlite().start().await;
    let key = take_recovery_key(&stack).await;
    let name = run(stack.command(), "backups run").await.ok().trim().to_owned();
    stack.operator().post("/api/v1/key-rotations", serde_json::json!({})).await.ok();
    stack.stop();

    let mut command = stack.as_planned().restore_command(&stack.data().join("edge/backups").join(name));
    command.env(RECOVERY_VARIABLE, key);
    let said = run(command, "--log info").await;
    assert!(said.ok().contains("First move the backups in"), "{said:?}");
    assert!(said.ok().contains("rowhouse recovery-key replace"), "{said:?}");
}
