//! Bundles as the API shows them.

use bytes::Bytes;
use rowhouse_library::{DRAFT_BYTES, Files, PLACE, SKILL_FILE};
use rowhouse_store::BundleRow;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::archives::zipped;
use super::{BundleKind, find, folder, visible};
use crate::access::Caller;
use crate::scopes::Scope;
use crate::slots::LIBRARY_TRANSFERS;
use crate::{Control, Result, Timestamp};

/// The text that is shown of one bundle's files. It has room for all of a draft.
const SHOWN_BYTES: usize = 2 * DRAFT_BYTES;

/// A skill, or a folder of shared files.
#[derive(Serialize, ToSchema)]
pub struct Bundle {
    /// Another whenever the files are.
    id: String,
    kind: BundleKind,
    name: String,
    /// Empty for shared files.
    description: String,
    scope: Scope,
    #[schema(required)]
    agent: Option<String>,
    /// Where a box has it.
    path: String,
    /// An agent wrote it. It is in no prompt and no box until you accept it.
    draft: bool,
    /// The scopes whose bundles of this name it takes the place of, or would if it were accepted.
    overrides: Vec<Scope>,
    /// The scopes whose bundles of this name take its place for you. An agent's does so only with that agent.
    overridden_by: Vec<Scope>,
    file_count: usize,
    /// Of its files, in bytes.
    size: usize,
    editable: bool,
    /// The member's name at the time, or that of the agent that drafted it.
    created_by: String,
    created_at: Timestamp,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BundleFilter {
    /// Both by default.
    #[param(inline, nullable = false)]
    pub(super) kind: Option<BundleKind>,
}

#[derive(Serialize, ToSchema)]
pub struct BundleContents {
    bundle: Bundle,
    /// By path, after a `SKILL.md`.
    files: Vec<BundleFile>,
}

#[derive(Serialize, ToSchema)]
pub struct BundleFile {
    path: String,
    size: usize,
    executable: bool,
    /// Null if it is not UTF-8, or would take the texts past 512 KiB. A draft's is never null.
    #[schema(required)]
    text: Option<String>,
}

impl Bundle {
    /// `visible` is all that the caller may see.
    pub(super) fn of(row: &BundleRow, visible: &[BundleRow], caller: &Caller) -> Self {
        let scope = Scope::of(&row.scope);
        let is_rival = |other: &&BundleRow| !other.draft && other.kind == row.kind && other.name == row.name;
        let rivals: Vec<Scope> =
            visible.iter().filter(is_rival).map(|other| Scope::of(&other.scope)).collect();
        let rivals = Scope::ALL.into_iter().filter(|scope| rivals.contains(scope));
        let (overrides, mut overridden_by): (Vec<_>, Vec<_>) =
            rivals.partition(|rival| row.draft || *rival < scope);
        overridden_by.retain(|rival| *rival != scope);
        Self {
            id: row.id.to_string(),
            kind: BundleKind::of(&row.kind),
            name: row.name.clone(),
            description: row.description.clone(),
            scope,
            agent: row.agent.clone(),
            path: format!("{PLACE}/{}", folder(row)),
            draft: row.draft,
            overrides,
            overridden_by,
            file_count: row.file_count,
            size: row.size,
            editable: scope.is_editable_by(caller),
            created_by: row.created_by.clone(),
            created_at: Timestamp(row.created_at),
        }
    }
}

impl Control {
    pub async fn bundle(&self, caller: &Caller, id: &str) -> Result<BundleContents> {
        let all = visible(&mut self.store.read(), caller).await?;
        let row = find(&all, id)?;
        let _slot = self.slots.take(&caller.member().id, LIBRARY_TRANSFERS)?;
        let files = self.with_files(row, |files| Ok(shown(files))).await?;
        Ok(BundleContents { bundle: Bundle::of(row, &all, caller), files })
    }

    /// Gives its name too.
    pub async fn bundle_zip(&self, caller: &Caller, id: &str) -> Result<(String, Bytes)> {
        let row = find(&visible(&mut self.store.read(), caller).await?, id)?.clone();
        let _slot = self.slots.take(&caller.member().id, LIBRARY_TRANSFERS)?;
        // Packed anew: a copy of the object itself, uploaded by its owner, would be that very object.
        let zip = self.with_files(&row, |files| zipped(files, "")).await?;
        Ok((row.name, zip))
    }
}

fn shown(files: &Files) -> Vec<BundleFile> {
    let (mut files, mut room) = (files.iter().collect::<Vec<_>>(), SHOWN_BYTES);
    files.sort_by_key(|(path, _)| *path != SKILL_FILE);
    let shown = files.into_iter().map(|(path, file)| {
        let text = str::from_utf8(&file.bytes).ok().filter(|text| text.len() <= room);
        room -= text.map_or(0, str::len);
        let (size, executable) = (file.bytes.len(), file.executable);
        BundleFile { path: path.to_owned(), size, executable, text: text.map(str::to_owned) }
    });
    shown.collect()
}
