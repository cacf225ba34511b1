//! Archives that are made to do harm, or that are no image at all.

use std::os::unix::fs::MetadataExt;

use super::registry::gzip;
use super::*;

#[tokio::test]
async fn a_hostile_image_reaches_nothing_outside_itself_and_brings_no_power() {
    if !has_busybox() {
        return;
    }
    let stack = Stack::start().await;
    let me = stack.operator();
    let victim = stack.scratch().join("victim");
    fs::write(&victim, "untouched").unwrap();
    let (outside, victims_name) = (stack.scratch().to_str().unwrap(), victim.to_str().unwrap());

    let mut mark = Layer::base("hostile");
    mark.0.append_pax_extensions([("SCHILY.xattr.user.overlay.opaque", &b"y"[..])]).unwrap();
    let sly = mark
        .entry(EntryType::Directory, "closed", 0o2000, "", b"")
        .entry(EntryType::Regular, "closed/set-id", 0o6011, "", b"")
        .entry(EntryType::Char, "device", 0o666, "", b"")
        .entry(EntryType::Fifo, "pipe", 0o666, "", b"")
        .link(EntryType::Symlink, "door", outside)
        .file("door/victim", "changed")
        .link(EntryType::Symlink, "window", victims_name)
        .file("window", "changed")
        .link(EntryType::Symlink, "up", "../../..")
        .file("up/landed", "inside");
    assert_eq!(upload(&me, "sly", sly.bytes()).await["state"], "succeeded");
    let root = unpacked(&stack).pop().unwrap();
    let mode = |path: &str| fs::symlink_metadata(root.join(path)).ok().map(|it| it.mode() & 0o7777);
    assert_eq!(
        ["closed", "closed/set-id", "device", "pipe"].map(mode),
        [Some(0o700), Some(0o411), None, None]
    );
    assert_eq!(rustix::fs::listxattr(root.join("closed"), &mut [0_u8; 256]), Ok(0));
    assert_eq!(fs::read_to_string(root.join(&victims_name[1..])).unwrap(), "changed");
    assert_eq!(on_image(&stack, "sly", "cat /landed").await, "inside");

    let start = || Layer::new().file("bin/sh", "");
    let bomb =
        [start().0.get_ref().clone(), header(EntryType::Regular, "big", 0o644, 1 << 40).as_bytes().to_vec()];
    let whole = gzip(&Layer::base("cut").bytes());
    let saved = |configuration: Value, layer: &str| {
        let manifest = json!([{ "Config": "config.json", "Layers": [layer] }]);
        let files = Layer::new().file("manifest.json", &manifest.to_string()).file("empty.tar", "");
        files
            .file("config.json", &configuration.to_string())
            .link(EntryType::Symlink, "out.tar", victims_name)
            .bytes()
    };
    let empty = json!({ "diff_ids": [rowhouse_contract::oci::Digester::of(b"")] });
    for (archive, words) in [
        (start().file("../victim", "changed").bytes(), "`../victim` leads out"),
        (start().link(EntryType::Link, "mine", victims_name).bytes(), "a file that the image does not have"),
        (start().link(EntryType::Symlink, "a", "a").file("a/b", "").bytes(), "loop of links"),
        (start().file("bin/.wh...", "").bytes(), "deletes what is not in its folder"),
        (start().file("bin/sh/below", "").bytes(), "beneath a file"),
        (start().0.get_ref().clone(), "damaged or cut short"),
        (Vec::new(), "upload is empty"),
        (bomb.concat(), "larger than an image may be"),
        (whole[..whole.len() - 4].to_vec(), "damaged or cut short"),
        (b"Not an archive. ".repeat(100), "no tar archive"),
        (b"\xfd7zXZ\0 and so on".to_vec(), "`xz -d`"),
        (Layer::new().file("root/bin/sh", "").bytes(), "give that folder"),
        (saved(json!({ "rootfs": empty }), "out.tar"), "layer is missing"),
        (
            saved(json!({ "rootfs": { "diff_ids": ["sha256:0"] } }), "empty.tar"),
            "not what the image's configuration says",
        ),
        (saved(json!({ "rootfs": empty, "architecture": "mips" }), "empty.tar"), "not made for linux/"),
        (
            saved(json!({ "rootfs": empty, "config": { "Env": ["A=\0"] } }), "empty.tar"),
            "no program can be given",
        ),
    ] {
        assert_fails(&upload(&me, "sly", archive).await, words);
    }
    let claim = format!("sly?digest={}", rowhouse_contract::oci::Digester::of(b"another"));
    assert_fails(&upload(&me, &claim, start().bytes()).await, "does not have the digest");

    until_unpacked(&stack, 1).await;
    assert_eq!(on_image(&stack, "sly", "cat /origin").await, "hostile");
    assert_eq!(
        (fs::read_to_string(&victim).unwrap(), fs::metadata(&victim).unwrap().nlink()),
        ("untouched".into(), 1)
    );
}
