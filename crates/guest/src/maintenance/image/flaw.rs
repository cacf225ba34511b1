//! Why an image is not unpacked.

use std::io::{self, ErrorKind};

use rowhouse_contract::proto::Fault;
use rowhouse_contract::text::head;

/// Of an entry's name in a message.
const NAME_BYTES: usize = 200;

#[derive(Debug)]
pub(in crate::maintenance) enum Flaw {
    /// It is no tar archive, or breaks off.
    Damaged,
    OtherCompression(&'static str),
    NoImage,
    WrongDigest,
    TooLarge,
    /// Completes "The entry …". It becomes a `Described` once the entry's name is at hand.
    Entry(&'static str),
    Described(Fault),
    Disk(ErrorKind),
}

impl Flaw {
    pub(super) fn about(self, entry: &[u8]) -> Self {
        let Self::Entry(how) = self else { return self };
        let cause =
            format!("The image's entry `{}` {how}.", head(&String::from_utf8_lossy(entry), NAME_BYTES));
        Self::Described(Fault::new(cause, "No sound image has that. Choose another, or build it again."))
    }

    pub(super) fn into_fault(self) -> Fault {
        match self {
            Self::Damaged => Fault::new(
                "That is no tar archive, or it is damaged or cut short.",
                "Save or download it again. It may be plain, or compressed with gzip or zstd.",
            ),
            Self::OtherCompression(program) => Fault::new(
                format!("The archive is compressed with {program}, and only gzip and zstd are read."),
                format!("Decompress it with `{program} -d`, and add the result."),
            ),
            Self::NoImage => Fault::new(
                "That is neither a saved image nor a root file system: it has no index.json, manifest.json, bin, \
                 etc or usr at its top.",
                "If they are in a folder within it, give that folder.",
            ),
            Self::WrongDigest => Fault::new(
                "A layer is not what the image's configuration says it is.",
                "Save or download the image again.",
            ),
            Self::TooLarge => Fault::new(
                "Unpacked, the image would be larger than an image may be, or than the disk has room for.",
                "Choose a smaller one, or free some space.",
            ),
            Self::Entry(_) => self.about(b"").into_fault(),
            Self::Described(fault) => fault,
            Self::Disk(kind) => Fault::new(
                format!("The image could not be written: {kind}."),
                "Check the disk that holds the homes.",
            ),
        }
    }
}

impl From<io::Error> for Flaw {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidFilename | ErrorKind::InvalidInput => {
                Self::Entry("has a name that no file can have")
            }
            ErrorKind::NotADirectory => Self::Entry("lies beneath a file"),
            kind => Self::Disk(kind),
        }
    }
}

impl From<rustix::io::Errno> for Flaw {
    fn from(error: rustix::io::Errno) -> Self {
        io::Error::from(error).into()
    }
}

impl From<Fault> for Flaw {
    fn from(fault: Fault) -> Self {
        Self::Described(fault)
    }
}
