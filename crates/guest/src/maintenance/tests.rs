use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rustix::fs::{CWD, FileType, Mode, XattrFlags};
use tar::{Builder, EntryType, Header};

use super::node::{Node, OPAQUE};
use super::pack::{DEPTH, pack};
use super::unpack::unpack;

fn node(home: &tempfile::TempDir) -> Node {
    Node::home(home.path()).unwrap()
}

/// Gives the new home, and the archive's size.
fn copied(home: &tempfile::TempDir) -> (tempfile::TempDir, usize) {
    let (copy, mut archive) = (tempfile::tempdir().unwrap(), Vec::new());
    assert_eq!(pack(&node(home), &mut archive).unwrap(), 0);
    unpack(node(&copy), &archive[..]).unwrap();
    (copy, archive.len())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_name_and_any_link_come_back_byte_for_byte(
        name in prop::collection::vec(prop::sample::select(&b"a. \n\xff\\-"[..]), 0..254),
        target in prop::collection::vec(prop::sample::select(&b"a./\xff"[..]), 1..300),
    ) {
        let (home, name) = (tempfile::tempdir().unwrap(), [b"x", &name[..]].concat());
        let (name, target) = (OsStr::from_bytes(&name), OsStr::from_bytes(&target));
        let folder = home.path().join(name);
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join(name), "kept").unwrap();
        fs::hard_link(folder.join(name), home.path().join("z")).unwrap();
        std::os::unix::fs::symlink(target, folder.join("link")).unwrap();

        let (copy, _) = copied(&home);
        let folder = copy.path().join(name);
        prop_assert_eq!(fs::read_link(folder.join("link")).unwrap().into_os_string(), target);
        prop_assert_eq!(fs::read(copy.path().join("z")).unwrap(), b"kept");
        prop_assert_eq!(fs::metadata(folder.join(name)).unwrap().nlink(), 2);
    }

    #[test]
    fn holes_stay_holes(places in prop::collection::vec(0..(1_u64 << 33), 0..60), tail in 0..5000_u64) {
        let (home, size) = (tempfile::tempdir().unwrap(), (1 << 33) + tail);
        let file = File::create(home.path().join("sparse")).unwrap();
        file.set_len(size).unwrap();
        for &place in &places {
            file.write_all_at(b"x", place).unwrap();
        }

        let (copy, archive_bytes) = copied(&home);
        let file = File::open(copy.path().join("sparse")).unwrap();
        prop_assert!(archive_bytes < 1 << 27);
        prop_assert_eq!(file.metadata().unwrap().len(), size);
        for place in places {
            let mut byte = [0];
            file.read_exact_at(&mut byte, place).unwrap();
            prop_assert_eq!(&byte, b"x");
        }
    }
}

#[test]
fn what_an_overlay_marks_as_deleted_stays_so() {
    let (home, long) = (tempfile::tempdir().unwrap(), "n".repeat(200));
    for folder in [&long, "plain"] {
        fs::create_dir(home.path().join(folder)).unwrap();
    }
    rustix::fs::setxattr(home.path().join(&long), OPAQUE, b"y", XattrFlags::empty()).unwrap();
    rustix::fs::mknodat(CWD, home.path().join("gone"), FileType::CharacterDevice, Mode::empty(), 0).unwrap();

    let (copy, _) = copied(&home);
    let is_opaque = |name: &str| node(&copy).child(name.as_bytes()).unwrap().is_opaque();
    assert_eq!([&long, "plain"].map(is_opaque), [true, false]);
    let gone = fs::symlink_metadata(copy.path().join("gone")).unwrap();
    assert!(gone.file_type().is_char_device() && gone.rdev() == 0);
}

#[test]
fn what_lies_too_deep_is_counted() {
    let home = tempfile::tempdir().unwrap();
    let mut folder = Node::home(home.path()).unwrap();
    for _ in 0..=DEPTH {
        fs::create_dir(folder.path().join("d")).unwrap();
        folder = folder.child(b"d").unwrap();
    }
    let packing = std::thread::Builder::new().stack_size(super::STACK_BYTES);
    let packing = packing.spawn(move || pack(&node(&home), std::io::sink()).unwrap());
    assert_eq!(packing.unwrap().join().unwrap(), 1);
}

#[test]
fn no_entry_leads_out_of_the_home() {
    let root = tempfile::tempdir().unwrap();
    let outside = root.path().join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("theirs"), "theirs").unwrap();
    let door = (EntryType::Symlink, "door", "../outside");
    for (entries, is_taken) in [
        (vec![door, (EntryType::Regular, "plain", "")], true),
        (vec![(EntryType::Regular, "../outside/new", "")], false),
        (vec![door, (EntryType::Regular, "door/new", "")], false),
        (vec![door, (EntryType::Directory, "door/", ""), (EntryType::Regular, "door/new", "")], false),
        (vec![door, (EntryType::Link, "copy", "door/theirs")], false),
        (vec![(EntryType::Char, "device", "")], false),
    ] {
        let mut archive = Builder::new(Vec::new());
        for (kind, name, link) in &entries {
            let mut header = Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_link_name_literal(link).unwrap();
            header.set_entry_type(*kind);
            header.set_mode(0o700);
            header.set_size(0);
            header.set_device_major(1).and_then(|()| header.set_device_minor(3)).unwrap();
            header.set_cksum();
            archive.append(&header, &b""[..]).unwrap();
        }
        let home = tempfile::tempdir_in(root.path()).unwrap();
        assert_eq!(unpack(node(&home), &archive.into_inner().unwrap()[..]).is_ok(), is_taken, "{entries:?}");
        assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
        assert_eq!(fs::metadata(outside.join("theirs")).unwrap().nlink(), 1);
    }
}
