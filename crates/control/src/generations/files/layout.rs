//! Where in a folder each scope's file, skills and shared folders are.

use rowhouse_library::{SHARED, SKILLS};

use crate::Result;
use crate::generations::GenerationError;
use crate::generations::item::Place;
use crate::library::{BundleKind, BundleSpec};

/// The names of a team and of an agent, in lower case, and what follows them in a path.
pub(super) struct Located<'a> {
    pub(super) team: Option<String>,
    pub(super) agent: Option<String>,
    rest: Vec<&'a str>,
}

fn folder(place: &Place) -> (String, &'static str) {
    match (&place.team, &place.agent) {
        (Some(team), Some(agent)) => (format!("teams/{}/agents/{}/", team.name, agent.name), "agent.toml"),
        (Some(team), None) => (format!("teams/{}/", team.name), "team.toml"),
        (None, _) => (String::new(), "org.toml"),
    }
}

pub(super) fn file_of(place: &Place) -> String {
    let (folder, file) = folder(place);
    folder + file
}

pub(super) fn folder_of(place: &Place, bundle: &BundleSpec) -> String {
    let shelf = if bundle.kind == BundleKind::Skill { SKILLS } else { SHARED };
    format!("{}{shelf}/{}", folder(place).0, bundle.name)
}

impl<'a> Located<'a> {
    pub(super) fn of(path: &'a str) -> Self {
        let mut rest: Vec<_> = path.split('/').collect();
        let mut beneath = |parent: &str| {
            let is_there = rest.len() > 2 && rest[0].eq_ignore_ascii_case(parent);
            is_there.then(|| rest.drain(..2).next_back().unwrap_or_default().to_ascii_lowercase())
        };
        let team = beneath("teams");
        let agent = team.as_ref().and_then(|_| beneath("agents"));
        Self { team, agent, rest }
    }

    pub(super) fn require_file(&self, place: &Place) -> Result<()> {
        if matches!(self.rest[..], [name] if name.eq_ignore_ascii_case(folder(place).1)) {
            return Ok(());
        }
        let remedy = "The files are org.toml, teams/TEAM/team.toml and teams/TEAM/agents/AGENT/agent.toml.";
        Err(GenerationError::unreadable("No file is expected here.", remedy))
    }

    pub(super) fn bundle(&self) -> Result<(BundleKind, &'a str)> {
        match self.rest[..] {
            [shelf, name] if shelf.eq_ignore_ascii_case(SKILLS) => Ok((BundleKind::Skill, name)),
            [shelf, name] if shelf.eq_ignore_ascii_case(SHARED) => Ok((BundleKind::Shared, name)),
            _ => Err(GenerationError::unreadable(
                "No folder is expected here.",
                "Put it in skills/ or shared/.",
            )),
        }
    }
}
