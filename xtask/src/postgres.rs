//! PostgreSQL's server, for tests and benchmarks.

use crate::machine;

/// Where Debian has the server's programs, off the `PATH`.
const DEBIANS_FOLDER: &str = "/usr/lib/postgresql";

/// Installs it if it can, and returns whether it is there.
pub(crate) fn install() -> anyhow::Result<bool> {
    let is_there = || {
        let mut versions = std::fs::read_dir(DEBIANS_FOLDER).into_iter().flatten().flatten();
        versions.any(|version| version.path().join("bin/initdb").exists()) || machine::has("initdb")
    };
    if !is_there() {
        machine::install(&[("initdb", "postgresql")])?;
    }
    Ok(is_there())
}
