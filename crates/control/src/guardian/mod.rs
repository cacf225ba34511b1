//! The Guardian: once a box has taken in untrusted content, what it sends with its holder's credentials needs approval.
//!
//! `marks` keeps what a box has read, `holds` says which asks that turns into cards, and `exemptions` which pass.
//! The cards are those of `approvals`. The broker tells reads from writes, and keeps no verdict: every write is put
//! to the edge, so a mark that one broker made binds all the others at once.

mod exemptions;
mod hints;
mod holds;
mod marks;
mod reviewers;

pub(crate) use exemptions::exempt_by_approval;
pub use exemptions::{Exemption, ExemptionKind, NewExemption};
pub(crate) use hints::only_reads;
pub use holds::Hold;
pub(crate) use holds::hold;
pub(crate) use marks::guard_of;
pub use marks::{Mark, MarkKind, Source, SourceKind};
pub use reviewers::Reviewer;
