//! The box's desktop: it starts on first use, and belongs either to the agent or to a person who has taken over.
//!
//! That the agent waits for a person is a courtesy: any program in the box can talk to the X server.

mod client;
mod keys;
mod picture;
mod service;
mod session;

use std::io;
use std::sync::Arc;

use futures::future::BoxFuture;
use rowhouse_contract::proto::{Fault, ScreenState};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, MutexGuard, oneshot, watch};

pub(crate) use self::client::{Button, Client, Point};
pub(crate) use self::keys::{Chord, Stroke, strokes};
pub(crate) use self::service::Screens;
use self::session::Session;
use crate::process::Launcher;

pub(crate) struct Desktop {
    launcher: Arc<Launcher>,
    /// The last one. Locked while one starts or stops.
    session: Mutex<Option<Arc<Session>>>,
    /// There is one mouse and one keyboard, so calls take turns.
    hands: Mutex<()>,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    running: bool,
    /// The number of the last takeover, and whether it lasts.
    takeover: u64,
    taken_over: bool,
    waiting_calls: u32,
    viewers: u32,
}

/// Undoes a change of the state when it is dropped.
struct Presence {
    state: watch::Sender<State>,
    leave: Box<dyn Fn(&mut State) + Send + Sync>,
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.state.send_modify(&self.leave);
    }
}

impl Desktop {
    pub(crate) fn new(launcher: Arc<Launcher>) -> Self {
        Self { launcher, session: Mutex::default(), hands: Mutex::default(), state: watch::Sender::default() }
    }

    pub(crate) fn is_installed(&self) -> bool {
        self.check_programs().is_ok()
    }

    pub(crate) fn check_programs(&self) -> Result<(), Fault> {
        session::commands(&self.launcher).map(drop)
    }

    /// Starts it unless it runs, and gives the value of `DISPLAY`. Programs that start from now on get that.
    pub(crate) async fn ensure(&self) -> Result<String, Fault> {
        let mut last = self.session.lock().await;
        if let Some(session) = last.as_ref().filter(|session| session.is_usable()) {
            return Ok(session.display.clone());
        }
        self.end(&mut last).await;
        let session = Arc::new(Session::start(&self.launcher).await?);
        *last = Some(session.clone());
        self.launcher.set_display(Some(&session.display));
        self.state.send_modify(|state| state.running = true);

        let (launcher, state, display) = (self.launcher.clone(), self.state.clone(), session.display.clone());
        tokio::spawn(async move {
            session.ended().await;
            launcher.set_display(None);
            state.send_modify(|state| state.running = false);
        });
        Ok(display)
    }

    async fn stop(&self) {
        self.end(&mut *self.session.lock().await).await;
    }

    async fn end(&self, last: &mut Option<Arc<Session>>) {
        if let Some(session) = last {
            session.stop().await;
            self.until(|state| !state.running).await;
        }
        *last = None;
    }

    /// To its VNC server. It starts nothing.
    async fn connect(&self) -> io::Result<UnixStream> {
        let session = self.session.lock().await.clone().ok_or(io::ErrorKind::NotFound)?;
        UnixStream::connect(session.socket()).await
    }

    pub(crate) async fn client(&self) -> io::Result<Client> {
        Client::greet(self.connect().await?).await
    }

    pub(crate) async fn hands(&self) -> MutexGuard<'_, ()> {
        self.hands.lock().await
    }

    /// A connection for someone outside, and a future that counts them as a viewer until it is dropped. For an onlooker
    /// it returns when a person takes over, who may be about to type a password.
    pub(crate) async fn admit(
        self: Arc<Self>,
        is_onlooker: bool,
    ) -> io::Result<(UnixStream, BoxFuture<'static, ()>)> {
        if is_onlooker && self.is_taken_over() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let stream = self.connect().await?;
        let presence = self.enter(|state| state.viewers += 1, |state| state.viewers -= 1);
        let welcome = async move {
            let _presence = presence;
            self.until(|state| is_onlooker && state.taken_over).await;
        };
        Ok((stream, Box::pin(welcome)))
    }

    /// Whether a person would see a window close.
    pub(crate) fn is_watched(&self) -> bool {
        self.is_taken_over() || self.state.borrow().viewers > 0
    }

    /// How often a person has taken over.
    pub(crate) fn takeovers(&self) -> u64 {
        self.state.borrow().takeover
    }

    pub(crate) fn is_taken_over(&self) -> bool {
        self.state.borrow().taken_over
    }

    /// Meanwhile the person is told that the agent waits.
    pub(crate) async fn handed_back(&self) {
        let _waiting = self.enter(|state| state.waiting_calls += 1, |state| state.waiting_calls -= 1);
        self.until(|state| !state.taken_over).await;
    }

    /// Gives the takeover's number, and what ends it when dropped. It displaces an earlier one, whose end then hands
    /// nothing back.
    fn take_over(self: Arc<Self>) -> (u64, oneshot::Sender<()>) {
        let number = self.state.borrow().takeover + 1;
        let begin = |state: &mut State| (state.takeover, state.taken_over) = (number, true);
        let presence = self.enter(begin, move |state| state.taken_over &= state.takeover != number);
        let (hold, released) = oneshot::channel();
        tokio::spawn(async move {
            let _ = released.await;
            // Before the agent goes on. What the person pasted may be a password, and a program that asked their page
            // for it now would wait for ever. A desktop that does not run has no clipboard.
            if let Ok(mut client) = self.client().await {
                let _ = client.empty_clipboard().await;
            }
            drop(presence);
        });
        (number, hold)
    }

    fn enter(
        &self,
        arrive: impl FnOnce(&mut State),
        leave: impl Fn(&mut State) + Send + Sync + 'static,
    ) -> Presence {
        self.state.send_modify(arrive);
        Presence { state: self.state.clone(), leave: Box::new(leave) }
    }

    async fn until(&self, holds: impl FnMut(&State) -> bool) {
        // It cannot fail, as the sender is ours.
        let _ = self.state.subscribe().wait_for(holds).await;
    }

    fn describe(&self) -> ScreenState {
        let state = self.state.borrow();
        ScreenState {
            installed: state.running || self.is_installed(),
            running: state.running,
            taken_over: state.taken_over,
            agent_waits: state.waiting_calls > 0,
            viewers: state.viewers,
        }
    }
}
