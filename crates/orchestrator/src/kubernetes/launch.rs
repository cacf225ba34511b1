//! Making a pod, and seeing it through to where its guest listens.

use std::net::SocketAddr;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::PostParams;
use rowhouse_contract::ids::RunId;
use rowhouse_contract::proto::ContainerSetup;
use tokio::time::{Instant, sleep, sleep_until};

use super::Kubernetes;
use super::api::{call, unless_in_conflict};
use super::pods::{Sight, Wanted};
use super::stage::{self, Stage, Step};
use super::trouble::{Kind, Trouble};
use crate::backend::Progress;

/// How long a start waits for an earlier pod or claim of the same name to go, and how often it looks.
pub(super) const LEAVING_TIME: Duration = Duration::from_secs(30);
pub(super) const LEAVING_PAUSE: Duration = Duration::from_millis(500);

/// How long each step after the scheduling may take.
const PREPARING_TIME: Duration = Duration::from_secs(3 * 60);
const PULLING_TIME: Duration = Duration::from_secs(30 * 60);
const STARTING_TIME: Duration = Duration::from_secs(90);

/// The member is told of a step that takes longer than this.
pub(super) const QUIET_TIME: Duration = Duration::from_secs(5);

impl Kubernetes {
    /// After a failure, nothing wants the pod, so it is deleted.
    pub(super) async fn launch(
        &self,
        run: RunId,
        pod: &Pod,
        setup: &ContainerSetup,
        progress: &Progress,
    ) -> Result<(Wanted, SocketAddr), Trouble> {
        let (wanted, name) = (self.pods.want(run), pod.name_any());
        let launched = async {
            // The pod comes first, so that it owns its Secret and takes it along. The kubelet waits for it.
            let secret = self.manifests.secret(&self.create(pod).await?, &wanted.run, setup);
            call("make its Secret", self.api.secrets.create(&PostParams::default(), &secret)).await?;
            self.until_up(&wanted, &name, progress).await
        };
        match launched.await {
            Ok(address) => Ok((wanted, address)),
            Err(Trouble { kind, cause }) => {
                Err(kind.because(format!("Pod {}/{name}: {cause}", self.config.namespace)))
            }
        }
    }

    /// All runs of a box have one name, so the API server itself refuses a second while the first may still write.
    async fn create(&self, pod: &Pod) -> Result<Pod, Trouble> {
        let deadline = Instant::now() + LEAVING_TIME;
        while Instant::now() < deadline {
            let creation =
                async { unless_in_conflict(self.api.pods.create(&PostParams::default(), pod).await) };
            if let Some(made) = call("make it", creation).await? {
                return Ok(made);
            }
            sleep(LEAVING_PAUSE).await;
        }
        Err(Kind::StillStopping.because(
            "Its last run has not ended. If that run's node is lost, make sure that it is off, and delete the node.",
        ))
    }

    async fn until_up(
        &self,
        wanted: &Wanted,
        name: &str,
        progress: &Progress,
    ) -> Result<SocketAddr, Trouble> {
        let mut sight = wanted.sight();
        let (mut current, mut since, mut is_told) = (Step::Scheduling, Instant::now(), false);
        loop {
            let stage = match &*sight.borrow_and_update() {
                Sight::NotYet => Stage::Waiting(Step::Scheduling, String::new()),
                Sight::Seen(pod) => stage::of(pod),
                Sight::Gone => Stage::Over(stage::deleted()),
            };
            let (step, said) = match stage {
                Stage::Waiting(step, said) => (step, said),
                Stage::Up(address) => return Ok(address),
                Stage::Over(trouble) => return Err(trouble),
            };
            // Only forwards, or a pod that wavers would be waited for without end.
            if step > current {
                (current, since, is_told) = (step, Instant::now(), false);
            }
            let (time, sentence) = self.terms(current);
            tokio::select! {
                Ok(()) = sight.changed() => {}
                () = sleep_until(since + QUIET_TIME), if !is_told => {
                    is_told = true;
                    progress.send_replace(sentence.to_owned());
                }
                () = sleep_until(since + time) => return Err(self.why_late(name, current, &said).await),
            }
        }
    }

    /// How long a step may take, and what the member is told of it.
    fn terms(&self, step: Step) -> (Duration, &'static str) {
        match step {
            Step::Scheduling => {
                (self.config.scheduling_time, "Waiting for the cluster to find room for the box.")
            }
            Step::Preparing => (PREPARING_TIME, "Preparing the box's home and network."),
            // The edge knows a pull by `PULLED_IMAGE` in these words.
            Step::Pulling => (PULLING_TIME, "Fetching the image for your box."),
            Step::Starting => (STARTING_TIME, "Starting the box."),
        }
    }

    async fn why_late(&self, name: &str, step: Step, said: &str) -> Trouble {
        if let Err(trouble) = self.pods.health() {
            return trouble;
        }
        let (kind, what) = match step {
            // The scheduler says nothing while a volume is made for the node that it has chosen.
            Step::Scheduling if said.is_empty() || said.to_lowercase().contains("volume") => {
                (Kind::NoHome, "It got no node with its volumes")
            }
            Step::Scheduling => (Kind::NoRoom, "It got no node"),
            Step::Preparing => (Kind::Slow, "It got no volumes, network or guest"),
            Step::Pulling => (Kind::Slow, "It got no image"),
            Step::Starting => (Kind::Slow, "Its guest did not listen"),
        };
        let (seconds, warnings) = (self.terms(step).0.as_secs(), self.api.warnings(name).await);
        let is_news = !said.is_empty() && !warnings.contains(said);
        let status = if is_news { format!(" Its status is {said:?}.") } else { String::new() };
        kind.because(format!("{what} in {seconds} s.{status}{warnings}"))
    }
}
