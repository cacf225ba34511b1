//! The long chaos run and the soak. Both are end-to-end tests that the suite leaves out.

use std::hash::{BuildHasher, RandomState};

use anyhow::ensure;
use clap::{Args, ValueEnum, value_parser};

use crate::shell::{self, command};
use crate::{machine, postgres};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Database {
    Sqlite,
    Postgres,
}

#[derive(Args)]
pub(crate) struct Chaos {
    /// It decides the faults, their order and the members' work [default: a new one]
    #[arg(long)]
    seed: Option<u64>,
    // With more, a member's inbox would overflow and forget runs.
    #[arg(long, default_value_t = 200, value_parser = value_parser!(u64).range(1..=300))]
    faults: u64,
    /// Only on this one
    #[arg(long)]
    database: Option<Database>,
}

#[derive(Args)]
pub(crate) struct Soak {
    // With more, a schedule would forget runs.
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u64).range(1..=80))]
    minutes: u64,
    #[arg(long, default_value = "sqlite")]
    database: Database,
}

impl Chaos {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let seed = self.seed.unwrap_or_else(|| RandomState::new().hash_one(()) % 1_000_000);
        let databases = self.database.as_ref().map_or(Database::value_variants(), std::slice::from_ref);
        let figures = [("SEED", seed), ("FAULTS", self.faults)];
        let outcome = databases.iter().try_for_each(|&database| run_test("long_run", database, &figures));
        eprintln!("To deal the same again: cargo xtask chaos --seed {seed} --faults {}", self.faults);
        outcome
    }
}

impl Soak {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        run_test("long_soak", self.database, &[("MINUTES", self.minutes)])
    }
}

fn run_test(name: &str, database: Database, figures: &[(&str, u64)]) -> anyhow::Result<()> {
    ensure!(machine::is_root(), "run it as root, which its disk and its network take");
    machine::install(&[("curl", "curl"), ("ip", "iproute2")])?;
    let is_postgres = database == Database::Postgres;
    ensure!(
        !is_postgres || postgres::install()?,
        "it needs PostgreSQL's server, which Debian has in postgresql"
    );
    let mut test = command("cargo", "test --locked --workspace --test e2e -- --ignored --nocapture --exact");
    // So a machine that lacks something fails, and does not pass by skipping.
    test.arg(format!("chaos::{name}")).env("CI", "true");
    test.env("ROWHOUSE_TEST_DATABASE", if is_postgres { "postgres" } else { "sqlite" });
    test.envs(figures.iter().map(|(name, figure)| (format!("ROWHOUSE_TEST_{name}"), figure.to_string())));
    shell::run(&mut test)
}
