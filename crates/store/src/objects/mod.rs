//! Content that is too large for a row, in a folder or on S3.
//!
//! An object's name is its owner and the SHA-256 of its bytes. Two owners never share one, so neither can learn
//! from a name, an error or the time that an upload takes what the other has.

mod bucket;
mod folder;
mod names;
#[cfg(test)]
mod tests;
mod transfer;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt};
use rowhouse_contract::ids::random_bytes;
use rowhouse_contract::text::head;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, Semaphore};

pub use self::bucket::{BadBucket, Bucket, BucketSettings};
pub use self::names::{Hash, InvalidName, Owner};

/// No object is larger, whatever a caller allows.
pub const OBJECT_BYTES: u64 = 16 << 30;

/// Objects that are being sent to their place at once. Each has one part in memory.
const SENDERS: usize = 4;

/// How long the outcome of a check stands, as anyone may ask for one.
const CHECK_MEMORY: Duration = Duration::from_secs(2);

/// Of what a server says about a failure.
const CAUSE_BYTES: usize = 600;

/// No owner has this name.
const CHECKS: &str = "checks";

#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Place {
    /// `objects` in the edge's folder.
    #[default]
    Beside,
    Folder(PathBuf),
    Bucket(Bucket),
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no such object")]
    NotFound,
    #[error("the object is larger than {limit} bytes")]
    TooLarge { limit: u64 },
    #[error("the object did not arrive whole: {0}")]
    Cut(io::Error),
    #[error("the object {0} no longer holds what was stored")]
    Damaged(String),
    #[error("the object store failed: {0}")]
    Unavailable(String),
}

#[derive(Debug, thiserror::Error)]
#[error("The objects cannot be kept in {place}: {cause}. {remedy}")]
pub struct OpenError {
    place: String,
    cause: String,
    remedy: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub hash: Hash,
    pub size: u64,
}

pub struct Content {
    pub size: u64,
    /// If the bytes do not match their hash, an error takes the place of the last piece.
    pub pieces: BoxStream<'static, Result<Bytes>>,
}

pub struct Objects {
    store: Arc<dyn ObjectStore>,
    /// If they are in one.
    folder: Option<PathBuf>,
    /// Where an upload waits, in a file without a name, until its hash is known.
    spool: PathBuf,
    senders: Arc<Semaphore>,
    last_check: Mutex<Option<(Instant, std::result::Result<(), String>)>>,
}

impl Objects {
    /// Fails unless objects can be written there.
    pub async fn open(place: &Place, own_folder: &Path) -> std::result::Result<Self, OpenError> {
        let in_folder = |path: PathBuf| Ok((folder::open(&path)?, Some(path)));
        let (store, folder) = match place {
            Place::Beside => in_folder(own_folder.join("objects"))?,
            Place::Folder(path) => in_folder(path.clone())?,
            Place::Bucket(bucket) => (bucket.open().await?, None),
        };
        let senders = Arc::new(Semaphore::new(SENDERS));
        Ok(Self { store, folder, spool: own_folder.to_owned(), senders, last_check: Mutex::default() })
    }

    /// Returns once the object is on disk, or S3 has taken it. Until all of `pieces` have come, nothing is stored.
    pub async fn put(
        &self,
        owner: &Owner,
        pieces: impl Stream<Item = io::Result<Bytes>> + Send,
        limit: u64,
    ) -> Result<Object> {
        let (file, object) = transfer::spool(&self.spool, pieces, limit.min(OBJECT_BYTES)).await?;
        let turn = Arc::clone(&self.senders).acquire_owned().await.map_err(unavailable)?;
        let (store, key, size) = (Arc::clone(&self.store), owner.key(&object.hash), object.size);
        // It goes on if the caller gives up, or the parts that were sent would stay behind.
        let sending = tokio::spawn(async move {
            let _turn = turn;
            transfer::send(&*store, &key, file, size).await
        });
        sending.await.map_err(unavailable)?.map(|()| object)
    }

    pub async fn get(&self, owner: &Owner, hash: &Hash) -> Result<Content> {
        let key = owner.key(hash);
        let found = self.store.get(&key).await.map_err(unreadable)?;
        let size = found.meta.size;
        let pieces = transfer::checked(transfer::pieces(found), key, *hash, size)?;
        Ok(Content { size, pieces })
    }

