//! Cuts a stream into chunks by its content, so that a change alters only the chunks around it.

use fastcdc::v2020::{FastCDC, Normalization};

const SMALLEST: usize = 16 << 10;
const USUAL: usize = 64 << 10;
const LARGEST: usize = 256 << 10;

/// So much is gathered before it is cut, as what is left over has to be moved.
const BATCH_BYTES: usize = 8 * LARGEST;

pub struct Cutter {
    seed: u64,
    uncut: Vec<u8>,
}

impl Cutter {
    pub fn new(seed: u64) -> Self {
        Self { seed, uncut: Vec::new() }
    }

    pub fn push<E>(&mut self, piece: &[u8], take: &mut impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        self.uncut.extend_from_slice(piece);
        // With less than the largest chunk in sight, a cut would depend on how the stream happened to arrive.
        if self.uncut.len() >= BATCH_BYTES { self.cut_while(LARGEST, take) } else { Ok(()) }
    }

    pub fn finish<E>(mut self, take: &mut impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        self.cut_while(1, take)
    }

    fn cut_while<E>(&mut self, least: usize, take: &mut impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let (uncut, mut start) = (&self.uncut[..], 0);
        let cuts =
            FastCDC::with_level_and_seed(uncut, SMALLEST, USUAL, LARGEST, Normalization::Level2, self.seed);
        while uncut.len() - start >= least {
            let (_, end) = cuts.cut(start, uncut.len() - start);
            take(&uncut[start..end])?;
            start = end;
        }
        self.uncut.drain(..start);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn noise(seed: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
        bytes
    }

    fn chunks(seed: u64, stream: &[u8], piece_bytes: usize) -> Vec<Vec<u8>> {
        let (mut cutter, mut chunks) = (Cutter::new(seed), Vec::new());
        let mut take = |chunk: &[u8]| {
            chunks.push(chunk.to_vec());
            Ok::<_, ()>(())
        };
        stream.chunks(piece_bytes).for_each(|piece| cutter.push(piece, &mut take).unwrap());
        cutter.finish(&mut take).unwrap();
        chunks
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 16, ..ProptestConfig::default() })]

        #[test]
        fn chunks_make_up_the_stream_however_it_arrives(seed: u64, length in 0..5_usize << 20, piece in 1000..1_usize << 20) {
            let stream = noise(seed, length);
            let cut = chunks(seed, &stream, piece);
            prop_assert!(cut.concat() == stream && cut == chunks(seed, &stream, usize::MAX));
            prop_assert!(cut.iter().rev().skip(1).all(|chunk| (SMALLEST..=LARGEST).contains(&chunk.len())));
        }

        #[test]
        fn an_insertion_alters_few_chunks(seed: u64, at in 0..4_usize << 20) {
            let stream = noise(seed, 4 << 20);
            let before = chunks(seed, &stream, 1 << 16);
            let after = chunks(seed, &[&stream[..at], b"inserted", &stream[at..]].concat(), 1 << 16);
            let new_bytes: usize = after.iter().filter(|chunk| !before.contains(chunk)).map(Vec::len).sum();
            prop_assert!((1..=4 * LARGEST).contains(&new_bytes), "{new_bytes}");
        }
    }
}
