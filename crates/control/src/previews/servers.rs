//! A preview's server in its box. All that the guest says of it is only the box's word.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::{BoxId, PreviewId};
use rowhouse_contract::proto::{
    DevServerListQuestion, DevServerLogQuestion, DevServerRef, DevServerSpec, DevServerStart, DevServerState,
};
use rowhouse_store::RoomRow;
use serde::Serialize;
use tokio::time::timeout;
use tonic::{Response, Status};
use utoipa::ToSchema;

use super::PreviewError;
use crate::access::{OpenPreview, PlaceKind};
use crate::boxes::{HeldBox, Progress, workbench_id};
use crate::quotas::Need;
use crate::slots::{PREVIEW_CONNECTIONS, Slot};
use crate::{Control, Error, Result};

/// How long a start waits for the server to listen. It goes on starting afterwards.
const LISTEN_WAIT: Duration = Duration::from_secs(20);

/// How long the guest of a box that is not held gets to answer. Ending a server takes up to six seconds.
const ANSWER_WAIT: Duration = Duration::from_secs(15);

#[derive(Default, Serialize, ToSchema)]
pub struct PreviewLog {
    /// Its stdout and stderr, without terminal escapes. The last 128 KiB are kept, until the box stops.
    pub(super) text: String,
    /// As `after`, it asks for only what has come since.
    end: u64,
}

impl Control {
    /// Starts its box and its server, and waits for that to listen or end.
    pub(super) async fn run_preview(self: &Arc<Self>, preview: &OpenPreview) -> Result<()> {
        let (held, _slot) = self.hold_for_preview(preview).await?;
        if preview.row().command.is_none() {
            // Its name may have been a server's.
            self.end_server(preview.place().entry().id(), &preview.row().id).await?;
        }
        match (self.server_of(preview, &held, true).await?.port, &preview.row().command) {
            (Some(port), None) => held.dial(port_number(port)?).await.map(drop).map_err(not_started),
            _ => Ok(()),
        }
    }

    pub(super) async fn hold_for_preview(self: &Arc<Self>, preview: &OpenPreview) -> Result<(HeldBox, Slot)> {
        let entry = preview.place().entry();
        let slot = self.slots.take(&entry.caller().member().id, PREVIEW_CONNECTIONS)?;
        self.check_room(entry, Need::Command).await?;
        Ok((self.hold(entry, Progress::default()).await?, slot))
    }

    /// Has the guest run it, unless it does so already. Only with `revive` is one that has ended started again.
    pub(super) async fn server_of(
        &self,
        preview: &OpenPreview,
        held: &HeldBox,
        revive: bool,
    ) -> Result<DevServerState> {
        let (place, row) = (preview.place(), preview.row());
        let Some(command) = row.command.clone() else {
            return Ok(DevServerState { id: row.id.to_string(), port: row.port, exit_code: None });
        };
        let person = self.exec_start(place.entry()).await?;
        let spec = DevServerSpec {
            command,
            directory: row.directory.clone(),
            port: row.port,
            ..DevServerSpec::default()
        };
        let spec = match place.kind() {
            // It is the same server whoever opens it, so it has nobody's home or name.
            PlaceKind::Room(room) => {
                DevServerSpec { directory: format!("{}/{}", room.path(), row.directory), ..spec }
            }
            PlaceKind::OwnBox(_) => spec,
            PlaceKind::Editor(_) => {
                DevServerSpec { home: person.home, environment: person.environment, ..spec }
            }
        };
        let start = DevServerStart {
            id: row.id.to_string(),
            spec: Some(spec),
            settings: person.settings,
            revive,
            wait_millis: LISTEN_WAIT.as_millis() as u32,
        };
        let answer = held.promptly(held.guest.dev_servers().start(held.guest.request(start))).await?;
        Ok(held.explained(answer).await.map_err(not_started)?.into_inner())
    }

    /// By their previews' ids. `None` if the box is stopped or hibernates.
    pub(super) async fn servers_in(&self, id: &BoxId) -> Result<Option<HashMap<String, DevServerState>>> {
        let Some(guest) = self.guest_if_running(id).await? else { return Ok(None) };
        let mut servers = guest.dev_servers();
        let list = answered(servers.list(guest.request(DevServerListQuestion {})));
        // A box that is just stopping is no reason to fail a list.
        let list = self.unless_asleep(id, list).await.and_then(Result::ok);
        Ok(list.map(|list| list.servers.into_iter().map(|server| (server.id.clone(), server)).collect()))
    }

    pub(super) async fn end_server(&self, id: &BoxId, preview: &PreviewId) -> Result<()> {
        let Some(guest) = self.guest_unless_stopped(id).await? else { return Ok(()) };
        answered(guest.dev_servers().stop(guest.request(DevServerRef { id: preview.to_string() })))
            .await
            .map(drop)
    }

    /// For a room that is archived or is being deleted. What is missed ends when the workbench next stops.
    pub(crate) async fn end_servers_of(&self, room: &RoomRow) {
        let workbench = workbench_id(&room.org_id, &room.team_id, &room.holder());
        let end_all = async {
            for row in self.store.read().previews_of_room(&room.id).await? {
                self.end_server(&workbench, &row.id).await?;
            }
            Ok::<_, Error>(())
        };
        end_all.await.unwrap_or_else(|error| tracing::warn!(%error, "a room's previews run on"));
    }

    /// It wakes no box.
    pub async fn preview_log(&self, preview: &OpenPreview, after: u64) -> Result<PreviewLog> {
        let id = preview.place().entry().id();
        let nothing_new = PreviewLog { text: String::new(), end: after };
        let Some(guest) = self.guest_if_running(id).await? else {
            let is_stopped = self.inspect(vec![id.to_string()]).await?.is_empty();
            return Ok(if is_stopped { PreviewLog::default() } else { nothing_new });
        };
        let question = DevServerLogQuestion { id: preview.row().id.to_string(), after };
        let mut servers = guest.dev_servers();
        let log = answered(servers.read_log(guest.request(question)));
        let Some(log) = self.unless_asleep(id, log).await.transpose()? else { return Ok(nothing_new) };
        Ok(PreviewLog { text: plain(&String::from_utf8_lossy(&log.output)), end: log.end })
    }
}

async fn answered<T>(call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T> {
    timeout(ANSWER_WAIT, call).await.ok().and_then(Result::ok).map(Response::into_inner).ok_or(Error::BoxLost)
}

pub(super) fn port_number(port: u32) -> Result<u16> {
    port.try_into().map_err(|_| Error::BoxMisbehaved("named an impossible port"))
}

/// The box is well, and it is the preview that the guest has something to say about.
pub(super) fn not_started(error: Error) -> Error {
    match error {
        Error::BoxUnavailable(fault) => PreviewError::NotStarted(fault).into(),
        other => other,
    }
}

/// Leaves out colours, and all else that would steer a reader's terminal.
fn plain(output: &str) -> String {
    let mut pieces = output.split("\x1b[");
    let first = pieces.next();
    let rest = pieces
        .map(|piece| piece.split_once(|letter| ('@'..='~').contains(&letter)).map_or("", |(_, text)| text));
    let letters = first.into_iter().chain(rest).flat_map(str::chars);
    letters.filter(|letter| !letter.is_control() || matches!(letter, '\n' | '\t')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_cannot_steer_a_terminal() {
        assert_eq!(
            plain("\x1b[1;32mready\x1b[0m in\t9 ms\r\n\x1b]52;c\x07\u{9b}\x1b["),
            "ready in\t9 ms\n]52;c"
        );
    }
}
