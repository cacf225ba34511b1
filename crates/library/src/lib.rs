//! Skills and shared files: reading them as people save them, and laying them out for a box.
//!
//! A *bundle* is one skill, or one folder of shared files. A box's *library* holds the bundles that apply to it.
#![forbid(unsafe_code)]

mod archive;
mod files;
mod front_matter;
mod refusal;
mod service;
mod shelf;
mod skill;
#[cfg(test)]
mod tests;
pub mod text;

pub use crate::files::{File, Files};
pub use crate::refusal::Refusal;
pub use crate::service::{Keeper, LibraryService};
pub use crate::shelf::{Guard, Shelf};
pub use crate::skill::{SKILL_FILE, Skill, name};

/// Where a box has its library.
pub const PLACE: &str = "/library";

/// The two folders in a library.
pub const SKILLS: &str = "skills";
pub const SHARED: &str = "shared";

/// All the files of one bundle, unpacked.
pub const BUNDLE_BYTES: usize = 32 << 20;

/// The files in one bundle.
pub const BUNDLE_FILES: usize = 1000;

/// One bundle's archive, with room for its files' names and for what does not compress.
pub const ARCHIVE_BYTES: usize = BUNDLE_BYTES + (2 << 20);

/// All the files of a skill that an agent drafts. Its member is shown every line of them.
pub const DRAFT_BYTES: usize = 256 << 10;
