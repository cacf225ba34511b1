//! Reading what a program prints, up to its exit and no further.

use std::io;
use std::os::fd::OwnedFd;

use bytes::Bytes;
use rowhouse_contract::limits::CHUNK_BYTES;
use rustix::buffer::spare_capacity;
use tokio::net::unix::pipe::Receiver;

use super::Child;

/// More than the kernel holds for a terminal that nobody reads.
const TERMINAL_BUFFER_BYTES: usize = 128 << 10;

/// The reading end of a pipe or of a terminal.
pub(crate) struct Output {
    source: Receiver,
    /// Set at the program's exit: the most that it can have left behind. A background child may go on
    /// printing for ever, and the call must not wait for that.
    left: Option<usize>,
}

impl Output {
    pub(super) fn new(source: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&source, true)?;
        Ok(Self { source: Receiver::from_owned_fd_unchecked(source)?, left: None })
    }

    /// The next piece, or `None` after the last that `child` printed. Safe to cancel.
    pub(crate) async fn next(&mut self, child: &Child) -> Option<Bytes> {
        if self.left.is_none() {
            tokio::select! {
                biased;
                _ = child.exit() => {}
                chunk = read(&self.source) => return chunk,
            }
        }
        let capacity = || rustix::pipe::fcntl_getpipe_size(&self.source).unwrap_or(TERMINAL_BUFFER_BYTES);
        let left = self.left.get_or_insert_with(capacity);
        if *left == 0 {
            return None;
        }
        // Straight from the kernel: the runtime may not have heard yet that there is something to read.
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let size =
            rustix::io::read(&self.source, spare_capacity(&mut chunk)).ok().filter(|size| *size > 0)?;
        *left = left.saturating_sub(size);
        Some(chunk.into())
    }

    /// Throws away what background children go on to print. Closing the pipe would kill them with SIGPIPE.
    pub(crate) fn discard_the_rest(self) {
        tokio::spawn(async move { while read(&self.source).await.is_some() {} });
    }
}

/// The buffer is made only once there is something to read, so a quiet program costs no memory.
async fn read(source: &Receiver) -> Option<Bytes> {
    loop {
        // A program that prints without pause must leave time for the guest's other work.
        tokio::task::coop::consume_budget().await;
        source.readable().await.ok()?;
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        match source.try_read_buf(&mut chunk) {
            Ok(1..) => return Some(chunk.into()),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            // A terminal ends with an error where a pipe ends with nothing.
            Ok(0) | Err(_) => return None,
        }
    }
}
