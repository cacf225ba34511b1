//! What a release has promised, every later version keeps. `tests/released/VERSION` has each release's interfaces
//! and a sample of what it stored, and is never changed once that version is out.

mod answers;
mod grpc;
mod promises;
mod recording;
mod rest;
mod sample;
mod stored;

use std::fs;
use std::path::{Path, PathBuf};

use self::promises::Promises;

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Each interface's name in a release's folder, where it is today, and how it is read.
type Interface = (&'static str, &'static str, fn(&Path) -> Promises);

const INTERFACES: [Interface; 3] = [
    ("commands.txt", "commands.txt", |file| fs::read_to_string(file).unwrap().lines().collect()),
    ("openapi.json", "../../docs/openapi.json", |file| {
        rest::promises(&serde_json::from_slice(&fs::read(file).unwrap()).unwrap())
    }),
    ("proto", "../contract/proto", grpc::promises),
];

fn releases() -> Vec<PathBuf> {
    let folders: Vec<_> =
        fs::read_dir(in_crate("tests/released")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders
}

#[test]
fn the_commands_routes_and_contracts_of_every_release_still_hold() {
    for (name, today, read) in INTERFACES {
        let today = read(&in_crate(today));
        for release in releases() {
            let released = read(&release.join(name));
            assert!(released.len() > 500, "{name} promises next to nothing");
            let broken = released.broken_by(&today);
            assert!(broken.is_empty(), "these break {name} of {}: {broken:#?}", release.display());
        }
    }
}
