//! Numbered generations of an org's configuration.

mod chronicle;
mod configured;
mod history;

pub(crate) use chronicle::Chronicle;
pub use chronicle::{Chronicler, Chronicling};
pub use configured::{AgentUse, Configured, ScopedText, TeamName};
pub use history::{ArchiveRow, GenerationRow, Mark, VersionRow};
