//! A restore into a cluster, by the steps of `docs/backup.md`.

use rowhouse_testkit::{Client, Cluster};

use super::{assert_still_works, text};
use crate::backups::with_passphrase;
use crate::cli::run;

pub(super) async fn a_backup_makes_up_for_a_lost_database_and_lost_homes(
    cluster: &mut Cluster,
    member: &Client,
) {
    let on = |cluster: &Cluster| Client::new(cluster.url(), Some(member.token()));
    on(cluster).sh("echo inner >closed; busybox chmod 000 closed").await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("backup.age");
    run(with_passphrase(cluster.operator().command()), &format!("backup {}", file.display())).await.ok();

    cluster.helm(&["uninstall", Cluster::RELEASE, "--wait", "--cascade=foreground"]);
    cluster.kubectl(&["delete", "pods,pvc", "--all", "--namespace", cluster.box_namespace()]);
    let plan = cluster.lose_database();
    let mut restore = with_passphrase(plan.restore_command(&file));
    restore.env("ROWHOUSE_RECOVERY_KEY", text(cluster, "keys", "recovery.key"));
    assert_eq!(run(restore, "--json").await.json()["keys"], "recovery_key");

    cluster.install();
    cluster.until_ready().await;
    assert_still_works(&on(cluster)).await;
    let closed = "busybox stat -c %a closed; busybox chmod 400 closed; busybox cat closed";
    assert_eq!(on(cluster).sh(closed).await, "0\ninner");
    run(cluster.operator().command(), "audit verify").await.ok();
}
