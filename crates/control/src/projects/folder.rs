//! Where in the home a project's folder is. Only the guest ever opens it.

use rowhouse_contract::text::head;
use rowhouse_library::text::slug;

use crate::{Error, Result};

const FOLDER_BYTES: usize = 255;

/// Of the name in a folder that is made from a project's name.
const SLUG_BYTES: usize = 60;

/// As people write it: relative to the home, or from `~/`. The result has no `.`, `..` or empty part.
pub(super) fn checked(text: &str) -> Result<String> {
    let text = text.trim();
    let relative = text.strip_prefix("~/").unwrap_or(text);
    let parts: Vec<_> = relative.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let folder = parts.join("/");
    let leaves_home = relative.starts_with('/') || folder.starts_with('~') || parts.contains(&"..");
    if leaves_home || !(1..=FOLDER_BYTES).contains(&folder.len()) || folder.contains(char::is_control) {
        let rule = format!(
            "must be a folder in the home, written as `code/app` or `~/code/app`, of at most {FOLDER_BYTES} bytes"
        );
        return Err(Error::invalid("folder", rule));
    }
    Ok(folder)
}

/// `projects/` and the name's words, with a number if another project has that folder.
pub(super) fn for_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let plain = format!("projects/{}", head(&slug(name), SLUG_BYTES).trim_end_matches('-'));
    let (mut folder, mut number) = (plain.clone(), 1);
    while is_taken(&folder) {
        number += 1;
        folder = format!("{plain}-{number}");
    }
    folder
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_name_gives_a_folder_of_its_own() {
        assert_eq!(for_name("Küche: Plan & Cost!", |_| false), "projects/küche-plan-cost");
        assert_eq!(for_name("हिन्दी", |_| false), "projects/हिन्दी");
        assert_eq!(for_name("C++", |it| ["projects/c", "projects/c-2"].contains(&it)), "projects/c-3");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_folder_stays_in_the_home(text in "[./~a \n]{0,10}") {
            if let Ok(folder) = checked(&text) {
                prop_assert!(Path::new(&folder).components().all(|part| matches!(part, Component::Normal(_))));
                prop_assert!(!folder.is_empty() && !folder.starts_with('~'));
            }
        }

        #[test]
        fn the_folder_of_any_name_is_valid(name in ".{0,30}[a取].{0,30}") {
            let folder = for_name(&name, |_| false);
            prop_assert_eq!(checked(&folder).unwrap(), folder.as_str());
            prop_assert_eq!(folder.matches('/').count(), 1);
        }
    }
}
