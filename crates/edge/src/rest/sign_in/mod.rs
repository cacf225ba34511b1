//! Single sign-on, second factors and devices.

use crate::site::Routes;

pub(super) fn routes(_routes: &mut Routes) {}
