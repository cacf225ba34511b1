//! The bytes of a layer: decompressed, bounded and digested.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::oci::Digester;

use super::flaw::Flaw;

/// Enough to tell each kind of compression by.
const MARK_BYTES: u64 = 6;

pub(super) struct Plain<'a> {
    bytes: Box<dyn BufRead + 'a>,
    /// Also bounds what is read and not stored, such as padding without end.
    left: u64,
    has_overrun: bool,
    has_ended: bool,
    digester: Digester,
}

impl<'a> Plain<'a> {
    /// It goes by the first bytes, as registries often label a layer wrongly.
    pub(super) fn of(mut bytes: impl Read + 'a, max_bytes: u64) -> Result<Self, Flaw> {
        let mut mark = Vec::new();
        bytes.by_ref().take(MARK_BYTES).read_to_end(&mut mark)?;
        let whole = Cursor::new(mark.clone()).chain(bytes);
        let plain: Box<dyn Read + 'a> = match mark[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(whole)),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::new(whole)?),
            [0xfd, b'7', b'z', b'X', b'Z', 0] => return Err(Flaw::OtherCompression("xz")),
            [b'B', b'Z', b'h', _, b'1', b'A'] => return Err(Flaw::OtherCompression("bzip2")),
            _ => Box::new(whole),
        };
        let bytes = Box::new(BufReader::with_capacity(CHUNK_BYTES, plain));
        Ok(Self {
            bytes,
            left: max_bytes,
            has_overrun: false,
            has_ended: false,
            digester: Digester::default(),
        })
    }

    /// Reads what follows the archive's end, where a compressed one has its checksum, and gives the digest.
    pub(super) fn finish(&mut self) -> Result<String, Flaw> {
        io::copy(self, &mut io::sink()).map_err(|_| Flaw::Damaged)?;
        Ok(std::mem::take(&mut self.digester).finish())
    }

    /// Whether more was asked for than there is.
    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub(super) fn has_overrun(&self) -> bool {
        self.has_overrun
    }
}

impl Read for Plain<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.has_ended |= count == 0 && !buffer.is_empty();
        self.has_overrun |= count as u64 > self.left;
        if self.has_overrun {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.left -= count as u64;
        self.digester.add(&buffer[..count]);
        Ok(count)
    }
}
