//! The Kubernetes backend: a box is a pod, and its home a volume claim of the same name.
//!
//! The cluster is the only record. A pod's labels and annotations hold all that the next orchestrator needs to
//! adopt it. `pods` follows them all through one watch, and `canary` proves that their network policy holds.

mod api;
mod canary;
pub(crate) mod homes;
mod launch;
mod manifest;
mod pods;
mod provision;
mod run;
mod stage;
#[cfg(test)]
mod tests;
mod trouble;
mod usage;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kube::api::{Patch, PatchParams};
use rowhouse_contract::ids::{BoxId, RunId};
use rowhouse_contract::link_token;
use rowhouse_contract::proto::{ContainerSetup, GuestNetwork, GuestSetup};
use rowhouse_contract::wire::Role;
use rowhouse_sandbox::jail::HOME;
use serde::{Deserialize, Serialize};

use self::api::{Api, call};
use self::canary::Canary;
use self::manifest::Manifests;
use self::pods::Pods;
pub use self::provision::provision;
use self::run::{BoxPod, Record};
use self::trouble::{Kind, Trouble};
use self::usage::Usages;
use crate::backend::{Backend, Failure, GUEST_VERSION, Progress, Run, Spec};
use crate::environment;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub namespace: String,
    /// A label's value. Nothing that carries another is touched.
    pub installation: String,
    pub image: String,
    /// It has this very build as `rowhouse` on its `PATH`.
    pub guest_image: String,
    pub image_pull_policy: Option<String>,
    pub image_pull_secrets: Vec<String>,
    pub runtime_class: Option<String>,
    pub storage_class: Option<String>,
    /// As Kubernetes writes a quantity.
    pub home_size: String,
    pub rooms: RoomsStorage,
    /// The share of a box's limits that the scheduler sets aside for it.
    pub reserved_percent: u8,
    /// How long a pod may wait for a node and for its home.
    pub scheduling_time: Duration,
    /// `HOST:PORT` of the brokers' door for boxes.
    pub link_address: String,
    /// The authorities that certify the brokers. This file and the next are read at each start of a box.
    pub authorities: PathBuf,
    /// The certificates that programs in a box trust.
    pub trust_bundle: PathBuf,
    pub policy_check: PolicyCheck,
}

/// The claim of each new tree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoomsStorage {
    /// In place of that of the homes.
    pub storage_class: Option<String>,
    pub size: String,
    /// Its volumes are `ReadWriteMany`. If not, all the boxes that share one run on one node.
    pub spans_nodes: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum PolicyCheck {
    /// The orchestrator listens here, where only the boxes' own policy keeps them out.
    Against(SocketAddr),
    DangerouslySkipped,
}

pub(crate) struct Kubernetes {
    config: Arc<Config>,
    api: Api,
    manifests: Manifests,
    pods: Arc<Pods>,
    canary: Canary,
    usages: Usages,
    /// The trust bundle as the cluster was last given it.
    published: tokio::sync::Mutex<Option<String>>,
}

impl Kubernetes {
    pub(crate) async fn open(config: Config) -> Result<Self, Failure> {
        let config = Arc::new(config);
        let (api, manifests) = (Api::connect(&config.namespace).await?, Manifests::new(config.clone())?);
        let canary = Canary::open(config.policy_check).await?;
        let pods = Pods::watch(api.pods.clone(), manifests.selector()).await?;
        tracing::info!(
            "Kubernetes has no limit of processes for one pod, so an agent's `max_processes` is not enforced. \
             The kubelet's `podPidsLimit` sets one for all pods."
        );
        Ok(Self {
            config,
            api,
            manifests,
            pods,
            canary,
            usages: Usages::default(),
            published: Default::default(),
        })
    }

