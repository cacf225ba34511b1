//! Reading JSON that someone else wrote.
//!
//! `serde_json` reserves one key. It takes the string under that key for a further document, and parses it in the
//! object's place. That hides any number of values from the counts that bound our memory, and a value that is stored
//! with it reads back as another. Our dependencies turn on the feature that does this, so text with that key is
//! refused before it is parsed.

use serde::Deserialize;
use serde::de::Error as _;

pub const RESERVED_KEY: &str = "$serde_json::private::RawValue";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the key `{RESERVED_KEY}` is reserved")]
pub struct ReservedKey;

pub fn from_slice<'a, T: Deserialize<'a>>(json: &'a [u8]) -> serde_json::Result<T> {
    check(json).map_err(serde_json::Error::custom)?;
    serde_json::from_slice(json)
}

pub fn from_str<'a, T: Deserialize<'a>>(json: &'a str) -> serde_json::Result<T> {
    from_slice(json.as_bytes())
}

/// For a document that a library is about to parse.
pub fn check(json: &[u8]) -> Result<(), ReservedKey> {
    Lookout::default().watch(json)
}

/// The same for a stream, wherever its chunks are split and whatever frames its documents.
#[derive(Clone, Copy, Default)]
pub struct Lookout(Seen);

#[derive(Clone, Copy, Default)]
enum Seen {
    #[default]
    Nothing,
    /// A quote, and so many letters of the key.
    Letters(usize),
    /// Those, and so many bytes of `\uXXXX` for the next.
    Escape(usize, usize),
    /// All of it in quotes, which as a value does no harm.
    Whole,
}

impl Lookout {
    pub fn watch(&mut self, mut chunk: &[u8]) -> Result<(), ReservedKey> {
        loop {
            if matches!(self.0, Seen::Nothing) {
                chunk = &chunk[memchr::memchr(b'"', chunk).unwrap_or(chunk.len())..];
            }
            let Some(&byte) = chunk.split_off_first() else { return Ok(()) };
            self.0 = self.0.then(byte)?;
        }
    }
}

impl Seen {
    fn then(self, byte: u8) -> Result<Self, ReservedKey> {
        let key = RESERVED_KEY.as_bytes();
        Ok(match (self, byte) {
            // Not past a line's end, as an event stream may have lines there that are no part of the document.
            (Self::Whole, b',' | b']' | b'}') => Self::Nothing,
            (Self::Whole, _) => return Err(ReservedKey),
            (Self::Letters(count), b'"') if count == key.len() => Self::Whole,
            (_, b'"') => Self::Letters(0),
            (Self::Letters(count), b'\\') if count < key.len() => Self::Escape(count, 1),
            (Self::Letters(count), _) if key.get(count) == Some(&byte) => Self::Letters(count + 1),
            (Self::Escape(count, done), _) => {
                let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
                let escape = [b'\\', b'u', b'0', b'0', digit(key[count] >> 4), digit(key[count] & 15)];
                match escape[done] == byte.to_ascii_lowercase() {
                    true if done + 1 == escape.len() => Self::Letters(count + 1),
                    true => Self::Escape(count, done + 1),
                    false => Self::Nothing,
                }
            }
            _ => Self::Nothing,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn the_key_is_refused_and_talk_of_it_is_not() {
        let hiding = json!({ RESERVED_KEY: "[1, 2]" }).to_string();
        assert_eq!(
            serde_json::from_str::<Value>(&hiding).unwrap(),
            json!([1, 2]),
            "the guard is still needed"
        );
        assert!(from_str::<Value>(&hiding).unwrap_err().to_string().contains("is reserved"));
        for talk in
            [json!(RESERVED_KEY), json!([RESERVED_KEY, { "a": RESERVED_KEY }]), json!({ "a": hiding })]
        {
            assert_eq!(from_str::<Value>(&talk.to_string()).unwrap(), talk);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_spelling_and_no_split_hides_it(ways: [u8; RESERVED_KEY.len()], gap in "[ \n]{0,2}(data: )?", cut in 0..40_usize) {
            let spell = |(letter, way): (u8, u8)| match way % 4 {
                0 => format!("\\u{letter:04x}"),
                1 => format!("\\u{letter:04X}"),
                _ => char::from(letter).to_string(),
            };
            let key: String = RESERVED_KEY.bytes().zip(ways).map(spell).collect();
            let text = format!(r#"{{"\"$s": 1, "{key}"{gap}: "2"}}"#);
            let ((first, second), mut lookout) = (text.as_bytes().split_at(cut), Lookout::default());
            prop_assert_eq!(lookout.watch(first).and_then(|()| lookout.watch(second)), Err(ReservedKey));
        }
    }
}
