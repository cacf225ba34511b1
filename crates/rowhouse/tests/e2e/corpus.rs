//! Every input that is kept for a fuzz target still passes it.

use std::fs;
use std::panic::catch_unwind;
use std::path::Path;

use rowhouse_fuzz::{CORPUS, TARGETS};

#[test]
fn each_fuzz_target_has_inputs_and_passes_them() {
    let inside = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(inside(Path::new(CORPUS)).filter(|path| path.is_dir()).count(), TARGETS.len());
    let mut failed = Vec::new();
    for (name, target) in TARGETS {
        let inputs = inside(&Path::new(CORPUS).join(name));
        failed.extend(inputs.filter(|input| catch_unwind(|| target(&fs::read(input).unwrap())).is_err()));
    }
    assert!(failed.is_empty(), "{failed:#?}");
}
