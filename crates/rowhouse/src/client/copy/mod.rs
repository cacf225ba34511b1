//! `cp`: files and folders to and from a box.

mod download;
mod upload;

use std::path::Path;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::json;

use super::api::{Api, Call, Problem};
use super::output::{Printer, one_line, remark};

/// The permissions that are copied. Set-id bits are not: the two sides have different users.
const MODE_BITS: u32 = 0o777;

/// A folder is made with at least these, or it could not be filled.
const OWNER_BITS: u32 = 0o700;

#[derive(Args)]
pub(crate) struct Cp {
    /// Copy folders, with all in them
    #[arg(long, short, short_alias = 'R')]
    recursive: bool,
    /// What to copy: a path here, or box:PATH
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,
    /// Where to: box:PATH, or a path here. A relative PATH starts at the box's home
    target: String,
}

/// One run of `cp`.
struct Transfer<'a> {
    api: &'a Api,
    agent: String,
    recursive: bool,
    files: u64,
    bytes: u64,
    skipped: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Found {
    Folder,
    File,
    Nothing,
}

impl Cp {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let box_target = in_box(&self.target);
        if self.sources.iter().any(|source| in_box(source).is_some() == box_target.is_some()) {
            bail!("Exactly one side must be in the box. Write that side as box:PATH.");
        }
        let agent = api.agent().await?;
        let mut transfer = Transfer { api, agent, recursive: self.recursive, files: 0, bytes: 0, skipped: 0 };
        let is_folder = match box_target {
            Some(target) => transfer.find(target).await? == Found::Folder,
            None => Path::new(&self.target).is_dir(),
        };
        let is_folder = is_folder || self.target.ends_with('/');
        ensure!(
            is_folder || self.sources.len() == 1,
            "{} is not a folder. To make it one, end it with a slash.",
            self.target
        );
        for source in &self.sources {
            let path = in_box(source).unwrap_or(source);
            let name = own_name(path).filter(|_| is_folder);
            match box_target {
                Some(target) => transfer.upload(Path::new(path), target, name).await?,
                None => transfer.download(path, Path::new(&self.target), name).await?,
            }
        }
        out.result(
            &json!({"files": transfer.files, "bytes": transfer.bytes, "skipped": transfer.skipped}),
            "",
        )
    }
}

impl Transfer<'_> {
    async fn find(&self, path: &str) -> Result<Found> {
        let Err(error) = self.listing(path).query("limit", 1).send().await else { return Ok(Found::Folder) };
        match error.downcast_ref::<Problem>() {
            Some(problem) if problem.code == "not_a_folder" => Ok(Found::File),
            Some(problem) if problem.status == 404 => Ok(Found::Nothing),
            _ => Err(error),
        }
    }

    fn listing(&self, folder: &str) -> Call<'_> {
        self.api.get(&["agents", &self.agent, "files"]).query("path", folder)
    }

    fn require_recursive(&self, folder: &str) -> Result<()> {
        ensure!(self.recursive, "{folder} is a folder. Add -r to copy it.");
        Ok(())
    }

    fn skip(&mut self, path: &str, why: &str) {
        remark(&format!("Skipped {}: {why}.", one_line(path)));
        self.skipped += 1;
    }
}

/// The PATH of `box:PATH`. The home is the empty path.
fn in_box(argument: &str) -> Option<&str> {
    let path = argument.strip_prefix("box:")?;
    Some(if path == "~" { "" } else { path.strip_prefix("~/").unwrap_or(path) })
}

/// The name that a source keeps inside a target folder. As with `cp`, `dir/.` has none: its contents are meant.
fn own_name(path: &str) -> Option<&str> {
    path.trim_end_matches('/').rsplit('/').next().filter(|name| is_plain_name(name))
}

/// Whether `name` stays inside the folder that it is joined to.
fn is_plain_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\0'])
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{}/{name}", folder.trim_end_matches('/')) }
}
