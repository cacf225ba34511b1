//! The cookies: a browser's session, its trip to an identity provider, and the shares that it has opened.

use std::time::Duration;

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};
use rowhouse_control::accounts::SESSION_LIFETIME;
use url::Url;

pub(crate) const NAME: &str = "rowhouse_session";

/// The broker has sealed its lifetime into it too.
const ATTEMPT: &str = "rowhouse_sign_in";
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(15 * 60);

const SHARE: &str = "rowhouse_share";

pub(crate) type SetCookie = [(HeaderName, String); 1];

pub(crate) fn read<'a>(headers: &'a HeaderMap, public_url: &Url) -> Option<&'a str> {
    only(headers, NAME, public_url)
}

pub(crate) fn read_attempt<'a>(headers: &'a HeaderMap, public_url: &Url) -> Option<&'a str> {
    only(headers, ATTEMPT, public_url)
}

/// Of several, a browser sends the one with the longest path first. Another could only open less.
pub(crate) fn read_share(headers: &HeaderMap) -> Option<&str> {
    pairs(headers).find_map(|pair| str::from_utf8(pair).ok()?.strip_prefix(SHARE)?.strip_prefix('='))
}

/// Each share's has a path of its own, so it cannot have [`prefix`]. It lasts until the browser is closed.
pub(crate) fn for_share(path: &str, secret: &str, url: &Url) -> String {
    format!("{SHARE}={secret}; Path={path}; HttpOnly; SameSite=Strict{}", secure(url))
}

/// We set one. Of two, one is from a preview's script, which wants its visitor in an account of its choosing.
fn only<'a>(headers: &'a HeaderMap, name: &str, url: &Url) -> Option<&'a str> {
    if let [value] = all(headers, name, url)[..] { Some(value) } else { None }
}

/// The values of those that [`line`] could have set.
pub(crate) fn all<'a>(headers: &'a HeaderMap, name: &str, url: &Url) -> Vec<&'a str> {
    let start = format!("{}{name}=", prefix(url));
    pairs(headers).filter_map(|pair| str::from_utf8(pair).ok()?.strip_prefix(start.as_str())).collect()
}

/// As bytes: other programs on this host may have set cookies that are not ASCII.
pub(crate) fn pairs(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let lines = headers.get_all(COOKIE).into_iter();
    lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';')).map(<[u8]>::trim_ascii)
}

pub(crate) fn set(secret: &str, public_url: &Url) -> SetCookie {
    [(SET_COOKIE, line(NAME, secret, SESSION_LIFETIME, public_url))]
}

pub(crate) fn clear(public_url: &Url) -> SetCookie {
    [(SET_COOKIE, line(NAME, "", Duration::ZERO, public_url))]
}

pub(crate) fn set_attempt(attempt: &str, public_url: &Url) -> SetCookie {
    [(SET_COOKIE, line(ATTEMPT, attempt, ATTEMPT_LIFETIME, public_url))]
}

pub(crate) fn clear_attempt(public_url: &Url) -> SetCookie {
    [(SET_COOKIE, line(ATTEMPT, "", Duration::ZERO, public_url))]
}

pub(crate) fn line(name: &str, value: &str, lifetime: Duration, url: &Url) -> String {
    let (prefix, seconds, secure) = (prefix(url), lifetime.as_secs(), secure(url));
    format!("{prefix}{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
}

/// Over plain HTTP, as from a phone on the LAN, a browser would drop a `Secure` cookie.
fn secure(url: &Url) -> &'static str {
    if url.scheme() == "https" { "; Secure" } else { "" }
}

/// A browser lets no other host set a cookie that has it. It needs HTTPS.
fn prefix(url: &Url) -> &'static str {
    if url.scheme() == "https" { "__Host-" } else { "" }
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    fn session(url: &str, line: &[u8]) -> Option<String> {
        let headers = HeaderMap::from_iter([(COOKIE, HeaderValue::from_bytes(line).unwrap())]);
        read(&headers, &url.parse().unwrap()).map(str::to_owned)
    }

    #[test]
    fn ours_is_found_among_others() {
        let line = b"rowhouse_session_2=no; other=\xff; rowhouse_session=yes";
        assert_eq!(session("http://row.example", line).unwrap(), "yes");
    }

    #[test]
    fn one_that_a_neighbour_has_set_signs_nobody_in() {
        assert_eq!(session("http://row.example", b"rowhouse_session=theirs; rowhouse_session=ours"), None);
        let line = b"rowhouse_session=theirs; __Host-rowhouse_session=ours";
        assert_eq!(session("https://row.example", line).unwrap(), "ours");
    }

    #[test]
    fn it_is_secure_only_on_https() {
        let is_secure = |url: &str| set("secret", &url.parse().unwrap())[0].1.ends_with("; Secure");
        assert!(is_secure("https://row.example") && !is_secure("http://192.168.1.5:7420"));
    }
}
