//! Pulling the images that boxes are made from. Each has one pull at a time, and all boxes that need it wait for that.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bollard::models::CreateImageInfo;
use futures::StreamExt;
use rowhouse_contract::PULLED_IMAGE;
pub use rowhouse_contract::oci::Reference;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::{Engine, Error};
use crate::backend::Progress;

/// How long a pull may take, and how long the engine may say nothing of it.
const PULL_TIME: Duration = Duration::from_mins(60);
const PULL_SILENCE: Duration = Duration::from_mins(10);

/// The time between reports doubles from the first to the second, as each stays in a member's conversation.
const FIRST_REPORT: Duration = Duration::from_secs(2);
const LONGEST_REPORT: Duration = Duration::from_secs(60);

/// How often a start checks that somebody still waits for it.
const PATIENCE_CHECK: Duration = Duration::from_secs(1);

/// The least time before a readiness probe, which anyone can send, repeats a pull that failed.
const RETRY_PAUSE: Duration = Duration::from_secs(30);

/// Those that have been asked for. Only the operator adds images, so they are few.
pub(super) struct Images {
    engine: Engine,
    by_name: Mutex<HashMap<String, Arc<Image>>>,
}

pub(super) struct Image {
    engine: Engine,
    name: Reference,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    /// The latest report of the pull that is under way.
    pulling: Option<String>,
    /// When and why the last pull that ended failed.
    failure: Option<(Instant, String)>,
}

impl Images {
    pub(super) fn new(engine: Engine) -> Self {
        Self { engine, by_name: Mutex::default() }
    }

    pub(super) fn named(&self, name: &Reference) -> Arc<Image> {
        let new =
            || Image { engine: self.engine.clone(), name: name.clone(), state: watch::Sender::default() };
        let mut by_name = self.by_name.lock().unwrap_or_else(PoisonError::into_inner);
        by_name.entry(name.to_string()).or_insert_with(|| Arc::new(new())).clone()
    }
}

impl Image {
    /// If nobody follows `progress` any longer, this gives up and the pull goes on. So no pull holds up a shutdown.
    pub(super) async fn pull(self: &Arc<Self>, progress: &Progress) -> Result<(), Error> {
        self.begin();
        let mut state = self.state.subscribe();
        loop {
            let Some(report) = state.borrow_and_update().pulling.clone() else { return self.outcome() };
            progress.send_replace(report);
            while timeout(PATIENCE_CHECK, state.changed()).await.is_err() {
                if progress.is_closed() {
                    return Err(Error::Abandoned);
                }
            }
        }
    }

    /// An image that is not there yet is no obstacle, until a pull of it has failed.
    pub(super) async fn ready(self: &Arc<Self>) -> Result<(), Error> {
        let Some(failed_at) = self.state.borrow().failure.as_ref().map(|(at, _)| *at) else { return Ok(()) };
        if self.engine.has_image(&self.name).await? {
            self.state.send_modify(|state| state.failure = None);
        } else if failed_at.elapsed() > RETRY_PAUSE {
            self.begin();
        }
        self.outcome()
    }

    fn outcome(&self) -> Result<(), Error> {
        let failure = self.state.borrow().failure.clone();
        failure.map_or(Ok(()), |(_, cause)| Err(Error::NoImage { image: self.name.clone(), cause }))
    }

    fn begin(self: &Arc<Self>) {
        let is_first = self.state.send_if_modified(|state| {
            let is_first = state.pulling.is_none();
            state.pulling.get_or_insert_with(|| Layers::default().report());
            is_first
        });
        if is_first {
            tokio::spawn(self.clone().pull_to_the_end());
        }
    }

    async fn pull_to_the_end(self: Arc<Self>) {
        let image = &self.name;
        tracing::info!(%image, "pulling the image");
        let pulled =
            timeout(PULL_TIME, self.follow()).await.unwrap_or_else(|_| Err("it took too long".to_owned()));
        match &pulled {
            Ok(()) => tracing::info!(%image, "the image has been pulled"),
            Err(cause) => tracing::warn!(%image, "the pull failed: {cause}"),
        }
        self.state.send_replace(State {
            pulling: None,
            failure: pulled.err().map(|cause| (Instant::now(), cause)),
        });
    }

    async fn follow(&self) -> Result<(), String> {
        let (mut updates, mut layers) = (self.engine.pull(&self.name), Layers::default());
        let (mut pause, mut heard_at) = (FIRST_REPORT, Instant::now());
        let mut report_due = std::pin::pin!(tokio::time::sleep(pause));
        loop {
            tokio::select! {
                update = updates.next() => {
                    let Some(update) = update else { return Ok(()) };
                    layers.take(update.map_err(|error| error.to_string())?);
                    heard_at = Instant::now();
                }
                () = &mut report_due => {
                    if heard_at.elapsed() > PULL_SILENCE {
                        return Err("it stalled".to_owned());
                    }
                    tracing::info!(image = %self.name, "{}", layers.report());
                    self.state.send_modify(|state| state.pulling = Some(layers.report()));
                    pause = (pause * 2).min(LONGEST_REPORT);
                    report_due.as_mut().reset(Instant::now() + pause);
                }
            }
        }
    }
}

/// The bytes that have come of each layer, and its size. An engine tells a size only once it fetches that layer.
#[derive(Default)]
struct Layers(HashMap<String, (i64, i64)>);

impl Layers {
    fn take(&mut self, update: CreateImageInfo) {
        let (Some(layer), Some(status)) = (update.id, update.status) else { return };
        match (status.as_str(), update.progress_detail.and_then(|detail| detail.current.zip(detail.total))) {
            ("Downloading", Some(bytes)) => _ = self.0.insert(layer, bytes),
            ("Download complete", _) => _ = self.0.entry(layer).and_modify(|(come, size)| *come = *size),
            _ => {}
        }
    }

    fn report(&self) -> String {
        let megabytes =
            |bytes: fn(&(i64, i64)) -> i64| self.0.values().map(|it| bytes(it) as f64).sum::<f64>() / 1e6;
        match (megabytes(|layer| layer.0), megabytes(|layer| layer.1)) {
            _ if self.0.is_empty() => {
                format!("Downloading {PULLED_IMAGE}. This can take some minutes.")
            }
            (come, size) if come < size => {
                format!("Downloading {PULLED_IMAGE}: {come:.1} of {size:.1} MB.")
            }
            _ => format!("Unpacking {PULLED_IMAGE}."),
        }
    }
}
