//! The Docker backend: a box is a container on this machine's Docker or Podman.
//!
//! Beside the homes, the storage folder has `installation` (the id in our containers' labels), `kit/` (the guest),
//! `etc/` (a box's user and certificates) and `running/<box>` (the record by which a running box is adopted).
//!
//! A box can write to its home and to its `in` folder, so neither is deleted before the engine has said that its
//! container is gone. Until then the `in` folder stays, and tells the next start to ask.

mod blueprint;
mod container;
mod engine;
mod error;
mod events;
mod image;
mod pause;
mod placement;
pub mod storage;
mod survey;
mod trust;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use rowhouse_contract::box_token::Issuer;
use rowhouse_contract::ids::{BoxId, random_bytes};
use rowhouse_contract::proto::Limits;
use rowhouse_contract::sockets::RunFolder;
use serde::{Deserialize, Serialize};

use self::blueprint::Blueprint;
use self::container::Container;
pub use self::engine::Engine;
pub use self::error::Error;
use self::error::could_not;
use self::events::Events;
use self::image::Images;
pub use self::image::Reference;
use self::placement::Placement;
pub use self::placement::own_container;
pub use self::survey::Survey;
use self::trust::TrustCopy;
use crate::backend::{Backend, Failure, Progress, Run, Spec};
use crate::homes::{self, Homes};
use crate::libraries::Libraries;
use crate::runnable::refusal;
use crate::trash::Trash;

/// With room for a runtime such as gVisor, whose own memory and threads count as the box's.
const PROBE_LIMITS: Limits = Limits { memory_mib: 256, cpu_millis: 1000, max_processes: 128 };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The engine's.
    pub socket: PathBuf,
    pub image: Reference,
    /// One of the engine's runtimes, in place of its default.
    pub runtime: Option<String>,
    pub storage: PathBuf,
    /// From [`storage::install_kit`].
    pub guest_command: Vec<String>,
    pub outside: Outside,
}

/// Where our folders are for a process that is not confined. The engine is told these paths.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outside {
    pub storage: PathBuf,
    pub run: PathBuf,
    /// From [`own_container`]. The paths are in there.
    pub container: Option<String>,
}

pub(crate) struct Docker {
    engine: Engine,
    installation: String,
    blueprint: Blueprint,
    images: Images,
    events: Arc<Events>,
    sockets: RunFolder,
    homes: Homes,
    records: PathBuf,
    trust: TrustCopy,
    /// For what boxes leave in their `in` folders.
    litter: Trash,
}

impl Docker {
    pub(crate) async fn open(config: Config, sockets: RunFolder) -> Result<Self, Error> {
        let engine = Engine::at(&config.socket)?;
        let survey = engine.survey(config.runtime.as_deref()).await?;
        for (limit, _) in survey.limits.iter().filter(|(_, enforced)| !enforced) {
            tracing::warn!("{limit} is not enforced by this engine; `rowhouse doctor` says why");
        }
        if !engine.has_image(&config.image).await? {
            tracing::info!("the engine does not have {} yet, and pulls it for the first box", config.image);
        }
        let placement = Placement::find(&engine, &survey, &config.outside).await?;

        let unprepared = could_not("prepare the box storage");
        let records = config.storage.join("running");
        fs::create_dir_all(&records).map_err(&unprepared)?;
        storage::name_user(&config.storage, placement.user).map_err(&unprepared)?;
        let installation = storage::claim_installation(&config.storage).map_err(&unprepared)?;
        let copy = config.storage.join(storage::ETC).join(storage::TRUST);
        let trust = TrustCopy { original: sockets.trust_bundle(), copy };
        tokio::spawn(trust.clone().keep_fresh());
        Ok(Self {
            trust,
            homes: Homes::open(&config.storage).map_err(&unprepared)?,
            litter: Trash::open(sockets.ways_in().join("trash")).map_err(&unprepared)?,
            images: Images::new(engine.clone()),
            events: Events::follow(engine.clone(), installation.clone()),
            blueprint: Blueprint { config, installation: installation.clone(), placement, survey },
            engine,
            installation,
            sockets,
            records,
        })
    }

    /// Starts a box, and throws it away once its guest answers.
    pub(crate) async fn probe(self: Arc<Self>) -> Result<(), Failure> {
        let spec = Spec::of_probe(PROBE_LIMITS, Issuer::new(&random_bytes()).public_key());
        let id = spec.id.clone();
        let (progress, _waiting) = tokio::sync::watch::channel(String::new());
        self.clone().start(spec, progress).await?.stop().await;
        self.homes.remove(&id).await
    }

    fn image_of(&self, spec: &Spec) -> Result<Reference, Failure> {
        let Some(own) = spec.image_to_pull()? else { return Ok(self.blueprint.config.image.clone()) };
        own.parse().map_err(|_| {
            let remedy = "Ask the operator to add it again, with a reference that `docker pull` takes.";
            refusal("The container engine cannot be asked for the agent's image by that name.", remedy)
        })
    }

