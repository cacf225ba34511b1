//! `WWW-Authenticate`, in which a server says how to sign in to it.

use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;

/// All of a response's challenges, as one.
pub(crate) fn of(headers: &HeaderMap) -> String {
    let challenges = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
    challenges.collect::<Vec<_>>().join(", ")
}

/// One parameter of a challenge, quoted or not. Those that are asked for hold no escapes.
pub(crate) fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let mut rest = challenge;
    loop {
        let (before, after) = rest.split_once('=')?;
        let (value, after) = match after.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => after.trim_start().split_once([',', ' ']).unwrap_or((after.trim(), "")),
        };
        if before.trim_end().rsplit([' ', ',']).next().is_some_and(|key| key.eq_ignore_ascii_case(name)) {
            return Some(value);
        }
        rest = after;
    }
}
