//! A fuzz target for public keys and user names.

use super::keys::{fingerprint, parse};
use super::login::Login;

/// A key is stored as one that reads the same, under a label of one line.
pub fn key_and_login(text: &str) {
    _ = (Login::parse(text), Login::member_in(text));
    let Ok((key, label)) = parse(text) else { return };
    assert!(!label.contains(char::is_control));
    let stored = key.to_openssh().ok().and_then(|stored| parse(&stored).ok());
    assert_eq!(stored.map(|(stored, _)| fingerprint(&stored)), Some(fingerprint(&key)));
}
