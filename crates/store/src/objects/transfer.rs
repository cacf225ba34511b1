//! Moving an object's bytes a piece at a time, and hashing them on the way.

use std::io::{self, Read};
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{GetResult, GetResultPayload, ObjectStore, ObjectStoreExt, PutPayload};
use sha2::{Digest, Sha256};
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt, BufWriter};
use tokio::time::timeout;

use super::{Error, Hash, Object, Result, unavailable};

/// A larger object is sent in parts of this size. S3 takes 10,000 of them, and none under 5 MiB but the last.
pub(super) const PART_BYTES: u64 = 8 << 20;

/// How long an upload may stall.
const PIECE_WAIT: Duration = Duration::from_secs(60);

/// What is written to a file, or read from one, with each change of threads.
const FILE_BUFFER_BYTES: usize = 256 << 10;

/// The file has no name, so the kernel frees it however the upload ends, even with the process.
pub(super) async fn spool(
    folder: &Path,
    pieces: impl Stream<Item = io::Result<Bytes>>,
    limit: u64,
) -> Result<(File, Object)> {
    let folder = folder.to_owned();
    let file = tokio::task::spawn_blocking(|| tempfile::tempfile_in(folder)).await.map_err(unavailable)?;
    let mut file = BufWriter::with_capacity(FILE_BUFFER_BYTES, File::from_std(file.map_err(unavailable)?));
    let (mut pieces, mut hash, mut size) = (pin!(pieces), Sha256::new(), 0);
    while let Some(piece) =
        timeout(PIECE_WAIT, pieces.next()).await.map_err(|late| Error::Cut(late.into()))?
    {
        let piece = piece.map_err(Error::Cut)?;
        size += piece.len() as u64;
        if size > limit {
            return Err(Error::TooLarge { limit });
        }
        hash.update(&piece);
        file.write_all(&piece).await.map_err(unavailable)?;
    }
    file.flush().await.map_err(unavailable)?;
    file.rewind().await.map_err(unavailable)?;
    Ok((file.into_inner(), Object { hash: Hash(hash.finalize().into()), size }))
}

/// An object that is there is written again, which mends a damaged one.
pub(super) async fn send(store: &dyn ObjectStore, key: &Key, mut file: File, size: u64) -> Result<()> {
    if size <= PART_BYTES {
        return store.put(key, part(&mut file, size).await?).await.map(drop).map_err(unavailable);
    }
    let mut upload = store.put_multipart(key).await.map_err(unavailable)?;
    let sent = async {
        for done in (0..size).step_by(PART_BYTES as usize) {
            let part = part(&mut file, PART_BYTES.min(size - done)).await?;
            upload.put_part(part).await.map_err(unavailable)?;
        }
        upload.complete().await.map(drop).map_err(unavailable)
    };
    let outcome = sent.await;
    if outcome.is_err() {
        _ = upload.abort().await;
    }
    outcome
}

async fn part(file: &mut File, size: u64) -> Result<PutPayload> {
    let mut bytes = vec![0; size as usize];
    file.read_exact(&mut bytes).await.map_err(unavailable)?;
    Ok(bytes.into())
}

/// Of a whole object. object_store would read a file 8 KiB at a time, and change threads twice for each.
pub(super) fn pieces(found: GetResult) -> BoxStream<'static, Result<Bytes>> {
    let file = match found.payload {
        GetResultPayload::Stream(pieces) => return pieces.map_err(unavailable).boxed(),
        GetResultPayload::File(file, _) => file,
    };
    let next = |file: std::fs::File| -> Result<Option<(Bytes, std::fs::File)>> {
        let mut piece = Vec::with_capacity(FILE_BUFFER_BYTES);
        let length = (&file).take(FILE_BUFFER_BYTES as u64).read_to_end(&mut piece).map_err(unavailable)?;
        piece.shrink_to_fit();
        Ok((length > 0).then(|| (piece.into(), file)))
    };
    stream::try_unfold(file, move |file| async move {
        tokio::task::spawn_blocking(move || next(file)).await.map_err(unavailable)?
    })
    .boxed()
}

/// The last piece is passed on only if all match the hash, so no reader ever has the whole of a damaged object.
pub(super) fn checked(
    pieces: BoxStream<'static, Result<Bytes>>,
    key: Key,
    expected: Hash,
    size: u64,
) -> Result<BoxStream<'static, Result<Bytes>>> {
    let matches = move |hash: &Sha256| Hash(hash.clone().finalize().into()) == expected;
    if size == 0 && !matches(&Sha256::new()) {
        return Err(Error::Damaged(key.to_string()));
    }
    let start = (pieces, key, Sha256::new(), size);
    let checked = stream::try_unfold(start, move |(mut pieces, key, mut hash, left)| async move {
        if left == 0 {
            return Ok(None);
        }
        let damaged = || Error::Damaged(key.to_string());
        let piece: Bytes = pieces.try_next().await?.ok_or_else(damaged)?;
        let left = left.checked_sub(piece.len() as u64).ok_or_else(damaged)?;
        hash.update(&piece);
        if left == 0 && !matches(&hash) {
            return Err(damaged());
        }
        Ok(Some((piece, (pieces, key, hash, left))))
    });
    Ok(checked.boxed())
}
