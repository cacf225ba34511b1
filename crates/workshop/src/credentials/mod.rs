//! Finding what is shaped like a credential in a person's message.
//!
//! A false alarm costs a click on every such message, so only known shapes count, and no guess at what merely
//! looks random. The time is linear in the text.

mod shapes;
#[cfg(test)]
mod tests;

use std::ops::Range;

use url::Url;

use self::shapes::{SHAPES, Usage};

/// Of one message. Once these are dealt with, the next are found.
const CREDENTIALS: usize = 16;

/// It can be no part of any shape.
pub const REMOVED: &str = "[removed]";

/// Of the URL that a credential is in or near.
const URL_BYTES: usize = 512;

/// How far from a credential a URL is taken to be where it goes.
const NEAR_BYTES: usize = 400;

/// What people write in the place of a credential, in lower case: as a part of it, and as a whole password.
const BLANKS: [&str; 7] = ["xxxxx", "*", "..", "your_", "your-", "_here", "-here"];
const NO_PASSWORDS: [&str; 12] = [
    "pass",
    "passwd",
    "password",
    "mypassword",
    "secret",
    "token",
    "changeme",
    "example",
    "test",
    "postgres",
    "root",
    "xxxx",
];

#[derive(Debug, PartialEq)]
pub struct Credential {
    /// Such as `a GitHub token`.
    pub kind: &'static str,
    /// Its first occurrence, in bytes.
    pub at: Range<usize>,
    /// The secret that it could be, or why it can be none.
    pub secret: Result<SecretSketch, &'static str>,
}

#[derive(Debug, PartialEq)]
pub struct SecretSketch {
    pub name: &'static str,
    pub header: &'static str,
    /// Empty if the preset has them, or if nothing says where it goes.
    pub hosts: Vec<String>,
    pub preset: Option<&'static str>,
}

/// Each different one, in the order of the text.
pub fn find(text: &str) -> Vec<Credential> {
    let mut found: Vec<Credential> = Vec::new();
    for shape in &SHAPES {
        let matches = shape.pattern_for(text).into_iter().flat_map(|pattern| pattern.captures_iter(text));
        for (whole, part) in matches.filter_map(|groups| Some((groups.get(0)?, groups.get(1)?))) {
            if found.len() == CREDENTIALS {
                break;
            }
            let (value, at) = (part.as_str(), part.range());
            let is_known = found.iter().any(|other| {
                (other.at.start < at.end && at.start < other.at.end) || *value == text[other.at.clone()]
            });
            if !is_known && is_real(value, shape.usage, &text[whole.start()..at.start]) {
                let secret = sketch(shape.usage, text, whole.start(), &at);
                found.push(Credential { kind: shape.kind, at, secret });
            }
        }
    }
    found.sort_by_key(|credential| credential.at.start);
    found
}

/// The text with each value replaced wherever it occurs. The longest goes first, as it may hold another.
pub fn replace(text: &str, mut pairs: Vec<(&str, String)>) -> String {
    pairs.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
    pairs.iter().fold(text.to_owned(), |text, (value, by)| text.replace(value, by))
}

/// The text with [`REMOVED`] in the place of each credential, however many it has. For short texts.
pub fn remove(text: &str) -> String {
    let mut text = text.to_owned();
    loop {
        let pairs: Vec<_> =
            find(&text).into_iter().map(|found| (&text[found.at], REMOVED.to_owned())).collect();
        if pairs.is_empty() {
            return text;
        }
        text = replace(&text, pairs);
    }
}

/// `lead` is what its pattern matched before it.
fn is_real(value: &str, usage: Usage, lead: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_blank = BLANKS.iter().any(|blank| lower.contains(blank));
    match usage {
        Usage::Login => {
            let is_variable = value.starts_with(['$', '%', '('])
                || value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
            let is_user = lead.ends_with(&format!("/{value}:"));
            !(is_blank || is_variable || is_user || is_placeholder(value) || NO_PASSWORDS.contains(&&*lower))
        }
        Usage::Anywhere(_) => !is_blank && !is_placeholder(value) && has_random_run(value),
        // A key file is long enough to hold any of the blanks by chance.
        _ if value.starts_with("-----") => true,
        _ => !is_blank && !is_slug(value),
    }
}

/// What a box holds in the place of a secret.
fn is_placeholder(value: &str) -> bool {
    value.starts_with("rhs_")
}

/// Words that happen to start as a token does, such as the name of a branch.
fn is_slug(value: &str) -> bool {
    let is_word = |part: &str| part.len() < 14 && !part.contains(|c: char| c.is_ascii_uppercase());
    value.split(['-', '_']).all(is_word)
}

/// Letters and digits mixed, for longer than a word or a date is.
fn has_random_run(value: &str) -> bool {
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        run.len() >= 12 && (1..run.len()).contains(&digits)
    })
}

fn sketch(usage: Usage, text: &str, start: usize, at: &Range<usize>) -> Result<SecretSketch, &'static str> {
    let plain = |name, hosts| SecretSketch { name, header: "authorization", hosts, preset: None };
    match usage {
        Usage::At(name, header, hosts) => {
            Ok(SecretSketch { header, ..plain(name, hosts.iter().map(|&host| host.into()).collect()) })
        }
        Usage::Git(name, preset) => Ok(SecretSketch { preset: Some(preset), ..plain(name, Vec::new()) }),
        Usage::Anywhere(name) => Ok(plain(name, Vec::from_iter(nearest_host(text, at)))),
        Usage::Login if text[at.clone()].contains('%') => {
            Err("It is percent-encoded here. Store the password itself under Secrets.")
        }
        Usage::Login => https_host(&text[start..])
            .map(|host| plain("PASSWORD", vec![host]))
            .ok_or("A secret is sent over HTTPS, and this password is for another protocol."),
        Usage::Never(why) => Err(why),
    }
}

fn nearest_host(text: &str, at: &Range<usize>) -> Option<String> {
    let from = text.ceil_char_boundary(at.start.saturating_sub(NEAR_BYTES));
    let around = &text[from..text.floor_char_boundary(at.end + NEAR_BYTES)];
    let starts = around.match_indices("https://").map(|(start, _)| from + start);
    https_host(&text[starts.min_by_key(|start| start.abs_diff(at.start).min(start.abs_diff(at.end)))?..])
}

/// Of the URL with which `text` starts, with its port if that is not the usual one.
fn https_host(text: &str) -> Option<String> {
    let rest = text.strip_prefix("https://")?;
    let rest = &rest[..rest.floor_char_boundary(URL_BYTES)];
    let authority = rest.split(|c: char| c.is_whitespace() || "/?#".contains(c)).next()?;
    let place = authority.rsplit('@').next()?;
    let place = place.split(|c: char| !c.is_ascii_alphanumeric() && !".-:".contains(c)).next()?;
    let url = Url::parse(&format!("https://{}", place.trim_end_matches(['.', ':']))).ok()?;
    let host = url.host_str()?;
    Some(url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}")))
}
