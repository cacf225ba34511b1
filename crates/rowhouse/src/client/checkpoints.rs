//! `box checkpoint`, `box restore` and `box checkpoints`.

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::api::{Api, Call};
use super::input::Confirmation;
use super::operations::follow;
use super::output::{Printer, cell, one_line, remark};
use crate::meter::mib;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Save your box's files under a name. The box goes on running
    Checkpoint {
        name: String,
        #[command(flatten)]
        which: Which,
    },
    /// Stop your box, save its present files, and put back those of a checkpoint
    Restore {
        /// The checkpoint's name or id
        name: String,
        /// Do not save the present files first. They are lost
        #[arg(long)]
        discard_present: bool,
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// List and delete your box's checkpoints, and set their timer
    Checkpoints {
        #[command(subcommand)]
        action: Option<Action>,
        #[command(flatten)]
        which: Which,
    },
}

#[derive(Subcommand)]
pub(crate) enum Action {
    /// List them, the newest first. This is the default
    List,
    /// Delete checkpoints
    Remove {
        /// Their names or ids
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// Show the timer, or set it
    Timer {
        /// Make one every so many hours, if the box has run since its last
        #[arg(long, value_name = "HOURS")]
        every: Option<u32>,
        /// How many of the timer's checkpoints stay [default: as before, or 7]
        #[arg(long, value_name = "COUNT")]
        keep: Option<u32>,
        /// Make no more. Those that it has made stay
        #[arg(long, conflicts_with_all = ["every", "keep"])]
        off: bool,
    },
}

#[derive(Args)]
pub(crate) struct Which {
    /// Another box that you hold or share, by its id in `box list`
    #[arg(long = "box", value_name = "ID", global = true)]
    box_id: Option<String>,
}

const DEFAULT_EVERY_HOURS: u32 = 24;
const DEFAULT_KEEP: u32 = 7;

/// The checkpoints of one box.
struct Checkpoints<'a> {
    api: &'a Api,
    query: (&'static str, String),
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Checkpoint { name, which } => {
                let of = which.resolve(api).await?;
                let call = of.about(api.post(&["checkpoints"])).body(json!({ "name": name }));
                let ended = follow(api, call.json().await?).await?;
                let [size, added] = ["size_bytes", "added_bytes"]
                    .map(|field| mib(ended["result"][field].as_u64().unwrap_or(0)));
                remark(&format!(
                    "{} It holds {size}, and added {added} to storage.",
                    cell(&ended, "summary")
                ));
                out.result(&ended["result"], "")
            }
            Self::Restore { name, discard_present, which, confirmation } => {
                let id = find(&which.resolve(api).await?.list().await?, &name)?;
                let fate = if discard_present { "are lost" } else { "are saved first" };
                confirmation.ask(&format!(
                    "Stop the box and restore {}? Its present files {fate}.",
                    one_line(&name)
                ))?;
                let call = api
                    .post(&["checkpoints", &id, "restore"])
                    .body(json!({ "discard_present": discard_present }));
                let ended = follow(api, call.json().await?).await?;
                remark(&cell(&ended, "summary"));
                out.result(&ended["result"], "")
            }
            Self::Checkpoints { action, which } => {
                action.unwrap_or(Action::List).run(&which.resolve(api).await?, out).await
            }
        }
    }
}

impl Action {
    async fn run(self, of: &Checkpoints<'_>, out: Printer) -> Result<()> {
        let api = of.api;
        match self {
            Self::List => {
                let (all, status) = (of.list().await?, of.status().await?);
                if all.is_empty() {
                    remark("There are none yet. Make one with `rowhouse box checkpoint NAME`.");
                }
                out.table(
                    all,
                    &["name", "kind", "created_at", "made_by", "size_bytes", "added_bytes", "left_out"],
                )?;
                if let Some(trouble) = status["trouble"].as_str() {
                    remark(&format!("The timer's last checkpoint failed. {trouble}"));
                }
                Ok(())
            }
            Self::Remove { names, confirmation } => {
                let all = of.list().await?;
                let mut ids = names.iter().map(|name| find(&all, name)).collect::<Result<Vec<_>>>()?;
                ids.sort();
                ids.dedup();
                confirmation.ask(&format!("Delete {} for good?", one_line(&names.join(", "))))?;
                for id in &ids {
                    api.delete(&["checkpoints", id]).send().await?;
                }
                out.done("Deleted.")
            }
            Self::Timer { off: true, .. } => {
                of.about(api.delete(&["checkpoints", "timer"])).send().await?;
                out.done("The timer is off.")
            }
            Self::Timer { every, keep, .. } => {
                if every.is_some() || keep.is_some() {
                    let before = of.status().await?;
                    let or_as_before = |wanted: Option<u32>, field: &str, default: u32| {
                        wanted.map(u64::from).or(before["timer"][field].as_u64()).unwrap_or(default.into())
                    };
                    let timer = json!({
                        "every_hours": or_as_before(every, "every_hours", DEFAULT_EVERY_HOURS),
                        "keep": or_as_before(keep, "keep", DEFAULT_KEEP),
                    });
                    of.about(api.put(&["checkpoints", "timer"])).body(timer).send().await?;
                }
                let mut status = of.status().await?;
                if !out.json {
                    let [every, keep] = ["every_hours", "keep"].map(|field| status["timer"][field].as_u64());
                    let words =
                        every.zip(keep).map(|(every, keep)| format!("every {every} h, keeping {keep}"));
                    status["timer"] = words.unwrap_or("off".into()).into();
                }
                out.record(&status, &["timer", "next_at", "stored_bytes", "quota_bytes", "trouble"])
            }
        }
    }
}

impl Which {
    async fn resolve(self, api: &Api) -> Result<Checkpoints<'_>> {
        let query = match self.box_id {
            Some(id) => ("box_id", id),
            None => ("agent", api.agent().await?),
        };
        Ok(Checkpoints { api, query })
    }
}

impl Checkpoints<'_> {
    fn about<'a>(&self, call: Call<'a>) -> Call<'a> {
        call.query(self.query.0, &self.query.1)
    }

    async fn list(&self) -> Result<Vec<Value>> {
        self.about(self.api.get(&["checkpoints"])).list().await
    }

    async fn status(&self) -> Result<Value> {
        self.about(self.api.get(&["checkpoints", "status"])).json().await
    }
}

/// Gives its id.
fn find(all: &[Value], name_or_id: &str) -> Result<String> {
    let found = ["id", "name"].iter().find_map(|field| all.iter().find(|it| it[field] == name_or_id.trim()));
    found.map(|it| cell(it, "id")).with_context(|| {
        format!(
            "The box has no checkpoint `{}`. `rowhouse box checkpoints` lists them.",
            one_line(name_or_id)
        )
    })
}
