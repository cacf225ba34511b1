//! An MCP client's request on its way into the box, and the reply on its way out. Neither is read.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, future};
use rowhouse_contract::proto::mcp_reply::Kind;
use rowhouse_contract::proto::{McpBody, McpHead, McpPost, McpReply};
use rowhouse_contract::wire::HangUp;
use rowhouse_store::AgentRow;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::Streaming;

use super::{HeldBox, Progress};
use crate::access::{McpBox, OwnBox};
use crate::quotas::Need;
use crate::slots::{MCP_REQUESTS, Slot};
use crate::{Control, Error, Result};

/// One reply. The largest holds a PDF in Base64.
const REPLY_BYTES: usize = 16 << 20;

/// What the smallest piece counts for, so that a flood of empty ones ends too.
const PIECE_BYTES: usize = 256;

/// One reply, however slowly either end goes: an approval, and then the longest command.
const REPLY_TIME: Duration = Duration::from_hours(2);

/// Pieces of a reply that wait for the client.
const READ_AHEAD: usize = 4;

/// Those that an MCP server has a use for. With a redirect, a box could send the client and its token
/// elsewhere, and with a 401 or 403 have it sign in.
const STATUSES: [u16; 8] = [200, 202, 400, 404, 406, 413, 415, 500];

const SESSION_BYTES: usize = 64;

/// All that a box has a say in.
#[derive(Debug, PartialEq)]
pub struct McpReplyHead {
    pub status: u16,
    pub body: McpBody,
    /// Letters, digits and `_`.
    pub session: Option<String>,
}

/// It ends with an error if it is cut short. Dropping it cancels the tool.
pub type McpReplyBody = BoxStream<'static, Result<Bytes>>;

struct Call {
    replies: Streaming<McpReply>,
    _hang_up: HangUp,
    held: HeldBox,
    _slot: Slot,
}

impl Control {
    /// Starts the box if it is stopped. `headers` go into it. Dropping the future cancels the tool.
    pub async fn post_mcp(
        self: &Arc<Self>,
        target: &McpBox,
        headers: HashMap<String, String>,
        body: Bytes,
    ) -> Result<(McpReplyHead, McpReplyBody)> {
        let caller = target.own().caller().clone();
        let (head, call) = caller.unless_revoked(self.begin_mcp(target.own(), headers, body)).await?;
        // In a task, so that a client that stalls puts off neither its revocation nor the time limit.
        let (pieces, queue) = mpsc::channel(READ_AHEAD);
        let passing = AbortOnDropHandle::new(tokio::spawn(async move {
            let passed = timeout(REPLY_TIME, caller.unless_revoked(call.pass_on(pieces))).await;
            passed.unwrap_or(Err(Error::BoxMisbehaved("took too long over a reply")))
        }));
        let failure = stream::once(passing).filter_map(|passed| {
            future::ready(
                passed.unwrap_or_else(|error| Err(Error::Internal(error.to_string()))).err().map(Err),
            )
        });
        Ok((head, ReceiverStream::new(queue).map(Ok).chain(failure).boxed()))
    }

    async fn begin_mcp(
        self: &Arc<Self>,
        own: &OwnBox,
        headers: HashMap<String, String>,
        body: Bytes,
    ) -> Result<(McpReplyHead, Call)> {
        let slot = self.slots.take(&own.caller().member().id, MCP_REQUESTS)?;
        self.check_room(own, Need::Work).await?;
        let held = self.hold(own, Progress::default()).await?;
        let post = McpPost {
            headers,
            body,
            // A client has no conversation to hand a file to.
            tools: self.offered_tools(own).await?.into_iter().filter(|tool| tool != "share").collect(),
            settings: Some(self.box_settings(own).await?),
            instructions: instructions(own.agent()),
        };
        let Ok((mut client, hang_up)) = held.guest.for_mcp().await else { return Err(held.why_lost().await) };
        let replies = held.promptly(client.post(held.guest.request(post))).await?;
        let replies = held.explained(replies).await?.into_inner();
        let mut call = Call { replies, _hang_up: hang_up, held, _slot: slot };
        match call.next().await? {
            Some(Kind::Head(head)) => Ok((checked(head)?, call)),
            _ => Err(Error::BoxMisbehaved("sent a reply without a head")),
        }
    }
}

impl Call {
    /// A guest is never silent for long: while a tool runs, it sends comments.
    async fn next(&mut self) -> Result<Option<Kind>> {
        // A guest that floods us is always ready, and must not keep the thread from other work.
        tokio::task::consume_budget().await;
        let reply = self.held.promptly(self.replies.message()).await?;
        Ok(self.held.explained(reply).await?.and_then(|reply| reply.kind))
    }

    async fn pass_on(mut self, pieces: mpsc::Sender<Bytes>) -> Result<()> {
        let mut room = REPLY_BYTES;
        while let Some(kind) = self.next().await? {
            let Kind::Chunk(piece) = kind else { return Err(Error::BoxMisbehaved("sent a second head")) };
            let too_large = Error::BoxMisbehaved("sent too large a reply");
            room = room.checked_sub(piece.len().max(PIECE_BYTES)).ok_or(too_large)?;
            if pieces.send(piece).await.is_err() {
                break;
            }
        }
        Ok(())
    }
}

fn checked(head: McpHead) -> Result<McpReplyHead> {
    let status = STATUSES.into_iter().find(|status| u32::from(*status) == head.status);
    let is_plain = head.session.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match status {
        Some(status) if is_plain && head.session.len() <= SESSION_BYTES => Ok(McpReplyHead {
            status,
            body: head.body(),
            session: Some(head.session).filter(|session| !session.is_empty()),
        }),
        _ => Err(Error::BoxMisbehaved("sent a reply that MCP has no use for")),
    }
}

/// The client has tools of its own with the same names, so its model must be told which machine is which.
fn instructions(agent: &AgentRow) -> String {
    let text = format!(
        "These tools work in the user's box with the Rowhouse agent `{}`: a Linux machine apart from the one that \
         you run on. Paths are the box's, relative ones start in its home, and the home is kept. {}",
        agent.name, agent.description
    );
    text.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_chooses_no_redirect_challenge_header_or_media_type() {
        let head =
            |status, body, session: &str| checked(McpHead { status, body, session: session.into() }).ok();
        let expected = McpReplyHead { status: 200, body: McpBody::Text, session: Some("run_1".into()) };
        assert_eq!(head(200, 77, "run_1"), Some(expected));
        for status in [0, 101, 204, 301, 307, 401, 403, 407, 65536 + 200] {
            assert_eq!(head(status, 1, ""), None, "{status}");
        }
        for session in ["a\r\nset-cookie: b=c", "a b", &"a".repeat(SESSION_BYTES + 1)] {
            assert_eq!(head(200, 1, session), None, "{session}");
        }
    }
}
