//! `org` and `team`.

mod members;
mod teams;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

pub(super) use self::members::{MemberSearch, import};
use super::accounts::{show_invitation, show_qr_code};
use super::api::Api;
use super::input::Confirmation;
use super::output::{Printer, remark};

/// More than the server takes of any file here, so that it is the one to refuse, and names its limit.
const FILE_BYTES: u64 = 4 << 20;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Add, rename and delete teams, and choose who may use their agents
    #[command(subcommand)]
    Team(teams::Command),
    /// Name your org; as the operator, add and delete orgs
    #[command(subcommand)]
    Org(OrgCommand),
}

#[derive(Subcommand)]
pub(crate) enum OrgCommand {
    /// Show your org
    Show,
    /// Set the name and logo that the web app shows
    Set(Profile),
    /// List all orgs
    List,
    /// Add an org, and print the invite link of its first owner
    Add {
        name: String,
        /// The first owner's name
        #[arg(long, default_value = "owner", value_name = "NAME")]
        owner: String,
    },
    /// Print an invite link for a further owner of an org, or for one who has yet to join
    Invite { name: String, owner: String },
    /// Delete an org, with all its teams, members and data
    Remove {
        name: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
}

#[derive(Args)]
#[group(required = true)]
pub(crate) struct Profile {
    /// '' for none
    #[arg(long, value_name = "TEXT")]
    display_name: Option<String>,
    /// A PNG, JPEG, GIF or WebP picture
    #[arg(long, value_name = "FILE")]
    logo: Option<PathBuf>,
    /// Remove the logo
    #[arg(long, conflicts_with = "logo")]
    no_logo: bool,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Team(command) => command.run(api, out).await,
            Self::Org(command) => command.run(api, out).await,
        }
    }
}

impl OrgCommand {
    async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Show => show(api, out).await,
            Self::Set(Profile { display_name, logo, no_logo }) => {
                if let Some(logo) = logo {
                    let picture = read(&logo)?;
                    api.put(&["org", "logo"]).with(|request| request.body(picture)).send().await?;
                } else if no_logo {
                    api.delete(&["org", "logo"]).send().await?;
                }
                if let Some(display_name) = display_name {
                    api.patch(&["org"]).body(json!({"display_name": display_name})).send().await?;
                }
                show(api, out).await
            }
            Self::List => out.table(
                api.get(&["orgs"]).list().await?,
                &["name", "teams", "members", "created_at", "display_name"],
            ),
            Self::Add { name, owner } => {
                let founded: Value =
                    api.post(&["orgs"]).body(json!({"name": name, "owner": owner})).json().await?;
                remark(&format!("Send this link to the owner of {name}. It works once."));
                show_qr_code(&founded["invitation"]);
                out.result(&founded, founded["invitation"]["url"].as_str().unwrap_or_default())
            }
            Self::Invite { name, owner } => {
                let call = api.post(&["orgs", &name, "owners"]).body(json!({"name": owner}));
                show_invitation(&call.json().await?, &owner, out)
            }
            Self::Remove { name, confirmation } => {
                confirmation
                    .ask(&format!("Delete the org {name}, with all its members and all that they have?"))?;
                api.delete(&["orgs", &name]).patiently().send().await?;
                out.done(&format!("Deleted the org {name}."))
            }
        }
    }
}

async fn show(api: &Api, out: Printer) -> Result<()> {
    out.record(&api.get(&["org"]).json().await?, &["name", "display_name", "logo_revision"])
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(FILE_BYTES).read_to_end(&mut bytes));
    read.with_context(|| format!("Cannot read {}", path.display()))?;
    Ok(bytes)
}
