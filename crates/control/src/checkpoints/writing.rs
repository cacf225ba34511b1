//! Turning a box's archives into chunks, and storing those that its depot lacks.
//!
//! Three things go on at once: the maintenance box packs, a thread cuts and seals, and full packs are stored.

use std::collections::{BTreeSet, HashSet};

use bytes::Bytes;
use futures::{FutureExt, StreamExt, TryStreamExt};
use rowhouse_chunks::{Cipher, Cutter, Manifest, Name, OpenPack, Pack, Purpose};
use rowhouse_contract::ids::BoxId;
use rowhouse_store::checkpoints::PackRow;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::CheckpointError;
use super::depot::Depot;
use super::index::Index;
use crate::backups::BackupError;
use crate::operations::Reporter;
use crate::{Error, Result};

/// In a depot, and in one checkpoint. An index of them all is kept in memory.
const MOST_CHUNKS: usize = 2_000_000;

const WAITING_PIECES: usize = 16;
const PUTS_AT_ONCE: usize = 2;

/// All of it is in storage, and none of it in the database.
pub(super) struct Written {
    pub(super) manifest: Manifest,
    pub(super) packs: Vec<PackRow>,
    /// The hashes of the older packs that it relies on.
    pub(super) reused: BTreeSet<String>,
    pub(super) size_bytes: u64,
    pub(super) left_out: u64,
}

/// What a depot holds, and may hold.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) used_bytes: u64,
    pub(super) quota_bytes: Option<u64>,
}

enum Input {
    Piece(Bytes),
    EndOfArchive,
}

struct Sealer<'a> {
    cipher: &'a Cipher,
    index: Index,
    full_packs: mpsc::Sender<Pack>,
    open: OpenPack,
    added: HashSet<Name>,
    reused: BTreeSet<u32>,
    names: Vec<Name>,
}

impl Room {
    pub(super) fn take(&mut self, bytes: u64) -> Result<()> {
        self.used_bytes += bytes;
        match self.quota_bytes {
            Some(quota) if self.used_bytes > quota => {
                Err(CheckpointError::OverQuota { quota_mib: quota >> 20 }.into())
            }
            _ => Ok(()),
        }
    }
}

impl Depot {
    /// `homes` are the box and, if it has one, its overlay.
    pub(super) async fn write(
        &self,
        homes: &[BoxId],
        mut room: Room,
        progress: &Reporter,
    ) -> Result<Written> {
        let index = self.index().await?;
        let ((pieces, inputs), (full_packs, packs)) = (mpsc::channel(WAITING_PIECES), mpsc::channel(1));
        let sealing = self.with_cipher(move |cipher| {
            let (open, added, reused, names) = Default::default();
            Sealer { cipher, index, full_packs, open, added, reused, names }.run(inputs)
        });
        let put = move |pack: Pack| {
            let fits = room.take((pack.contents.len() + pack.chunks.len()) as u64);
            async move {
                fits?;
                self.put_pack(pack).await
            }
        };
        let storing =
            ReceiverStream::new(packs).map(put).buffered(PUTS_AT_ONCE).try_collect::<Vec<_>>().boxed();
        let ((size_bytes, left_out), packs, (manifest, reused)) =
            tokio::try_join!(self.feed(homes, pieces, progress), storing, async { sealing.await? })?;
        Ok(Written { manifest, packs, reused, size_bytes, left_out })
    }

    /// Gives the size of the archives, and how many things they lack.
    async fn feed(
        &self,
        homes: &[BoxId],
        pieces: mpsc::Sender<Input>,
        progress: &Reporter,
    ) -> Result<(u64, u64)> {
        let (mut size_bytes, mut left_out) = (0, 0_u64);
        for home in homes {
            let mut archive = self.control.pack(home, None);
            while let Some(piece) = archive.next().await {
                let piece = match piece {
                    // Or one deep folder would be enough for an agent to end all checkpoints of its box.
                    Err(Error::Backup(BackupError::LeftOut(count))) => {
                        left_out = left_out.saturating_add(count);
                        break;
                    }
                    piece => piece?,
                };
                size_bytes += piece.len() as u64;
                progress.bytes(size_bytes, None);
                // The sealer's own result says why it takes no more.
                if pieces.send(Input::Piece(piece)).await.is_err() {
                    return Ok((size_bytes, left_out));
                }
            }
            _ = pieces.send(Input::EndOfArchive).await;
        }
        Ok((size_bytes, left_out))
    }
}

impl Sealer<'_> {
    fn run(mut self, mut inputs: mpsc::Receiver<Input>) -> Result<(Manifest, BTreeSet<String>)> {
        let (seed, mut in_home) = (self.cipher.cutting_seed, None);
        let mut cutter = Cutter::new(seed);
        while let Some(input) = inputs.blocking_recv() {
            match input {
                Input::Piece(piece) => cutter.push(&piece, &mut |chunk| self.add(chunk))?,
                Input::EndOfArchive => {
                    std::mem::replace(&mut cutter, Cutter::new(seed)).finish(&mut |chunk| self.add(chunk))?;
                    in_home.get_or_insert(self.names.len());
                }
            }
        }
        let last = self.open.close(self.cipher)?;
        self.hand_over(last)?;
        let overlay = self.names.split_off(in_home.unwrap_or(0));
        let reused = self.reused.iter().map(|pack| self.index.packs[*pack as usize].hash.clone()).collect();
        Ok((Manifest { home: self.names, overlay }, reused))
    }

    fn add(&mut self, chunk: &[u8]) -> Result<()> {
        let name = self.cipher.name(chunk);
        self.names.push(name);
        if let Some(place) = self.index.sound_place(&name) {
            self.reused.insert(place.pack);
        } else if self.added.insert(name) {
            let full = self.open.add(self.cipher, &name, &self.cipher.seal(Purpose::Chunk(&name), chunk)?)?;
            self.hand_over(full)?;
        }
        let chunks = self.names.len().max(self.index.places.len() + self.added.len());
        if chunks > MOST_CHUNKS { Err(CheckpointError::TooManyChunks.into()) } else { Ok(()) }
    }

    /// Nobody takes it only if the checkpoint has been given up, and then nobody hears the error either.
    fn hand_over(&self, pack: Option<Pack>) -> Result<()> {
        pack.map_or(Ok(()), |pack| self.full_packs.blocking_send(pack).map_err(|_| Error::Interrupted))
    }
}
