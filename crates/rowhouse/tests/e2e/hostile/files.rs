//! A box finds no other home and no host file outside the allowed set.

use std::fs;

use rowhouse_testkit::{Client, Stack};

use super::Pair;

/// Prints every path that the box can list, but for the host's programs and its own `/proc`.
const WALK: &str = r"find / \( -path /usr -o -path /proc -o -path '/lib*' -o -path /bin -o -path /sbin \) -prune -o -print; true";

pub(super) async fn words(member: &Client, script: &str) -> Vec<String> {
    member.sh(script).await.split_whitespace().map(str::to_owned).collect()
}

#[tokio::test]
async fn a_box_finds_no_other_home_and_nothing_of_the_installation() {
    finds_no_other_home(&Pair::at(Stack::start().await).await).await;
}

pub(super) async fn finds_no_other_home(Pair { stack, alice, bob }: &Pair) {
    alice.sh("for place in ~ /tmp /var/tmp /dev/shm; do echo private > $place/alices-diary; done").await;
    assert!(alice.sh(WALK).await.matches("alices-diary").count() >= 3);

    let seen = bob.sh(WALK).await;
    for name in
        ["alices-diary", "master.key", "rowhouse.db", "operator.json", "guest.sock", "control.sock", "box_"]
    {
        assert!(!seen.contains(name), "bob's box sees {name}");
    }
    assert_eq!(
        words(bob, "ls -A /home /home/agent/..").await,
        ["/home:", "agent", "/home/agent/..:", "agent"]
    );

    // Links are resolved in the box, so the edge's file routes lead no further than the box's own programs.
    let key = stack.data().join("broker/master.key");
    assert!(key.exists());
    bob.sh(&format!("ln -s {} key; ln -s ../../../data/homes homes", key.display())).await;
    for path in ["key", key.to_str().unwrap(), "../../../../data/master.key"] {
        assert_eq!(
            bob.get(&format!("/api/v1/agents/assistant/file?path={path}")).await.status,
            404,
            "{path}"
        );
    }
    assert_eq!(bob.get("/api/v1/agents/assistant/files?path=homes").await.status, 404);
}

#[tokio::test]
async fn a_box_sees_only_the_allowed_set_and_writes_only_to_its_own() {
    let stack = Stack::start().await;
    let bob = stack.add_member("bob").await;

    let allowed = "bin dev etc home lib lib32 lib64 library libx32 proc rooms run sbin tmp usr var";
    for name in words(&bob, "ls -A /").await {
        assert!(allowed.split(' ').any(|known| known == name), "/{name} is in the box");
    }
    let devices = "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero";
    assert_eq!(words(&bob, "ls -A /dev").await.join(" "), devices);
    assert_eq!(
        words(&bob, "ls -A /var /rooms /run /tmp").await,
        ["/rooms:", "/run:", "rowhouse", "/tmp:", "/var:", "tmp"]
    );
    assert_eq!(words(&bob, "cut -d: -f1 /etc/passwd").await, ["agent", "nobody"]);
    let etc = words(&bob, "find /etc -maxdepth 2 -printf '%f\\n'").await;
    for name in ["shadow", "ssh", "machine-id", "hostname", "gitconfig", "npmrc", "pip.conf", "private"] {
        assert!(!etc.iter().any(|seen| seen == name), "the host's {name} is in the box");
    }

    let writable_mounts = words(&bob, "awk '$6 ~ /^rw/ { print $5 }' /proc/self/mountinfo | sort").await;
    assert_eq!(writable_mounts, ["/dev/pts", "/dev/shm", "/home/agent", "/proc", "/tmp"]);
    let try_each =
        "for place in / /etc /usr /dev /home /rooms /run/rowhouse /library /library/skills ~ /tmp /dev/shm; do
        if touch $place/x 2>/dev/null; then echo $place; fi
    done";
    assert_eq!(words(&bob, try_each).await, ["/home/agent", "/tmp", "/dev/shm"]);
}

#[tokio::test]
async fn a_shown_folder_is_read_only_and_comes_without_credentials_or_the_data_folder() {
    // Not under /tmp, as a box has its own.
    let home = tempfile::tempdir_in(std::env::home_dir().unwrap()).unwrap();
    let tools = home.path().join("tools");
    fs::create_dir_all(tools.join("bin")).unwrap();
    fs::create_dir_all(tools.join("var")).unwrap();
    fs::create_dir_all(tools.join(".aws")).unwrap();
    fs::write(tools.join("bin/hello"), "#!/bin/sh\necho shown\n").unwrap();
    for credential in ["credentials.toml", ".npmrc", ".aws/config"] {
        fs::write(tools.join(credential), "hunter2").unwrap();
    }
    fs::write(tools.join("readme"), "hunter2").unwrap();
    fs::write(home.path().join("beside"), "hunter2").unwrap();
    assert!(
        std::process::Command::new("chmod").args(["-R", "a+rwx"]).arg(&tools).status().unwrap().success()
    );

    let stack = Stack::plan().data(tools.join("var/data")).env("ROWHOUSE_SHOW", &tools).start().await;
    let bob = stack.add_member("bob").await;
    assert_eq!(bob.sh("hello").await, "shown");
    // As an editor saves it, while the box runs.
    fs::write(home.path().join("draft"), "hunter2").unwrap();
    fs::rename(home.path().join("draft"), tools.join(".npmrc")).unwrap();
    let tools = tools.display();
    assert_eq!(
        bob.sh(&format!("grep -rl hunter2 {}", home.path().display())).await,
        format!("{tools}/readme")
    );
    assert_eq!(bob.sh(&format!("ls -A {tools}/var/data")).await, "");
    for path in ["readme", "new", "bin/new"] {
        assert!(
            bob.exec(&["touch", &format!("{tools}/{path}")]).await.stderr.contains("Read-only"),
            "{path}"
        );
    }
}

#[tokio::test]
async fn removing_a_member_deletes_a_home_that_resists_and_nothing_that_it_links_to() {
    goes_with_its_member(&Pair::at(Stack::start().await).await).await;
}

pub(super) async fn goes_with_its_member(Pair { stack, alice, bob }: &Pair) {
    alice.sh("echo kept > diary").await;
    bob.sh("mkdir -p locked/in; ln -s /data/homes locked/in/homes; ln -s .. up; chmod 0 locked/in locked .")
        .await;
    let count = |folder: &str| fs::read_dir(stack.data().join("boxes").join(folder)).unwrap().count();
    let his = crate::ledger::items(bob, "boxes").await.remove(0);
    let (before, his_own) = (count("homes"), 1 + usize::from(his["has_overlay"] == true));

    stack.operator().delete("/api/v1/members/bob").await.ok();
    assert_eq!((count("homes"), count("trash")), (before - his_own, 0));
    assert_eq!(alice.sh("cat diary").await, "kept");
}
