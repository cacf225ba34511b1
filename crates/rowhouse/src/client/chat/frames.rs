//! A conversation's stream of frames.

use anyhow::Result;
use futures::Stream;
use serde::Deserialize;

use crate::client::api::Api;
use crate::client::attachments::Attachment;
use crate::client::sse::Follower;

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

/// The frames after event `last_seq`. It ends only with an error.
pub(super) fn follow<'a>(
    api: &'a Api,
    conversation: &'a str,
    last_seq: u64,
) -> impl Stream<Item = Result<Frame>> {
    let follower = Follower::new(api, ["conversations", conversation, "stream"], last_seq);
    futures::stream::unfold(follower, |mut follower| async { Some((next(&mut follower).await, follower)) })
}

async fn next(follower: &mut Follower<'_>) -> Result<Frame> {
    let frame = follower.next().await?.unwrap_or(Frame { seq: None, content: Content::Reconnected });
    follower.last_seq = frame.seq.unwrap_or(follower.last_seq);
    Ok(frame)
}
