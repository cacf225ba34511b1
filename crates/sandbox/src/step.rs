//! An error that names the step that failed.

use std::io;

#[derive(Debug, thiserror::Error)]
#[error("could not {step}: {cause}")]
pub struct Error {
    step: String,
    cause: io::Error,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) trait Step<T> {
    /// `step` completes the sentence "could not …".
    fn step(self, step: impl std::fmt::Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Step<T> for std::result::Result<T, E> {
    fn step(self, step: impl std::fmt::Display) -> Result<T> {
        self.map_err(|cause| Error { step: step.to_string(), cause: cause.into() })
    }
}
