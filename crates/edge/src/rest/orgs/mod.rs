//! Orgs, their teams, and who is in them.

use crate::site::Routes;

pub(super) fn routes(_routes: &mut Routes) {}
