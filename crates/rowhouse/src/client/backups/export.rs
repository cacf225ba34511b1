//! `export`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use rowhouse_control::backups::EXPORT_GAPS_FILE;
use serde_json::json;

use super::target::{Target, unless_interrupted, unwritten};
use crate::client::api::Api;
use crate::client::output::{Printer, remark};
use crate::meter::{Meter, mib};

#[derive(Args)]
pub(crate) struct Export {
    /// The zip to write, or - for stdout
    #[arg(default_value = "rowhouse-export.zip")]
    file: PathBuf,
}

impl Export {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let mut target = Target::new(&self.file)?;
        let bytes = unless_interrupted(download(api, &target)).await?;
        let is_whole = target.is_stdout()
            || zip::ZipArchive::new(target.writer()?)?.index_for_name(EXPORT_GAPS_FILE).is_none();
        if !is_whole {
            target.spare_older();
        }
        let (name, is_stdout) = (target.name().display().to_string(), target.is_stdout());
        target.keep()?;
        remark(&format!("Saved your data to {name}: {}. It is not encrypted.", mib(bytes)));
        ensure!(
            is_whole,
            "Some of your data could not be read. {EXPORT_GAPS_FILE} in {name} says what, and why."
        );
        if is_stdout { Ok(()) } else { out.result(&json!({ "file": name, "size_bytes": bytes }), "") }
    }
}

async fn download(api: &Api, target: &Target) -> Result<u64> {
    let mut response = api.get(&["me", "export"]).stream().await?;
    let (mut file, mut meter, mut bytes) = (target.writer()?, Meter::new(), 0);
    while let Some(chunk) = response.chunk().await.map_err(|error| api.unreachable(error))? {
        file.write_all(&chunk).map_err(|error| unwritten(target.name(), error))?;
        bytes += chunk.len() as u64;
        meter.show(|| format!("Exporting: {}", mib(bytes)));
    }
    Ok(bytes)
}
