//! All that one edge says to the others.

use rowhouse_contract::ids::{ApprovalId, ChatId, ConversationId, MemberId, OperationId, WorkflowRunId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::approvals::{Attended, DeskNews};
use crate::conversations::Excerpt;

/// Any of them can be lost. An edge finds out when that has happened, and then reads everything again.
#[derive(Serialize, Deserialize)]
pub(crate) enum Notice {
    Change(Change),
    /// Its log or its turn has changed.
    Conversation(ConversationId),
    /// The sender has a follower of it, and lacks its draft.
    DraftWanted(ConversationId),
    Draft(ConversationId, Excerpt),
    Desk(DeskNews),
    /// The sender may have made a commit of which it has told nothing.
    Doubt,
    /// With a number that the sender has not used before.
    Question(u64, Question),
    Answer {
        to: String,
        number: u64,
        answer: Value,
    },
}

/// What a commit means to the memory of every edge, the one that made it included.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Change {
    /// A credential of this member has ended, or their role has changed.
    Access(MemberId),
    /// The same for many, as a team or an org is gone.
    AccessOfMany,
    Grants,
    /// A call is settled, or a cap has changed.
    Budgets,
    /// This member's inbox has changed.
    Inbox(MemberId),
    /// It has a new message, its agents are doing something else, or others see it.
    Chat(ChatId),
    /// It has got further or ended, or is to be cancelled.
    Operation(OperationId),
    /// It or one of its steps has changed.
    WorkflowRun(WorkflowRunId),
    /// A team's agents are halted, or may go on.
    Halt,
    Quotas,
    ChannelWork(crate::channels::Job),
    /// Holds the id of a conversation, or of a member or an agent with all of theirs.
    Removed(String),
    UpkeepDue,
    /// Something is due sooner than it was.
    Due,
}

/// About what only the memory of each edge holds.
#[derive(Serialize, Deserialize)]
pub(crate) enum Question {
    /// Answered with yes or no.
    Attends(Attended),
    /// Answered with a tally for each.
    Tallies(Vec<ApprovalId>),
}
