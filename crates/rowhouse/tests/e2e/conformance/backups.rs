//! Homes, packed and filled by maintenance boxes.

use rowhouse_testkit::Stack;

use super::rig::{Backend, Rig};
use crate::backups::{restore, with_passphrase};
use crate::cli::run;

pub(crate) const PLANT: &str = r#"set -e; b=busybox; $b mkdir -p odd/locked odd/empty; cd odd
echo plain >plain; $b ln plain hard; $b ln -s /etc/passwd link; $b mkfifo pipe; echo run >run; $b chmod 751 run
echo name >"$(printf 'not utf-8 \377')"; $b head -c 4500000 /dev/urandom >large
$b dd if=plain of=sparse bs=1 seek=3000000 2>/dev/null; $b touch -d '2001-02-03 04:05:06' plain
$b touch -d '1960-01-02 03:04:05' run
echo closed >closed; echo inner >locked/inner; $b chmod 000 closed locked/inner locked"#;

/// It leaves the modes as it finds them.
pub(crate) const SURVEY: &str = r#"set -e; b=busybox; cd odd; $b stat -c '%N %a %F %h %Y' *; $b chmod 700 locked
$b stat -c '%n %a' locked/inner; $b chmod 400 closed locked/inner; $b cat closed locked/inner
$b sha256sum plain large sparse not*; $b chmod 000 closed locked/inner locked"#;

pub(super) async fn a_home_comes_back_from_a_backup_as_it_was(rig: &Rig) {
    let (ada, bob) = (rig.add_member("ada").await, rig.add_member("bob").await);
    ada.sh(PLANT).await;
    assert_ne!(ada.exec(&["busybox", "cat", "odd/closed"]).await.exit_code, 0);
    let as_it_was = ada.sh(SURVEY).await;
    assert!(
        as_it_was.contains("closed 0 regular file") && as_it_was.contains("closed\ninner"),
        "{as_it_was}"
    );
    ada.sh("echo >/tmp/same-run").await;
    bob.sh("echo stopped >note").await;
    bob.stop_box().await;

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("backup.age");
    run(with_passphrase(rig.operator().command()), &format!("backup {}", file.display())).await.ok();
    assert_eq!(ada.sh(&format!("test -e /tmp/same-run || exit; {SURVEY}")).await, as_it_was);

    let plan = if rig.backend == Backend::Docker { Stack::plan().docker() } else { Stack::plan() };
    restore(&plan, &file).await.ok();
    // No other backend runs beside the lab's cluster. `kubernetes::backups` fills homes there.
    if rig.backend == Backend::Kubernetes {
        return;
    }
    let copy = plan.start().await;
    assert_eq!(ada.on(&copy).sh(SURVEY).await, as_it_was);
    assert_eq!(bob.on(&copy).sh("busybox cat note; busybox ls odd 2>/dev/null; true").await, "stopped");
}
