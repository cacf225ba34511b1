//! Who is calling, and what they may do.
//!
//! The types here are proofs: their fields are private, so holding one means that this module checked.
//! What the caller may not see is `NotFound`; what they may see but not do is `NeedsRole`.

mod accounts;
mod agency;
mod agents;
mod approvals;
mod attachments;
mod boxes;
mod caller;
mod chats;
mod checkpoints;
mod commissions;
mod connectors;
mod evaluations;
mod guardian;
mod inbox;
mod mcp;
mod memory;
mod operations;
mod previews;
mod projects;
mod proofs;
mod providers;
mod revocations;
mod role;
mod rooms;
mod runs;
mod scopes;
mod shares;
mod ssh;
mod telegram;
mod triggers;

pub(crate) use accounts::{may_admit, may_invite, may_manage, may_manage_account};
pub(crate) use agency::{Agency, Principal, ScratchAgency, SharedAgency};
pub(crate) use agents::least_role;
pub(crate) use approvals::Decider;
pub use attachments::OwnAttachment;
pub use boxes::{AgentBox, OpenBox, OwnBox, StoppableBox};
pub(crate) use boxes::{RoomBox, require_share, serves_rooms, shares};
pub use caller::{Caller, Credential, Scope};
pub use chats::{SeenChat, WorkChat};
pub use checkpoints::{OwnCheckpoint, RestorableBox, SavableBox};
pub use commissions::OwnCommission;
pub use connectors::{EditableConnector, UsableConnector};
pub use evaluations::{OwnEvaluation, OwnSuite};
pub use guardian::MarkedBox;
pub(crate) use inbox::OwnItem;
pub use mcp::McpBox;
pub(crate) use memory::{Mind, Space, Whereabouts};
pub use memory::{Reach, SeenMemory};
pub use operations::SeenOperation;
pub(crate) use previews::PlaceKind;
pub use previews::{OpenPreview, PreviewPlace};
pub use projects::OwnProject;
pub use proofs::{Admin, Audience, Operator, OwnConversation, Owner, SeenConversation, TokenHolder};
pub use providers::{EditableModel, EditableProvider};
pub(crate) use revocations::Revocations;
pub use role::Role;
pub(crate) use rooms::sees_room;
pub use rooms::{RemovableRoom, SeenRoom, SeenThread, WorkRoom};
pub use runs::OwnSchedule;
pub(crate) use scopes::EditableScope;
pub use shares::{RevocableShare, ShareKey, Viewing};
pub use telegram::TelegramWebhook;
pub use triggers::{OwnTrigger, TriggerKey};
