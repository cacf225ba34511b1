//! From a library that writes to a reader that takes its time, with little in memory between them.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::BackupError;
use crate::{Result, lock};

/// The pieces that wait for the reader, and how long it may leave them.
const QUEUE: usize = 4;
const STALL_WAIT: Duration = Duration::from_mins(2);

pub(super) struct Outlet {
    written: Tap,
    pieces: mpsc::Sender<Option<Bytes>>,
}

/// Keeps what it is given until the next [`Outlet::pass_on`].
#[derive(Clone, Default)]
pub(super) struct Tap(Arc<Mutex<Vec<u8>>>);

impl Outlet {
    /// A `None` follows the last piece of a file that is whole.
    pub(super) fn new() -> (Self, ReceiverStream<Option<Bytes>>) {
        let (pieces, queue) = mpsc::channel(QUEUE);
        (Self { written: Tap::default(), pieces }, ReceiverStream::new(queue))
    }

    pub(super) fn tap(&self) -> Tap {
        self.written.clone()
    }

    pub(super) async fn pass_on(&self) -> Result<()> {
        let piece = std::mem::take(&mut *lock(&self.written.0));
        if !piece.is_empty() {
            self.pieces
                .send_timeout(Some(piece.into()), STALL_WAIT)
                .await
                .map_err(|_| BackupError::NotTaken)?;
        }
        Ok(())
    }

    pub(super) async fn end(self) {
        _ = self.pieces.send_timeout(None, STALL_WAIT).await;
    }
}

impl Write for Tap {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
