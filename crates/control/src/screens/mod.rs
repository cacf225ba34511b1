//! The screen of a member's own box: its state, starting and stopping the desktop, and a picture of it.
//!
//! Looking never wakes a box or keeps it awake. Starting the desktop and taking over do.

mod error;
mod visit;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rowhouse_contract::media;
use rowhouse_contract::proto::{Fault, ScreenRef, ScreenStart, ScreenState};
use serde::Serialize;
use tokio::time::timeout;
use tonic::{Code, Response, Status, Streaming};
use utoipa::ToSchema;

pub use self::error::ScreenError;
pub use self::visit::{ScreenVisit, Sight};
use crate::access::OwnBox;
use crate::boxes::{Guest, Progress};
use crate::fields::guest_fault;
use crate::slots::BOX_CALLS;
use crate::{Control, Error, Result};

/// The guest may be starting the desktop, and gives each of its two programs half a minute.
const ANSWER_WAIT: Duration = Duration::from_secs(70);

/// As Debian and Ubuntu name them.
const PACKAGES: &str = "tigervnc-standalone-server openbox xterm fonts-dejavu-core";

/// A guest, with the state of its screen and those that follow.
type Followed = (Guest, ScreenState, Streaming<ScreenState>);

#[derive(Serialize, ToSchema)]
pub struct Screen {
    state: ScreenPhase,
    /// Whether a person has the mouse and keyboard, so that the agent waits.
    taken_over: bool,
    /// The connections that show it now, with those of shares.
    viewers: u32,
    /// For `not_installed`: how this box gets a desktop.
    #[schema(required)]
    remedy: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ScreenPhase {
    /// The box is stopped or hibernates.
    Asleep,
    NotInstalled,
    Off,
    On,
}

impl Control {
    pub async fn screen(&self, own: &OwnBox) -> Result<Screen> {
        match self.follow_screen(own).await? {
            Some((_, state, _)) => self.view_of_screen(own, state).await,
            None => Ok(Screen { state: ScreenPhase::Asleep, taken_over: false, viewers: 0, remedy: None }),
        }
    }

    /// Wakes the box, and returns once the desktop runs.
    pub async fn start_screen(self: &Arc<Self>, own: &OwnBox, progress: Progress) -> Result<Screen> {
        let _slot = self.slots.take(&own.caller().member().id, BOX_CALLS)?;
        let held = self.enter(own, "screen", progress).await?;
        let request = held.guest.request(ScreenStart { settings: Some(self.box_settings(own).await?) });
        let state = answer(held.guest.screens().start(request)).await?;
        if !state.installed {
            return Err(self.why_dark(own, state).await);
        }
        self.view_of_screen(own, state).await
    }

    /// Its windows close. A box that hibernates is woken for it, as it still has them.
    pub async fn stop_screen(&self, own: &OwnBox) -> Result<()> {
        let Some(guest) = self.guest_unless_stopped(own.id()).await? else { return Ok(()) };
        answer(guest.screens().stop(guest.request(ScreenRef {}))).await.map(drop)
    }

    /// A PNG by its first bytes. The rest is as the box sent it.
    pub async fn screenshot(&self, own: &OwnBox) -> Result<Bytes> {
        let _slot = self.slots.take(&own.caller().member().id, BOX_CALLS)?;
        let (guest, ..) = self.lit_screen(own).await?;
        let mut screens = guest.screens();
        let shot = answer(screens.shoot(guest.request(ScreenRef {})));
        let png = self.unless_asleep(own.id(), shot).await.ok_or(ScreenError::Asleep)??.png;
        if media::sniff(&png) == Some("image/png") { Ok(png) } else { Err(Error::BoxLost) }
    }

    /// `None` if the box is asleep.
    async fn follow_screen(&self, own: &OwnBox) -> Result<Option<Followed>> {
        let Some(guest) = self.guest_if_running(own.id()).await? else { return Ok(None) };
        let mut screens = guest.screens();
        let call = opening(screens.follow(guest.request(ScreenRef {})));
        let opened = self.unless_asleep(own.id(), call).await.transpose()?;
        Ok(opened.map(|(state, states)| (guest, state, states)))
    }

    /// Fails unless the desktop runs.
    async fn lit_screen(&self, own: &OwnBox) -> Result<Followed> {
        let (guest, state, states) = self.follow_screen(own).await?.ok_or(ScreenError::Asleep)?;
        if state.running { Ok((guest, state, states)) } else { Err(self.why_dark(own, state).await) }
    }

    async fn why_dark(&self, own: &OwnBox, state: ScreenState) -> Error {
        if state.installed {
            return ScreenError::Off.into();
        }
        self.how_to_get_a_desktop(own)
            .await
            .map_or_else(|error| error, |how| ScreenError::NotInstalled(how).into())
    }

    async fn view_of_screen(&self, own: &OwnBox, state: ScreenState) -> Result<Screen> {
        let (phase, remedy) = match (state.running, state.installed) {
            (true, _) => (ScreenPhase::On, None),
            (false, true) => (ScreenPhase::Off, None),
            (false, false) => (ScreenPhase::NotInstalled, Some(self.how_to_get_a_desktop(own).await?)),
        };
        Ok(Screen { state: phase, taken_over: state.taken_over, viewers: state.viewers, remedy })
    }

    async fn how_to_get_a_desktop(&self, own: &OwnBox) -> Result<String> {
        let (agent, install) = (own.agent(), format!("apt-get install {PACKAGES}"));
        let has_image = self.image_of(&mut self.store.read(), Some(agent)).await?.is_some();
        Ok(if agent.root {
            format!("You are root in it, so run this in its terminal: `apt-get update && {install}`.")
        } else if !self.backend_traits().await?.unpacks_images {
            format!("Have the operator add TigerVNC and Openbox to its image: `{install}`.")
        } else if has_image {
            "Have the operator make an image with one, by `rowhouse image build`, and an admin give that to the agent."
                .to_owned()
        } else {
            format!("Have the operator install TigerVNC and Openbox on the host: `{install}`.")
        })
    }
}

/// The first reply of a stream, and the rest.
async fn opening<T>(
    call: impl Future<Output = Result<Response<Streaming<T>>, Status>>,
) -> Result<(T, Streaming<T>)> {
    let mut replies = answer(call).await?;
    let first = timeout(ANSWER_WAIT, replies.message()).await.ok().and_then(Result::ok).flatten();
    Ok((first.ok_or(Error::BoxLost)?, replies))
}

async fn answer<T>(call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T> {
    let reply = timeout(ANSWER_WAIT, call).await.map_err(|_| Error::BoxLost)?;
    reply.map(Response::into_inner).map_err(|status| match Fault::from_status(&status) {
        Some(fault) => Error::BoxUnavailable(guest_fault(fault)),
        None if status.code() == Code::NotFound => ScreenError::Off.into(),
        None => Error::BoxLost,
    })
}
