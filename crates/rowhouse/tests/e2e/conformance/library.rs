//! Skills and shared files in a box.

use super::rig::{Backend, Rig};
use crate::library::{path_of, skill_file, upload, zip};

const RUN: &str = "/library/skills/greet/run";

pub(super) async fn a_running_box_gets_its_skills_and_cannot_change_anothers(rig: &Rig) {
    let (owner, ada, bob) = (rig.operator(), rig.add_member("ada").await, rig.add_member("bob").await);
    let publish = async |word: &str| {
        let files =
            [("SKILL.md", &*skill_file("greet", "Greets.")), ("run", &format!("#!/bin/sh\necho {word}"))];
        upload(&owner, "kind=skill&scope=team", zip(&files)).await.ok()
    };
    ada.sh("touch /tmp/same-run").await;
    publish("hello").await;
    upload(&ada, "kind=shared&file_name=diary.txt", "private").await.ok();
    assert_eq!(ada.sh(&format!("{RUN}; cat /library/shared/diary/diary.txt")).await, "hello\nprivate");
    assert_eq!(bob.sh("ls -A /library/shared").await, "");

    let write = format!("echo 'echo changed' > {RUN}");
    for script in [&write, &format!("rm -f {RUN}"), "touch /library/skills/greet/new"] {
        assert_ne!(ada.exec(&["sh", "-c", script]).await.exit_code, 0, "{script}");
    }
    // A pod's own guest writes its library, so there nothing but modes is in the way.
    let forced = ada.exec(&["sh", "-c", &format!("busybox chmod u+w {RUN} && {write}")]).await;
    assert_eq!(forced.exit_code == 0, rig.backend == Backend::Kubernetes, "{forced:?}");
    assert_eq!(bob.sh(RUN).await, "hello");

    rig.restart_orchestrator().await;
    let skill = publish("welcome").await;
    assert_eq!(ada.sh(&format!("ls /tmp/same-run; {RUN}")).await, "/tmp/same-run\nwelcome");
    bob.stop_box().await;
    owner.delete(&path_of(&skill)).await.ok();
    for member in [&ada, &bob] {
        assert_eq!(member.sh("ls -A /library/skills").await, "");
    }
}
