//! The suites of tests, and the command of each.

use std::process::Command;
use std::thread;

use anyhow::ensure;
use clap::ValueEnum;

use super::build::Built;
use super::setup::Setup;
use crate::lab::Lab;
use crate::shell::{all_of, command, npm, output, root, run};

/// The end-to-end tests that run on PostgreSQL too.
const ON_POSTGRES: &str = "xtask/on-postgres.txt";

/// The longest are first, and so start first.
#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Suite {
    /// The end-to-end tests that need a cluster
    Kubernetes,
    /// The end-to-end tests on SQLite and native boxes
    #[value(name = "e2e")]
    EndToEnd,
    /// Every crate's own tests
    Unit,
    /// The web app in Chromium
    Browser,
    /// The end-to-end tests that need a Docker engine
    Docker,
    /// Some end-to-end tests again on PostgreSQL, and every SQL statement
    Postgres,
}

impl Suite {
    pub(super) fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub(super) fn run(self, setup: &Setup, built: &Built) -> anyhow::Result<()> {
        let mut tests = match self {
            Self::Unit => return all_of(built.other_tests().map(|tests| run(&mut tests?.command()))),
            Self::Kubernetes => in_lab(Lab::Kubernetes, built)?,
            Self::Docker => in_lab(Lab::Docker, built)?,
            Self::EndToEnd => {
                let mut tests = built.end_to_end_tests()?.command();
                tests.args(Lab::ALL.iter().flat_map(|lab| ["--skip".to_owned(), lab.filter()]));
                // One more than there are cores, as some test is always waiting for a timer.
                let cores = thread::available_parallelism().map_or(1, usize::from);
                tests.arg(format!("--test-threads={}", cores + 1));
                tests
            }
            Self::Postgres => on_postgres(built)?,
            Self::Browser => {
                let mut tests = npm("run e2e");
                tests.env("SCRIPTED_MODEL_BIN", built.program("scripted-model")?);
                tests
            }
        };
        tests.envs(setup.python.iter().map(|bin| ("ROWHOUSE_TEST_PYTHON", bin.join("python"))));
        if std::env::var_os("ROWHOUSE_BIN").is_none() {
            tests.env("ROWHOUSE_BIN", built.program("rowhouse")?);
        }
        run(&mut tests)
    }
}

pub(super) fn in_lab(lab: Lab, built: &Built) -> anyhow::Result<Command> {
    let mut tests = built.end_to_end_tests()?.within(lab.command());
    tests.arg(lab.filter());
    Ok(tests)
}

fn on_postgres(built: &Built) -> anyhow::Result<Command> {
    let (tests, list) = (built.end_to_end_tests()?, std::fs::read_to_string(root().join(ON_POSTGRES))?);
    let names: Vec<&str> = list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let existing = output(tests.command().arg("--list"))?;
    let exists = |name| existing.lines().any(|line| line.strip_suffix(": test") == Some(name));
    let gone: Vec<&str> = names.iter().copied().filter(|&name| !exists(name)).collect();
    ensure!(gone.is_empty(), "{ON_POSTGRES} names tests that do not exist: {}", gone.join(", "));

    let mut server = command(built.program("with-postgres")?, "--statements");
    server.arg(built.stores_intermediate_code()?);
    let mut tests = tests.within(server);
    tests.arg("--exact").args(names);
    Ok(tests)
}
