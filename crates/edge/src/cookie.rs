//! The cookies: a browser's session, and its trip to an identity provider.

use std::time::Duration;

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};
use rowhouse_control::accounts::SESSION_LIFETIME;
use url::Url;

pub(crate) const NAME: &str = "rowhouse_session";

/// Only the call that finishes the sign-in is sent it. The broker has sealed its lifetime into it too.
const ATTEMPT: &str = "rowhouse_sign_in";
const ATTEMPT_PATH: &str = "/api/v1/sso/session";
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(15 * 60);

pub(crate) type SetCookie = [(HeaderName, String); 1];

pub(crate) fn read(headers: &HeaderMap) -> Option<&str> {
    find(headers, NAME)
}

pub(crate) fn read_attempt(headers: &HeaderMap) -> Option<&str> {
    find(headers, ATTEMPT)
}

fn find<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    // Split as bytes: other programs on this host may have set cookies that are not ASCII.
    let pairs = headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('=')).next()
}

pub(crate) fn set(secret: &str, public_url: &Url) -> SetCookie {
    header(NAME, secret, "/", SESSION_LIFETIME, public_url)
}

pub(crate) fn clear(public_url: &Url) -> SetCookie {
    header(NAME, "", "/", Duration::ZERO, public_url)
}

pub(crate) fn set_attempt(attempt: &str, public_url: &Url) -> SetCookie {
    header(ATTEMPT, attempt, ATTEMPT_PATH, ATTEMPT_LIFETIME, public_url)
}

pub(crate) fn clear_attempt(public_url: &Url) -> SetCookie {
    header(ATTEMPT, "", ATTEMPT_PATH, Duration::ZERO, public_url)
}

fn header(name: &str, value: &str, path: &str, lifetime: Duration, public_url: &Url) -> SetCookie {
    // Over plain HTTP, as from a phone on the LAN, a browser would drop a `Secure` cookie.
    let secure = if public_url.scheme() == "https" { "; Secure" } else { "" };
    [(
        SET_COOKIE,
        format!(
            "{name}={value}; Path={path}; Max-Age={}; HttpOnly; SameSite=Lax{secure}",
            lifetime.as_secs()
        ),
    )]
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn ours_is_found_among_others() {
        let line =
            HeaderValue::from_bytes(b"rowhouse_session_2=no; other=\xff; rowhouse_session=yes").unwrap();
        assert_eq!(read(&HeaderMap::from_iter([(COOKIE, line)])), Some("yes"));
    }

    #[test]
    fn it_is_secure_only_on_https() {
        let is_secure = |url: &str| set("secret", &url.parse().unwrap())[0].1.ends_with("; Secure");
        assert!(is_secure("https://row.example") && !is_secure("http://192.168.1.5:7420"));
    }
}
