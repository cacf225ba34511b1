//! Skills and shared files. One skill, or one folder of shared files, is a bundle.
//!
//! A bundle's files never change. Other files under its name make a new bundle with a new id, so whoever accepts a
//! draft by its id accepts exactly what they have read.

mod archives;
mod error;
mod index;
mod scratch;
mod spec;
mod stocking;
mod tool;
mod upload;
mod view;

use std::collections::BTreeMap;

use rowhouse_library::{SHARED, SKILLS};
use rowhouse_store::{BundleRow, Reader, Whose, Writer};

pub(crate) use self::archives::{Packed, packing, zipped};
pub use self::error::LibraryError;
pub(crate) use self::spec::{Archive, BundleSpec};
pub use self::spec::{digest, of_folder};
pub(crate) use self::stocking::Stocking;
pub use self::upload::BundleUpload;
pub use self::view::{Bundle, BundleContents, BundleFile, BundleFilter};
use crate::access::{Caller, EditableScope};
use crate::scopes::Scope;
use crate::words::words;
use crate::{Control, Error, Page, PageRequest, Result, audit};

/// What one scope may hold, drafts aside. A box gets a copy of what four scopes hold.
const BUNDLES_PER_SCOPE: usize = 100;
const FILES_PER_SCOPE: usize = 5000;
const BYTES_PER_SCOPE: usize = 128 << 20;

/// The drafts that wait for one member.
const DRAFTS: usize = 20;

words! {
    /// A skill, or a folder of shared files.
    pub enum BundleKind {
        Skill = "skill",
        Shared = "shared",
    }
}

impl Control {
    /// Those that apply to the caller with any agent, and the caller's drafts, by name.
    pub async fn bundles(
        &self,
        caller: &Caller,
        filter: BundleFilter,
        page: &PageRequest,
    ) -> Result<Page<Bundle>> {
        let mut all = visible(&mut self.store.read(), caller).await?;
        all.retain(|row| filter.kind.is_none_or(|kind| row.kind == kind.name()));
        let key = |row: &&BundleRow| format!("{} {} {}", row.name, Scope::of(&row.scope) as u8, row.id);
        Ok(page.slice(all.iter().collect(), key).map(|row| Bundle::of(row, &all, caller)))
    }

    /// Makes a draft one of its member's skills, in the place of any that they have of that name.
    pub async fn accept_draft(&self, caller: &Caller, id: &str) -> Result<Bundle> {
        let mut writer = self.store.write().await?;
        let mut row = find(&visible(&mut writer, caller).await?, id)?.clone();
        if !row.draft {
            return Err(LibraryError::NoDraft.into());
        }
        let target = self.editable_scope(caller, Some(Scope::Member), None).await?;
        writer.remove_bundle(&row.id).await?;
        row.draft = false;
        let replaced = enter(&mut writer, &target, &row).await?;
        let all = visible(&mut writer, caller).await?;
        writer.commit().await?;
        self.delete_archives(replaced.as_slice()).await;
        Ok(Bundle::of(&row, &all, caller))
    }

    pub async fn remove_bundle(&self, caller: &Caller, id: &str) -> Result<()> {
        let row = find(&visible(&mut self.store.read(), caller).await?, id)?.clone();
        let target = self.editable_scope(caller, Some(Scope::of(&row.scope)), row.agent.as_deref()).await?;
        let mut writer = self.store.write().await?;
        writer.remove_bundle(&row.id).await?;
        record(&mut writer, &target, "remove", &row).await?;
        writer.commit().await?;
        self.delete_archives(&[row]).await;
        Ok(())
    }

    /// What a member's box with that agent has, by folder. Of bundles with one name, the narrowest scope's counts.
    async fn library_of(&self, whose: &Whose<'_>) -> Result<BTreeMap<String, BundleRow>> {
        let mut rows = self.store.read().bundles(whose).await?;
        rows.retain(|row| !row.draft);
        rows.sort_by_key(|row| Scope::of(&row.scope));
        let mut library = BTreeMap::new();
        library.extend(rows.into_iter().map(|row| (folder(&row), row)));
        Ok(library)
    }
}

async fn visible(reader: &mut Reader, caller: &Caller) -> Result<Vec<BundleRow>> {
    Ok(reader.bundles(&Whose::with_every_agent(caller.member())).await?)
}

fn find<'a>(visible: &'a [BundleRow], id: &str) -> Result<&'a BundleRow> {
    visible.iter().find(|row| row.id.as_str() == id).ok_or(Error::NotFound("skill or shared folder"))
}

/// Within a box's library.
fn folder(row: &BundleRow) -> String {
    match BundleKind::of(&row.kind) {
        BundleKind::Skill => format!("{SKILLS}/{}", row.name),
        BundleKind::Shared => format!("{SHARED}/{}", row.name),
    }
}

/// Adds the row if its scope has room, and gives the one whose place it takes.
pub(crate) async fn enter(
    writer: &mut Writer,
    target: &EditableScope,
    row: &BundleRow,
) -> Result<Option<BundleRow>> {
    let mut others = writer.bundles(&Whose::with_every_agent(target.holder())).await?;
    others.retain(|other| other.scope_id == row.scope_id && other.draft == row.draft);
    let replaced = others.extract_if(.., |other| other.kind == row.kind && other.name == row.name).next();
    let total = |part: fn(&BundleRow) -> usize| others.iter().chain([row]).map(part).sum::<usize>();
    if row.draft && others.len() >= DRAFTS {
        return Err(LibraryError::TooManyDrafts.into());
    }
    if others.len() >= BUNDLES_PER_SCOPE
        || total(|row| row.file_count) > FILES_PER_SCOPE
        || total(|row| row.size) > BYTES_PER_SCOPE
    {
        return Err(LibraryError::ScopeFull.into());
    }
    if let Some(replaced) = &replaced {
        writer.remove_bundle(&replaced.id).await?;
    }
    target.ensure(writer).await?;
    writer.add_bundle(row).await?;
    record(writer, target, if replaced.is_some() { "replace" } else { "add" }, row).await?;
    Ok(replaced)
}

/// Admins read the log, and even the names of a member's own are no business of theirs.
async fn record(writer: &mut Writer, target: &EditableScope, change: &str, row: &BundleRow) -> Result<()> {
    if target.scope() == Scope::Member {
        return Ok(());
    }
    let detail = format!("for {}, files: {}, bytes: {}", target.label(), row.file_count, row.size);
    audit::record(writer, target.actor(), &format!("{}.{change}", row.kind), &row.name, &detail).await
}
