//! What a conversation's log holds, and what its followers are sent.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Compaction;
use crate::attachments::Attachment;
use crate::{Error, Timestamp};

/// One entry of a conversation's log.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Event {
    /// Counts from 1 within the conversation.
    pub seq: u64,
    pub turn: String,
    pub at: Timestamp,
    #[serde(flatten)]
    pub body: EventBody,
}

/// Every turn ends with one `turn_ended`, and every tool call has one `tool_result` before that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventBody {
    /// Inside a running turn, a message that steers it.
    User {
        author: String,
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
    },
    Assistant {
        text: String,
        reasoning: String,
        tool_calls: Vec<ToolCall>,
        /// The model's name. Empty for a reply that a client supplied as history.
        model: String,
        /// Cut short by a cancel or a failure.
        partial: bool,
        usage: TokenUsage,
    },
    ToolResult {
        call_id: String,
        output: String,
        is_error: bool,
        /// A picture or PDF that the tool showed the model.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
    },
    /// The agent has handed the member a file.
    Shared {
        file: Attachment,
    },
    Compaction(Compaction),
    /// A tool call that the conversation's model does not see. If its turn ends before its `side_result`, it may
    /// or may not have run.
    SideCall {
        /// The id of the `subagent` call that made it. Null for one that saves to memory before a compaction.
        #[schema(required)]
        parent: Option<String>,
        call: ToolCall,
    },
    SideResult {
        call_id: String,
        output: String,
        is_error: bool,
    },
    /// Such as a retry, or running out of memory.
    Notice {
        text: String,
    },
    TurnEnded {
        outcome: Outcome,
        #[schema(required)]
        cause: Option<String>,
        #[schema(required)]
        remedy: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text as the model wrote it, which may be malformed.
    pub arguments: String,
}

/// As the box reported it. The figures of record are the broker's, under `/usage`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TokenUsage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub estimated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Cancelled,
    Failed,
    Interrupted,
    StepLimit,
}

/// A piece of a reply or of a tool's output, to be appended to the draft of its kind and call. It is not stored.
///
/// An `assistant`, `compaction`, `notice` or `turn_ended` event clears the text and reasoning; a `tool_result` clears that call's.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Delta {
    #[serde(rename = "type")]
    #[schema(inline)]
    tag: DeltaTag,
    pub kind: DeltaKind,
    /// Set for tool output.
    #[schema(required)]
    pub call_id: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum DeltaTag {
    Delta,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeltaKind {
    Text,
    Reasoning,
    ToolOutput,
}

/// One message of a conversation's stream.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Frame {
    Event(Event),
    Delta(Delta),
}

/// An event as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    #[serde(flatten)]
    pub(crate) body: EventBody,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<ReplyContext>,
}

/// What only a harness needs to know of a reply; see `AssistantMessage` in the contract.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReplyContext {
    pub(crate) model_id: String,
    pub(crate) replay: String,
    pub(crate) seen_through: u64,
}

impl From<EventBody> for Entry {
    fn from(body: EventBody) -> Self {
        Self { body, context: None }
    }
}

impl EventBody {
    /// The value of `type`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::User { .. } => "user",
            Self::Assistant { .. } => "assistant",
            Self::ToolResult { .. } => "tool_result",
            Self::Shared { .. } => "shared",
            Self::Compaction(_) => "compaction",
            Self::SideCall { .. } => "side_call",
            Self::SideResult { .. } => "side_result",
            Self::Notice { .. } => "notice",
            Self::TurnEnded { .. } => "turn_ended",
        }
    }

    pub(crate) fn ended(outcome: Outcome) -> Self {
        Self::TurnEnded { outcome, cause: None, remedy: None }
    }

    pub(crate) fn ended_by(error: &Error) -> Self {
        let outcome = match error {
            Error::Interrupted => Outcome::Interrupted,
            Error::StepLimit(_) => Outcome::StepLimit,
            _ => Outcome::Failed,
        };
        let explanation = error.explain();
        Self::TurnEnded { outcome, cause: Some(explanation.cause), remedy: Some(explanation.remedy) }
    }
}

impl Delta {
    pub(crate) fn new(kind: DeltaKind, call_id: Option<String>, text: String) -> Self {
        Self { tag: DeltaTag::Delta, kind, call_id, text }
    }
}
