//! A checkpoint outlasts its server's key, its backend and its image.

use rowhouse_testkit::{S3, Stack};
use serde_json::json;

use super::{SURVEY, restore, save};
use crate::backups::{self, back_up};
use crate::cli::run;
use crate::overlays::{give_root, small_image};

#[tokio::test]
async fn a_checkpoint_outlasts_a_new_master_key_and_a_backup_but_not_the_loss_of_the_key() {
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    ada.sh("echo old >note").await;
    let saved = ada.sh(SURVEY).await;
    save(&ada, "first").await;
    ada.sh("echo new >note").await;
    let rotation = stack.operator().post("/api/v1/key-rotations", json!({})).await.ok();
    assert_eq!(rotation, json!({ "resealed": 1, "unreadable": 0 }));

    let plan = Stack::plan();
    backups::restore(&plan, &back_up(&stack, "--with-key").await).await.ok();
    let copy = plan.start().await;
    restore(&ada.on(&copy), "first").await;
    assert_eq!(ada.on(&copy).sh(SURVEY).await, saved);

    std::fs::remove_file(stack.scratch().join("backup.age")).unwrap();
    let plan = Stack::plan();
    let report = backups::restore(&plan, &back_up(&stack, "").await).await;
    assert!(report.ok().contains("depots"), "{report:?}");
    let keyless = plan.start().await;
    let ada = ada.on(&keyless);
    run(ada.command(), "box restore first").await.fails_with("master key that this server does not have");
    run(ada.command(), "box checkpoints remove first").await.ok();
    save(&ada, "anew").await;
}

#[tokio::test]
async fn checkpoints_are_kept_on_s3() {
    if !S3::is_installed() {
        return;
    }
    let server = S3::start().await;
    let stack = server.serve(Stack::plan()).start().await;
    let ada = stack.add_member("ada").await;
    ada.sh("head -c 1M /dev/urandom >large").await;
    let saved = ada.sh(SURVEY).await;
    save(&ada, "first").await;
    assert_eq!(server.keys().iter().filter(|key| key.contains("depot_")).count(), 2);
    ada.sh("rm large").await;
    restore(&ada, "first").await;
    assert_eq!(ada.sh(SURVEY).await, saved);
}

#[tokio::test]
async fn what_root_changed_is_restored_on_the_same_image_and_left_out_on_another() {
    let (Some(image), Some(other)) = (small_image("one"), small_image("another")) else { return };
    let stack = Stack::start().await;
    give_root(&stack, &image.archive()).await;
    let ada = stack.add_member("ada").await;
    save(&ada, "untouched").await;
    let look = async || ada.sh("busybox find /opt | busybox sort | busybox xargs; busybox ls").await;
    let untouched = look().await;
    ada.sh("busybox rm -r /opt/doomed /opt/old; busybox mkdir /opt/old; echo >/opt/added; echo >note").await;
    assert_eq!(save(&ada, "changed").await["has_overlay"], true);

    assert_eq!(restore(&ada, "untouched").await["overlay"], "emptied");
    assert_eq!(look().await, untouched);
    assert_eq!(restore(&ada, "changed").await["overlay"], "restored");
    assert_eq!(look().await, "/opt /opt/added /opt/old\nnote");

    give_root(&stack, &other.archive()).await;
    ada.stop_box().await;
    ada.sh("busybox rm note; echo >/opt/later").await;
    let restored = run(ada.command(), "box restore changed").await;
    assert!(restored.ok().is_empty() && restored.stderr.contains("was left out"), "{restored:?}");
    assert_eq!(look().await, "/opt /opt/doomed /opt/later /opt/old /opt/old/inner\nnote");
}

mod docker {
    use rowhouse_testkit::{Stack, needs_docker};

    use super::{restore, save};
    use crate::conformance::{PLANT, SURVEY};

    #[tokio::test]
    async fn a_checkpoint_made_on_native_restores_on_docker_with_modes_links_and_times() {
        if !needs_docker() {
            return;
        }
        let mut native = Stack::start().await;
        let ada = native.add_member("ada").await;
        ada.sh(PLANT).await;
        let saved = ada.sh(SURVEY).await;
        save(&ada, "native").await;
        ada.sh("chmod -R u+rwx odd; rm -r odd").await;
        native.stop();

        let mut plan = Stack::plan().docker().data(native.data());
        if let Some(url) = native.postgres() {
            plan = plan.database(url);
        }
        let docker = plan.start().await;
        let ada = ada.on(&docker);
        restore(&ada, "native").await;
        assert_eq!(ada.sh(SURVEY).await, saved);
        assert!(!docker.containers().is_empty());
    }
}
