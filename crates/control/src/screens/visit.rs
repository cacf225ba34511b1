//! Watching a screen, and taking it over.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::limits::TAKEOVER_TIME;
use rowhouse_contract::proto::port_input::Kind;
use rowhouse_contract::proto::{ScreenRef, ScreenState, ScreenViewer};
use serde::Serialize;
use tokio::time::{Instant, sleep_until, timeout};
use tonic::Streaming;
use utoipa::ToSchema;

use super::{ANSWER_WAIT, ScreenError, opening};
use crate::access::OwnBox;
use crate::boxes::{Guest, Progress, Tunnel};
use crate::slots::{SCREEN_VIEWS, Slot};
use crate::{Control, Error, Result};

/// How long the guest or the orchestrator gets to say why a view has ended.
const DIAGNOSIS_WAIT: Duration = Duration::from_secs(10);

/// Between two states that are taken from a guest.
const STATE_GAP: Duration = Duration::from_millis(20);

/// What a member is told beside the picture.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
pub struct Sight {
    driver: Driver,
    /// Whether a tool waits for the screen to be handed back.
    agent_waits: bool,
    /// Connections other than this one.
    other_viewers: u32,
}

/// Who has the mouse and keyboard.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Driver {
    Agent,
    You,
    /// You, over another connection.
    Elsewhere,
}

/// One connection of a member to their screen. Dropping it hands back.
pub struct ScreenVisit {
    control: Arc<Control>,
    own: OwnBox,
    state: ScreenState,
    states: Streaming<ScreenState>,
    next_state_at: Instant,
    told: Option<Sight>,
    /// Keeps the box awake and the agent waiting, and returns when the takeover has ended by itself.
    takeover: Option<BoxFuture<'static, ()>>,
    _slot: Slot,
}

impl Control {
    /// The tunnel carries RFB, unfiltered: its member could run any command in the box.
    pub async fn visit_screen(self: &Arc<Self>, own: &OwnBox) -> Result<(ScreenVisit, Tunnel)> {
        let slot = self.slots.take(&own.caller().member().id, SCREEN_VIEWS)?;
        let (guest, state, states) = self.lit_screen(own).await?;
        let tunnel = self.dial_screen(own.id(), guest, ScreenViewer { is_onlooker: false }).await;
        let visit = ScreenVisit {
            control: self.clone(),
            own: own.clone(),
            state,
            states,
            next_state_at: Instant::now(),
            told: None,
            takeover: None,
            _slot: slot,
        };
        Ok((visit, tunnel.ok_or(ScreenError::Off)?))
    }

    /// RFB for someone other than the box's member, unfiltered. `None` while the box is asleep, its desktop is off or
    /// its member has taken over, and it ends as soon as one of those comes about.
    pub(crate) async fn screen_stream(self: &Arc<Self>, id: &BoxId) -> Result<Option<Tunnel>> {
        let Some(guest) = self.guest_if_running(id).await? else { return Ok(None) };
        Ok(self.dial_screen(id, guest, ScreenViewer { is_onlooker: true }).await)
    }

    async fn dial_screen(self: &Arc<Self>, id: &BoxId, guest: Guest, viewer: ScreenViewer) -> Option<Tunnel> {
        // A frozen box closes no connection.
        let (control, watched) = (self.clone(), id.clone());
        let asleep = Box::pin(async move { control.until_asleep(&watched).await });
        let dialled = timeout(ANSWER_WAIT, guest.tunnel(Kind::Screen(viewer), asleep));
        self.unless_asleep(id, dialled).await?.ok()?.ok()
    }
}

impl ScreenVisit {
    /// The first at once, and then each that differs from the last. Safe to cancel.
    pub async fn next(&mut self) -> Sight {
        loop {
            let sight = self.sight();
            if self.told.replace(sight) != Some(sight) {
                return sight;
            }
            sleep_until(self.next_state_at).await;
            let Self { states, takeover, .. } = self;
            let ended = async {
                match takeover {
                    Some(takeover) => takeover.await,
                    None => pending().await,
                }
            };
            let change = tokio::select! {
                () = ended => None,
                state = next_state(states) => Some(state),
            };
            match change {
                Some(state) => (self.state, self.next_state_at) = (state, Instant::now() + STATE_GAP),
                None => self.takeover = None,
            }
        }
    }

    /// Returns once the agent's tools keep off the screen. It displaces the member's other connections.
    pub async fn take_over(&mut self) -> Result<()> {
        if self.takeover.is_some() {
            return Ok(());
        }
        let held = self.control.hold(&self.own, Progress::default()).await?;
        let (_, mut call) = opening(held.guest.screens().take_over(held.guest.request(ScreenRef {}))).await?;
        self.takeover = Some(Box::pin(async move {
            let _held = held;
            let _ = timeout(TAKEOVER_TIME, call.message()).await;
        }));
        Ok(())
    }

    pub fn hand_back(&mut self) {
        // The guest will say so too, and until then the screen would seem to be driven from elsewhere.
        self.state.taken_over &= self.takeover.take().is_none();
    }

    /// Why the tunnel has ended. `None` if the desktop runs on, so that a new visit would do.
    pub async fn why_ended(self) -> Option<Error> {
        let Self { control, own, mut state, mut states, takeover, .. } = self;
        drop(takeover);
        // The tunnel's end comes a moment before the word of what ended it.
        let off = async {
            while state.running {
                state = next_state(&mut states).await;
            }
        };
        let why = match timeout(DIAGNOSIS_WAIT, control.unless_asleep(own.id(), off)).await.ok()? {
            Some(()) => ScreenError::Off,
            None => ScreenError::Asleep,
        };
        Some(why.into())
    }

    fn sight(&self) -> Sight {
        let driver = match (&self.takeover, self.state.taken_over) {
            (Some(_), _) => Driver::You,
            (None, true) => Driver::Elsewhere,
            (None, false) => Driver::Agent,
        };
        Sight {
            driver,
            agent_waits: self.state.agent_waits,
            other_viewers: self.state.viewers.saturating_sub(1),
        }
    }
}

/// It never returns once the box has gone. The tunnel then ends, and that ends the visit.
async fn next_state(states: &mut Streaming<ScreenState>) -> ScreenState {
    match states.message().await {
        Ok(Some(state)) => state,
        _ => pending().await,
    }
}
