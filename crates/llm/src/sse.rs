//! Splits a response body into events: server-sent events, or one JSON document from a server that
//! does not stream.

use std::mem;

use rowhouse_contract::limits::REPLY_BYTES;

/// One event. It has room for a whole reply and its JSON escapes, as some servers send it in one piece.
const EVENT_BYTES: usize = 2 * REPLY_BYTES;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Event {
    pub(crate) name: String,
    pub(crate) data: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct EventTooLarge;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Framing {
    #[default]
    Unknown,
    Events,
    Document,
}

#[derive(Default)]
pub(crate) struct Decoder {
    /// Told from the first byte, because servers label their content carelessly.
    framing: Framing,
    /// Bytes and not text, because a chunk may end inside a character.
    line: Vec<u8>,
    after_carriage_return: bool,
    event: Event,
}

impl Decoder {
    /// Adds the events that `bytes` completes to `events`, also those that precede an error.
    pub(crate) fn push(&mut self, mut bytes: &[u8], events: &mut Vec<Event>) -> Result<(), EventTooLarge> {
        if self.framing == Framing::Unknown {
            bytes = bytes.trim_ascii_start();
            self.framing = match bytes.first() {
                None => return Ok(()),
                Some(b'{') => Framing::Document,
                Some(_) => Framing::Events,
            };
        }
        if self.framing == Framing::Document {
            return self.extend_line(bytes);
        }
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let after_carriage_return = mem::replace(&mut self.after_carriage_return, piece.ends_with(b"\r"));
            match piece {
                b"\n" if after_carriage_return => {}
                [line @ .., b'\r' | b'\n'] => {
                    self.extend_line(line)?;
                    events.extend(self.end_line());
                }
                _ => self.extend_line(piece)?,
            }
        }
        Ok(())
    }

    /// What is left at the end of the body. It may be cut short, or merely lack its blank line.
    pub(crate) fn finish(&mut self) -> Option<Event> {
        if self.framing == Framing::Document {
            let data = String::from_utf8_lossy(&mem::take(&mut self.line)).into_owned();
            return Some(Event { name: String::new(), data });
        }
        self.end_line().or_else(|| self.end_event())
    }

    fn extend_line(&mut self, bytes: &[u8]) -> Result<(), EventTooLarge> {
        if self.event.data.len() + self.line.len() + bytes.len() > EVENT_BYTES {
            return Err(EventTooLarge);
        }
        self.line.extend_from_slice(bytes);
        Ok(())
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = mem::take(&mut self.line);
        if line.is_empty() {
            return self.end_event();
        }
        let line = String::from_utf8_lossy(&line);
        let (field, value) = line.trim_start_matches('\u{feff}').split_once(':')?;
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => value.clone_into(&mut self.event.name),
            "data" => self.event.data.extend([value, "\n"]),
            // Not in the standard: older llama.cpp servers report a failure in a field of this name.
            "error" => self.event = Event { name: field.to_owned(), data: format!("{value}\n") },
            _ => {}
        }
        None
    }

    fn end_event(&mut self) -> Option<Event> {
        let mut event = mem::take(&mut self.event);
        event.data.pop();
        (!event.data.trim().is_empty()).then_some(event)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn decode<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<Event>, EventTooLarge> {
        let (mut decoder, mut events) = (Decoder::default(), Vec::new());
        chunks.into_iter().try_for_each(|chunk| decoder.push(chunk, &mut events))?;
        events.extend(decoder.finish());
        Ok(events)
    }

    #[test]
    fn bodies_become_events() {
        let cases: [(&str, &[(&str, &str)]); 8] = [
            ("data: a\n\ndata:b\n\n", &[("", "a"), ("", "b")]),
            ("event: x\r\ndata: a\r\ndata: b\r\n\r\n", &[("x", "a\nb")]),
            ("data: a\r\rdata: b\r\r", &[("", "a"), ("", "b")]),
            ("\u{feff}data: a\n\n", &[("", "a")]),
            (": comment\n\nevent: ping\n\ndata:\n\nid: 1\nretry: 5\ndata: a\n\n", &[("", "a")]),
            ("data: no blank line", &[("", "no blank line")]),
            ("error: broken\n\n", &[("error", "broken")]),
            ("\n {\n\n\"a\": 1}", &[("", "{\n\n\"a\": 1}")]),
        ];
        for (body, expected) in cases {
            let events = decode([body.as_bytes()]).unwrap();
            let events: Vec<_> = events.iter().map(|event| (&*event.name, &*event.data)).collect();
            assert_eq!(events, expected, "{body:?}");
        }
    }

    #[test]
    fn an_endless_line_event_or_document_is_refused() {
        let filler = "a".repeat(EVENT_BYTES / 8);
        for (start, piece) in [("data: ", filler.clone()), ("", format!("data: {filler}\n")), ("{", filler)] {
            let chunks = [start.as_bytes()].into_iter().chain([piece.as_bytes(); 9]);
            assert_eq!(decode(chunks), Err(EventTooLarge));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_split_gives_the_same_events(
            body in "(data:|event:|[:{ a取\r\n]|\r\n){0,40}",
            size in 1..9_usize,
        ) {
            prop_assert_eq!(decode(body.as_bytes().chunks(size)), decode([body.as_bytes()]));
        }
    }
}
