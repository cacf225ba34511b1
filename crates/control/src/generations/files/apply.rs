//! From files and folders to the items that they want.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rowhouse_library::Files;
use rowhouse_store::generations::TeamName;
use rowhouse_store::objects::Owner;
use serde::Deserialize;
use utoipa::ToSchema;

use super::layout::Located;
use super::{ConfigFile, ConfigFolder, Source, reading};
use crate::access::Admin;
use crate::generations::diff::Zips;
use crate::generations::item::{Facts, Item, Named, Place, Spec};
use crate::generations::reconcile::{ConfigOutcome, Goal, Purpose, Wanted};
use crate::generations::{GenerationError, Part};
use crate::library::{Archive, BundleSpec, Packed, of_folder, packing};
use crate::slots::LIBRARY_TRANSFERS;
use crate::{Control, Error, Result, fields};

/// A request, with room for the largest skill in base64.
pub const APPLY_BYTES: usize = 64 << 20;

const FILE_BYTES: usize = 1 << 20;
const NOTE_CHARS: usize = 200;

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFiles {
    files: Vec<ConfigFile>,
    folders: Vec<ConfigFolder>,
    /// For the history, such as a commit's id and subject.
    note: String,
    /// Say what it would do, and change nothing.
    preview: bool,
    /// The `generation` of the preview. If the configuration has changed since, nothing is done.
    expect: Option<u64>,
    /// Only the team in which you act. An admin never gets more.
    team_only: bool,
    /// Remove what the files lack, from the org and the teams that have a file among them.
    prune: bool,
    /// With `prune`, also agents that members have used, with their homes and conversations.
    delete_used_agents: bool,
    /// Go on even if a notice has the kind `lost`: a key, a connector's boxes or the like would go for good.
    accept_losses: bool,
}

impl Control {
    pub async fn apply_config(&self, admin: &Admin, request: ConfigFiles) -> Result<ConfigOutcome> {
        let _slot = self.slots.take(&admin.member().id, LIBRARY_TRANSFERS)?;
        let mut stored = Vec::new();
        let outcome = self.apply_storing(admin, request, &mut stored).await;
        // A commit whose answer was lost may still land. The next transaction waits for that, and a read does not.
        if outcome.is_err() && !stored.is_empty() && self.store.write().await.is_err() {
            return outcome;
        }
        for archive in stored {
            self.drop_archive(&archive.owner, &archive.hash).await;
        }
        outcome
    }

    /// `stored` gets the archives that it stores, whether or not a generation comes to need them.
    async fn apply_storing(
        &self,
        admin: &Admin,
        request: ConfigFiles,
        stored: &mut Vec<Archive>,
    ) -> Result<ConfigOutcome> {
        let ConfigFiles {
            files,
            folders,
            note,
            preview,
            expect,
            team_only,
            prune,
            delete_used_agents,
            accept_losses,
        } = request;
        let part = Part::of(admin, team_only);
        let mut goal = Goal {
            purpose: Purpose::Apply,
            note: fields::line("note", &note, NOTE_CHARS)?,
            wanted: Vec::new(),
            covered: BTreeSet::new(),
            zips: Zips::new(),
            prune,
            delete_used_agents,
            accept_losses,
            expect,
            preview,
        };
        let teams = self.store.read().team_names(part.org()).await?;
        for ConfigFile { path, text } in files {
            let located = Located::of(&path);
            let place = place(&part, &teams, &located).and_then(|place| {
                located.require_file(&place)?;
                fields::at_most("file", text.len(), FILE_BYTES).map(|()| place)
            });
            let place = place.map_err(|error| GenerationError::at(path.clone(), error))?;
            if place.agent.is_none() {
                goal.covered.insert(place.team_id().to_owned());
            }
            let read = packing(move || {
                let item = |spec| Item { place: place.clone(), spec, facts: Facts::default() };
                let specs = reading::read(&path, &text, &place)?.into_iter();
                Ok(specs
                    .map(|(spec, source)| Wanted { item: item(spec), source: Some(source) })
                    .collect::<Vec<_>>())
            });
            goal.wanted.extend(read.await?);
        }
        for folder in folders {
            let path = folder.path.clone();
            let item = self.folder_item(&part, &teams, folder, &mut goal).await;
            let item = item.map_err(|error| GenerationError::at(path.clone(), error))?;
            stored.extend(item.facts.archive.clone().filter(|_| !preview));
            goal.wanted.push(Wanted { item, source: Some(Source::folder(&path)) });
        }
        require_each_once(&goal.wanted)?;

        admin.confirm().await?;
        let sealing = self.sealing().await?;
        self.reconcile(&part, sealing.write().await?, goal).await
    }

