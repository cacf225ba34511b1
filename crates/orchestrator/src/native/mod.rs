//! The native backend: a box is a set of namespaces on this machine, and its guest is a forked process.
//!
//! Beside the homes in the storage folder, `running/<box>` is the record by which a running box is adopted.

mod image;
mod run;
pub mod spawner;
pub mod template;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{Fault, Limits};
use rowhouse_contract::sockets::{self, RunFolder};
use rowhouse_sandbox::cgroups::{self, Group};
use rowhouse_sandbox::jail::Jail;
use serde::{Deserialize, Serialize};

use self::run::Process;
use self::spawner::{Guest, Launch, Spawner};
use crate::backend::{Backend, Failure, Progress, Run, Spec};
use crate::homes::{self, Homes};
use crate::libraries::Libraries;

/// How long a killed box may take to be gone, and then its cgroup to be empty.
const STOP_WAIT: Duration = Duration::from_secs(10);

const PROBE_LIMITS: Limits = Limits { memory_mib: 64, cpu_millis: 1000, max_processes: 8 };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub storage: PathBuf,
    /// A folder with what [`template::Template::entries`] lists.
    pub template: PathBuf,
    /// The environment of the programs in a box.
    pub environment: BTreeMap<String, String>,
    /// The cgroup under which each box gets its own.
    pub cgroup: Group,
    /// Marks this installation's records, so that a copy of its data folder adopts none of its boxes.
    pub installation: String,
    /// The program and arguments that call [`spawner::serve`].
    pub spawner: (PathBuf, Vec<String>),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not {0}: {1}")]
    Io(&'static str, io::Error),
    #[error(transparent)]
    Sandbox(#[from] rowhouse_sandbox::Error),
    /// What a forked process reported before it gave up.
    #[error("{0}")]
    Jail(String),
}

/// For `map_err`. `step` completes the sentence "could not …".
fn could_not<E: Into<io::Error>>(step: &'static str) -> impl Fn(E) -> Error {
    move |error| Error::Io(step, error.into())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let remedy = "Try again. If it goes on, the operator can run `rowhouse doctor` on the server.";
        Self::new(Fault::new(format!("The box did not start: {error}."), remedy), error)
    }
}

pub(crate) struct Native {
    config: Config,
    sockets: RunFolder,
    spawner: Spawner,
    homes: Homes,
}

impl Native {
    pub(crate) fn open(config: Config, sockets: RunFolder) -> Result<Self, Error> {
        fs::create_dir_all(config.storage.join("running")).map_err(could_not("prepare the box storage"))?;
        let homes = Homes::open(&config.storage).map_err(could_not("prepare the box storage"))?;
        let spawner = Spawner::start(&config.spawner)?;
        Ok(Self { config, sockets, spawner, homes })
    }

    pub(crate) async fn spawner_ended(&self) {
        self.spawner.ended().await;
    }

    /// Takes a box through every step of a start but the last, in which its guest would run.
    pub(crate) async fn probe(&self) -> Result<(), Error> {
        let spec = Spec::of_probe(PROBE_LIMITS, Vec::new());
        let folder = self.config.storage.join("probe");
        let jailed = self.jail(&spec, &folder, &folder).await.map(drop);
        self.clear(&spec.id).await;
        jailed
    }

    async fn jail(&self, spec: &Spec, home: &Path, library: &Path) -> Result<spawner::Waiting, Error> {
        homes::prepare(home).map_err(could_not("prepare the box's home"))?;
        let rooms = spec.tree().map(|tree| self.homes.of(tree));
        rooms.as_deref().map(homes::prepare).transpose().map_err(could_not("prepare the box's rooms"))?;
        fs::create_dir_all(library).map_err(could_not("prepare the box's library"))?;
        let listener = self.prepare_link(&spec.id).map_err(could_not("prepare the box's link"))?;
        let cgroup = self.cgroup(&spec.id);
        cgroup.create(&cgroups::Limits {
            memory_bytes: u64::from(spec.limits.memory_mib) << 20,
            cpu_millis: spec.limits.cpu_millis.into(),
            processes: spec.limits.max_processes.into(),
        })?;
        let is_maintenance = spec.maintains.is_some();
        let (image, environment) = match spec.image.as_ref().zip(spec.image_files()) {
            Some((own, files)) => (
                Some(image::for_jail(spec, self.homes.of(files), self.homes.overlay_for(spec))),
                image::environment(&own.environment, spec.root),
            ),
            None => (None, self.config.environment.clone()),
        };
        let jail = Jail {
            template: self.config.template.clone(),
            image,
            home: home.to_owned(),
            rooms,
            library: library.to_owned(),
            link: (!is_maintenance).then(|| self.sockets.ways_out().join(spec.id.as_str())),
            hostname: spec.hostname.clone(),
            cgroup,
            memory_mib: spec.limits.memory_mib,
            runs_programs: !is_maintenance,
        };
        let guest =
            Guest { id: spec.id.clone(), public_key: spec.public_key.clone(), environment, is_maintenance };
        self.spawner.fork(&Launch { jail, guest }, listener).await
    }

