//! Turning a program's output, of any length and any bytes, into text of a bounded size.

use rowhouse_contract::text;

/// Decodes UTF-8 that arrives in pieces. Bytes that are not UTF-8 become U+FFFD.
#[derive(Default)]
pub(super) struct Decoder {
    /// The start of a character whose end is in the next piece.
    pending: Vec<u8>,
}

impl Decoder {
    pub(super) fn decode(&mut self, piece: &[u8]) -> String {
        let bytes = [&self.pending, piece].concat();
        let is_unfinished = |start: &usize| {
            str::from_utf8(&bytes[*start..])
                .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
        };
        let whole = (bytes.len().saturating_sub(3)..bytes.len()).find(is_unfinished).unwrap_or(bytes.len());
        self.pending = bytes[whole..].to_vec();
        String::from_utf8_lossy(&bytes[..whole]).into_owned()
    }

    pub(super) fn finish(self) -> String {
        String::from_utf8_lossy(&self.pending).into_owned()
    }
}

/// The start and the end of a text: where a command says what it does, and where it says how that went.
pub(super) struct Excerpt {
    max_bytes: usize,
    head: String,
    tail: String,
    total_bytes: usize,
}

impl Excerpt {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { max_bytes, head: String::new(), tail: String::new(), total_bytes: 0 }
    }

    pub(super) fn push(&mut self, mut piece: &str) {
        let head_is_open = self.total_bytes == self.head.len();
        self.total_bytes += piece.len();
        if head_is_open {
            let start = text::head(piece, self.max_bytes / 2 - self.head.len());
            self.head.push_str(start);
            piece = &piece[start.len()..];
        }
        self.tail.push_str(piece);
        let kept = text::tail(&self.tail, self.max_bytes - self.head.len()).len();
        self.tail.drain(..self.tail.len() - kept);
    }

    pub(super) fn finish(self) -> String {
        self.finish_with("left out. To see them, send the output to a file.")
    }

    /// `fate` follows the number of the bytes between the two ends.
    pub(super) fn finish_with(self, fate: &str) -> String {
        let Self { head, tail, total_bytes, .. } = self;
        match total_bytes - head.len() - tail.len() {
            0 => head + &tail,
            left_out => {
                format!("{head}\n[{left_out} bytes {fate}]\n{tail}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn decoding_does_not_depend_on_where_the_pieces_end(
            parts in prop::collection::vec(
                prop_oneof![".".prop_map(String::into_bytes), any::<[u8; 1]>().prop_map(Vec::from)],
                0..30,
            ),
            size in 1..6_usize,
        ) {
            let (bytes, mut decoder) = (parts.concat(), Decoder::default());
            let text: String = bytes.chunks(size).map(|piece| decoder.decode(piece)).collect();
            prop_assert_eq!(text + &decoder.finish(), String::from_utf8_lossy(&bytes));
        }

        #[test]
        fn an_excerpt_is_the_whole_or_both_ends_and_a_true_count(
            pieces in prop::collection::vec("[a取😀]{0,12}", 0..8),
            max in 0..100_usize,
        ) {
            let (whole, mut excerpt) = (pieces.concat(), Excerpt::new(max));
            pieces.iter().for_each(|piece| excerpt.push(piece));
            let text = excerpt.finish();
            if let [head, note, tail] = text.split('\n').collect::<Vec<_>>()[..] {
                prop_assert!(whole.starts_with(head) && whole.ends_with(tail));
                prop_assert!(head.len() + tail.len() <= max && whole.len() > max);
                let count = format!("[{} bytes", whole.len() - head.len() - tail.len());
                prop_assert!(note.starts_with(&count));
            } else {
                prop_assert!(text == whole && text.len() <= max);
            }
        }
    }
}
