//! The configuration as a folder of files, to be kept in git.

mod apply;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod layout;
mod reading;
mod slips;

use std::collections::BTreeMap;

use bytes::Bytes;
use rowhouse_library::Files;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use self::apply::{APPLY_BYTES, ConfigFiles};
pub(super) use self::reading::Source;
use super::item::{Item, Named, Place, Spec};
use super::reconcile::items;
use super::snapshot::snapshot;
use super::{Part, PartQuery};
use crate::access::Admin;
use crate::library::{packing, zipped};
use crate::slots::LIBRARY_TRANSFERS;
use crate::{Control, Error, Result};

const NOTHING: &str = "# Nothing is set here.\n";

#[derive(Serialize, ToSchema)]
pub struct ConfigExport {
    /// The id of the org or of the team that this is all of.
    part: String,
    /// That team's name. Null for the whole org.
    #[schema(required)]
    team: Option<String>,
    /// The newest generation that changed it.
    generation: u64,
    files: Vec<ConfigFile>,
    folders: Vec<ConfigFolder>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ConfigFile {
    /// `org.toml`, `teams/TEAM/team.toml` or `teams/TEAM/agents/AGENT/agent.toml`.
    path: String,
    text: String,
}

/// A skill or a shared folder.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ConfigFolder {
    /// `skills/NAME` or `shared/NAME`, beside a file.
    path: String,
    /// Of its files.
    digest: String,
    /// In base64. An export has none, and it need not be sent if the server has that digest at that path.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    zip: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FolderQuery {
    /// As the export has it.
    path: String,
}

impl Control {
    /// Without what is temporary, which files would bring back each time that they are applied.
    pub async fn export_config(&self, admin: &Admin, query: &PartQuery) -> Result<ConfigExport> {
        // In a transaction, so that it is one generation's.
        let (part, mut writer) = (Part::of(admin, query.team_only), self.store.write().await?);
        let generation = writer.newest_generation(part.org(), part.team()).await?;
        let teams = writer.team_names(part.org()).await?;
        let mut items: Vec<_> = items(&mut writer, &part).await?.into_values().collect();
        drop(writer);
        items.retain(|item| !item.facts.is_temporary());
        items.sort_by_cached_key(Item::order);

        // Even a scope that has nothing gets a file, which says so.
        let teams = teams.into_iter().map(|team| Some(Named { id: team.id.to_string(), name: team.name }));
        let places =
            teams.chain([None]).map(|team| Place { team, agent: None }).filter(|place| part.has(place));
        let mut files: BTreeMap<_, _> = places.map(|place| (layout::file_of(&place), Vec::new())).collect();
        let mut folders = Vec::new();
        for Item { place, spec, .. } in items {
            match spec {
                Spec::Bundle(it) => {
                    folders.push(ConfigFolder {
                        path: layout::folder_of(&place, &it),
                        digest: it.digest,
                        zip: None,
                    });
                }
                _ => files.entry(layout::file_of(&place)).or_default().push(spec.toml()),
            }
        }
        Ok(ConfigExport {
            part: if part.is_whole { part.org().to_string() } else { part.team().to_owned() },
            team: (!part.is_whole).then(|| admin.member().team.clone()),
            generation,
            files: files
                .into_iter()
                .map(|(path, tables)| ConfigFile {
                    path,
                    text: if tables.is_empty() { NOTHING.into() } else { tables.join("\n") },
                })
                .collect(),
            folders,
        })
    }

    pub async fn config_folder(&self, admin: &Admin, query: &FolderQuery) -> Result<Bytes> {
        let (part, _slot) = (Part::of(admin, false), self.slots.take(&admin.member().id, LIBRARY_TRANSFERS)?);
        let found = snapshot(&mut self.store.read(), part.org()).await?.into_values().find(|item| {
            let is_there =
                matches!(&item.spec, Spec::Bundle(it) if layout::folder_of(&item.place, it) == query.path);
            is_there && part.has(&item.place)
        });
        let archive =
            found.and_then(|item| item.facts.archive).ok_or(Error::NotFound("skill or shared folder"))?;
        let zip = self.stored_zip(&archive.owner, &archive.hash).await?;
        packing(move || zipped(&Files::from_zip(&zip)?, "")).await
    }
}
