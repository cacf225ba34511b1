//! The short-lived token with which the edge opens one box.
//!
//! The edge signs and the guest holds only the public key, so nothing in a box opens another.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

use crate::ids::BoxId;

/// The gRPC metadata key that carries the token.
pub const METADATA_KEY: &str = "x-rowhouse-box-token";

/// How long a token opens new calls. Calls that are open by then go on.
pub const LIFETIME: Duration = Duration::from_secs(300);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the token was not signed for this box")]
    NotForThisBox,
    #[error("the token has expired")]
    Expired,
}

pub struct Issuer(SigningKey);

impl Issuer {
    pub fn new(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    pub fn public_key(&self) -> Vec<u8> {
        self.0.verifying_key().to_bytes().to_vec()
    }

    pub fn issue(&self, box_id: &BoxId, now: SystemTime) -> String {
        let expires = seconds(now + LIFETIME);
        let signature = self.0.sign(claim(box_id, expires).as_bytes());
        format!("{expires}.{}", BASE64.encode(signature.to_bytes()))
    }
}

pub struct Verifier {
    key: VerifyingKey,
    box_id: BoxId,
}

impl Verifier {
    /// `None` if the bytes are no public key.
    pub fn new(public_key: &[u8], box_id: BoxId) -> Option<Self> {
        Some(Self { key: VerifyingKey::try_from(public_key).ok()?, box_id })
    }

    pub fn verify(&self, token: &str, now: SystemTime) -> Result<(), Refusal> {
        let expires = self.signed_expiry(token).ok_or(Refusal::NotForThisBox)?;
        if seconds(now) < expires { Ok(()) } else { Err(Refusal::Expired) }
    }

    /// When a token that was signed for this box runs out, for a caller that remembers good tokens.
    pub fn expiry(&self, token: &str) -> Result<SystemTime, Refusal> {
        self.signed_expiry(token)
            .and_then(|expires| UNIX_EPOCH.checked_add(Duration::from_secs(expires)))
            .ok_or(Refusal::NotForThisBox)
    }

    fn signed_expiry(&self, token: &str) -> Option<u64> {
        let (expires, signature) = token.split_once('.')?;
        let expires = expires.parse().ok()?;
        let signature = Signature::from_slice(&BASE64.decode(signature).ok()?).ok()?;
        self.key.verify_strict(claim(&self.box_id, expires).as_bytes(), &signature).ok()?;
        Some(expires)
    }
}

fn claim(box_id: &BoxId, expires: u64) -> String {
    format!("rowhouse box token 1\n{box_id}\n{expires}")
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_opens_one_box_for_a_short_time() {
        let (issuer, id, now) = (Issuer::new(&[7; 32]), BoxId::random(), SystemTime::now());
        let verifier = Verifier::new(&issuer.public_key(), id.clone()).unwrap();
        let token = issuer.issue(&id, now);
        assert_eq!(verifier.verify(&token, now), Ok(()));
        assert_eq!(verifier.verify(&token, now + LIFETIME), Err(Refusal::Expired));

        let for_another_box = issuer.issue(&BoxId::random(), now);
        let by_another_key = Issuer::new(&[8; 32]).issue(&id, now);
        for forged in [&for_another_box, &by_another_key, &format!("9{token}"), ""] {
            assert_eq!(verifier.verify(forged, now), Err(Refusal::NotForThisBox));
        }
    }
}