    async fn folder_item(
        &self,
        part: &Part<'_>,
        teams: &[TeamName],
        folder: ConfigFolder,
        goal: &mut Goal,
    ) -> Result<Item> {
        let located = Located::of(&folder.path);
        let (place, (kind, called)) = (place(part, teams, &located)?, located.bundle()?);
        let mut spec = BundleSpec { kind, name: rowhouse_library::name(called)?, digest: folder.digest };
        let Some(zip) = folder.zip else {
            return Ok(Item { place, spec: Spec::Bundle(spec), facts: Facts::default() });
        };
        let name = spec.name.clone();
        let packed = packing(move || {
            let zip = BASE64_STANDARD.decode(zip).map_err(|_| Error::invalid("zip", "must be in base64"))?;
            let bundle = of_folder(kind, &name, Files::from_zip(&zip)?)?;
            if bundle.name != name {
                let cause = format!("Its `SKILL.md` names it `{}`, and its folder `{name}`.", bundle.name);
                return Err(GenerationError::unreadable(cause, "Give both the same name."));
            }
            Packed::new(kind, name, bundle.description, &bundle.files)
        });
        let packed = packed.await?;
        let team = teams.iter().find(|team| team.id.as_str() == place.team_id());
        let owner = team.map_or_else(|| Owner::from(part.org()), |team| Owner::from(&team.id));
        let hash = if goal.preview { String::new() } else { self.put_archive(&owner, &packed).await? };
        packed.digest().clone_into(&mut spec.digest);
        goal.zips.insert(spec.digest.clone(), packed.zip().clone());
        let facts = Facts { archive: Some(packed.archive(&owner, hash)), ..Facts::default() };
        Ok(Item { place, spec: Spec::Bundle(spec), facts })
    }
}

fn place(part: &Part<'_>, teams: &[TeamName], located: &Located<'_>) -> Result<Place> {
    if !part.is_whole && located.team.as_ref() != Some(&part.admin.member().team) {
        return Err(GenerationError::OutsidePart.into());
    }
    let Some(name) = &located.team else { return Ok(Place::default()) };
    let unknown = || {
        GenerationError::unreadable(
            format!("There is no team `{name}`."),
            "Add the team first, or rename its folder.",
        )
    };
    let team = teams.iter().find(|team| team.name == *name).ok_or_else(unknown)?;
    // Files know an agent only by its name. No id has a slash.
    let agent = located.agent.clone().map(|agent| Named { id: format!("{name}/{agent}"), name: agent });
    Ok(Place { team: Some(Named { id: team.id.to_string(), name: team.name.clone() }), agent })
}

/// And that an agent which anything is for is among them.
fn require_each_once(wanted: &[Wanted]) -> Result<()> {
    let place = |wanted: &Wanted| wanted.source.as_ref().map(Source::place).unwrap_or_default();
    let mut seen = BTreeMap::new();
    for next in wanted {
        if let Some(first) = seen.insert(next.item.key(), next) {
            let cause = format!("The {} is already at {}.", next.item.title(), place(first));
            return Err(GenerationError::at(
                place(next),
                GenerationError::unreadable(cause, "Remove one of the two."),
            ));
        }
    }
    let agent = |wanted: &Wanted| wanted.item.place.agent.as_ref().map(|agent| agent.id.clone());
    let defined: BTreeSet<_> =
        wanted.iter().filter(|it| matches!(it.item.spec, Spec::Agent(_))).map(agent).collect();
    match wanted.iter().find(|it| agent(it).is_some() && !defined.contains(&agent(it))) {
        Some(stray) => {
            let cause = format!("Nothing defines the {}.", stray.item.place.label());
            let remedy = "Give its folder an agent.toml with a table `[agent]`.";
            Err(GenerationError::at(place(stray), GenerationError::unreadable(cause, remedy)))
        }
        None => Ok(()),
    }
}
