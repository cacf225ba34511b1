//! Memory: Markdown notes that link to each other, and facts. Both are about names, and so form one graph.
//!
//! What people do with it is here, and what an agent does is in `tool`.

mod content;
mod error;
mod finding;
mod graph;
mod merging;
mod profile;
mod tool;
mod writing;

use rowhouse_store::{MemoryRow, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::content::Content;
pub use self::content::Fact;
pub(crate) use self::content::name_key;
pub use self::error::MemoryError;
pub use self::finding::{MemoryFilter, MemorySearch};
pub use self::graph::{GraphEdge, GraphNode, MemoryGraph};
pub(crate) use self::merging::NoteMerge;
use crate::access::{Caller, Reach, SeenMemory, Space, Whereabouts};
use crate::words::words;
use crate::{Control, Error, Result, Timestamp, audit};

const NOT_MOVED: &str = "moves nothing into or out of a room's memory: add a copy instead";

words! {
    /// Who a note or fact is for. `team` and `room` are shared.
    pub enum MemoryScope {
        Team = "team",
        Room = "room",
        Project = "project",
        Member = "member",
    }
}

impl MemoryScope {
    /// To stand before "memory".
    fn whose(self) -> &'static str {
        match self {
            Self::Team => "the team's",
            Self::Room => "the room's",
            Self::Project => "the project's",
            Self::Member => "your",
        }
    }
}

/// A note or a fact.
#[derive(Serialize, ToSchema)]
pub struct Memory {
    id: String,
    /// Of a fact, its three parts in a row.
    title: String,
    /// Markdown, in which `[[name]]` is a link. Empty for a fact.
    text: String,
    /// Null for a note.
    #[schema(required)]
    fact: Option<Fact>,
    scope: MemoryScope,
    /// The project's name.
    #[schema(required)]
    project: Option<String>,
    /// The member whose it is, or who shared it. Null once they are removed.
    #[schema(required)]
    author: Option<String>,
    /// The agent that made the last change. Null if a person did.
    #[schema(required)]
    agent: Option<String>,
    /// The last conversation that wrote it. Null if that is deleted, or is not yours.
    #[schema(required)]
    source: Option<MemorySource>,
    /// You may edit and delete it.
    editable: bool,
    /// You may move it to another scope.
    movable: bool,
    /// Counts its changes.
    revision: u64,
    created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct MemorySource {
    conversation: String,
    title: String,
}

/// A note, with a `title`, or a `fact`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMemory {
    /// The note `Profile` in your own scope is part of every prompt.
    title: Option<String>,
    /// At most 16 KiB.
    text: Option<String>,
    fact: Option<Fact>,
    /// By default `member`, or `project` or `room` if one is named.
    scope: Option<MemoryScope>,
    /// Its id or name.
    project: Option<String>,
    /// Its slug.
    room: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryChange {
    title: Option<String>,
    text: Option<String>,
    fact: Option<Fact>,
    /// Moves it there. `team` shares it.
    scope: Option<MemoryScope>,
    /// Moves it to the project with this id or name.
    project: Option<String>,
    /// The `revision` that you have seen. The change is refused if there is a later one.
    revision: Option<u64>,
}

impl Memory {
    fn new(row: MemoryRow, reach: &Reach) -> Self {
        let (editable, movable) = (reach.may_change(&row), reach.may_move(&row));
        let (fact, source) = (Content::of(&row).as_fact().cloned(), row.source_id.zip(row.source_title));
        Self {
            id: row.id.to_string(),
            title: row.title,
            text: row.body,
            fact,
            scope: MemoryScope::of(&row.scope),
            project: row.project,
            author: row.author,
            agent: row.agent,
            source: source.map(|(id, title)| MemorySource { conversation: id.to_string(), title }),
            editable,
            movable,
            revision: row.revision,
            created_at: Timestamp(row.created_at),
            updated_at: Timestamp(row.updated_at),
        }
    }
}

impl From<&SeenMemory> for Memory {
    fn from(seen: &SeenMemory) -> Self {
        Self::new(seen.row().clone(), seen.reach())
    }
}

impl Control {
    pub async fn add_memory(&self, caller: &Caller, new: NewMemory) -> Result<Memory> {
        let at = Whereabouts { scope: new.scope, project: new.project.as_deref(), room: new.room.as_deref() };
        let space = self.space(caller, at).await?;
        let content = match (new.title, new.text, new.fact) {
            (Some(title), text, None) => Content::note(&title, &text.unwrap_or_default())?,
            (None, None, Some(fact)) => Content::fact(&fact)?,
            _ => return Err(Error::invalid("title", "must be given for a note, or else `fact` alone")),
        };
        let mut writer = self.store.write().await?;
        let row = writing::put(&mut writer, &space, &content, None, None).await?;
        record_if_shared(&mut writer, &space, "memory.share", &row).await?;
        writer.commit().await?;
        Ok(Memory::new(row, &self.reach(caller, at).await?))
    }

