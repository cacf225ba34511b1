//! A fuzz target for the names in a message.

use super::mentions::mentioned;

/// Each is a name, and none counts in a quotation.
pub fn mentions(markdown: &str) {
    let is_of_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_.".contains(c);
    assert!(mentioned(markdown).iter().all(|name| !name.is_empty() && name.chars().all(is_of_name)));
    let quoted: String = markdown.split(['\r', '\n']).map(|line| format!("> {line}\n")).collect();
    assert_eq!(mentioned(&quoted), [""; 0]);
}
