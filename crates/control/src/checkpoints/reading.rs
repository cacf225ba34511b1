//! Getting chunks back from their packs. Each is checked against its name before any of it is passed on.

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use rowhouse_chunks::{Entry, Name, Purpose};

use super::CheckpointError;
use super::depot::Depot;
use super::index::Index;
use crate::Result;

/// It bounds the memory that a stretch takes once it is opened.
const CHUNKS_IN_A_STRETCH: usize = 32;
const STRETCHES_AT_ONCE: usize = 3;

/// Chunks that follow one another in a pack, and take one request.
struct Stretch {
    pack: String,
    start: u64,
    end: u64,
    entries: Vec<Entry>,
}

pub(super) struct Chunk {
    pub(super) name: Name,
    pub(super) sealed: Bytes,
    pub(super) plain: Bytes,
}

impl Depot {
    /// It fails at once if storage lacks one of them. Nothing is read until the stream is.
    pub(super) fn read(&self, index: &Index, names: &[Name]) -> Result<BoxStream<'static, Result<Chunk>>> {
        let mut stretches = Vec::<Stretch>::new();
        for name in names {
            let place = *index.places.get(name).ok_or_else(|| self.missing_chunk(index))?;
            let (pack, start) = (&index.pack(place).hash, u64::from(place.start));
            let (end, entry) = (start + u64::from(place.length), (*name, place.length));
            match stretches.last_mut() {
                Some(last)
                    if last.end == start
                        && last.pack == *pack
                        && last.entries.len() < CHUNKS_IN_A_STRETCH =>
                {
                    last.entries.push(entry);
                    last.end = end;
                }
                _ => stretches.push(Stretch { pack: pack.clone(), start, end, entries: vec![entry] }),
            }
        }
        let depot = self.clone();
        let read = stream::iter(stretches).map(move |stretch| depot.clone().read_stretch(stretch));
        Ok(read
            .buffered(STRETCHES_AT_ONCE)
            .map_ok(|chunks| stream::iter(chunks).map(Ok))
            .try_flatten()
            .boxed())
    }

    async fn read_stretch(self, Stretch { pack, start, end, entries }: Stretch) -> Result<Vec<Chunk>> {
        let stored =
            self.get_part(&pack, start..end).await?.filter(|bytes| bytes.len() as u64 == end - start);
        let opened = self.with_cipher(move |cipher| {
            let mut rest = stored?;
            let open = |(name, length): Entry| {
                let sealed = rest.split_to(length as usize);
                Some(Chunk { name, plain: cipher.open(Purpose::Chunk(&name), &sealed)?.into(), sealed })
            };
            entries.into_iter().map(open).collect::<Option<Vec<_>>>()
        });
        if let Some(chunks) = opened.await? {
            return Ok(chunks);
        }
        self.distrust(&pack).await?;
        Err(self.damage_in(&pack))
    }

    /// Which pack had it is in the contents that were lost, so the log names each that may have.
    fn missing_chunk(&self, index: &Index) -> crate::Error {
        let damaged = index.packs.iter().filter(|pack| pack.is_damaged);
        damaged.fold(CheckpointError::Damaged.into(), |_, pack| self.damage_in(&pack.hash))
    }
}
