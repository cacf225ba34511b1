//! Rooms: a folder that a team shares, with its threads.
//!
//! A room is a row and a folder. It has no box or process of its own: the team's boxes all mount the tree that holds
//! it, and its git runs in the team's workbench.

mod bench;
mod error;
mod intents;
mod isolation;
mod making;
mod names;
mod removal;
mod renaming;
mod repositories;
mod source;
mod threads;

use std::sync::Arc;

use rowhouse_contract::ids::ChatId;
use rowhouse_store::{MemberRow, Reader, RoomRow};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::error::RoomError;
pub(crate) use self::intents::RoomIntent;
pub use self::isolation::{Isolation, IsolationError};
pub use self::making::NewRoom;
pub use self::repositories::{NewRepository, Repository};
#[cfg(feature = "fuzz")]
pub use self::threads::fuzz;
pub use self::threads::{ChangedFile, NewThread, Thread, ThreadDiff, ThreadMove};
use crate::access::{Caller, SeenRoom, sees_room};
use crate::{Control, Page, PageRequest, Result, Timestamp, audit};

/// They are part of every prompt in the room.
const INSTRUCTIONS_BYTES: usize = 16 << 10;

#[derive(Serialize, ToSchema)]
pub struct Room {
    id: String,
    slug: String,
    /// Its folder, in the workbench and in its agents' boxes.
    path: String,
    /// It has members and boxes of its own.
    isolated: bool,
    archived: bool,
    /// False for an admin outside an isolated room. `origin`, `instructions` and `threads` are then empty.
    readable: bool,
    /// Whether you may delete it.
    removable: bool,
    /// What it was cloned from.
    #[schema(required)]
    origin: Option<String>,
    /// Its agents are told this in every turn, in its threads too.
    instructions: String,
    /// How many it has.
    threads: u64,
    created_at: Timestamp,
}

/// An absent field keeps its value.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RoomChange {
    /// The folder moves with it.
    slug: Option<String>,
    /// At most 16 KiB.
    instructions: Option<String>,
    /// An archived room keeps its folder, and can only be read.
    archived: Option<bool>,
}

impl Control {
    /// By slug. An admin also gets the isolated rooms that they are not in.
    pub async fn rooms(&self, caller: &Caller, archived: bool, page: &PageRequest) -> Result<Page<Room>> {
        let (mut reader, all) = (self.store.read(), caller.admin().is_ok());
        let rows = reader.rooms(caller.member(), all, archived, page.after(), page.rows()).await?;
        let Page { items: rows, next_cursor } = page.cut(rows, |row| row.slug.clone());
        let mut items = Vec::new();
        for row in rows {
            items.push(view(&mut reader, caller, row).await?);
        }
        Ok(Page { items, next_cursor })
    }

    pub async fn room(&self, seen: &SeenRoom) -> Result<Room> {
        view(&mut self.store.read(), seen.caller(), seen.row().clone()).await
    }

    pub async fn change_room(self: &Arc<Self>, seen: &SeenRoom, change: RoomChange) -> Result<Room> {
        let (caller, me) = (seen.caller(), seen.caller().member());
        caller.role().require_work()?;
        let instructions = change.instructions.as_deref().map(checked_instructions).transpose()?;
        // First, as it is the one that can still be refused.
        if let Some(slug) = change.slug.filter(|slug| *slug != seen.row().slug) {
            self.rename_room(seen, names::label("slug", &slug)?).await?;
        }

        let mut writer = self.store.write().await?;
        let mut row = seen.again(&mut writer).await?.row().clone();
        if let Some(instructions) = instructions.filter(|text| *text != row.instructions) {
            if row.archived && change.archived != Some(false) {
                return Err(RoomError::Archived(row.slug).into());
            }
            row.instructions = instructions;
            audit::record(&mut writer, me, "room.instructions", &row.slug, "").await?;
            let notice = format!("{} changed the pinned instructions.", me.name);
            self.post_notice(&mut writer, &row.chat_id, &notice).await?;
        }
        if let Some(archived) = change.archived.filter(|archived| *archived != row.archived) {
            if archived {
                require_quiet(&mut writer, &row).await?;
            }
            row.archived = archived;
            let (action, did) =
                if archived { ("room.archive", "archived") } else { ("room.unarchive", "brought back") };
            audit::record(&mut writer, me, action, &row.slug, "").await?;
            self.post_notice(&mut writer, &row.chat_id, &format!("{} {did} the room.", me.name)).await?;
        }
        writer.put_room(&row).await?;
        let room = view(&mut writer, caller, row.clone()).await?;
        writer.commit().await?;
        if row.archived {
            self.end_servers_of(&row).await;
        }
        Ok(room)
    }
}

fn checked_instructions(text: &str) -> Result<String> {
    crate::instructions::checked("instructions", text, INSTRUCTIONS_BYTES)
}

/// Its own, and its threads'.
async fn chats_of(reader: &mut Reader, room: &RoomRow) -> Result<Vec<ChatId>> {
    let threads = reader.threads(&room.id).await?.into_iter();
    Ok(threads.map(|thread| thread.chat_id).chain([room.chat_id.clone()]).collect())
}

/// No agent is at work in the room, or in one of its threads.
async fn require_quiet(reader: &mut Reader, room: &RoomRow) -> Result<()> {
    for chat in chats_of(reader, room).await? {
        if reader.chat_is_busy(&chat).await? {
            return Err(RoomError::TurnRunning.into());
        }
    }
    Ok(())
}

/// Who ends a change: the member who began it, or after a crash Rowhouse itself.
#[derive(Clone, Copy)]
struct Doer<'a>(Option<&'a MemberRow>);

impl<'a> Doer<'a> {
    fn actor(self, room: &'a RoomRow) -> audit::Actor<'a> {
        self.0.map_or_else(|| audit::Actor::rowhouse(&room.org_id), audit::Actor::from)
    }

    fn name(self) -> &'a str {
        self.0.map_or("Someone", |member| member.name.as_str())
    }
}

async fn view(reader: &mut Reader, caller: &Caller, row: RoomRow) -> Result<Room> {
    let readable = sees_room(reader, caller.member(), &row).await?;
    Ok(Room {
        id: row.id.to_string(),
        path: row.path(),
        isolated: row.isolated,
        archived: row.archived,
        readable,
        removable: caller.may_remove_room(&row),
        threads: if readable { reader.count_threads(&row.id).await? } else { 0 },
        origin: row.origin.filter(|_| readable),
        instructions: if readable { row.instructions } else { String::new() },
        slug: row.slug,
        created_at: Timestamp(row.created_at),
    })
}