    /// Edits it, moves it, or both.
    pub async fn change_memory(
        &self,
        caller: &Caller,
        seen: &SeenMemory,
        change: MemoryChange,
    ) -> Result<Memory> {
        caller.role().require_work()?;
        let target = match (change.scope, change.project.as_deref()) {
            (None, None) => None,
            (Some(MemoryScope::Room), _) => return Err(Error::invalid("scope", NOT_MOVED)),
            (scope, project) => Some(self.space(caller, Whereabouts { scope, project, room: None }).await?),
        };
        let mut writer = self.store.write().await?;
        let (before, from) = to_change(&mut writer, seen).await?;
        if change.revision.is_some_and(|revision| revision != before.revision) {
            return Err(MemoryError::ChangedMeanwhile.into());
        }
        let target = target.filter(|target| target.id() != from.id());
        if target.is_some() && from.room().is_some() {
            return Err(Error::invalid("scope", NOT_MOVED));
        }
        if target.is_some() && !seen.reach().may_move(&before) {
            return Err(Error::NeedsRole("whoever shared it"));
        }
        let content = change.applied_to(Content::of(&before))?;
        let row = writing::put(&mut writer, target.as_ref().unwrap_or(&from), &content, Some(&before), None)
            .await?;
        match &target {
            Some(to) => {
                record_if_shared(&mut writer, &from, "memory.unshare", &row).await?;
                record_if_shared(&mut writer, to, "memory.share", &row).await?;
            }
            None => record_if_shared(&mut writer, &from, "memory.change", &row).await?,
        }
        writer.commit().await?;
        Ok(Memory::new(row, seen.reach()))
    }

    pub async fn remove_memory(&self, seen: &SeenMemory) -> Result<()> {
        let mut writer = self.store.write().await?;
        let (row, space) = to_change(&mut writer, seen).await?;
        writing::remove(&mut writer, &space, &row).await?;
        record_if_shared(&mut writer, &space, "memory.remove", &row).await?;
        Ok(writer.commit().await?)
    }
}

impl MemoryChange {
    fn applied_to(self, content: Content) -> Result<Content> {
        match (content, self) {
            (Content::Note { title, text }, change @ Self { fact: None, .. }) => {
                Content::note(&change.title.unwrap_or(title), &change.text.unwrap_or(text))
            }
            (Content::Fact(old), Self { title: None, text: None, fact, .. }) => {
                Content::fact(&fact.unwrap_or(old))
            }
            (Content::Note { .. }, _) => Err(Error::invalid("fact", "does not go with a note")),
            (Content::Fact(_), _) => {
                Err(Error::invalid("fact", "is all that a fact has: no `title` or `text`"))
            }
        }
    }
}

/// Reads it again in the transaction, as it may have been moved out of the caller's sight since.
async fn to_change(writer: &mut Writer, seen: &SeenMemory) -> Result<(MemoryRow, Space)> {
    let row = writer.memory(seen.reach().sight(), seen.row().id.as_str()).await?;
    let row = row.ok_or(Error::NotFound("note or fact"))?;
    let space = seen.space_to_change(writer, &row).await?;
    Ok((row, space))
}

/// What the team has reaches everyone's agents, so who changed it is on record: by its id, as a title is content.
async fn record_if_shared(writer: &mut Writer, space: &Space, action: &str, row: &MemoryRow) -> Result<()> {
    if space.scope() != MemoryScope::Team {
        return Ok(());
    }
    let actor = space.writer();
    audit::record(writer, actor, action, row.id.as_str(), &format!("team {}", actor.team)).await
}
