//! What can go wrong here.

use crate::{Error, Explanation};

#[derive(Debug)]
pub enum GenerationError {}

impl GenerationError {
    pub(crate) fn explain(&self) -> Explanation {
        match *self {}
    }
}

impl From<GenerationError> for Error {
    fn from(error: GenerationError) -> Self {
        Self::Generation(error)
    }
}
