//! The linters that need no build, and the web app's unit tests. Clippy is a part of the build.

use super::setup::Setup;
use crate::shell::{all_of, command, npm, run};
use crate::{machine, supply};

const SCRIPTS: &str = "$(grep -rlE '^#!/bin/(ba)?sh' .ci deploy xtask/lab xtask/linting-rustc) $(find crates/*/src xtask/lab -name '*.sh')";

pub(super) fn all(setup: &Setup) -> anyhow::Result<()> {
    let mut linters = vec![command("cargo", "fmt --all --check")];
    if machine::has("shellcheck") {
        let mut shell = command("sh", "-c");
        shell.arg(format!("shellcheck --external-sources {SCRIPTS}"));
        linters.push(shell);
    }
    if let Some(ruff) = setup.python.as_ref().map(|bin| bin.join("ruff")) {
        linters.push(command(&ruff, "check --config xtask/ruff.toml"));
        linters.push(command(&ruff, "format --check --config xtask/ruff.toml crates xtask"));
    }
    linters.extend(["run lint", "run check", "test -- --no-color"].map(npm));
    all_of(linters.iter_mut().map(run).chain(setup.has_supply_checkers.then(supply::check)))
}