    /// No hash covers a part, so the caller must check it. It is shorter than `range` if the object ends within that.
    pub async fn get_part(&self, owner: &Owner, hash: &Hash, range: Range<u64>) -> Result<Bytes> {
        self.store.get_range(&owner.key(hash), range).await.map_err(unreadable)
    }

    pub async fn has(&self, owner: &Owner, hash: &Hash) -> Result<bool> {
        match self.store.head(&owner.key(hash)).await {
            Ok(_) => Ok(true),
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            Err(error) => Err(unavailable(error)),
        }
    }

    /// An object that is not there is no failure.
    pub async fn delete(&self, owner: &Owner, hash: &Hash) -> Result<()> {
        or_gone(self.store.delete(&owner.key(hash)).await)
    }

    /// In no particular order.
    pub fn list(&self, owner: &Owner) -> impl Stream<Item = Result<Object>> + Send + use<> {
        self.store.list(Some(&owner.prefix())).map_err(unavailable).try_filter_map(|found| {
            let hash = found.location.filename().and_then(|name| name.parse().ok());
            std::future::ready(Ok(hash.map(|hash| Object { hash, size: found.size })))
        })
    }

    /// Every owner's, in no particular order.
    pub fn list_all(&self) -> impl Stream<Item = Result<(Owner, Hash)>> + Send + use<> {
        self.store.list(None).map_err(unavailable).try_filter_map(|found| {
            let names = found.location.as_ref().split_once('/');
            std::future::ready(Ok(names.and_then(|(owner, hash)| owner.parse().ok().zip(hash.parse().ok()))))
        })
    }

    pub async fn remove_owner(&self, owner: &Owner) -> Result<()> {
        if let Some(folder) = &self.folder {
            return folder::remove(folder.join(owner.as_str())).await.map_err(unavailable);
        }
        let keys = self.store.list(Some(&owner.prefix())).map_ok(|found| found.location).boxed();
        let mut outcomes = self.store.delete_stream(keys);
        while let Some(outcome) = outcomes.next().await {
            or_gone(outcome.map(drop))?;
        }
        Ok(())
    }

    /// Whether the place can be reached, as of a moment ago.
    pub async fn check(&self) -> Result<()> {
        let mut last = self.last_check.lock().await;
        let outcome = match &*last {
            Some((at, outcome)) if at.elapsed() < CHECK_MEMORY => outcome.clone(),
            _ => {
                let outcome = match &self.folder {
                    Some(folder) => folder::check(folder.clone()).await.map_err(|error| cause(&error)),
                    None => try_listing(&*self.store).await.map_err(|error| cause(&error)),
                };
                last.insert((Instant::now(), outcome)).1.clone()
            }
        };
        outcome.map_err(Error::Unavailable)
    }
}

async fn try_listing(store: &dyn ObjectStore) -> object_store::Result<()> {
    store.list(Some(&CHECKS.into())).try_next().await.map(drop)
}

/// Does each thing that Rowhouse needs the right to do.
async fn try_everything(store: &dyn ObjectStore) -> object_store::Result<()> {
    // First, as some servers make a missing bucket for whoever writes to it.
    try_listing(store).await?;
    let key = Key::from_iter([CHECKS, &hex::encode(random_bytes::<12>())]);
    store.put(&key, "check".into()).await?;
    let read = async { store.get(&key).await?.bytes().await }.await;
    store.delete(&key).await.and(read.map(drop))
}

fn or_gone(outcome: object_store::Result<()>) -> Result<()> {
    match outcome {
        Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
        Err(error) => Err(unavailable(error)),
    }
}

fn unreadable(error: object_store::Error) -> Error {
    match error {
        object_store::Error::NotFound { .. } => Error::NotFound,
        other => unavailable(other),
    }
}

fn unavailable(error: impl std::error::Error + 'static) -> Error {
    Error::Unavailable(cause(&error))
}

/// The innermost error, which is the one that says what happened, on one line.
fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    head(&innermost.to_string(), CAUSE_BYTES).replace(char::is_control, " ")
}
