//! Backups and exports.

use crate::site::Routes;

pub(super) fn routes(_routes: &mut Routes) {}