    async fn start_box(self: &Arc<Self>, spec: &Spec, progress: &Progress) -> Result<BoxPod, Trouble> {
        self.canary.permit(progress).await?;
        let (network, (), anchor) =
            tokio::try_join!(self.network(&spec.id), self.publish_etc(), self.claim_volumes(spec))?;
        let maintenance = spec.maintains.is_some();
        let record = Record {
            guest_version: GUEST_VERSION.to_owned(),
            id: spec.id.clone(),
            certificate: network.certificate.clone(),
            // A maintenance box is not given the token that counts, so no broker lets it in.
            link_token_hash: link_token::hash(&if maintenance {
                link_token::random(&spec.id)
            } else {
                network.link_token.clone()
            }),
            memory_mib: spec.limits.memory_mib,
            rooms: spec.tree().cloned(),
        };
        let mut environment = environment::basics(manifest::TRUST);
        environment
            .extend(spec.tree().map(|_| ("GIT_CONFIG_SYSTEM".to_owned(), manifest::GIT_CONFIG.to_owned())));
        let guest = GuestSetup {
            box_id: spec.id.to_string(),
            public_key: spec.public_key.clone(),
            home: HOME.to_owned(),
            environment: environment.into_iter().collect(),
            maintenance,
            ..GuestSetup::default()
        };
        let setup = ContainerSetup {
            guest: Some(guest),
            check: self.canary.check_for_a_box(&network.link_address),
            network: Some(network),
            ..ContainerSetup::default()
        };
        let run = RunId::random();
        let manifest = if maintenance { Manifests::maintenance_pod } else { Manifests::box_pod };
        let pod = manifest(&self.manifests, spec, anchor, &run, record.annotations(spec.idle.after));
        let (pod, address) = self.launch(run, &pod, &setup, progress).await?;
        Ok(BoxPod::new(self.clone(), pod, address, record, spec.idle.after))
    }

    /// A key and a token that no other run has.
    async fn network(&self, id: &BoxId) -> Result<GuestNetwork, Trouble> {
        let own = rcgen::generate_simple_self_signed([Role::Guest.certified_name().to_owned()])
            .map_err(|error| Kind::Settings.because(format!("Could not make a certificate: {error}.")))?;
        Ok(GuestNetwork {
            certificate: own.cert.pem(),
            key: own.signing_key.serialize_pem(),
            link_address: self.link_address().await?.to_string(),
            link_authorities: read(&self.config.authorities).await?,
            link_token: link_token::random(id),
        })
    }

    /// It is looked up here, as a box may ask no name server: names would carry data out.
    async fn link_address(&self) -> Result<SocketAddr, Trouble> {
        let name = &self.config.link_address;
        let found = tokio::time::timeout(api::CALL_TIME, tokio::net::lookup_host(name)).await;
        found.ok().and_then(|found| found.ok()?.next()).ok_or_else(|| {
            Kind::Settings.because(format!("`link_address` is {name}, for which no address was found."))
        })
    }

    /// One ConfigMap serves all boxes, as the trust bundle is large. A running box keeps what it started with.
    async fn publish_etc(&self) -> Result<(), Trouble> {
        let (bundle, mut published) = (read(&self.config.trust_bundle).await?, self.published.lock().await);
        if published.as_ref() != Some(&bundle) {
            let (name, map) = (self.manifests.etc_name(), self.manifests.etc(&bundle));
            let (options, patch) = (PatchParams::apply("rowhouse").force(), Patch::Apply(map));
            call("store the boxes' ConfigMap", self.api.config_maps.patch(&name, &options, &patch)).await?;
            *published = Some(bundle);
        }
        Ok(())
    }
}

#[tonic::async_trait]
impl Backend for Kubernetes {
    async fn adopt(self: Arc<Self>) -> Result<Vec<Arc<dyn Run>>, Failure> {
        let found = self.pods.all().into_iter().filter_map(|(run, pod)| BoxPod::adopt(&self, run, &pod));
        let runs = found.map(|run| Arc::new(run) as Arc<dyn Run>).collect();
        tokio::spawn(self.pods.clone().delete_unwanted());
        tokio::spawn(self.clone().keep_reading_usage());
        tokio::spawn(self.keep_policy_proven());
        Ok(runs)
    }

    async fn start(self: Arc<Self>, spec: Spec, progress: Progress) -> Result<Arc<dyn Run>, Failure> {
        spec.image_to_pull()?;
        match self.start_box(&spec, &progress).await {
            Ok(run) => Ok(Arc::new(run)),
            Err(trouble) => {
                match trouble.kind {
                    Kind::PolicyBroken | Kind::PolicyUnproven => self.canary.look_again(),
                    // One cause is that someone has deleted the ConfigMap.
                    Kind::Slow => *self.published.lock().await = None,
                    _ => {}
                }
                Err(trouble.into())
            }
        }
    }

    async fn has_home(&self, id: &BoxId) -> Result<bool, Failure> {
        Ok(self.find_home(id).await?.is_some_and(|claim| claim.metadata.deletion_timestamp.is_none()))
    }

    async fn remove_home(&self, id: &BoxId) -> Result<(), Failure> {
        Ok(self.delete_home(id).await?)
    }

    async fn ready(&self) -> Result<(), Failure> {
        Ok(self.pods.health().and_then(|()| self.canary.verdict())?)
    }
}

async fn read(path: &Path) -> Result<String, Trouble> {
    let text = tokio::fs::read_to_string(path).await;
    text.map_err(|error| Kind::Settings.because(format!("Could not read {}: {error}.", path.display())))
}
