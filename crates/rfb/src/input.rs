//! Bytes that have arrived and are not yet understood.

use crate::Error;

/// Why a parser has no value.
pub(crate) enum Stop {
    /// It may have one when more has arrived.
    Short,
    Broken(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Broken(error)
    }
}

/// Reads big-endian fields off the front of a slice.
pub(crate) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub(crate) fn bytes(&mut self, count: usize) -> Result<&'a [u8], Stop> {
        self.0.split_off(..count).ok_or(Stop::Short)
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], Stop> {
        let (field, rest) = self.0.split_first_chunk().ok_or(Stop::Short)?;
        self.0 = rest;
        Ok(*field)
    }

    pub(crate) fn u8(&mut self) -> Result<u8, Stop> {
        self.array().map(u8::from_be_bytes)
    }

    pub(crate) fn u16(&mut self) -> Result<u16, Stop> {
        self.array().map(u16::from_be_bytes)
    }

    pub(crate) fn u32(&mut self) -> Result<u32, Stop> {
        self.array().map(u32::from_be_bytes)
    }

    pub(crate) fn i32(&mut self) -> Result<i32, Stop> {
        self.array().map(i32::from_be_bytes)
    }

    /// Whether `expected` comes next. If so, it is read.
    pub(crate) fn skip(&mut self, expected: &[u8]) -> Result<bool, Stop> {
        let agrees = self.0.iter().zip(expected).all(|(byte, expected)| byte == expected);
        if agrees { self.bytes(expected.len()).map(|_| true) } else { Ok(false) }
    }

    /// The rest of the head of a clipboard message, which is alike both ways. An extension negates the length.
    pub(crate) fn clipboard_length(&mut self) -> Result<usize, Stop> {
        self.bytes(3)?;
        Ok(self.i32()?.unsigned_abs() as usize)
    }
}

/// Only the head of a message waits here to be whole. What has a length of the peer's choice is handed on or dropped
/// as it comes.
#[derive(Debug, Default)]
pub(crate) struct Input {
    bytes: Vec<u8>,
    used: usize,
    /// How many of the next bytes nobody is to see.
    unwanted: usize,
}

impl Input {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.bytes.drain(..self.used);
        self.used = 0;
        self.bytes.extend_from_slice(bytes);
        self.discard(0);
    }

    /// Uses up what `parser` read, if it came to a value. So a broken message stays, and is the answer for ever.
    pub(crate) fn parse<T>(
        &mut self,
        parser: impl FnOnce(&mut Fields) -> Result<T, Stop>,
    ) -> Result<Option<T>, Error> {
        let mut fields = Fields(&self.bytes[self.used..]);
        match parser(&mut fields) {
            Ok(value) => {
                self.used = self.bytes.len() - fields.0.len();
                Ok(Some(value))
            }
            Err(Stop::Short) => Ok(None),
            Err(Stop::Broken(error)) => Err(error),
        }
    }

    /// As many bytes as there are, up to `most`.
    pub(crate) fn take(&mut self, most: usize) -> &[u8] {
        let start = self.used;
        self.used += most.min(self.bytes.len() - start);
        &self.bytes[start..self.used]
    }

    /// Drops the next `count` bytes, whether or not they have arrived.
    pub(crate) fn discard(&mut self, count: usize) {
        let unwanted = self.unwanted + count;
        self.unwanted = unwanted - self.take(unwanted).len();
    }
}
