//! The trials of docs/limits.md, with the waits that the suite leaves out.

use anyhow::ensure;

use crate::machine;
use crate::shell::{self, command};

pub(crate) fn run() -> anyhow::Result<()> {
    ensure!(machine::is_root(), "run it as root, which its network takes");
    let mut test = command("cargo", "test --locked --workspace --test e2e -- --include-ignored bounds::");
    // So a machine that lacks something fails, and does not pass by skipping.
    shell::run(test.env("CI", "true"))?;
    shell::run(&mut command("python3", "crates/rowhouse/tests/e2e/bounds/register.py --count"))
}
