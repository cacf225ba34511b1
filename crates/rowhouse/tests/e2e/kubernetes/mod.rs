//! Tests on the real cluster of `xtask/lab/with-kubernetes`.

mod backend;
mod backups;
mod chart;
