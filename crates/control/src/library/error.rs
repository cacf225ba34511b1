//! Why a skill or shared files are refused.

use rowhouse_contract::proto::Fault;
use rowhouse_library::{DRAFT_BYTES, Refusal};

use super::{BUNDLES_PER_SCOPE, BYTES_PER_SCOPE, DRAFTS, FILES_PER_SCOPE};
use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum LibraryError {
    CannotLoad(Refusal),
    ScopeFull,
    NoDraft,
    TooManyDrafts,
    DraftTooLarge,
}

impl LibraryError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        let (kind, code, Fault { cause, remedy }) = match self {
            Self::CannotLoad(refusal @ Refusal::TooLarge) => (ErrorKind::TooLarge, "too_large", refusal.fault()),
            Self::CannotLoad(refusal) => (ErrorKind::Invalid, "cannot_load", refusal.fault()),
            Self::ScopeFull => (ErrorKind::Conflict, "too_many", Fault::new(
                format!("A scope can hold {BUNDLES_PER_SCOPE} skills and shared folders, with {FILES_PER_SCOPE} \
                         files and {} MiB in all.", BYTES_PER_SCOPE >> 20),
                "Remove one that is no longer needed.")),
            Self::NoDraft => (ErrorKind::Conflict, "no_draft", Fault::new(
                "This is no draft: it is in use already.",
                "Nothing more is needed.")),
            Self::TooManyDrafts => (ErrorKind::Conflict, "too_many", Fault::new(
                format!("{DRAFTS} drafts are waiting already."),
                "Ask the user to accept or discard some.")),
            Self::DraftTooLarge => (ErrorKind::TooLarge, "too_large", Fault::new(
                format!("A draft's files can come to {} KiB.", DRAFT_BYTES >> 10),
                "Shorten it, or ask the user to add its folder.")),
        };
        Explanation { kind, code, cause, remedy }
    }
}

impl From<LibraryError> for Error {
    fn from(error: LibraryError) -> Self {
        Self::Library(error)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        LibraryError::CannotLoad(refusal).into()
    }
}
