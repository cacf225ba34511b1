//! Fuzz targets for the guest's parsers, and the ways in for those that need a folder.

pub use crate::maintenance::fuzz::{pack_home, unpack_home, unpack_image};
pub use crate::tools::fuzz::{edit, output, web_page};
