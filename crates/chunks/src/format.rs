//! The two kinds of object in a depot, packs and manifests.

use crate::{Cipher, Name, Purpose, SealError};

/// A pack is closed once it has this much. With its last chunk and its contents, it still goes to S3 in one request.
const PACK_BYTES: usize = 7 << 20;
const CHUNKS_IN_A_PACK: usize = 8192;

const NAME_BYTES: usize = size_of::<Name>();
const ENTRY_BYTES: usize = NAME_BYTES + size_of::<u32>();

/// A chunk in a pack: its name, and its length as it is sealed.
pub type Entry = (Name, u32);

/// A sealed table of contents, and then the chunks that this lists.
pub struct Pack {
    pub contents: Vec<u8>,
    pub chunks: Vec<u8>,
}

#[derive(Default)]
pub struct OpenPack {
    entries: Vec<u8>,
    chunks: Vec<u8>,
}

impl OpenPack {
    /// Gives the pack if this has filled it, and then starts on the next.
    pub fn add(&mut self, cipher: &Cipher, name: &Name, sealed: &[u8]) -> Result<Option<Pack>, SealError> {
        self.entries.extend_from_slice(name);
        self.entries.extend_from_slice(&(sealed.len() as u32).to_le_bytes());
        self.chunks.extend_from_slice(sealed);
        let is_full = self.chunks.len() >= PACK_BYTES || self.entries.len() >= CHUNKS_IN_A_PACK * ENTRY_BYTES;
        if is_full { self.close(cipher) } else { Ok(None) }
    }

    /// `None` if it is empty.
    pub fn close(&mut self, cipher: &Cipher) -> Result<Option<Pack>, SealError> {
        let Self { entries, chunks } = std::mem::take(self);
        if entries.is_empty() {
            return Ok(None);
        }
        Ok(Some(Pack { contents: cipher.seal(Purpose::Contents, &entries)?, chunks }))
    }
}

pub fn open_contents(cipher: &Cipher, sealed: &[u8]) -> Option<Vec<Entry>> {
    let entry = |bytes: &[u8]| {
        let (name, length) = bytes.split_first_chunk::<NAME_BYTES>()?;
        Some((*name, u32::from_le_bytes(length.try_into().ok()?)))
    };
    cipher.open(Purpose::Contents, sealed)?.chunks(ENTRY_BYTES).map(entry).collect()
}

/// The chunks of a checkpoint's archives, in their order.
#[derive(Debug, Default, PartialEq)]
pub struct Manifest {
    pub home: Vec<Name>,
    /// Empty if the box had none.
    pub overlay: Vec<Name>,
}

impl Manifest {
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.home.iter().chain(&self.overlay)
    }

    pub fn seal(&self, cipher: &Cipher, of: &str) -> Result<Vec<u8>, SealError> {
        let in_home = (self.home.len() as u32).to_le_bytes();
        let plain = [&in_home[..], self.home.as_flattened(), self.overlay.as_flattened()].concat();
        cipher.seal(Purpose::Manifest(of), &plain)
    }

    pub fn open(cipher: &Cipher, of: &str, sealed: &[u8]) -> Option<Self> {
        let plain = cipher.open(Purpose::Manifest(of), sealed)?;
        let (in_home, names) = plain.split_first_chunk::<4>()?;
        let (names, []) = names.as_chunks::<NAME_BYTES>() else { return None };
        let (home, overlay) = names.split_at_checked(u32::from_le_bytes(*in_home) as usize)?;
        Some(Self { home: home.to_vec(), overlay: overlay.to_vec() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..ProptestConfig::default() })]

        #[test]
        fn a_manifest_opens_as_it_was_and_only_for_its_checkpoint(
            home in vec(any::<Name>(), 0..5),
            overlay in vec(any::<Name>(), 0..5),
        ) {
            let (cipher, id, manifest) = (Cipher::new(b"key"), "one", Manifest { home, overlay });
            let sealed = manifest.seal(&cipher, id).unwrap();
            prop_assert_eq!(Manifest::open(&cipher, id, &sealed), Some(manifest));
            prop_assert_eq!(Manifest::open(&cipher, "another", &sealed), None);
        }

        #[test]
        fn the_contents_of_a_pack_find_each_chunk(chunks in vec((any::<Name>(), vec(any::<u8>(), 0..40)), 1..6)) {
            let (cipher, mut open) = (Cipher::new(b"key"), OpenPack::default());
            for (name, chunk) in &chunks {
                prop_assert!(open.add(&cipher, name, chunk).unwrap().is_none());
            }
            let pack = open.close(&cipher).unwrap().unwrap();
            let mut rest = &pack.chunks[..];
            let found: Vec<_> = open_contents(&cipher, &pack.contents).unwrap().into_iter()
                .map(|(name, length)| (name, rest.split_off(..length as usize).unwrap().to_vec()))
                .collect();
            prop_assert_eq!(found, chunks);
            prop_assert!(rest.is_empty() && open.close(&cipher).unwrap().is_none());
        }
    }
}
