//! A conversation's stream of frames, which picks up where it left off when its connection breaks.

use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use serde::Deserialize;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use crate::client::api::{Api, Problem};
use crate::client::attachments::Attachment;

/// One frame: the longest reply, with every character escaped.
const FRAME_BYTES: usize = 16 << 20;

/// A server that restarts is back well within this time.
const RECONNECT_FOR: Duration = Duration::from_secs(30);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
pub(in crate::client) struct Frame {
    /// Only stored events have one.
    pub(super) seq: Option<u64>,
    #[serde(flatten)]
    pub(super) content: Content,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Content {
    User {
        text: String,
        #[serde(default)]
        attachments: Vec<Attachment>,
    },
    Assistant {
        text: String,
        tool_calls: Vec<ToolCall>,
    },
    ToolResult {
        call_id: String,
        output: String,
        is_error: bool,
    },
    Shared {
        file: Attachment,
    },
    Compaction {
        summary: String,
    },
    SideCall {
        call: ToolCall,
    },
    SideResult {
        output: String,
        is_error: bool,
    },
    Notice {
        text: String,
    },
    TurnEnded(TurnEnd),
    Delta {
        kind: String,
        call_id: Option<String>,
        text: String,
    },
    /// The connection is new, and the drafts will be sent again from their start.
    #[serde(skip)]
    Reconnected,
    /// From a newer server.
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
pub(super) struct ToolCall {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: String,
}

#[derive(Clone, Deserialize)]
pub(super) struct TurnEnd {
    pub(super) outcome: String,
    pub(super) cause: Option<String>,
    pub(super) remedy: Option<String>,
}

struct Follower<'a> {
    api: &'a Api,
    conversation: &'a str,
    last_seq: u64,
    lines: Option<BoxStream<'static, String>>,
}

/// The frames after event `last_seq`. It ends only with an error.
pub(super) fn follow<'a>(
    api: &'a Api,
    conversation: &'a str,
    last_seq: u64,
) -> impl Stream<Item = Result<Frame>> {
    futures::stream::unfold(Follower { api, conversation, last_seq, lines: None }, |mut follower| async {
        Some((follower.next().await, follower))
    })
}

impl Follower<'_> {
    async fn next(&mut self) -> Result<Frame> {
        if let Some(lines) = &mut self.lines {
            // The server writes each frame as one `data` line, and the frame repeats its type and id.
            while let Some(line) = lines.next().await {
                if let Some(Ok(frame)) = line.strip_prefix("data:").map(serde_json::from_str::<Frame>) {
                    self.last_seq = frame.seq.unwrap_or(self.last_seq);
                    return Ok(frame);
                }
            }
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
        self.lines = Some(self.connect().await?);
        Ok(Frame { seq: None, content: Content::Reconnected })
    }

    async fn connect(&self) -> Result<BoxStream<'static, String>> {
        let deadline = Instant::now() + RECONNECT_FOR;
        let response = loop {
            let call = self.api.get(&["conversations", self.conversation, "stream"]);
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
