//! The calls that we make to Docker, or to Podman's copy of its API.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bollard::models::{
    ContainerCreateBody, ContainerInspectResponse, ContainerSummaryStateEnum as State, CreateImageInfo,
    EventMessage,
};
use bollard::query_parameters::{
    CreateContainerOptions, CreateImageOptions, EventsOptions, ListContainersOptions, LogsOptions,
    RemoveContainerOptions, StatsOptions,
};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::text;

use super::blueprint::{BOX_LABEL, INSTALLATION_LABEL};
use super::{Error, Reference};
use crate::backend::Usage;

/// How long the engine may take to begin an answer. A loaded one takes seconds to start a container.
const ANSWER_WAIT: Duration = Duration::from_secs(45);

/// The same for a removal, which must fit in the time that an orchestrator has to stop.
const REMOVAL_WAIT: Duration = Duration::from_secs(15);
const REMOVAL_POLL: Duration = Duration::from_millis(100);

/// The same for a ping, and for all of a container's log.
const SHORT_WAIT: Duration = Duration::from_secs(5);

/// Docker 20.10 samples once a second. The edge waits two for an inspection.
const STATS_WAIT: Duration = Duration::from_millis(1500);

/// The containers that one sweep removes at once.
const REMOVALS: usize = 8;

/// Of what a guest printed before it gave up.
const LAST_WORDS_BYTES: usize = 1 << 10;

#[derive(Clone)]
pub struct Engine {
    pub(super) client: bollard::Docker,
    pub(super) socket: PathBuf,
}

impl Engine {
    pub fn at(socket: &Path) -> Result<Self, Error> {
        let (path, wait) = (socket.to_string_lossy(), ANSWER_WAIT.as_secs());
        let client = bollard::Docker::connect_with_unix(&path, wait, bollard::API_DEFAULT_VERSION)?;
        Ok(Self { client, socket: socket.to_owned() })
    }

    pub(super) async fn ping(&self) -> Result<(), Error> {
        Ok(self.client.clone().with_timeout(SHORT_WAIT).ping().await.map(drop)?)
    }

    pub async fn has_image(&self, image: &Reference) -> Result<bool, Error> {
        Ok(if_there(self.client.inspect_image(&image.to_string()).await)?.is_some())
    }

    pub(super) fn pull(&self, image: &Reference) -> BoxStream<'_, Result<CreateImageInfo, Error>> {
        let (from_image, tag) = (Some(image.repository.clone()), Some(image.version.clone()));
        let options = CreateImageOptions { from_image, tag, ..CreateImageOptions::default() };
        self.client.create_image(Some(options), None, None).err_into().boxed()
    }

    pub(super) async fn create(&self, name: String, body: ContainerCreateBody) -> Result<String, Error> {
        let options = CreateContainerOptions { name: Some(name), ..CreateContainerOptions::default() };
        Ok(self.client.create_container(Some(options), body).await?.id)
    }

    pub(super) async fn start(&self, container: &str) -> Result<(), Error> {
        Ok(self.client.start_container(container, None).await?)
    }

    pub(super) async fn inspect(&self, container: &str) -> Result<Option<ContainerInspectResponse>, Error> {
        if_there(self.client.inspect_container(container, None).await)
    }

    pub(super) async fn usage(&self, container: &str) -> Option<Usage> {
        let mut samples =
            self.client.stats(container, Some(StatsOptions { stream: false, one_shot: true })).boxed();
        let sample = tokio::time::timeout(STATS_WAIT, samples.next()).await.ok()??.ok()?;
        // An engine that does not account for the processor says zero.
        let nanos = sample.cpu_stats.and_then(|cpu| cpu.cpu_usage?.total_usage).filter(|&nanos| nanos > 0);
        let memory_bytes = sample.memory_stats.and_then(|memory| memory.usage);
        Some(Usage { memory_bytes, cpu_millis_used: nanos.map(|nanos| nanos / 1_000_000) })
    }

    /// The end of a container's output, which is hostile text.
    pub(super) async fn last_words(&self, container: &str) -> String {
        let options =
            LogsOptions { stdout: true, stderr: true, tail: "10".to_owned(), ..LogsOptions::default() };
        let lines = self
            .client
            .logs(container, Some(options))
            .map_ok(|line| line.to_string())
            .try_collect::<String>();
        let words =
            tokio::time::timeout(SHORT_WAIT, lines).await.ok().and_then(Result::ok).unwrap_or_default();
        text::tail(words.trim(), LAST_WORDS_BYTES).to_owned()
    }

    /// The ids of an installation's containers, or of one box's, and for each whether it has yet to end.
    pub(super) async fn containers(
        &self,
        installation: &str,
        only: Option<&BoxId>,
    ) -> Result<HashMap<String, bool>, Error> {
        let options = ListContainersOptions {
            all: true,
            filters: Some(labelled(installation, only)),
            ..Default::default()
        };
        let listed = self.client.list_containers(Some(options)).await?.into_iter();
        let alive = |state| !matches!(state, Some(State::EXITED | State::REMOVING | State::DEAD));
        Ok(listed.filter_map(|container| Some((container.id?, alive(container.state)))).collect())
    }

    pub(super) fn events(
        &self,
        installation: &str,
        since: SystemTime,
    ) -> BoxStream<'_, Result<EventMessage, Error>> {
        let since = since.duration_since(UNIX_EPOCH).unwrap_or_default();
        let since = Some(format!("{}.{:09}", since.as_secs(), since.subsec_nanos()));
        let options = EventsOptions { since, until: None, filters: Some(labelled(installation, None)) };
        self.client.events(Some(options)).err_into().boxed()
    }

    /// Kills it first. With it go the volumes that its image asked for.
    pub(super) async fn remove(&self, container: &str) -> Result<(), Error> {
        let options = RemoveContainerOptions { force: true, v: true, link: false };
        let removal = async {
            loop {
                match if_there(self.client.remove_container(container, Some(options.clone())).await) {
                    // An earlier removal is under way, and may yet fail.
                    Err(Error::Refused { status: 409, .. }) => tokio::time::sleep(REMOVAL_POLL).await,
                    result => return result.map(drop),
                }
            }
        };
        let late = |_| Error::Unreachable("a removal took too long".to_owned());
        tokio::time::timeout(REMOVAL_WAIT, removal).await.map_err(late)?
    }

    pub(super) async fn remove_each(&self, containers: Vec<String>) -> Result<usize, Error> {
        let removals = stream::iter(containers).map(|container| async move { self.remove(&container).await });
        Ok(removals.buffer_unordered(REMOVALS).try_collect::<Vec<()>>().await?.len())
    }

    /// Removes an installation's containers, or one box's, and counts them.
    pub async fn remove_all(&self, installation: &str, only: Option<&BoxId>) -> Result<usize, Error> {
        self.remove_each(self.containers(installation, only).await?.into_keys().collect()).await
    }
}

fn labelled(installation: &str, only: Option<&BoxId>) -> HashMap<String, Vec<String>> {
    let labels =
        [Some(format!("{INSTALLATION_LABEL}={installation}")), only.map(|id| format!("{BOX_LABEL}={id}"))];
    HashMap::from([("label".to_owned(), labels.into_iter().flatten().collect())])
}

fn if_there<T>(answer: Result<T, bollard::errors::Error>) -> Result<Option<T>, Error> {
    match answer.map_err(Error::from) {
        Err(Error::Refused { status: 404, .. }) => Ok(None),
        answer => answer.map(Some),
    }
}
