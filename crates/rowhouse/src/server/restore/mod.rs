//! `rowhouse restore`: checks a whole backup, fills a new folder from it, and only then swaps that in.

mod additions;
mod archive;
mod filling;
mod keys;
mod report;
mod swap;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use self::additions::Additions;
use self::archive::Archive;
use self::report::Report;
use self::swap::Draft;
pub(super) use self::swap::require_whole;
use super::settings::{Flags, Settings};
use crate::client::harmless;
use crate::data_folder::DataFolder;

#[derive(clap::Args)]
pub(crate) struct Restore {
    /// The backup. It is opened with a prompt, ROWHOUSE_BACKUP_PASSPHRASE or ROWHOUSE_RECOVERY_KEY
    file: PathBuf,

    /// Only check that the file opens and is whole
    #[arg(long)]
    check: bool,

    #[command(flatten)]
    flags: Flags,
}

pub(crate) fn restore(arguments: Restore, data: Option<PathBuf>, json: bool) -> Result<ExitCode> {
    // Errors and names come from the file.
    let report = run(arguments, data)?;
    let text = if json { format!("{:#}", report.json()) } else { report.text() };
    // It is done, whether or not anyone reads of it.
    _ = writeln!(io::stdout(), "{}", harmless(&text));
    Ok(ExitCode::SUCCESS)
}

fn run(Restore { file, check, flags }: Restore, data: Option<PathBuf>) -> Result<Report> {
    if check {
        return Ok(Report { contents: Archive::open(&file)?.verify()?, restored: None });
    }
    ensure!(data.is_some(), "A restore replaces what a data folder holds. Name that folder with --data.");
    let settings = Settings::load(flags, data)?;
    let data = DataFolder::new(&settings.data);
    swap::require_usable(&data)?;
    let mut archive = Archive::open(&file)?;
    let contents = archive.verify()?;
    let (keys, source) = keys::choose(&contents, archive.recovery_key(), &data)?;

    let draft = Draft::begin(&data)?;
    let mut additions = Additions::begin(&settings.storage.objects, &draft.folder().edge())?;
    let lost =
        filling::fill(&mut archive, &contents, (&keys, source), &draft, &mut additions, &settings.storage)?;
    let kept = draft.swap()?;
    additions.keep();
    Ok(Report { contents, restored: Some(report::Restored { data: settings.data, source, lost, kept }) })
}