    /// The guest's socket is bound out here and handed in, so no box can replace it.
    fn prepare_link(&self, id: &BoxId) -> io::Result<UnixListener> {
        for folder in self.link_folders(id) {
            fs::create_dir_all(folder)?;
        }
        sockets::bind(&self.sockets.guest_socket(id))
    }

    async fn clear(&self, id: &BoxId) {
        // What cannot be removed now is found again by the next `adopt`.
        _ = fs::remove_file(self.config.record(id));
        for folder in self.link_folders(id) {
            _ = fs::remove_dir_all(folder);
        }
        // A process leaves its cgroup a moment after it is reported dead.
        let (cgroup, deadline) = (self.cgroup(id), tokio::time::Instant::now() + STOP_WAIT);
        while let Err(error) = cgroup.remove() {
            if tokio::time::Instant::now() > deadline {
                return tracing::warn!(%id, "{error}");
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    fn cgroup(&self, id: &BoxId) -> Group {
        self.config.cgroup.child(id.as_str())
    }

    fn link_folders(&self, id: &BoxId) -> [PathBuf; 2] {
        [self.sockets.ways_in(), self.sockets.ways_out()].map(|folder| folder.join(id.as_str()))
    }
}

#[tonic::async_trait]
impl Backend for Native {
    async fn adopt(self: Arc<Self>) -> Result<Vec<Arc<dyn Run>>, Failure> {
        let mut names: HashSet<String> = self.config.cgroup.children().into_iter().collect();
        for folder in [self.config.storage.join("running"), self.sockets.ways_in(), self.sockets.ways_out()] {
            let entries = fs::read_dir(folder).map_err(could_not("look for running boxes"))?;
            names.extend(entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()));
        }
        let mut runs: Vec<Arc<dyn Run>> = Vec::new();
        for id in names.iter().filter_map(|name| name.parse().ok()) {
            match Process::find(&self, &id) {
                Some(run) => runs.push(Arc::new(run)),
                None => self.clear(&id).await,
            }
        }
        self.homes.finish_removals();
        Ok(runs)
    }

    async fn start(self: Arc<Self>, spec: Spec, progress: Progress) -> Result<Arc<dyn Run>, Failure> {
        // First, so that a start which cannot succeed costs the box no overlay.
        spec.check_unpacked_image(|files| self.homes.has(files))?;
        let started = async {
            self.homes.fit_overlay(&spec, &progress).map_err(could_not("prepare the box's overlay"))?;
            let waiting =
                self.jail(&spec, &self.homes.of(spec.home()), &self.homes.libraries.shown_to(&spec)).await?;
            // The guest runs only once its record is written. If we die before that, it exits.
            let run = Process::record(&self, &spec, waiting.pid)?;
            waiting.release().await.map(|()| run)
        };
        let started = started.await;
        if started.is_err() {
            self.clear(&spec.id).await;
        }
        Ok(Arc::new(started?))
    }

    fn libraries(&self) -> Option<Libraries> {
        Some(self.homes.libraries.clone())
    }

    async fn has_home(&self, id: &BoxId) -> Result<bool, Failure> {
        Ok(self.homes.has(id))
    }

    async fn remove_home(&self, id: &BoxId) -> Result<(), Failure> {
        self.homes.remove(id).await
    }

    /// The orchestrator listens only after its probe has passed, and ends if the spawner does.
    async fn ready(&self) -> Result<(), Failure> {
        Ok(())
    }
}
