//! Images from this machine: a folder, a root file system, and what real engines save.

use std::os::unix::fs::symlink;
use std::process::Command;

use super::*;
use crate::cli::{run, run_with_input};

#[tokio::test]
async fn a_folder_is_the_default_and_is_sent_again_only_when_it_has_changed() {
    if !has_busybox() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("Root FS");
    tar::Archive::new(&Layer::base("first").bytes()[..]).unpack(&root).unwrap();
    let long = "n".repeat(200);
    fs::hard_link(root.join("origin"), root.join(&long))
        .and_then(|()| symlink(&long, root.join("link")))
        .unwrap();

    let mut stack = Stack::plan().args(["--image", root.to_str().unwrap()]).start().await;
    let script = "echo note >> note; echo $(cat /link) $(stat -c '%h %Y' /origin) $(wc -l < note)";
    assert_eq!(stack.operator().sh(script).await, "first 2 1000000000 1");
    let operations = async |stack: &Stack| {
        stack.operator().get("/api/v1/operations").await.ok()["items"].as_array().unwrap().len()
    };
    stack.restart().await;
    assert_eq!(operations(&stack).await, 1);

    fs::write(root.join("origin"), "second").unwrap();
    stack.restart().await;
    assert_eq!(stack.operator().sh("echo $(cat /link) $(cat note)").await, "second note");
    assert_eq!(operations(&stack).await, 2);
    until_unpacked(&stack, 1).await;
    let list = run(stack.command(), "image list").await;
    assert!(
        list.ok().lines().nth(1).is_some_and(|line| line.starts_with("root-fs ") && line.contains(" yes "))
    );

    // A workbench has no agent to name an image.
    assert_eq!(run(stack.command(), "exec --workbench /bin/busybox cat /origin").await.ok(), "second");
}

#[tokio::test]
async fn what_podman_saves_runs_in_each_of_its_formats() {
    if !has_busybox()
        || !needs_program("podman")
        || !rowhouse_testkit::needs("root", rustix::process::geteuid().is_root())
    {
        return;
    }
    let stack = Stack::start().await;
    Layer::base("podman").save(&stack, "root.tar");
    let script = r#"
        p() { podman --root store --runroot "$0" --tmpdir "$0" --storage-driver vfs --events-backend none --cgroup-manager cgroupfs "$@"; }
        p import --change 'ENV FLAVOUR=mint' root.tar localhost/box
        p save --format docker-archive localhost/box | gzip -1 > docker.tar.gz
        p save --format oci-archive -o oci.tar localhost/box
        p push --compression-format zstd localhost/box oci:layout"#;
    // Podman wants a short path for this, and mounts its store.
    let short = tempfile::tempdir_in("/tmp").unwrap();
    let mut saving = Command::new("unshare");
    saving.args(["--mount", "sh", "-ec", script]).arg(short.path()).current_dir(stack.scratch());
    let saved = saving.output().unwrap();
    assert!(saved.status.success(), "{}", String::from_utf8_lossy(&saved.stderr));

    for source in ["docker.tar.gz", "oci.tar", "layout"] {
        run(stack.command(), &format!("agent set --image {source}")).await.ok();
        stack.operator().stop_box().await;
        let script = "echo $(cat /origin) $FLAVOUR; test ! -e /index.json -a ! -e /manifest.json";
        assert_eq!(stack.operator().sh(script).await, "podman mint", "{source}");
    }
    let archive = fs::read(stack.scratch().join("oci.tar")).unwrap();
    run_with_input(stack.command(), "image add piped -", &archive).await.ok();
    run(stack.command(), "image add again oci.tar").await.ok();
    let names: Vec<_> = listed(&stack.operator()).await.iter().map(|image| image["name"].clone()).collect();
    assert_eq!(names, ["again", "docker", "layout", "oci", "piped"]);
    until_unpacked(&stack, 3).await;
    for name in ["again", "piped"] {
        assert_eq!(on_image(&stack, name, "echo $FLAVOUR").await, "mint");
    }
}

#[tokio::test]
async fn a_default_is_replaced_only_if_it_stays_the_default() {
    if !has_busybox() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("box.tar");
    fs::write(&archive, Layer::base("first").bytes()).unwrap();
    let stack = Stack::plan().args(["--image", archive.to_str().unwrap()]).start().await;
    Layer::base("other").save(&stack, "other.tar");

    for command in ["image add box other.tar", "image build box --from box"] {
        run(stack.command(), command).await.fails_with("start Rowhouse with `--image box`");
    }
    assert_eq!(stack.operator().sh("cat /origin").await, "first");

    fs::write(&archive, Layer::base("second").bytes()).unwrap();
    run(stack.command(), &format!("image add box {}", archive.display())).await.ok();
    stack.operator().stop_box().await;
    assert_eq!(stack.operator().sh("cat /origin").await, "second");
}

#[tokio::test]
async fn overlays_outlast_a_folders_times_and_whoever_ends_them_is_told() {
    const WARNING: &str = "what was installed as root goes at each box's next start";
    if !has_busybox() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("fs");
    tar::Archive::new(&Layer::base("first").bytes()[..]).unpack(&root).unwrap();
    let mut stack = Stack::plan().args(["--image", root.to_str().unwrap()]).start().await;
    fs::write(root.join("origin"), "second").unwrap();
    stack.restart().await;
    stack.set_agent(json!({ "root": true })).await;
    stack.operator().sh("echo mine > /installed").await;

    fs::File::open(root.join("origin")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    stack.restart().await;
    assert_eq!(stack.operator().sh("cat /installed").await, "mine");
    assert!(!stack.log().contains(WARNING));

    fs::write(root.join("origin"), "third").unwrap();
    stack.restart().await;
    eventually("`up` warns", async || stack.log().contains(WARNING).then_some(())).await;
    assert_eq!(stack.operator().sh("test ! -e /installed && cat /origin").await, "third");

    Layer::base("other").save(&stack, "other.tar");
    for (command, warns) in [
        ("image add other other.tar", false),
        ("image add other other.tar", true),
        ("agent set --image other", true),
        ("agent set --image other --step-limit 9", false),
        ("agent set --no-root", true),
        ("agent set --image default", false),
        ("image build other --from fs --no-wait", true),
    ] {
        let ran = run(stack.command(), command).await;
        ran.ok();
        assert_eq!(ran.stderr.contains(WARNING), warns, "{command}: {}", ran.stderr);
    }
}
