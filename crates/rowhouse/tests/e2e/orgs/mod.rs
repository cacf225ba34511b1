//! Orgs, their teams, and who is in them.
