//! `backups`.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use serde_json::{Value, json};

use super::recovery;
use crate::client::api::Api;
use crate::client::output::{Printer, cell, remark};
use crate::client::times;
use crate::meter::Meter;

const POLL: Duration = Duration::from_millis(250);

/// The newest backups, among which the one that was started is looked for.
const NEWEST: usize = 20;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the schedule and the last backup. It fails while a scheduled backup has
    Status,
    /// List the recent backups, and all that the server keeps
    List,
    /// Back up to the server's folder regularly. The recovery key opens these backups
    Schedule {
        /// From 1h to 7d, in whole hours
        #[arg(long, value_name = "TIME", default_value = "24h", value_parser = hours)]
        every: i64,
        /// The time of one of the runs, in UTC
        #[arg(long, value_name = "HH:MM", default_value = "03:00")]
        at: String,
        /// How many stay
        #[arg(long, value_name = "N", default_value_t = 7)]
        keep: u32,
    },
    /// End the schedule, and keep its files
    Unschedule,
    /// Back up to the server's folder now, and wait for it
    Run,
}

fn hours(text: &str) -> Result<i64, &'static str> {
    let seconds = times::seconds(text)?;
    if seconds % 3600 == 0 { Ok(seconds / 3600) } else { Err("write whole hours, such as 6h or 1d") }
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Status => status(api, out).await,
            Self::List => {
                let columns = ["started_at", "state", "size_bytes", "homes_done", "homes", "file", "cause"];
                let mut backups: Vec<Value> = api.get(&["backups"]).list().await?;
                out.spell_out(&mut backups, "file", "(downloaded)");
                out.table(backups, &columns)
            }
            Self::Schedule { every, at, keep } => {
                let schedule = json!({ "every_hours": every, "at": at, "keep": keep });
                api.put(&["backups", "schedule"]).body(schedule).send().await?;
                status_for_people(api).await.map(|status| remark(&cell(&status, "folder")))?;
                out.done("Set the schedule.")
            }
            Self::Unschedule => {
                api.delete(&["backups", "schedule"]).send().await?;
                out.done("No more backups are scheduled.")
            }
            Self::Run => run(api, out).await,
        }
    }
}

async fn status_for_people(api: &Api) -> Result<Value> {
    let mut status: Value = api.get(&["backups", "status"]).json().await?;
    if let schedule @ Value::Object(_) = status["schedule"].clone() {
        let [hours, at, keep] = ["every_hours", "at", "keep"].map(|field| cell(&schedule, field));
        status["schedule"] = format!("every {hours} hours from {at} UTC, keeping {keep}").into();
    }
    status["folder"] = match status["place"].as_str() {
        Some("own_folder") => "They go to the folder that the setting `backups` names.",
        Some("data_folder") => {
            "They go to edge/backups in the data folder. The setting `backups` names another disk."
        }
        _ => "There is none. The setting `backups` names one.",
    }
    .into();
    Ok(status)
}

async fn status(api: &Api, out: Printer) -> Result<()> {
    let status =
        if out.json { api.get(&["backups", "status"]).json().await? } else { status_for_people(api).await? };
    out.record(&status, &["succeeded_at", "schedule", "next_at", "folder", "recovery_key"])?;
    recovery::remind(&status);
    let alert = &status["alert"];
    ensure!(
        alert.is_null(),
        "The backup of {} is not whole. {} {}",
        cell(alert, "at"),
        cell(alert, "cause"),
        cell(alert, "remedy")
    );
    Ok(())
}

async fn run(api: &Api, out: Printer) -> Result<()> {
    let (mut backup, mut meter): (Value, _) = (api.post(&["backups"]).json().await?, Meter::new());
    while backup["state"] == "running" {
        let [size, done, homes] = ["size_bytes", "homes_done", "homes"].map(|field| cell(&backup, field));
        meter.show(|| format!("Backing up: {size}, {done} of {homes} homes"));
        tokio::time::sleep(POLL).await;
        let newest: Vec<Value> = api.get(&["backups"]).first(Some(NEWEST)).await?;
        let found = newest.into_iter().find(|it| it["started_at"] == backup["started_at"]);
        backup = found.context("A newer backup has taken its place. See `rowhouse backups list`.")?;
    }
    drop(meter);
    if backup["state"] != "whole" {
        bail!("The backup is not whole. {} {}", cell(&backup, "cause"), cell(&backup, "remedy"));
    }
    out.field(&backup, "file")
}
