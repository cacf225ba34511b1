//! Numbered generations of an org's configuration.