    /// Gives the id of a container that has not been started.
    async fn create(&self, spec: &Spec, image: &Reference, progress: &Progress) -> Result<String, Error> {
        if self.way_in(&spec.id).exists() {
            self.clear(&spec.id).await?;
        }
        homes::prepare(&self.homes.of(spec.home())).map_err(could_not("prepare the box's home"))?;
        // The data folder may have been run by the native backend before.
        self.homes.fit_overlay(spec, progress).map_err(could_not("delete the box's overlay"))?;
        if let Some(tree) = spec.tree() {
            homes::prepare(&self.homes.of(tree)).map_err(could_not("prepare the box's rooms"))?;
        }
        fs::create_dir_all(self.homes.libraries.shown_to(spec))
            .map_err(could_not("prepare the box's library"))?;
        self.trust.refresh().map_err(could_not("copy the certificates that boxes trust"))?;
        let landmark = self.prepare_link(&spec.id).map_err(could_not("prepare the box's link"))?;
        let create = || {
            self.engine.create(self.blueprint.name(spec), self.blueprint.container(spec, image, &landmark))
        };
        // Asking first whether the engine has the image would slow every start.
        match create().await {
            Err(Error::Refused { status: 404, .. }) => self.images.named(image).pull(progress).await?,
            // The engine made one after an earlier call had been given up.
            Err(Error::Refused { status: 409, .. }) => {
                self.engine.remove_all(&self.installation, Some(&spec.id)).await.map(drop)?
            }
            result => return result,
        }
        create().await
    }

    /// The broker can put a link in the place of a box's `out` folder, and the engine would mount whatever that leads
    /// to. So the folder holds a landmark, whose name this gives, and without which the container does not start.
    fn prepare_link(&self, id: &BoxId) -> io::Result<String> {
        self.cut_off(id);
        let landmark = format!(".{}", hex::encode(random_bytes::<16>()));
        fs::create_dir_all(self.way_in(id))?;
        fs::create_dir(self.way_out(id))?;
        fs::create_dir(self.way_out(id).join(&landmark))?;
        Ok(landmark)
    }

    /// Removes all that there may be of a box but its home.
    async fn clear(&self, id: &BoxId) -> Result<(), Error> {
        self.cut_off(id);
        self.engine.remove_all(&self.installation, Some(id)).await?;
        self.discard_way_in(id);
        Ok(())
    }

    /// From here on the box has no way out and is not adopted, whatever the engine does. What cannot be removed
    /// now is found again by the next `adopt`.
    fn cut_off(&self, id: &BoxId) {
        _ = fs::remove_file(self.record(id));
        _ = fs::remove_dir_all(self.way_out(id));
    }

    /// The box's container must be gone.
    fn discard_way_in(&self, id: &BoxId) {
        match self.litter.take(&self.way_in(id)) {
            Ok(()) => self.litter.empty_meanwhile(),
            Err(error) => tracing::warn!(%id, "could not remove a stopped box's link: {error}"),
        }
    }

    fn record(&self, id: &BoxId) -> PathBuf {
        self.records.join(id.as_str())
    }

    fn way_in(&self, id: &BoxId) -> PathBuf {
        self.sockets.ways_in().join(id.as_str())
    }

    fn way_out(&self, id: &BoxId) -> PathBuf {
        self.sockets.ways_out().join(id.as_str())
    }
}

#[tonic::async_trait]
impl Backend for Docker {
    async fn adopt(self: Arc<Self>) -> Result<Vec<Arc<dyn Run>>, Failure> {
        let mut names = HashSet::new();
        for folder in [self.records.clone(), self.sockets.ways_in(), self.sockets.ways_out()] {
            let entries = fs::read_dir(folder).map_err(could_not("look for running boxes"))?;
            names.extend(entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()));
        }
        let ids: Vec<BoxId> = names.iter().filter_map(|name| name.parse().ok()).collect();
        // These are watched before the engine is asked, so that none can end unseen in between.
        let mut found: Vec<_> = ids.iter().filter_map(|id| Container::find(&self, id)).collect();
        let listed = self.engine.containers(&self.installation, None).await?;
        found.retain(|run| listed.get(run.engine_id()) == Some(&true) && self.way_out(run.id()).exists());

        let strays = listed.into_keys().filter(|stray| !found.iter().any(|run| run.engine_id() == stray));
        // A container that is stuck must not keep the other boxes from running.
        let swept = self.engine.remove_each(strays.collect()).await;
        let swept =
            swept.inspect_err(|error| tracing::warn!("a stopped box's container is still there: {error}"));
        for id in ids.iter().filter(|&id| !found.iter().any(|run| run.id() == id)) {
            self.cut_off(id);
            if swept.is_ok() {
                self.discard_way_in(id);
            }
        }
        self.homes.finish_removals();
        Ok(found.into_iter().map(|run| run as Arc<dyn Run>).collect())
    }

    async fn start(self: Arc<Self>, spec: Spec, progress: Progress) -> Result<Arc<dyn Run>, Failure> {
        let created = self.create(&spec, &self.image_of(&spec)?, &progress).await;
        if created.is_err() {
            _ = self.clear(&spec.id).await;
        }
        let container = Container::new(&self, &spec, created?);
        if let Err(error) = container.start().await {
            container.stop().await;
            return Err(error.into());
        }
        Ok(container)
    }

    fn libraries(&self) -> Option<Libraries> {
        Some(self.homes.libraries.clone())
    }

    async fn has_home(&self, id: &BoxId) -> Result<bool, Failure> {
        Ok(self.homes.has(id))
    }

    async fn remove_home(&self, id: &BoxId) -> Result<(), Failure> {
        self.clear(id).await?;
        self.homes.remove(id).await
    }

    async fn ready(&self) -> Result<(), Failure> {
        self.engine.ping().await?;
        Ok(self.images.named(&self.blueprint.config.image).ready().await?)
    }
}
