//! A running program's output: its lines, and what it last said if it fails.

use std::mem;

use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::sync::mpsc;

use super::Printed;

/// One message of a harness. It can hold a picture, or a whole file twice.
pub(super) const LINE_BYTES: usize = 32 << 20;

/// How much of a program's last words goes into an error.
const LAST_WORDS_BYTES: usize = 1 << 10;

#[derive(Debug, PartialEq)]
pub(super) enum Ending {
    Exit { code: i32, last_words: String },
    LineTooLong,
}

/// The end of what a program has printed for people.
#[derive(Default)]
pub(super) struct LastWords(Vec<u8>);

impl LastWords {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(&bytes[bytes.len().saturating_sub(LAST_WORDS_BYTES)..]);
        self.0.drain(..self.0.len().saturating_sub(LAST_WORDS_BYTES));
    }

    /// On one line.
    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// Cuts a stream of bytes into lines.
#[derive(Default)]
pub(super) struct LineReader(Vec<u8>);

impl LineReader {
    /// The lines that `chunk` completes, trimmed. `None` if one is longer than `LINE_BYTES`.
    pub(super) fn push(&mut self, chunk: &[u8]) -> Option<Vec<String>> {
        let mut lines = Vec::new();
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.0.extend_from_slice(piece);
            if self.0.len() > LINE_BYTES {
                return None;
            }
            if piece.ends_with(b"\n") {
                lines.push(String::from_utf8_lossy(&mem::take(&mut self.0)).trim().to_owned());
            }
        }
        Some(lines)
    }
}

/// Passes a harness's messages on until it exits. It reads on when nobody listens, so that the program can end.
pub(super) async fn relay(mut output: BoxStream<'static, Printed>, messages: mpsc::Sender<String>) -> Ending {
    let (mut reader, mut last_words, mut code) = (LineReader::default(), LastWords::default(), 0);
    while let Some(printed) = output.next().await {
        match printed {
            Printed::Stdout(chunk) => {
                let Some(lines) = reader.push(&chunk) else { return Ending::LineTooLong };
                for line in lines {
                    // The protocol forbids anything else on stdout, but wrappers print banners there.
                    if line.starts_with('{') {
                        _ = messages.send(line).await;
                    } else {
                        last_words.push(format!("{line}\n").as_bytes());
                    }
                }
            }
            Printed::Stderr(chunk) => last_words.push(&chunk),
            Printed::Exit(exit) => code = exit,
        }
    }
    Ending::Exit { code, last_words: last_words.text() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_the_same_wherever_the_stream_is_cut() {
        let stream = "{\"a\":\"取消\"}\r\n\nbanner\n{\"b\":1}\nunfinished".as_bytes();
        for size in 1..=stream.len() {
            let mut reader = LineReader::default();
            let lines: Vec<_> = stream.chunks(size).flat_map(|chunk| reader.push(chunk).unwrap()).collect();
            assert_eq!(lines, ["{\"a\":\"取消\"}", "", "banner", "{\"b\":1}"]);
        }
    }
}
