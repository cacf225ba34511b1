//! Finding and reading the configuration in a folder, which may hold other things too.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rowhouse_control::library::{BundleKind, of_folder};
use rowhouse_library::{Files, SHARED, SKILLS, text};

use crate::client::output::remark;

/// As much as the server takes.
const FILE_BYTES: u64 = 1 << 20;

/// The file of the org, of a team and of an agent, and the folder that holds the scopes beneath each.
const LEVELS: [(&str, Option<&str>); 3] =
    [("org.toml", Some("teams")), ("team.toml", Some("agents")), ("agent.toml", None)];

/// Its paths start at the root, and are in order.
pub(super) struct Folder<'a> {
    root: &'a Path,
    /// Only this team's folder counts.
    team: Option<&'a str>,
    pub(super) files: Vec<String>,
    pub(super) bundles: Vec<(String, BundleKind)>,
    /// What looks meant as configuration, and is not where any is.
    strays: Vec<String>,
}

impl<'a> Folder<'a> {
    pub(super) fn find(root: &'a Path, team: Option<&'a str>) -> Result<Self> {
        ensure!(
            root.is_dir(),
            "{} is not a folder. Give the one that holds org.toml and teams/.",
            root.display()
        );
        let mut folder = Self { root, team, files: Vec::new(), bundles: Vec::new(), strays: Vec::new() };
        folder.visit("", 0)?;
        Ok(folder)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.bundles.is_empty()
    }

    pub(super) fn require_configuration(&self) -> Result<()> {
        for stray in &self.strays {
            remark(&format!("{stray} is not read, as no configuration has that name or place."));
        }
        let whose = self.team.map(|team| format!(" for the team {team}")).unwrap_or_default();
        ensure!(
            !self.is_empty(),
            "{} holds no configuration{whose}. `rowhouse config export` writes one.",
            self.root.display()
        );
        Ok(())
    }

    pub(super) fn text(&self, path: &str) -> Result<String> {
        let mut bytes = Vec::new();
        let read = File::open(self.root.join(path))
            .and_then(|file| file.take(FILE_BYTES + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("Cannot read {path}"))?;
        ensure!(
            bytes.len() as u64 <= FILE_BYTES,
            "{path} is larger than 1 MiB. Put long texts in skills or shared folders."
        );
        text::decode(path, &bytes).map_err(|_| {
            let good = str::from_utf8(&bytes).map_or_else(|error| error.valid_up_to(), str::len);
            let line =
                bytes[..good].iter().take_while(|byte| **byte != 0).filter(|byte| **byte == b'\n').count()
                    + 1;
            anyhow!("{path}, line {line}: This is not UTF-8 text. Save the file as UTF-8.")
        })
    }

    /// Its files as the server would store them.
    pub(super) fn bundle(&self, path: &str, kind: BundleKind) -> Result<Files> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let read = Files::from_folder(&self.root.join(path)).and_then(|files| of_folder(kind, name, files));
        read.map(|bundle| bundle.files).map_err(|refusal| anyhow!("{path}: {refusal}"))
    }

    fn visit(&mut self, scope: &str, level: usize) -> Result<()> {
        let (file, beneath) = LEVELS[level];
        let is_left_out = level == 0 && self.team.is_some();
        for (name, is_folder) in self.entries(scope)? {
            let (path, word) = (format!("{scope}{name}"), name.to_ascii_lowercase());
            match word.as_str() {
                word if is_folder && Some(word) == beneath => {
                    for name in self.folders_in(&path)? {
                        if level > 0 || self.team.is_none_or(|team| team.eq_ignore_ascii_case(&name)) {
                            self.visit(&format!("{path}/{name}/"), level + 1)?;
                        }
                    }
                }
                // The skills and shared folders beside it would be taken for the whole org's.
                "team.toml" | "agent.toml" if level == 0 => bail!(
                    "{} holds {name}, so it is the folder of one team or agent. Give the folder that holds \
                     teams/, and --team for one team alone.",
                    self.root.display()
                ),
                _ if is_left_out => {}
                SKILLS | SHARED if is_folder => {
                    let kind = if word == SKILLS { BundleKind::Skill } else { BundleKind::Shared };
                    let names = self.folders_in(&path)?;
                    self.bundles.extend(names.into_iter().map(|name| (format!("{path}/{name}"), kind)));
                }
                word if word == file && !is_folder => self.files.push(path),
                word if word.contains(".toml") || (is_folder && level > 0) => self.strays.push(path),
                _ => {}
            }
        }
        Ok(())
    }

    fn folders_in(&mut self, path: &str) -> Result<Vec<String>> {
        let (folders, files): (Vec<_>, Vec<_>) =
            self.entries(&format!("{path}/"))?.into_iter().partition(|entry| entry.1);
        self.strays.extend(files.into_iter().map(|(name, _)| format!("{path}/{name}")));
        Ok(folders.into_iter().map(|(name, _)| name).collect())
    }

    /// By name, each with whether it is a folder. Hidden ones are left out.
    fn entries(&self, path: &str) -> Result<Vec<(String, bool)>> {
        let folder = self.root.join(path);
        let unreadable = || format!("Cannot read {}", folder.display());
        let mut entries = Vec::new();
        for entry in fs::read_dir(&folder).with_context(unreadable)? {
            let entry = entry.with_context(unreadable)?;
            let (name, kind) = (
                entry.file_name().to_string_lossy().into_owned(),
                entry.file_type().with_context(unreadable)?,
            );
            if name.starts_with('.') {
                continue;
            }
            // In a checkout that someone else wrote, a link could lead to a file that nobody meant to share.
            let counts = !path.is_empty()
                || ["org.toml", "teams", SKILLS, SHARED].contains(&&*name.to_ascii_lowercase());
            if kind.is_symlink() && counts {
                bail!("{path}{name} is a link. Put what it leads to in its place.");
            }
            entries.push((name, kind.is_dir()));
        }
        entries.sort();
        Ok(entries)
    }
}
