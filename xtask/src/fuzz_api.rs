//! `cargo xtask fuzz-api`: Schemathesis against a real stack, on each database.

use anyhow::ensure;

use crate::shell::{command, run, target};
use crate::{machine, postgres};

const SCHEMATHESIS: &str = "schemathesis==4.32.5";

const TEST: &str = "test --locked --workspace --test e2e -- --ignored --nocapture routes::generated::";

#[derive(clap::Args)]
pub(crate) struct FuzzApi {
    /// Random requests for each operation and caller, besides those at the bounds of its schema
    #[arg(long, default_value_t = 10)]
    examples: u32,
    #[arg(long, default_value_t = 1)]
    seed: u32,
}

impl FuzzApi {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        machine::install(&[("ip", "iproute2")])?;
        ensure!(machine::is_root() && postgres::install()?, "run it as root, with PostgreSQL installed");
        let python = target().join("tmp/schemathesis");
        run(command("python3", "-m venv").arg(&python))?;
        run(command(python.join("bin/pip"), "install --quiet").arg(SCHEMATHESIS))?;
        run(&mut command("cargo", "build --locked --workspace --all-targets"))?;

        let options =
            format!("--phases coverage,fuzzing --max-examples {} --seed {}", self.examples, self.seed);
        let on_postgres = command(target().join("debug/with-postgres"), &format!("cargo {TEST}"));
        [command("cargo", TEST), on_postgres].iter_mut().try_for_each(|test| {
            test.env("CI", "true").env("ROWHOUSE_TEST_SCHEMATHESIS", python.join("bin/schemathesis"));
            run(test.env("ROWHOUSE_TEST_SCHEMATHESIS_OPTIONS", &options))
        })
    }
}
