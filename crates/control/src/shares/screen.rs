//! Watching a shared screen. A front is handed only what has passed the filter, and never the box's own stream.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_rfb::{Passed, ViewOnly};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::ShareError;
use crate::access::Viewing;
use crate::boxes::Tunnel;
use crate::slots::SHARE_SCREENS;
use crate::{Control, Error, Result};

/// The least time between two requests for a picture.
const FRAME_TIME: Duration = Duration::from_millis(50);

/// What is read of a box in a second, and of a viewer, who has little to say. Either is slowed and not refused.
const BOX_BYTES_PER_SECOND: u32 = 32 << 20;
const VIEWER_BYTES_PER_SECOND: u32 = 256 << 10;

/// How long a box may take to accept a request.
const BOX_WAIT: Duration = Duration::from_secs(30);

impl Control {
    /// The RFB stream for a viewer who says `said`. It neither starts the box nor keeps it awake. Unless the viewer
    /// leaves, it ends with the reason.
    pub async fn view_shared_screen(
        self: &Arc<Self>,
        viewing: &Viewing,
        said: BoxStream<'static, Bytes>,
    ) -> Result<BoxStream<'static, Result<Vec<u8>>>> {
        let own = viewing.screen()?;
        let slot = self.viewers_slot(viewing, SHARE_SCREENS)?;
        let tunnel = self.screen_stream(own.id()).await?.ok_or(ShareError::ScreenOff)?;
        let slowed = said.then(|bytes| async move {
            pay_for(bytes.len(), VIEWER_BYTES_PER_SECOND).await;
            bytes
        });
        let (filter, greeting) = ViewOnly::start();
        let mut relay = Relay {
            filter,
            tunnel,
            said: slowed.boxed(),
            buffer: vec![0; CHUNK_BYTES],
            next_request: Instant::now(),
        };
        let pieces = async_stream::try_stream! {
            yield greeting.to_viewer;
            while let Some(piece) = relay.next_for_viewer().await? {
                yield piece;
            }
        };
        Ok(viewing.until_ended(slot.kept_by(pieces.boxed())))
    }
}

struct Relay {
    filter: ViewOnly,
    tunnel: Tunnel,
    said: BoxStream<'static, Bytes>,
    buffer: Vec<u8>,
    next_request: Instant,
}

impl Relay {
    /// `None` once the viewer has left.
    async fn next_for_viewer(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            let passed = tokio::select! {
                read = self.tunnel.read(&mut self.buffer) => {
                    let count = read.ok().filter(|count| *count > 0).ok_or(ShareError::ScreenOff)?;
                    pay_for(count, BOX_BYTES_PER_SECOND).await;
                    self.filter.server_said(&self.buffer[..count])
                }
                said = self.said.next() => match said {
                    Some(bytes) => self.filter.viewer_said(&bytes),
                    None => return Ok(None),
                },
                () = sleep_until(self.next_request), if self.filter.wants_picture() => {
                    self.next_request = Instant::now() + FRAME_TIME;
                    Ok(self.filter.request())
                }
            };
            let Passed { to_server, to_viewer } = passed.map_err(ShareError::Unreadable)?;
            if !matches!(timeout(BOX_WAIT, self.tunnel.write_all(&to_server)).await, Ok(Ok(()))) {
                return Err(Error::from(ShareError::ScreenOff));
            }
            if !to_viewer.is_empty() {
                return Ok(Some(to_viewer));
            }
        }
    }
}

/// Waits for as long as so many bytes take at that rate.
async fn pay_for(bytes: usize, per_second: u32) {
    sleep(Duration::from_secs(bytes as u64) / per_second).await;
}
