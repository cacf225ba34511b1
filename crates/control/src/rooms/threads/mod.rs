//! Threads: a git worktree in a room's folder, on a branch of its own, with a side chat.

mod diff;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod moving;
mod worktree;

use std::sync::Arc;

use rowhouse_contract::ids::ThreadId;
use rowhouse_store::{Reader, RoomRow, ThreadRow};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::diff::{ChangedFile, ThreadDiff};
pub use self::moving::ThreadMove;
use super::bench::{CHECK_THREAD, REMOVE, stage};
use super::intents::{ThreadIntent, present_room};
use super::{RoomError, names, repositories};
use crate::access::{SeenRoom, SeenThread, WorkRoom};
use crate::edges::Lease;
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit, chats};

/// Of one room.
const THREADS: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct Thread {
    id: String,
    /// Its room's slug.
    room: String,
    name: String,
    /// Its folder, which is made when it is first needed.
    path: String,
    /// Null until then.
    #[schema(required)]
    branch: Option<String>,
    /// The folder of the repository that it is a branch of. Null for a clone of its own.
    #[schema(required)]
    repository: Option<String>,
    created_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewThread {
    /// 1 to 40 of a-z, 0-9 and single `-`. It also names the branch, with a number if that is taken.
    name: String,
    /// The folder of a clone in the room. By default, the room's own repository.
    repository: Option<String>,
}

impl Control {
    /// By name.
    pub async fn threads(&self, room: &SeenRoom, page: &PageRequest) -> Result<Page<Thread>> {
        Ok(page.slice(self.store.read().threads(room.id()).await?, |row| row.name.clone()).map(view))
    }

    pub fn thread(&self, seen: &SeenThread) -> Thread {
        view(seen.row().clone())
    }

    pub async fn add_thread(self: &Arc<Self>, room: &WorkRoom, new: NewThread) -> Result<Thread> {
        let me = room.caller().member();
        let name = names::label("name", &new.name)?;
        let repository = new.repository.unwrap_or_default();
        if !repository.is_empty() {
            names::folder("repository", &repository)?;
            if !self.all_repositories(room).await?.iter().any(|it| it.folder == repository) {
                return Err(RoomError::NoRepository(repositories::path(&room.path(), &repository)).into());
            }
        }

        let mut writer = self.store.write().await?;
        let room = room.again(&mut writer).await?.work()?;
        require_place(&mut writer, room.row(), &name).await?;
        let thread = ThreadRow {
            id: ThreadId::random(),
            room_id: room.id().clone(),
            room: room.row().slug.clone(),
            name,
            chat_id: chats::add(&mut writer, &me.team_id).await?,
            repository_room_id: Some(room.id().clone()),
            repository_room: Some(room.row().slug.clone()),
            repository,
            branch: None,
            base: None,
            created_by: Some(me.id.clone()),
            created_at: now(),
            intent: None,
            other_room_id: None,
        };
        writer.put_thread(&thread).await?;
        audit::record(&mut writer, me, "thread.create", &subject(room.row(), &thread), "").await?;
        let notice = format!("{} started the thread {}.", me.name, thread.name);
        self.post_notice(&mut writer, room.chat(), &notice).await?;
        writer.commit().await?;
        Ok(view(thread))
    }

    /// Its folder and its chat go, and its branch stays. Without `force`, no work may be lost.
    pub async fn remove_thread(self: &Arc<Self>, seen: &SeenThread, force: bool) -> Result<()> {
        let me = seen.room().caller().member();
        let (lock, seen) = self.take_thread(seen).await?;
        let (room, mut thread) = (seen.room().row(), seen.row().clone());
        let bench = self.bench(room).await?;
        if !force && thread.branch.is_some() {
            bench.run(CHECK_THREAD, &[&thread.path()]).await?;
        }

        let mut writer = lock.lease.write().await?;
        if !force && writer.chat_is_busy(&thread.chat_id).await? {
            return Err(RoomError::TurnRunning.into());
        }
        self.remove_chat(&mut writer, &thread.chat_id).await?;
        thread.intent = Some(ThreadIntent::Delete.to_string());
        writer.put_thread(&thread).await?;
        audit::record(&mut writer, me, "thread.delete", &subject(room, &thread), "").await?;
        let notice = format!("{} deleted the thread {}.", me.name, thread.name);
        self.post_notice(&mut writer, &room.chat_id, &notice).await?;
        writer.commit().await?;
        Box::pin(self.finish_thread_removal(&lock.lease, &thread)).await
    }

    pub(super) async fn finish_thread_removal(
        self: &Arc<Self>,
        lease: &Lease,
        thread: &ThreadRow,
    ) -> Result<()> {
        // If it was never made, what is at its path is somebody else's.
        if thread.branch.is_some() {
            let room = present_room(&mut self.store.read(), &thread.room_id).await?;
            self.remove_folder_of(&room, thread).await?;
        }
        let mut writer = lease.write().await?;
        writer.remove_thread(&thread.id).await?;
        Ok(writer.commit().await?)
    }

    async fn remove_folder_of(self: &Arc<Self>, room: &RoomRow, thread: &ThreadRow) -> Result<()> {
        let (path, stage) = (path_in(room, thread), stage(&thread.id));
        let repository = repository_path(thread).unwrap_or_default();
        self.bench(room).await?.run(REMOVE, &[&path, &stage, &repository, thread.id.as_str()]).await.map(drop)
    }
}

/// A thread that is on its way has its name in both rooms.
async fn require_place(reader: &mut Reader, room: &RoomRow, name: &str) -> Result<()> {
    let mut threads = reader.threads_tied_to(&room.id).await?;
    threads.retain(|it| it.room_id == room.id || it.other_room_id.as_ref() == Some(&room.id));
    if threads.iter().any(|it| it.name == name) {
        return Err(Error::NameTaken { what: "thread of that room", name: name.to_owned() });
    }
    if threads.len() >= THREADS {
        return Err(Error::TooMany { what: "threads in a room", limit: THREADS });
    }
    Ok(())
}

/// Where the thread is, was or will be, in that room.
fn path_in(room: &RoomRow, thread: &ThreadRow) -> String {
    format!("{}/threads/{}", room.path(), thread.name)
}

/// `None` for a clone of its own.
pub(super) fn repository_path(thread: &ThreadRow) -> Option<String> {
    let room = thread.repository_room.as_ref()?;
    Some(repositories::path(&format!("/rooms/{room}"), &thread.repository))
}

/// For the audit log, whose readers may be outside an isolated room.
fn subject(room: &RoomRow, thread: &ThreadRow) -> String {
    format!("{}/{}", room.slug, if room.isolated { thread.id.as_str() } else { &thread.name })
}

fn view(row: ThreadRow) -> Thread {
    // Until its original is removed, the row still names the repository that it has left.
    let has_left = ThreadIntent::of_thread(&row) == Some(ThreadIntent::Arrive);
    Thread {
        id: row.id.to_string(),
        path: row.path(),
        repository: repository_path(&row).filter(|_| !has_left),
        room: row.room,
        name: row.name,
        branch: row.branch,
        created_at: Timestamp(row.created_at),
    }
}
