//! SSH into a workbench or a member's own box: who may, and what a connection may do there.
//!
//! The protocol is the edge's. A box sees only commands and connections to its ports, so it has no sshd and no key.

mod error;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod keys;
mod login;
mod visit;

use serde::{Deserialize, Serialize};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, PrivateKey};
use utoipa::ToSchema;

pub use error::SshError;
pub use keys::{NewSshKey, SshKey};
pub(crate) use login::{Login, Target};
pub use visit::{Forward, Program, SshSession, SshVisit};

use crate::access::Caller;
use crate::{Control, Error, Result};

/// Where members' clients connect.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SshAddress {
    pub host: String,
    pub port: u16,
}

#[derive(Serialize, ToSchema)]
pub struct SshServer {
    /// Null if the operator has turned SSH off.
    #[schema(required)]
    address: Option<SshAddress>,
    /// As in `known_hosts`.
    host_key: String,
    fingerprint: String,
    /// Your user name for this team's workbench. Add `+room.SLUG` to start in a room, or `+box.AGENT` for your own box.
    user: String,
}

impl Control {
    pub fn ssh_server(&self, caller: &Caller) -> Result<SshServer> {
        let key = self.ssh_host_key();
        Ok(SshServer {
            address: self.ssh_address.clone(),
            host_key: key.public_key().to_openssh().map_err(|error| Error::Internal(error.to_string()))?,
            fingerprint: key.public_key().fingerprint(HashAlg::Sha256).to_string(),
            user: Login::of(caller.member()),
        })
    }

    /// It follows from the key that opens boxes, which lasts, which all edges share, and which no backup holds.
    pub fn ssh_host_key(&self) -> PrivateKey {
        Ed25519Keypair::from_seed(self.guests.ssh_seed()).into()
    }
}
