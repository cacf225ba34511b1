//! Waiting for a box to start, which takes minutes if its image must first be downloaded.

use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, Stream, StreamExt, stream};
use rowhouse_contract::proto::hold_update::Kind;
use rowhouse_contract::proto::orchestrator_client::OrchestratorClient;
use rowhouse_contract::proto::{BoxSpec, HoldRequest, HoldUpdate, RunningBox};
use rowhouse_contract::trace;
use tokio::sync::watch;
use tokio_stream::wrappers::WatchStream;
use tonic::transport::Channel;
use tonic::{Response, Status, Streaming};

use super::pulls::PullWatch;
use crate::{Control, Error, Result};

/// How long a start that has said what it is doing may take. Every backend gives up before this.
const SLOW_START_WAIT: Duration = Duration::from_mins(65);

/// Takes what a slow start is doing, as a sentence for the member. The default one tells nobody.
pub type Progress = watch::Sender<String>;

pub enum Step<T> {
    Progress(String),
    Done(T),
}

/// Runs work that may start a box, and gives what it reports on the way to its result.
pub fn steps<F: Future>(work: impl FnOnce(Progress) -> F) -> impl Stream<Item = Step<F::Output>> {
    let (progress, reports) = watch::channel(String::new());
    let reports = WatchStream::from_changes(reports).map(Step::Progress);
    stream::select(reports, work(progress).map(Step::Done).into_stream())
}

impl Control {
    /// The box is held for as long as the stream is kept.
    pub(super) async fn start_box(
        self: &Arc<Self>,
        spec: &BoxSpec,
        progress: &Progress,
    ) -> Result<(RunningBox, Streaming<HoldUpdate>)> {
        let started = async {
            let mut pull = PullWatch::default();
            // An orchestrator that dies during a start is asked again.
            loop {
                let (first, mut updates) =
                    self.peers.ask_orchestrator(|client| open(client, spec.clone(), false)).await?;
                let mut next = Some(first);
                while let Some(update) = next {
                    pull.hear(self, spec, &update);
                    match update {
                        Kind::Progress(sentence) => drop(progress.send_replace(sentence)),
                        Kind::Running(running) => return Ok((running, updates)),
                        Kind::Stopped(fault) => return Err(Error::BoxUnavailable(fault)),
                    }
                    next = updates.message().await.ok().flatten().and_then(|update| update.kind);
                }
            }
        };
        tokio::time::timeout(SLOW_START_WAIT, started).await.map_err(|_| Error::PeerDown("orchestrator"))?
    }
}

/// Gives the first update of a hold, and the rest.
pub(super) async fn open(
    mut orchestrator: OrchestratorClient<Channel>,
    spec: BoxSpec,
    only_if_running: bool,
) -> Result<Response<(Kind, Streaming<HoldUpdate>)>, Status> {
    let request = trace::request(HoldRequest { spec: Some(spec), only_if_running });
    let mut updates = orchestrator.hold(request).await?.into_inner();
    let first = updates.message().await?.and_then(|update| update.kind);
    Ok(Response::new((first.ok_or_else(|| Status::unavailable("the hold ended before it began"))?, updates)))
}
