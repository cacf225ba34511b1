//! The tools that read the web, against sites and search services that the tests run.

mod fetch;
pub(crate) mod search;
