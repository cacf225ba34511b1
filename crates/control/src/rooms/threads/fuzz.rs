//! A fuzz target for the diff that a box prints.

use super::diff::parse;

/// No text is given to two files.
pub fn diff(printed: &str) {
    let Some(diff) = parse(printed).and_then(|diff| serde_json::to_value(diff).ok()) else { return };
    let files = diff["files"].as_array().into_iter().flatten();
    let patches: String = files.filter_map(|file| file["patch"].as_str()).collect();
    assert!(printed.contains(&patches), "{diff}");
}
