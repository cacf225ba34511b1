//! The secrets behind tokens, cookies and invites. Only their hashes are stored.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use rowhouse_contract::ids::random_bytes;
use sha2::{Digest, Sha256};

/// 256 random bits after a prefix by which a scanner for leaked secrets can know them.
pub(crate) fn new_secret(prefix: &str) -> String {
    format!("{prefix}_{}", BASE64.encode(random_bytes::<32>()))
}

/// A fast hash is enough, as nobody can guess 256 bits.
pub(crate) fn secret_hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
