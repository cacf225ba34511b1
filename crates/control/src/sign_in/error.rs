//! What can go wrong here.

use crate::{Error, Explanation};

#[derive(Debug)]
pub enum SignInError {}

impl SignInError {
    pub(crate) fn explain(&self) -> Explanation {
        match *self {}
    }
}

impl From<SignInError> for Error {
    fn from(error: SignInError) -> Self {
        Self::SignIn(error)
    }
}
