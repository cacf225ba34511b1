//! Reading a text file line by line in bounded memory, however long its lines are.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use rowhouse_contract::proto::Fault;
use rustix::fs::OFlags;

use super::BYTE_ORDER_MARK;
use crate::files;

/// The start of a file that tells whether it is text, as in git.
const SAMPLE_BYTES: usize = 8 << 10;

pub(super) struct Lines {
    file: BufReader<File>,
    line: Vec<u8>,
    max_line_bytes: usize,
    /// The last line was cut, and the rest of it is yet to be passed over.
    in_cut_line: bool,
}

impl Lines {
    /// The inner error is for a file that is not text.
    pub(super) fn open(path: &Path, max_line_bytes: usize) -> io::Result<Result<Self, Fault>> {
        let mut file = BufReader::with_capacity(SAMPLE_BYTES, files::open(path, OFlags::RDONLY)?);
        if file.fill_buf()?.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            file.consume(BYTE_ORDER_MARK.len());
        }
        let text = require_text(path, file.buffer());
        Ok(text.map(|()| Self { file, line: Vec::new(), max_line_bytes, in_cut_line: false }))
    }

    /// The next line with its line end, or the start of it if it is too long.
    pub(super) fn next(&mut self) -> io::Result<Option<&[u8]>> {
        if self.in_cut_line {
            self.file.skip_until(b'\n')?;
        }
        self.line.clear();
        let size = self.file.by_ref().take(self.max_line_bytes as u64).read_until(b'\n', &mut self.line)?;
        self.in_cut_line = !self.line.ends_with(b"\n");
        Ok((size > 0).then_some(&self.line))
    }
}

pub(super) fn require_text(path: &Path, start: &[u8]) -> Result<(), Fault> {
    let (what, remedy) = match start {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => ("UTF-16", "Convert it first: iconv -f UTF-16 -t UTF-8"),
        _ if start[..start.len().min(SAMPLE_BYTES)].contains(&0) => {
            ("binary", "Use a command that knows its format.")
        }
        _ => return Ok(()),
    };
    Err(Fault::new(format!("{} is a {what} file, and this tool takes UTF-8 text.", path.display()), remedy))
}
