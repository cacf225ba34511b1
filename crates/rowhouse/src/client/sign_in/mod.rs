//! Single sign-on, second factors and devices.

use anyhow::Result;
use clap::Subcommand;

use super::api::Api;
use super::output::Printer;

#[derive(Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(super) async fn run(self, _api: &Api, _out: Printer) -> Result<()> {
        match self {}
    }
}
