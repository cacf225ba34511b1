//! What can go wrong here.

use crate::{Error, Explanation};

#[derive(Debug)]
pub enum OrgError {}

impl OrgError {
    pub(crate) fn explain(&self) -> Explanation {
        match *self {}
    }
}

impl From<OrgError> for Error {
    fn from(error: OrgError) -> Self {
        Self::Org(error)
    }
}
