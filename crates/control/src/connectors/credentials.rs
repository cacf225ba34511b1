//! Telling, by its name or its form, that a value is a credential.
//!
//! This keeps a member from putting one where a box or a colleague would see it by mistake. It is a guess,
//! and nothing rests on it.

use rowhouse_contract::json;
use serde_json::{Map, Value};
use url::Url;

/// A word of a name that is one of these, or ends in one of the second list, names a credential.
const WORDS: [&str; 6] = ["KEY", "PAT", "PASS", "PWD", "AUTH", "COOKIE"];
const ENDINGS: [&str; 8] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "APIKEY", "ACCESSKEY", "AUTHORIZATION", "CREDENTIALS"];

/// Unless the name's last word says that the value is only about a credential.
const ABOUT: [&str; 12] =
    ["FILE", "PATH", "DIR", "URL", "URI", "ID", "NAME", "LIMIT", "TYPE", "MODE", "METHOD", "ENABLED"];

pub(super) fn is_credential_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
    !words.clone().next_back().is_some_and(|last| ABOUT.contains(&last))
        && words.any(|word| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending)))
}

/// Whether `value` is a credential in the clear, as opposed to a reference to a secret, a switch or a path.
pub(super) fn is_literal(name: &str, value: &str) -> bool {
    let is_harmless = matches!(value, "" | "0" | "1" | "true" | "false")
        || value.contains("${")
        || value.starts_with("/home/");
    is_credential_name(name) && !is_harmless
}

pub(super) fn is_in_url(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| {
        url.password().is_some_and(|password| !password.starts_with("$%7B"))
            || url.query_pairs().any(|(name, value)| is_literal(&name, &value))
    })
}

/// Looks inside a longer text, such as headers in JSON, for `Bearer VALUE` and `"token": "VALUE"`.
pub(super) fn is_inside(text: &str) -> bool {
    let words: Vec<_> =
        text.split([' ', '"', '\'', '\\', ':', '=', ',']).filter(|word| !word.is_empty()).collect();
    let follows_scheme = |pair: &[&str]| pair[0].eq_ignore_ascii_case("bearer") && !pair[1].contains("${");
    let fields: Map<String, Value> = json::from_str(text).unwrap_or_default();
    words.windows(2).any(follows_scheme)
        || fields.iter().any(|(name, value)| value.as_str().is_some_and(|value| is_literal(name, value)))
        || is_in_url(text)
}

/// Looks for `--token VALUE`, `--token=VALUE`, `TOKEN=VALUE` and `Authorization: VALUE`.
pub(super) fn is_in_command(command: &[String]) -> bool {
    let is_name = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    let joined = command.iter().filter_map(|word| word.split_once(['=', ':']));
    let apart = command.windows(2).map(|pair| (pair[0].as_str(), pair[1].as_str()));
    let apart = apart.filter(|(flag, value)| flag.starts_with("--") && !value.starts_with('-'));
    joined.chain(apart).any(|(name, value)| is_name(name) && is_literal(name, value) || is_in_url(value))
        || command.iter().any(|word| is_inside(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_told_from_settings() {
        for name in
            ["GITHUB_PERSONAL_ACCESS_TOKEN", "PGPASSWORD", "apiKey", "X-Api-Key", "API_KEY_PROD", "GH_PAT"]
        {
            assert!(is_literal(name, "abc") && !is_literal(name, "Bearer ${A}"), "{name}");
        }
        for name in ["MAX_TOKENS", "TOKEN_LIMIT", "AWS_ACCESS_KEY_ID", "KEYBOARD", "PATH", "AUTH_URL"] {
            assert!(!is_literal(name, "abc"), "{name}");
        }
        for (text, holds_one) in [
            (r#"{"Authorization": "Bearer abc", "Version": "1"}"#, true),
            (r#"{"X-Api-Key": "abc"}"#, true),
            ("Authorization: bearer abc", true),
            ("Authorization:Bearer abc", true),
            ("a=b,Authorization=Bearer abc", true),
            (r#"{"Authorization": "Bearer ${TOKEN}", "Version": "1"}"#, false),
        ] {
            assert_eq!(is_inside(text), holds_one, "{text}");
        }
        for (command, holds_one) in [
            ("server --api-key abc", true),
            ("server --token=abc", true),
            ("server --header Authorization:abc", true),
            ("server --db=postgres://ada:abc@db.example/app", true),
            ("server https://mcp.example/?apiKey=abc", true),
            ("server --token ${TOKEN} https://ada:${WORD}@mcp.example/?key=${KEY}", false),
            ("npx -y @acme/secret-server --key-file key.pem --no-auth --port 80", false),
        ] {
            let words: Vec<_> = command.split(' ').map(str::to_owned).collect();
            assert_eq!(is_in_command(&words), holds_one, "{command}");
        }
    }
}
