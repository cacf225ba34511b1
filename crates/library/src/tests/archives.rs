use std::io::Cursor;
use std::path::{Component, Path};

use proptest::prelude::*;
use zip::write::SimpleFileOptions;

use super::{paths, seeded, zip};
use crate::{BUNDLE_BYTES, BUNDLE_FILES, File, Files, Refusal};

#[test]
fn a_zip_from_windows_or_macos_gives_only_its_files() {
    let archive = zip(&[
        ("notes\\", b""),
        ("notes\\scripts\\run.sh", "\u{feff}#!/bin/sh\r\necho hi\r\n".as_bytes()),
        ("./notes/Übersicht.csv", b"a\r\n"),
        ("notes/.DS_Store", b""),
        ("notes/.git/config", b""),
        ("notes/Icon\r", b""),
        ("__MACOSX/notes/._run.sh", b""),
    ]);
    let (files, top) = Files::from_zip(&archive).unwrap().without_top_folder();
    assert_eq!(top.as_deref(), Some("notes"));
    let script = File { bytes: b"#!/bin/sh\necho hi\n".into(), executable: true };
    let table = File { bytes: b"a\r\n".into(), executable: false };
    assert_eq!(files.iter().collect::<Vec<_>>(), [("scripts/run.sh", &script), ("Übersicht.csv", &table)]);
    assert_eq!(Files::from_zip(&files.to_zip("any").unwrap()).unwrap(), files);
}

#[test]
fn a_zip_that_climbs_links_or_swells_is_refused() {
    let refusal = |entries: &[(&str, &[u8])]| Files::from_zip(&zip(entries)).unwrap_err();
    for path in ["../a", "a/../../b", "a\\..\\..\\b", "/etc/a", "\\a", "C:\\a", "__MACOSX/../../a", "../a/"] {
        assert!(matches!(refusal(&[("good", b""), (path, b"")]), Refusal::Climbs(_)), "{path}");
    }
    for path in ["a\nb", &"a/".repeat(17), &"a".repeat(256)] {
        assert!(matches!(refusal(&[(path, b"")]), Refusal::BadPath(_)), "{path}");
    }
    for [one, other] in [["a/b", "a\\b"], ["a", "a/b"], ["a/b/c", "a/b"]] {
        assert!(matches!(refusal(&[(one, b""), (other, b"")]), Refusal::Twice(_)), "{one} {other}");
    }
    let names: Vec<String> = (0..=BUNDLE_FILES).map(|number| number.to_string()).collect();
    let many: Vec<(&str, &[u8])> = names.iter().map(|name| (name.as_str(), &b""[..])).collect();
    assert!(matches!(refusal(&many), Refusal::TooManyFiles));
    assert!(matches!(Files::from_zip(&zip(&[("a", b"")])[..40]), Err(Refusal::Damaged(_))));

    let mut linked = zip::ZipWriter::new(Cursor::new(Vec::new()));
    linked.add_symlink("a", "b", SimpleFileOptions::DEFAULT).unwrap();
    assert!(matches!(Files::from_zip(linked.finish().unwrap().get_ref()), Err(Refusal::Link(_))));

    let mut files = Files::single("most", &vec![0; BUNDLE_BYTES - 1]).unwrap();
    assert!(matches!(files.add("endless", std::io::repeat(0), false), Err(Refusal::TooLarge)));
}

#[test]
fn a_folder_passes_the_same_checks() {
    let folder = tempfile::tempdir().unwrap();
    for path in ["a/b.txt", ".git/config", "a/._b.txt"] {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "").unwrap();
    }
    assert_eq!(paths(&Files::from_folder(folder.path()).unwrap()), ["a/b.txt"]);
    std::os::unix::fs::symlink("b.txt", folder.path().join("a/link")).unwrap();
    assert!(matches!(Files::from_folder(folder.path()), Err(Refusal::Link(path)) if path == "a/link"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_path_that_is_taken_leaves_its_folder(path in r"(/|\\|\.\.|\.|a|C:){0,8}") {
        for path in paths(&Files::single(&path, b"").unwrap_or_default()) {
            prop_assert!(Path::new(path).components().all(|part| matches!(part, Component::Normal(_))));
        }
    }

    #[test]
    fn a_damaged_zip_never_gives_other_content(at in any::<prop::sample::Index>(), byte: u8) {
        let mut archive = zip(&[("a/b.txt", b"the same words"), ("c", b"the same words")]);
        let at = at.index(archive.len());
        archive[at] = byte;
        for (_, file) in Files::from_zip(&archive).unwrap_or_default().iter() {
            prop_assert_eq!(&file.bytes[..], b"the same words");
        }
    }
}
