//! A visitor's connection to a preview.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::proto::DevServerState;
use tokio::time::sleep;

use super::servers::{not_started, port_number};
use super::{PreviewError, record};
use crate::access::OpenPreview;
use crate::boxes::Tunnel;
use crate::time::{millis, now};
use crate::{Control, Result};

/// How often an open connection checks that its visitor still has a place where the preview is.
const CHECK_GAP: Duration = Duration::from_secs(5);

/// How stale the time of its last use may be. Writing it for each connection would cost each a disk sync.
const USE_PRECISION: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// Someone means to see it, so it is started whatever became of it.
    Opens,
    /// A page that is open asks for more. It wakes a sleeping preview, but not one that was stopped or has ended:
    /// pages of dev servers retry for ever.
    Follows,
}

impl Control {
    /// The tunnel keeps the box awake, and ends with the visitor's access. With it comes the port in the box.
    pub async fn connect_to_preview(
        self: &Arc<Self>,
        preview: &OpenPreview,
        arrival: Arrival,
    ) -> Result<(Tunnel, u16)> {
        let (row, is_meant) = (preview.row(), arrival == Arrival::Opens);
        if row.stopped && !is_meant {
            return Err(PreviewError::Stopped.into());
        }
        if row.stopped || now() - row.used_at > millis(USE_PRECISION) {
            let preview = preview.clone();
            self.to_the_end(|control| async move { control.note_preview_visit(&preview).await }).await?;
        }
        let (held, slot) = self.hold_for_preview(preview).await?;
        let port = match self.server_of(preview, &held, is_meant).await? {
            DevServerState { exit_code: Some(exit_code), .. } => {
                return Err(PreviewError::Ended { exit_code }.into());
            }
            DevServerState { port: Some(port), .. } => port_number(port)?,
            DevServerState { .. } => return Err(PreviewError::Starting.into()),
        };
        let (control, preview, held) = (self.clone(), preview.clone(), Arc::new(held));
        let kept = (held.clone(), slot);
        let until = async move {
            let _kept = kept;
            tokio::select! {
                _ = preview.place().caller().revoked() => {}
                () = control.closed_to_visitor(&preview) => {}
            }
        };
        Ok((held.dial_until(port, Box::pin(until)).await.map_err(not_started)?, port))
    }

    async fn note_preview_visit(&self, preview: &OpenPreview) -> Result<()> {
        let mut writer = self.store.write().await?;
        writer.mark_preview_used(&preview.row().id, now()).await?;
        if preview.row().stopped {
            writer.set_preview_stopped(&preview.row().id, false).await?;
            record(&mut writer, preview, "preview.start").await?;
        }
        Ok(writer.commit().await?)
    }

    async fn closed_to_visitor(&self, preview: &OpenPreview) {
        loop {
            sleep(CHECK_GAP).await;
            let again = self.open_preview(preview.place().caller(), preview.row().id.as_str()).await;
            if !again.is_ok_and(|again| !again.row().stopped) {
                return;
            }
        }
    }
}
