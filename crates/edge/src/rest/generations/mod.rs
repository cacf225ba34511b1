//! Numbered generations of an org's configuration.

use crate::site::Routes;

pub(super) fn routes(_routes: &mut Routes) {}
