//! The cookie that holds a browser's session.

use std::time::Duration;

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};
use rowhouse_control::accounts::SESSION_LIFETIME;
use url::Url;

pub(crate) const NAME: &str = "rowhouse_session";

pub(crate) type SetCookie = [(HeaderName, String); 1];

pub(crate) fn read(headers: &HeaderMap) -> Option<&str> {
    // Split as bytes: other programs on this host may have set cookies that are not ASCII.
    let pairs = headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(NAME)?.strip_prefix('=')).next()
}

pub(crate) fn set(secret: &str, public_url: &Url) -> SetCookie {
    header(secret, SESSION_LIFETIME, public_url)
}

pub(crate) fn clear(public_url: &Url) -> SetCookie {
    header("", Duration::ZERO, public_url)
}

fn header(value: &str, lifetime: Duration, public_url: &Url) -> SetCookie {
    // Over plain HTTP, as from a phone on the LAN, a browser would drop a `Secure` cookie.
    let secure = if public_url.scheme() == "https" { "; Secure" } else { "" };
    [(
        SET_COOKIE,
        format!("{NAME}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", lifetime.as_secs()),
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
