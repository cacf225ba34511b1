//! What can go wrong here.

use crate::{Error, Explanation};

#[derive(Debug)]
pub enum BackupError {}

impl BackupError {
    pub(crate) fn explain(&self) -> Explanation {
        match *self {}
    }
}

impl From<BackupError> for Error {
    fn from(error: BackupError) -> Self {
        Self::Backup(error)
    }
}
