//! Checks on the fields of requests, and on words from a box.

use std::fmt::Display;
use std::ops::RangeInclusive;

use rowhouse_contract::proto::Fault;
use rowhouse_contract::text::head;
use serde::{Deserialize, Deserializer};

use crate::{Error, Result};

const NAME_BYTES: usize = 48;

/// One sentence from a box: an error, or a notice.
const GUEST_WORDS_BYTES: usize = 2 << 10;

/// Checks the name of a member, agent or provider. Names go in URLs, commands and host names, and
/// compare without case, so they are kept in lower case.
pub(crate) fn name(text: &str) -> Result<String> {
    let name = folded(text);
    let well_formed = name.len() <= NAME_BYTES
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'));
    if !well_formed {
        let rule = format!(
            "must be 1 to {NAME_BYTES} of a-z, 0-9, `-`, `_` and `.`, and start with a letter or digit"
        );
        return Err(Error::invalid("name", rule));
    }
    // Things are looked up by name or id, so a name that is another's id would stand in for them.
    if name.split_once('_').is_some_and(|(_, id)| id.len() == 24 && id.bytes().all(|b| b.is_ascii_hexdigit()))
    {
        return Err(Error::invalid("name", "must not look like an id"));
    }
    Ok(name)
}

/// A name as it is looked up.
pub(crate) fn folded(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}

/// Checks a label, title or the like.
pub(crate) fn line(field: &'static str, text: &str, max_chars: usize) -> Result<String> {
    let text = text.trim();
    if text.chars().count() > max_chars || text.contains(char::is_control) {
        return Err(Error::invalid(field, format!("must be one line of at most {max_chars} characters")));
    }
    Ok(text.to_owned())
}

pub(crate) fn within<T: PartialOrd + Display>(
    field: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T> {
    if range.contains(&value) {
        Ok(value)
    } else {
        Err(Error::invalid(field, format!("must be from {} to {}", range.start(), range.end())))
    }
}

pub(crate) fn at_most(what: &'static str, bytes: usize, limit: usize) -> Result<()> {
    if bytes > limit { Err(Error::TooLarge { what, limit }) } else { Ok(()) }
}

/// Makes a box's words fit to stand in a message of ours: short, and with nothing that steers a terminal.
pub(crate) fn guest_words(text: &str) -> String {
    head(text, GUEST_WORDS_BYTES).replace(char::is_control, " ")
}

pub(crate) fn guest_fault(fault: Fault) -> Fault {
    Fault::new(guest_words(&fault.cause), guest_words(&fault.remedy))
}

/// With `#[serde(default)]`, tells an absent field (`None`) from a null one (`Some(None)`).
pub(crate) fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(from).map(Some)
}

#[cfg(test)]
mod tests {
    use rowhouse_contract::ids::MemberId;

    use super::*;

    #[test]
    fn a_name_is_safe_in_a_url_and_is_never_an_id() {
        assert_eq!(name(" Ada.L-2_x ").unwrap(), "ada.l-2_x");
        for bad in ["", "..", "-rf", "a/b", "a b", "a\0", "аda", &"a".repeat(49), MemberId::random().as_str()]
        {
            assert!(name(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn words_from_a_box_are_short_and_inert() {
        assert_eq!(guest_words("a\x1b[2J\r\nb"), "a [2J  b");
        assert!(guest_words(&"取".repeat(9999)).len() <= GUEST_WORDS_BYTES);
    }
}
