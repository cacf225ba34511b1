//! `screen`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde_json::Value;

use super::api::Api;
use super::output::{Printer, remark, write};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Say whether the desktop runs and who has it, or how to install it. It wakes no box
    Show,
    /// Start the desktop. Programs that start afterwards open their windows on it
    Start,
    /// Stop the desktop, and close its windows
    Stop,
    /// Save a picture of the screen as PNG
    Shot {
        /// [default: stdout]
        file: Option<PathBuf>,
    },
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let agent = api.agent().await?;
        let path = ["agents", &agent, "screen"];
        match self {
            Self::Show => {
                let screen: Value = api.get(&path).json().await?;
                if let Some(remedy) = screen["remedy"].as_str() {
                    remark(remedy);
                }
                out.record(&screen, &["state", "taken_over", "viewers"])
            }
            Self::Start => {
                let screen: Value = api.put(&path).patiently().json().await?;
                remark("The desktop runs. Watch it in the web app's Screen tab.");
                out.result(&screen, "")
            }
            Self::Stop => {
                api.delete(&path).send().await?;
                out.done("Stopped the desktop.")
            }
            Self::Shot { file } => {
                let is_text_expected = out.json || io::stdout().is_terminal();
                ensure!(file.is_some() || !is_text_expected, "A picture is no text. Name a file for it.");
                let reply = api.get(&["agents", &agent, "screen", "picture"]).send().await?;
                let png = reply.bytes().await.map_err(|error| api.unreachable(error))?;
                let Some(file) = file else { return write(io::stdout(), &png) };
                std::fs::write(&file, png).with_context(|| format!("Cannot write {}", file.display()))?;
                out.done(&format!("Saved the screen as {}.", file.display()))
            }
        }
    }
}
