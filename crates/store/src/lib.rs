//! The database: its schema, and every query as a method.
//!
//! It knows no rules: who may read or change a row is for `rowhouse-control` to say. The SQL is what
//! SQLite and PostgreSQL both take; all that is particular to SQLite is in `database`.
//! Times are milliseconds since 1970.
#![forbid(unsafe_code)]

mod agents;
mod audit;
mod boxes;
mod conversations;
mod database;
mod events;
mod invites;
mod members;
mod providers;
mod tokens;
mod usage;
mod values;

pub use agents::AgentRow;
pub use audit::{AuditEntry, AuditRow};
pub use boxes::{BoxRow, DiscardedBox};
pub use conversations::{ConversationRow, NewConversation, OpenTurn};
pub use database::{Error, OpenError, Reader, Result, Store, Writer};
pub use events::{EventRow, TurnSize};
pub use members::{MemberRow, NewMember};
pub use providers::{ModelRow, ProviderRow};
pub use tokens::{Bearer, TokenKind, TokenRow};
pub use usage::{ModelCall, UsageRow};
