//! All that is done with a depot's key: naming chunks, and sealing what is stored.

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use zeroize::Zeroizing;

const NONCE_BYTES: usize = 24;
const COMPRESSION_LEVEL: i32 = 3;

/// A keyed hash of a chunk. Without the key, nobody can tell from it whether a depot has some known file.
pub type Name = [u8; 32];

/// What a sealed thing is. It opens only as that, so none can stand in for another.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Chunk(&'a Name),
    Contents,
    /// Of the checkpoint with this id.
    Manifest(&'a str),
}

#[derive(Debug, thiserror::Error)]
#[error("a part of a checkpoint could not be sealed, for want of memory or of random bytes")]
pub struct SealError;

pub struct Cipher {
    sealing: XChaCha20Poly1305,
    naming: Zeroizing<[u8; 32]>,
    /// So that the same file is cut differently in each depot.
    pub cutting_seed: u64,
}

impl Purpose<'_> {
    fn associated_data(self) -> Vec<u8> {
        match self {
            Self::Chunk(name) => [b"chunk", &name[..]].concat(),
            Self::Contents => b"contents".to_vec(),
            Self::Manifest(id) => [b"manifest", id.as_bytes()].concat(),
        }
    }
}

impl Cipher {
    pub fn new(key: &[u8]) -> Self {
        let derive = |context| Zeroizing::new(blake3::derive_key(context, key));
        let [a, b, c, d, e, f, g, h, ..] = *derive("rowhouse checkpoints 1 cutting");
        Self {
            sealing: XChaCha20Poly1305::new((&*derive("rowhouse checkpoints 1 sealing")).into()),
            naming: derive("rowhouse checkpoints 1 naming"),
            cutting_seed: u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        }
    }

    pub fn name(&self, chunk: &[u8]) -> Name {
        blake3::keyed_hash(&self.naming, chunk).into()
    }

    pub fn seal(&self, purpose: Purpose<'_>, plain: &[u8]) -> Result<Vec<u8>, SealError> {
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).map_err(|_| SealError)?;
        let compressed = zstd::bulk::compress(plain, COMPRESSION_LEVEL).map_err(|_| SealError)?;
        let payload = Payload { msg: &compressed, aad: &purpose.associated_data() };
        let sealed = self.sealing.encrypt(&nonce.into(), payload).map_err(|_| SealError)?;
        Ok([&nonce[..], &sealed].concat())
    }

    /// `None` if it has been altered, or was sealed with another key or as something else.
    pub fn open(&self, purpose: Purpose<'_>, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        let compressed =
            self.sealing.decrypt(&(*nonce).into(), Payload { msg, aad: &purpose.associated_data() }).ok()?;
        let size = zstd::zstd_safe::get_frame_content_size(&compressed).ok()??;
        zstd::bulk::decompress(&compressed, size.try_into().ok()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_sealed_opens_only_unaltered_with_its_key_and_as_what_it_is() {
        let (cipher, other) = (Cipher::new(b"one"), Cipher::new(b"another"));
        let name = cipher.name(b"text");
        let sealed = cipher.seal(Purpose::Chunk(&name), b"text").unwrap();
        assert_eq!(cipher.open(Purpose::Chunk(&name), &sealed).unwrap(), b"text");

        assert_ne!(other.name(b"text"), name);
        assert!(other.open(Purpose::Chunk(&name), &sealed).is_none());
        for purpose in [Purpose::Chunk(&[0; 32]), Purpose::Contents, Purpose::Manifest("id")] {
            assert!(cipher.open(purpose, &sealed).is_none());
        }
        for at in 0..sealed.len() {
            let mut altered = sealed.clone();
            altered[at] ^= 1;
            assert!(cipher.open(Purpose::Chunk(&name), &altered).is_none());
            assert!(cipher.open(Purpose::Chunk(&name), &sealed[..at]).is_none());
        }
    }
}
