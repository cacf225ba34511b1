//! The stored format of checkpoints, which `docs/checkpoints.md` describes. It does no I/O.
#![forbid(unsafe_code)]

mod cipher;
mod cutting;
mod format;

pub use cipher::{Cipher, Name, Purpose, SealError};
pub use cutting::Cutter;
pub use format::{Entry, Manifest, OpenPack, Pack, open_contents};
