//! The two parts of an object's name. Neither can hold anything that would lead out of its place.

use std::fmt;
use std::str::FromStr;

use object_store::path::Path as Key;
use rowhouse_contract::ids::{BoxId, DepotId, MemberId, OrgId, TeamId};
use sha2::{Digest, Sha256};

#[derive(Debug, thiserror::Error)]
#[error("not {0}")]
pub struct InvalidName(&'static str);

/// A member, a team, an org or a depot of checkpoints; or a box, whose home waits to be filled after a restore.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner(String);

/// SHA-256, written as 64 hexadecimal digits in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hash(pub(super) [u8; 32]);

impl Owner {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn prefix(&self) -> Key {
        self.as_str().into()
    }

    pub(super) fn key(&self, hash: &Hash) -> Key {
        Key::from_iter([self.as_str(), &hash.to_string()])
    }
}

macro_rules! owners {
    ($($id:ty),*) => {
        $(impl From<&$id> for Owner {
            fn from(id: &$id) -> Self {
                Self(id.to_string())
            }
        })*

        impl FromStr for Owner {
            type Err = InvalidName;

            fn from_str(text: &str) -> Result<Self, InvalidName> {
                let is_id = $(text.parse::<$id>().is_ok())||*;
                is_id.then(|| Self(text.to_owned())).ok_or(InvalidName("the id of an owner of objects"))
            }
        }
    };
}
owners!(MemberId, TeamId, OrgId, DepotId, BoxId);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl FromStr for Hash {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let mut bytes = [0; 32];
        match hex::decode_to_slice(text, &mut bytes) {
            Ok(()) if !text.contains(char::is_uppercase) => Ok(Self(bytes)),
            _ => Err(InvalidName("a SHA-256 in lower case")),
        }
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}
