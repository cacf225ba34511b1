//! Text as editors save it.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::Refusal;

/// Takes UTF-8, or UTF-16 with its byte order mark, and any kind of line end. `what` names the file in a refusal.
pub fn decode(what: &str, bytes: &[u8]) -> Result<String, Refusal> {
    let text = of_bytes(bytes).filter(|text| !text.contains('\0'));
    text.map(|text| tidy(&text)).ok_or_else(|| Refusal::NotText(what.to_owned()))
}

/// The same encodings, with nothing changed but that the mark is gone.
pub fn of_bytes(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed).then_some(text)
}

/// Without a byte order mark, and with `\n` for every line end.
pub fn tidy(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// In lower case, and with one spelling of `ü`, which macOS writes as a letter and a mark.
pub fn folded(text: &str) -> String {
    text.to_lowercase().nfc().collect()
}

/// The folded words of `text`, with hyphens between them. Many scripts cannot write their words without marks.
pub fn slug(text: &str) -> String {
    let lower = folded(text);
    let words = lower
        .split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c))
        .map(|word| word.trim_start_matches(is_combining_mark))
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-")
}

/// At most `most` characters, of which the last is `…` if any were left out.
pub fn abridged(text: &str, most: usize) -> String {
    if text.chars().count() <= most {
        return text.to_owned();
    }
    text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}
