//! Images and overlays with links and pipes where a start writes and mounts.

use std::fs;

use rowhouse_testkit::{Stack, needs_program};
use serde_json::json;

use super::give_root;
use crate::programs::on_the_host;

/// `/data` is where the orchestrator has all boxes' storage, and its log is descriptor 2 until a start is nearly done.
const TRAPS: &str = "mkdir -p bin etc/ssl usr/local && cp /bin/busybox bin
    for name in $(bin/busybox --list | grep -vx busybox); do ln -s busybox bin/$name; done
    ln -s /data/homes home; ln -s ../../../../../data run; ln -s /data .rowhouse; ln -s /data usr/local/share
    ln -s /data etc/ssl/certs; ln -s /proc/self/fd/2 etc/hosts; ln -s /proc/self/fd/2 etc/passwd
    ln -s /home/agent tmp; ln -s /library rooms; ln -s proc proc; echo file > dev; echo file > var";

const SOUND: &str = r#"set -e; cat diary; grep -q " /run/rowhouse " /proc/mounts; test -c /dev/null; test -d /proc/1
    grep -q CERTIFICATE $SSL_CERT_FILE; echo $(ls -A /home /rooms /tmp) $(id -un) $(hostname -i)"#;

#[tokio::test]
async fn links_in_an_image_or_its_overlay_lead_no_start_out_of_the_box() {
    if !needs_program("busybox") {
        return;
    }
    let (stack, image) = (Stack::start().await, tempfile::tempdir().unwrap());
    on_the_host(image.path(), TRAPS);
    let ada = stack.add_member("ada").await;
    ada.sh("echo kept > diary").await;
    let storage = || {
        let entries = fs::read_dir(stack.data().join("boxes")).unwrap();
        entries.map(|entry| entry.unwrap().file_name()).collect::<std::collections::BTreeSet<_>>()
    };
    let before = storage();

    give_root(&stack, image.path()).await;
    for (root, name) in [(false, "agent"), (true, "root")] {
        stack.set_agent(json!({ "root": root })).await;
        ada.stop_box().await;
        assert_eq!(ada.sh(SOUND).await, format!("kept\n/home: agent /rooms: /tmp: {name} 127.0.1.1"));
    }

    let more = "set -e; cd /; mv .rowhouse aside; mkdir -p .rowhouse/trust.pem/in; ln -s /data .rowhouse/bin
        mv run moved; ln -s /data run; rm etc/hostname etc/group; mkfifo etc/hostname etc/group; chmod 0 / etc";
    ada.sh(more).await;
    ada.stop_box().await;
    assert_eq!(ada.sh(SOUND).await, "kept\n/home: agent /rooms: /tmp: root 127.0.1.1");
    assert_eq!(storage(), before);
    assert!(!stack.log().contains("localhost") && !stack.log().contains(":x:"), "{}", stack.log());
}
