//! Where each chunk of a depot lies. It is read from the packs themselves, so it never has one that storage has lost.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use rowhouse_chunks::{Entry, Name, open_contents};
use rowhouse_store::checkpoints::PackRow;

use super::depot::Depot;
use crate::{Error, Result};

const READS_AT_ONCE: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Place {
    /// In [`Index::packs`].
    pub(super) pack: u32,
    pub(super) start: u32,
    pub(super) length: u32,
}

#[derive(Default)]
pub(super) struct Index {
    /// One that is missing, is cut short or has unreadable contents counts as damaged here.
    pub(super) packs: Vec<PackRow>,
    /// In a sound pack, if any has it.
    pub(super) places: HashMap<Name, Place>,
}

impl Index {
    pub(super) fn pack(&self, place: Place) -> &PackRow {
        &self.packs[place.pack as usize]
    }

    pub(super) fn sound_place(&self, name: &Name) -> Option<Place> {
        self.places.get(name).copied().filter(|place| !self.pack(*place).is_damaged)
    }

    /// `stored_bytes` is how much of the pack there is.
    fn add(&mut self, mut row: PackRow, stored_bytes: u64, entries: Option<Vec<Entry>>) {
        row.is_damaged |= entries.is_none() || stored_bytes != row.bytes;
        let (pack, mut start) = (self.packs.len() as u32, row.contents_bytes as u32);
        self.packs.push(row);
        for (name, length) in entries.unwrap_or_default() {
            if u64::from(start + length) <= stored_bytes && self.sound_place(&name).is_none() {
                self.places.insert(name, Place { pack, start, length });
            }
            start += length;
        }
    }
}

impl Depot {
    pub(super) async fn index(&self) -> Result<Index> {
        let sizes = self.stored_sizes().await?;
        let rows = self.control.store.read().packs(&self.id).await?;
        let reads = rows.into_iter().map(|row| {
            let stored_bytes = sizes.get(&row.hash).copied().unwrap_or(0);
            async move {
                let has_contents = stored_bytes >= row.contents_bytes;
                let sealed =
                    if has_contents { self.get_part(&row.hash, 0..row.contents_bytes).await? } else { None };
                let entries = sealed.and_then(|sealed| open_contents(&self.cipher, &sealed));
                Ok::<_, Error>((row, stored_bytes, entries))
            }
        });
        let (mut reads, mut index) =
            (stream::iter(reads.collect::<Vec<_>>()).buffered(READS_AT_ONCE), Index::default());
        while let Some((row, stored_bytes, entries)) = reads.try_next().await? {
            index.add(row, stored_bytes, entries);
        }
        Ok(index)
    }

    /// Of every object, by its hash.
    async fn stored_sizes(&self) -> Result<HashMap<String, u64>> {
        let objects =
            self.control.objects.list(&self.owner()).map_ok(|object| (object.hash.to_string(), object.size));
        objects.try_collect().await.map_err(Error::Objects)
    }
}
