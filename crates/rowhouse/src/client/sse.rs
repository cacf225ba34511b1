//! A stream of server-sent events, which picks up where it left off when its connection breaks.

use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::api::{Api, Problem};

/// One frame: the longest reply, with every character escaped.
const FRAME_BYTES: usize = 16 << 20;

/// A server that restarts is back well within this time.
const RECONNECT_FOR: Duration = Duration::from_secs(30);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Follower<'a> {
    api: &'a Api,
    path: [&'a str; 3],
    /// A new connection starts after this.
    pub(super) last_seq: u64,
    lines: Option<BoxStream<'static, String>>,
}

impl<'a> Follower<'a> {
    pub(super) fn new(api: &'a Api, path: [&'a str; 3], last_seq: u64) -> Self {
        Self { api, path, last_seq, lines: None }
    }

    /// `None` each time that a connection is new.
    pub(super) async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        if let Some(lines) = &mut self.lines {
            // The server writes each frame as one `data` line, and the frame repeats its type and id.
            while let Some(line) = lines.next().await {
                if let Some(Ok(frame)) = line.strip_prefix("data:").map(serde_json::from_str) {
                    return Ok(Some(frame));
                }
            }
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
        self.lines = Some(self.connect().await?);
        Ok(None)
    }

    async fn connect(&self) -> Result<BoxStream<'static, String>> {
        let deadline = Instant::now() + RECONNECT_FOR;
        let response = loop {
            let call = self.api.get(&self.path);
            match call.with(|request| request.header("last-event-id", self.last_seq)).stream().await {
                Err(error) if may_pass(&error) && Instant::now() < deadline => {
                    tokio::time::sleep(RECONNECT_PAUSE).await;
                }
                response => break response?,
            }
        };
        let body = StreamReader::new(response.bytes_stream().map_err(io::Error::other));
        let lines = FramedRead::new(body, LinesCodec::new_with_max_length(FRAME_BYTES));
        Ok(lines.scan((), |(), line| std::future::ready(line.ok())).boxed())
    }
}

fn may_pass(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Problem>().is_none_or(|problem| problem.status >= 500)
}
