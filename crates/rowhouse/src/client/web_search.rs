//! `web-search`.

use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::api::Api;
use super::input;
use super::output::{Printer, remark};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Choose the service. Its key comes from a prompt or stdin; SearXNG needs none
    Set {
        #[arg(value_parser = ["searxng", "brave", "tavily"])]
        kind: String,
        /// Where it is. Needed for SearXNG
        #[arg(long, required_if_eq("kind", "searxng"))]
        url: Option<String>,
        /// Do not try it with one search first
        #[arg(long)]
        no_check: bool,
    },
    /// Show the service
    Show,
    /// Remove the service and its key
    Remove,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let settings: Value = match self {
            Self::Set { kind, url, no_check } => {
                let is_asked = kind != "searxng" || !io::stdin().is_terminal();
                let key = is_asked.then(|| input::secret("API key: ")).transpose()?;
                let service = json!({"kind": kind, "url": url, "key": key, "check": !no_check});
                api.put(&["web-search"]).body(service).json().await?
            }
            Self::Show => api.get(&["web-search"]).json().await?,
            Self::Remove => {
                api.delete(&["web-search"]).send().await?;
                return out.done("Removed the search service.");
            }
        };
        if settings["service"].is_null() {
            remark("No search service is set. An owner can set one with `rowhouse web-search set`.");
            return out.result(&Value::Null, "");
        }
        out.record(&settings["service"], &["kind", "url", "has_key"])
    }
}
