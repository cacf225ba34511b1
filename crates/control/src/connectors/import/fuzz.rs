//! A fuzz target for other programs' lists of connectors.

use super::file::{connector_name, read};

/// The file holds credentials, so a refusal of all of it quotes none of it. A name is one that could be typed.
pub fn file(text: &str) {
    match read(text) {
        Ok(entries) => assert!(entries.iter().all(|entry| connector_name(&entry.name).is_ascii())),
        Err(why) => assert!(!why.contains('~'), "{why}"),
    }
}
