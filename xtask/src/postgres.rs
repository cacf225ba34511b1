//! The end-to-end tests once more, with every stack on PostgreSQL. Most queries are tested only through them.

use std::process::Command;

use crate::machine;
use crate::shell::{command, target};

/// These modules are about boxes, the network or a client and not about what is stored, or choose their database
/// themselves.
const LEFT_OUT: &str = "\
    brokers:: browser:: cli::chat:: cli::copy:: cli::exec:: clients:: conformance:: connectors::peers:: \
    context::subagents:: docker:: documents:: edges:: exposure:: files:: harnesses::installing:: \
    hibernation:: hostile:: images::archives:: kubernetes:: limits:: mcp::requests:: model_streams:: \
    packages:: presets:: previews::walls:: programs:: proxy:: rooms::cloning:: screen:: serving:: \
    shares::screens:: ssh::sessions:: starting:: storage:: tools:: traps:: watcher::access:: \
    watcher::logs:: watcher::measuring:: watcher::receivers:: web::fetch::";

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

/// The workspace must have been built.
pub(crate) fn end_to_end_tests() -> Command {
    let tests = "cargo test --locked --workspace --test e2e --";
    let mut tests = command(target().join("debug/with-postgres"), tests);
    tests.args(LEFT_OUT.split_whitespace().flat_map(|module| ["--skip", module]));
    tests
}
