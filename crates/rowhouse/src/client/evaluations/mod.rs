//! `eval`, `evaluation` and `suite`.

mod report;
mod suites;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

pub(crate) use self::suites::SuiteCommand;
use super::api::Api;
use super::input::{Confirmation, all_of_file, all_of_stdin};
use super::operations;
use super::output::{Printer, cell};

#[derive(Args)]
pub(crate) struct Eval {
    /// A suite in TOML, or - for stdin
    #[arg(required_unless_present = "suite", conflicts_with = "suite")]
    file: Option<PathBuf>,
    /// Run a suite that you keep
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// Only this case. May be repeated
    #[arg(long = "case", value_name = "NAME")]
    cases: Vec<String>,
    /// Run each case so many times
    #[arg(long, value_name = "N")]
    repeat: Option<u32>,
    /// Use this model. Give two to compare them
    #[arg(long = "model", value_name = "NAME")]
    models: Vec<String>,
    /// Use the agent as it was in this generation. Give two to compare them
    #[arg(long = "generation", value_name = "N")]
    generations: Vec<u64>,
    /// Use this version of the workflow. Give two to compare them
    #[arg(long = "workflow-version", value_name = "N")]
    versions: Vec<u32>,
    /// Run so many cases at once [default: 1]
    #[arg(long, value_name = "N")]
    jobs: Option<u32>,
    /// Start no further case once so many US dollars are spent
    #[arg(long, value_name = "USD")]
    max_cost: Option<f64>,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List your evaluations, the latest first
    List,
    /// Print an evaluation's results
    Show {
        id: String,
        /// Also write them to this file, as JUnit XML
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
    },
    /// Delete an evaluation, and stop it if it runs
    Delete {
        id: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
}

impl Eval {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let body = json!({
            "text": self.file.as_deref().map(read_suite).transpose()?,
            "suite": self.suite,
            "name": self.file.as_deref().and_then(name_of),
            "agent": api.named_agent,
            "variants": self.variants()?,
            "repeat": self.repeat,
            "jobs": self.jobs,
            "cases": self.cases,
            "max_cost": self.max_cost,
        });
        // Before anything is spent. It also leaves no older run's results for a CI server to find.
        if let Some(path) = &self.junit {
            write(path, b"")?;
        }
        let begun: Value = api.post(&["evaluations"]).body(body).json().await?;
        let followed = operations::follow(api, json!({ "id": begun["operation"] })).await;
        // What ran before a cancel or a restart is still worth having.
        let shown = show(api, out, &cell(&begun, "id"), self.junit.as_deref()).await;
        let evaluation = followed.and(shown)?;
        if evaluation["state"] != "passed" {
            bail!("Not every case passed.");
        }
        Ok(())
    }

    /// What is given once is the same for both.
    fn variants(&self) -> Result<Vec<Value>> {
        fn pick<T>(given: &[T], side: usize) -> Option<&T> {
            given.get(side).or(given.first())
        }
        let count = self.models.len().max(self.generations.len()).max(self.versions.len());
        if count > 2 {
            bail!(
                "Two can be compared at a time. Give --model, --generation or --workflow-version at most twice."
            );
        }
        let variant = |side| {
            json!({
                "model": pick(&self.models, side),
                "generation": pick(&self.generations, side),
                "version": pick(&self.versions, side),
            })
        };
        Ok((0..count).map(variant).collect())
    }
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::List => {
                let all = api.get(&["evaluations"]).list().await?;
                out.table(all, &["id", "name", "labels", "state", "passed", "total", "created_at"])
            }
            Self::Show { id, junit } => show(api, out, &id, junit.as_deref()).await.map(drop),
            Self::Delete { id, confirmation } => {
                confirmation.ask("Delete the evaluation and its results?")?;
                api.delete(&["evaluations", &id]).send().await?;
                out.done("Deleted the evaluation.")
            }
        }
    }
}

async fn show(api: &Api, out: Printer, id: &str, junit: Option<&Path>) -> Result<Value> {
    let evaluation: Value = api.get(&["evaluations", id]).json().await?;
    if let Some(path) = junit {
        let xml = api.get(&["evaluations", id, "junit"]).send().await?.bytes().await;
        write(path, &xml.map_err(|error| api.unreachable(error))?)?;
    }
    out.result(&evaluation, &report::text(&evaluation)?)?;
    Ok(evaluation)
}

fn read_suite(file: &Path) -> Result<String> {
    if file == "-" { all_of_stdin() } else { all_of_file(file) }
}

fn name_of(file: &Path) -> Option<String> {
    Some(file.file_stem().filter(|_| file != "-")?.to_string_lossy().chars().take(100).collect())
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).with_context(|| format!("Cannot write {}", path.display()))
}
