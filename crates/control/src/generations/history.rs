//! The list of generations, and what each one changed.

use std::collections::BTreeMap;

use rowhouse_store::AgentRow;
use rowhouse_store::generations::{GenerationRow, Mark, VersionRow};
use serde::Serialize;
use utoipa::ToSchema;

use super::diff::{ChangeKind, ConfigChange, Zips};
use super::item::{Items, Spec};
use super::{Part, PartQuery};
use crate::access::Admin;
use crate::agents::AgentSpec;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp};

/// The changes that a list names for one generation.
const NAMED_CHANGES: usize = 3;

#[derive(Serialize, ToSchema)]
pub struct Generation {
    number: u64,
    /// The member's name at the time.
    author: String,
    /// As in the audit log.
    action: String,
    /// What a rollback went back to, or what was said of applied files.
    note: String,
    /// Its first few changes.
    summary: Vec<String>,
    change_count: usize,
    created_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct GenerationDiff {
    generation: Generation,
    changes: Vec<ConfigChange>,
}

impl Control {
    /// Those that changed the caller's part, newest first.
    pub async fn generations(
        &self,
        admin: &Admin,
        query: &PartQuery,
        page: &PageRequest,
    ) -> Result<Page<Generation>> {
        let (part, mut reader) = (Part::of(admin, query.team_only), self.store.read());
        let before = page.parsed_cursor()?.unwrap_or(u64::MAX);
        let rows = reader.generations(part.org(), part.team(), before, page.rows()).await?;
        let page = page.cut(rows, |row| row.number.to_string());
        let [first, last] =
            [page.items.last(), page.items.first()].map(|row| row.map_or(0, |row| row.number));
        let marks = reader.marks_changed(part.org(), part.team(), first, last).await?;
        Ok(page.map(|row| view(row, &marks)))
    }

    pub async fn generation(&self, admin: &Admin, query: &PartQuery, number: &str) -> Result<GenerationDiff> {
        let (part, mut reader) = (Part::of(admin, query.team_only), self.store.read());
        let row =
            reader.generation(part.org(), parsed(number)?).await?.ok_or(Error::NotFound("generation"))?;
        let marks = reader.marks_changed(part.org(), part.team(), row.number, row.number).await?;
        if marks.is_empty() && !part.is_whole {
            return Err(Error::NotFound("generation"));
        }
        let versions = reader.versions_changed(part.org(), part.team(), row.number).await?;
        let (after, before): (Vec<_>, Vec<_>) = versions.into_iter().partition(|it| it.since == row.number);
        let changes = self.config_changes(items_of(before)?, items_of(after)?, &Zips::new()).await?;
        Ok(GenerationDiff { generation: view(row, &marks), changes })
    }

    /// The definition that one of the admin's team's agents had then.
    pub(crate) async fn agent_in_generation(
        &self,
        admin: &Admin,
        agent: &AgentRow,
        number: u64,
    ) -> Result<AgentSpec> {
        let (part, mut reader) = (Part::of(admin, true), self.store.read());
        reader.generation(part.org(), number).await?.ok_or(Error::NotFound("generation"))?;
        let mut items = items_of(reader.versions_at(part.org(), part.team(), number).await?)?.into_values();
        let found = items.find_map(|item| match (item.spec, item.place.agent) {
            (Spec::Agent(spec), Some(named)) if named.id == agent.id.as_str() => Some(spec),
            _ => None,
        });
        found.ok_or_else(|| Error::invalid("generation", "must be one in which the agent existed"))
    }
}

pub(super) fn parsed(number: &str) -> Result<u64> {
    number.parse().map_err(|_| Error::NotFound("generation"))
}

pub(super) fn items_of(versions: Vec<VersionRow>) -> Result<Items> {
    versions.into_iter().map(|version| Ok((version.item, serde_json::from_str(&version.body)?))).collect()
}

fn view(row: GenerationRow, marks: &[Mark]) -> Generation {
    let GenerationRow { number, at, author, action, note } = row;
    let mut changes = BTreeMap::new();
    for mark in marks.iter().filter(|mark| mark.ended == Some(number)) {
        changes.insert(&mark.item, (&mark.title, ChangeKind::Removed));
    }
    for mark in marks.iter().filter(|mark| mark.since == number) {
        let kind = if changes.contains_key(&mark.item) { ChangeKind::Changed } else { ChangeKind::Added };
        changes.insert(&mark.item, (&mark.title, kind));
    }
    let mut changes: Vec<_> = changes.into_values().collect();
    changes.sort_by_key(|(title, _)| *title);
    let summary =
        changes.iter().take(NAMED_CHANGES).map(|(title, kind)| format!("{} {title}", kind.word())).collect();
    Generation {
        number,
        author,
        action,
        note,
        summary,
        change_count: changes.len(),
        created_at: Timestamp(at),
    }
}
