//! What the Optimizer works out from a member's history. All of it may have been written by a hijacked agent, so
//! the work on it is bounded, and what comes of it is only ever proposed.

mod grant_edits;
mod notes;
mod routines;

pub use self::grant_edits::{GrantEdit, without_grant};
pub use self::notes::{Duplicate, Note, duplicates};
pub use self::routines::{Call, Routine, TurnCalls, routines};
