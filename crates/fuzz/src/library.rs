//! Skills, and the zips that they come in.

use std::path::{Component, Path};

use rowhouse_library::{Files, SKILL_FILE, Skill, name};

/// Each path stays within the bundle, and what is stored reads back the same.
pub(crate) fn zip(bytes: &[u8]) {
    let Ok(files) = Files::from_zip(bytes) else { return };
    for (path, _) in files.iter() {
        assert!(Path::new(path).components().all(|part| matches!(part, Component::Normal(_))), "{path}");
    }
    let stored = files.to_zip("").expect("memory takes it");
    assert_eq!(Files::from_zip(&stored).expect("our own zip"), files);
    load(files);
}

pub(crate) fn skill(bytes: &[u8]) {
    Files::single(SKILL_FILE, bytes).into_iter().for_each(load);
}

/// Its name can be a folder's, its description takes one line of a prompt, and it loads again as it is stored.
fn load(files: Files) {
    let Ok(skill) = Skill::load(files, Some("given")) else { return };
    assert_eq!(name(&skill.name).ok().as_ref(), Some(&skill.name));
    assert!(!skill.name.contains(['/', '.']) && !skill.description.contains(char::is_control), "{skill:?}");
    let again = Skill::load(skill.files, Some(&skill.name)).expect("it has loaded before");
    assert_eq!((again.name, again.description), (skill.name, skill.description));
}
