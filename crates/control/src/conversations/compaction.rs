//! Compaction as the log and the API know it. The harness does the work, in a turn like any other.

use std::sync::Arc;

use rowhouse_contract::proto::{self, CompactionRequest};
use rowhouse_store::ConversationRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::EventBody;
use crate::access::{AgentBox, OwnConversation};
use crate::turns::{Brief, Purpose, Task, Turn};
use crate::{Control, Error, ErrorKind, Explanation, Result, fields};

const FOCUS_BYTES: usize = 1 << 10;

/// From here on, the model is sent the summary in place of the events before `keep_from`. The log keeps them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Compaction {
    pub summary: String,
    pub keep_from: u64,
    pub trigger: CompactionTrigger,
    /// The message that was being answered, if it stands before `keep_from`. The model gets it word for word.
    pub request: String,
    /// The to-do list, if it was last written before `keep_from`.
    pub todo: String,
    #[schema(required)]
    pub learned_window: Option<LearnedWindow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CompactionTrigger {
    /// The model's context window was nearly full.
    Automatic,
    Manual,
    /// The provider refused a request as too long.
    Overflow,
}

/// A context window that a provider's refusal gave away. It holds for this conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LearnedWindow {
    pub model_id: String,
    pub tokens: u32,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCompaction {
    /// What the summary should dwell on. At most 1 KiB.
    #[serde(default)]
    focus: String,
}

/// The turn that compacts has started.
#[derive(Serialize, ToSchema)]
pub struct CompactionReceipt {
    /// Of the turn's first event.
    seq: u64,
    turn: String,
}

#[derive(Debug)]
pub enum CompactionError {
    TurnRunning,
    NothingNew,
}

impl Control {
    /// A message that arrives meanwhile is answered in the same turn, after the compaction.
    pub async fn compact(
        self: &Arc<Self>,
        own: &OwnConversation,
        NewCompaction { focus }: NewCompaction,
    ) -> Result<CompactionReceipt> {
        let own_box = self.box_of_conversation(own).await?;
        fields::at_most("focus", focus.len(), FOCUS_BYTES)?;
        self.start_compaction(&own_box, own.row(), focus, None).await
    }

    pub(super) async fn start_compaction(
        self: &Arc<Self>,
        open: &AgentBox,
        row: &ConversationRow,
        focus: String,
        brief: Option<Brief>,
    ) -> Result<CompactionReceipt> {
        let model = self.model_of(open).await?;
        let live = self.lives.get(row);
        let mut begun = live.begin().await?;
        if begun.open_turn().await?.is_some() {
            return Err(CompactionError::TurnRunning.into());
        }
        let writer = &mut begun.append.writer;
        let last_reply = writer.last_seq_of_kind(&row.id, "assistant").await?;
        if last_reply <= writer.last_seq_of_kind(&row.id, "compaction").await? {
            return Err(CompactionError::NothingNew.into());
        }

        let (id, slot) = self.admit_turn(open, &mut begun).await?;
        let opening = EventBody::Notice { text: "Compacting the conversation.".to_owned() };
        let seq = begun.append.add(&id, opening.into()).await?;
        let mut state = begun.commit().await?;
        let receipt = CompactionReceipt { seq, turn: id.to_string() };
        let task = Task { purpose: Purpose::Compact(CompactionRequest { focus }), brief };
        state.turn = Some(Turn::spawn(self, &live, open, model, id, task, slot));
        Ok(receipt)
    }
}

impl From<proto::CompactionTrigger> for CompactionTrigger {
    fn from(trigger: proto::CompactionTrigger) -> Self {
        match trigger {
            proto::CompactionTrigger::Automatic => Self::Automatic,
            proto::CompactionTrigger::Manual => Self::Manual,
            proto::CompactionTrigger::Overflow => Self::Overflow,
        }
    }
}

/// A harness has no use for the trigger of an earlier compaction.
impl From<Compaction> for proto::Compaction {
    fn from(Compaction { summary, keep_from, request, todo, learned_window, .. }: Compaction) -> Self {
        let (model_id, learned_tokens) =
            learned_window.map(|it| (it.model_id, it.tokens)).unwrap_or_default();
        Self { summary, keep_from, request, todo, learned_tokens, model_id, ..Self::default() }
    }
}

impl CompactionError {
    pub(crate) fn explain(&self) -> Explanation {
        let (code, cause, remedy) = match self {
            Self::TurnRunning => (
                "turn_running",
                "A turn is running in this conversation.",
                "Wait for it to end, or stop it. A turn compacts by itself when it needs the room.",
            ),
            Self::NothingNew => (
                "nothing_to_compact",
                "The agent has said nothing that is not compacted already.",
                "Go on with the conversation, and compact it later.",
            ),
        };
        Explanation { kind: ErrorKind::Conflict, code, cause: cause.into(), remedy: remedy.into() }
    }
}

impl From<CompactionError> for Error {
    fn from(error: CompactionError) -> Self {
        Self::Compaction(error)
    }
}
