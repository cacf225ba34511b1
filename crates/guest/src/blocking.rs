//! Work that waits for the disk, on a thread that ends with it.
//!
//! Threads count against the box's process limit. At that limit tokio's pool panics, and still runs the
//! job when it next gets a thread, so an edit that was reported as failed could happen later.

use std::io;

use tokio::sync::{Semaphore, oneshot};

/// Jobs at once. More wait their turn.
const THREADS: usize = 8;

static FREE_THREADS: Semaphore = Semaphore::const_new(THREADS);

/// Fails with `WouldBlock`, and drops `job`, when the box may not have another thread.
pub(crate) async fn run<T: Send + 'static>(
    job: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let _permit = FREE_THREADS.acquire().await.map_err(io::Error::other)?;
    let (done, result) = oneshot::channel();
    std::thread::Builder::new().spawn(move || drop(done.send(job())))?;
    result.await.map_err(io::Error::other)?
}
