use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use rowhouse_contract::proto::BundleVersion;
use sha2::{Digest, Sha256};

use super::zip;
use crate::{Guard, Shelf};

const SCRIPT: &str = "skills/a/scripts/run";

fn bundle(folder: &str, text: &str) -> (BundleVersion, Vec<u8>) {
    let archive = zip(&[("scripts/run", text.as_bytes())]);
    (BundleVersion { folder: folder.into(), version: hex::encode(Sha256::digest(&archive)) }, archive)
}

/// Says whether it had to be put.
fn stock(shelf: &mut Shelf, (bundle, archive): &(BundleVersion, Vec<u8>)) -> bool {
    let is_missing = !shelf.keep(std::slice::from_ref(bundle)).unwrap().is_empty();
    if is_missing {
        shelf.put(bundle, archive).unwrap();
    }
    is_missing
}

fn unlock(path: &Path) {
    fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_shelf_holds_what_is_wanted_and_nothing_else() {
    let root = tempfile::tempdir().unwrap();
    let mut shelf = Shelf::new(root.path().into(), Guard::Mount);
    for text in ["first", "second"] {
        assert!(stock(&mut shelf, &bundle("skills/a", text)));
        assert!(!stock(&mut shelf, &bundle("skills/a", text)));
        assert_eq!(fs::read_to_string(root.path().join(SCRIPT)).unwrap(), text);
    }
    assert!(stock(&mut shelf, &bundle("shared/a", "other")));
    assert_eq!(fs::read_dir(root.path().join("skills")).unwrap().count(), 0);

    for folder in ["skills/..", "../a", "skills/a/b", "skills/", "other/a"] {
        let (bundle, archive) = bundle(folder, "");
        assert!(shelf.put(&bundle, &archive).is_err(), "{folder}");
    }
    assert!(shelf.put(&bundle("skills/a", "one").0, &bundle("skills/a", "another").1).is_err());
}

#[test]
fn where_only_modes_guard_a_library_every_change_is_undone() {
    let (root, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let at = |path: &str| root.path().join(path);
    let (mut shelf, wanted) = (Shelf::new(root.path().into(), Guard::Modes), bundle("skills/a", "true"));
    let changes: [&dyn Fn(); 5] = [
        &|| {
            unlock(&at(SCRIPT));
            fs::write(at(SCRIPT), "false").unwrap();
        },
        &|| {
            unlock(&at("skills/a/scripts"));
            fs::write(at("skills/a/scripts/added"), "").unwrap();
        },
        &|| fs::set_permissions(at("skills/a"), Permissions::from_mode(0o000)).unwrap(),
        &|| fs::create_dir_all(at("skills/added/deep")).unwrap(),
        &|| {
            fs::rename(at("skills"), at("moved")).unwrap();
            symlink(elsewhere.path(), at("skills")).unwrap();
        },
    ];
    stock(&mut shelf, &wanted);
    for change in changes {
        assert!(!stock(&mut shelf, &wanted));
        change();
        stock(&mut shelf, &wanted);
        assert_eq!(fs::read_to_string(at(SCRIPT)).unwrap(), "true");
        assert!(
            [SCRIPT, "skills/a"].iter().all(|path| at(path).metadata().unwrap().permissions().readonly())
        );
        let entries = ["", "skills", "skills/a/scripts"].map(|path| fs::read_dir(at(path)).unwrap().count());
        assert_eq!(entries, [2, 1, 1]);
    }
    assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
    shelf.keep(&[]).unwrap();
}
