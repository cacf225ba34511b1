//! Counts the values in JSON before it is parsed.
//!
//! A value takes two bytes to send and about a hundred to hold, so a bound on bytes alone would let one
//! message take a gigabyte of the broker's memory.

use rowhouse_contract::json::Lookout;
use rowhouse_contract::proto::Fault;

use super::MESSAGE_BYTES;

/// The values in one message.
const MESSAGE_VALUES: usize = 100_000;

#[derive(Debug)]
pub(super) struct TooLarge;

impl From<TooLarge> for Fault {
    fn from(TooLarge: TooLarge) -> Self {
        let mib = MESSAGE_BYTES >> 20;
        Self::new(format!("Its reply is larger than {mib} MiB or {MESSAGE_VALUES} values."), "Ask for less.")
    }
}

#[derive(Default)]
pub(super) struct Scale {
    /// Each line is a message of its own, as on stdio.
    by_line: bool,
    values: usize,
    place: Place,
    lookout: Lookout,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Outside,
    InString,
    InEscape,
}

impl Scale {
    pub(super) fn by_line() -> Self {
        Self { by_line: true, ..Self::default() }
    }

    pub(super) fn add(&mut self, chunk: &[u8]) -> Result<(), TooLarge> {
        // That key hides values from this count.
        self.lookout.watch(chunk).map_err(|_| TooLarge)?;
        for byte in chunk {
            match (self.place, byte) {
                (_, b'\n') if self.by_line => (self.values, self.place) = (0, Place::Outside),
                // No string spans lines, so a stray quote in an event's comment hides nothing after it.
                (_, b'\n' | b'\r') | (Place::InString, b'"') => self.place = Place::Outside,
                (Place::Outside, b'"') | (Place::InEscape, _) => self.place = Place::InString,
                (Place::InString, b'\\') => self.place = Place::InEscape,
                (Place::Outside, b',' | b'[' | b'{') if self.values == MESSAGE_VALUES => {
                    return Err(TooLarge);
                }
                (Place::Outside, b',' | b'[' | b'{') => self.values += 1,
                _ => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_on_stdio_does_a_new_line_start_a_new_count() {
        let lines = format!("[{}0]\n", "0,".repeat(MESSAGE_VALUES - 1)).repeat(2);
        assert!(Scale::by_line().add(lines.as_bytes()).is_ok());
        assert!(Scale::default().add(lines.as_bytes()).is_err());
        assert!(Scale::by_line().add(lines.replace('\n', "\r").as_bytes()).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn values_count_and_their_text_does_not(texts in prop::collection::vec(r#"[a,\[{"\\\n]{0,6}"#, 1..6), size in 1..9_usize) {
            let (mut scale, event) = (Scale::default(), format!(": \"\rdata: {}", serde_json::json!(texts)));
            event.as_bytes().chunks(size).for_each(|chunk| scale.add(chunk).unwrap());
            prop_assert_eq!(scale.values, texts.len());
        }
    }
}
