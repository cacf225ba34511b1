//! The rules: accounts, access, agents, boxes, conversations and turns.
//!
//! No HTTP type appears here, so every front gets the same answers. A front turns a credential into an
//! [`access::Caller`], asks [`access`] for a proof, and hands that to a method of [`Control`].
//!
//! A method that changes something must be polled to its end: what follows a commit, such as starting
//! a turn or ending streams, is part of the same future.
#![forbid(unsafe_code)]
// An optimised build works out the layout of futures that nest deeper than the default allows.
#![recursion_limit = "256"]

pub mod access;
pub mod accounts;
pub mod activity;
pub mod agents;
pub mod approvals;
pub mod attachments;
pub mod audit;
pub mod backups;
pub mod boxes;
mod brokers;
pub mod budgets;
pub mod builder;
pub mod channels;
pub mod chats;
pub mod checkpoints;
mod clock;
pub mod connectors;
pub mod console;
pub mod conversations;
mod edges;
pub mod egress;
mod error;
pub mod evaluations;
mod fields;
pub mod generations;
mod grants;
pub mod guardian;
pub mod harnesses;
pub mod images;
pub mod in_force;
pub mod inbox;
pub mod instructions;
pub mod key_rotation;
mod ledger;
pub mod library;
pub mod mcp;
pub mod memory;
pub mod models;
mod money;
mod objects;
pub mod operations;
pub mod orgs;
mod page;
mod peers;
mod platform;
pub mod policies;
pub mod previews;
pub mod projects;
pub mod proposals;
pub mod providers;
pub mod quotas;
pub mod rooms;
pub mod runs;
pub mod schedules;
pub mod scopes;
mod scratch;
pub mod screens;
pub mod secrets;
pub mod shares;
pub mod sign_in;
mod slots;
pub mod ssh;
mod stand_ins;
mod time;
pub mod triggers;
mod turns;
mod upkeep;
pub mod usage;
mod watching;
pub mod web_search;
mod words;
pub mod workflows;
pub mod zones;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rowhouse_contract::proto::Fault;
use rowhouse_contract::sockets::RunFolder;
use rowhouse_contract::wire::Address;
use rowhouse_store::objects::Objects;
use rowhouse_store::{Storage, Store};
use secrecy::{ExposeSecret, SecretString};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Url;

pub use brokers::RosterService;
pub use error::{Error, ErrorKind, Explanation, OpenError, Result};
pub use grants::{Bar, GrantError, GrantService};
pub use ledger::LedgerService;
pub use page::{Page, PageRequest};
pub use platform::PlatformService;
pub use scratch::ScratchError;
pub use stand_ins::StandInService;
pub use time::Timestamp;

/// How long running turns get to record that they were interrupted. The next start does it for the rest.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(3);

pub struct Config {
    /// Holds the key that signs box tokens, and whatever `storage` does not put elsewhere.
    pub folder: PathBuf,
    /// A read-only folder with that key instead, so that several edges have the same.
    pub given_keys: Option<PathBuf>,
    pub storage: Storage,
    pub run: RunFolder,
    pub orchestrator: Address,
    pub broker: Address,
    /// Where invite links point.
    pub public_url: Url,
    pub previews: previews::PreviewSettings,
    /// `None` if SSH is not served.
    pub ssh_address: Option<ssh::SshAddress>,
    /// Acts as the operator, and is never stored.
    pub operator_token: SecretString,
    /// Whether models are asked for conversations' titles.
    pub model_titles: bool,
    /// What boxes must leave free of the disk that `folder` is on.
    pub disk_reserve_mib: u32,
    /// The name or the source of the image for boxes whose agent names none, if the backend unpacks images.
    pub default_image: Option<String>,
    /// For tests: a file in `folder` says how far ahead the clock is by which things fall due.
    pub movable_clock: bool,
}

pub struct Control {
    store: Store,
    objects: Objects,
    backups: backups::Backups,
    edges: edges::Edges,
    clock: clock::Clock,
    public_url: Url,
    preview_addresses: previews::Addresses,
    ssh_address: Option<ssh::SshAddress>,
    operator_token_hash: String,
    model_titles: bool,
    revocations: access::Revocations,
    passwords: accounts::Passwords,
    throttle: accounts::Throttle,
    slots: slots::Slots,
    quota_tables: quotas::Tables,
    paces: quotas::Paces,
    /// `None` if the homes are on other machines.
    disk: Option<quotas::Disk>,
    peers: peers::Peers,
    brokers: Arc<brokers::Brokers>,
    guests: boxes::Guests,
    images: images::Images,
    lives: conversations::Lives,
    box_settings: grants::SettingsCache,
    bells: channels::Bells,
    telegram: channels::telegram::Telegram,
    desk: approvals::Desk,
    inboxes: inbox::Inboxes,
    chats: chats::Chats,
    checkpoint_turns: tokio::sync::Semaphore,
    operations: operations::Operations,
    workflow_followers: workflows::Followers,
    refusals: approvals::Refusals,
    notary: Arc<audit::BrokerNotary>,
    upkeep: upkeep::Upkeep,
    admissions: budgets::Admissions,
    failures: accounts::Failures,
    checks_due: tokio::sync::Notify,
    search_counts: web_search::SearchCounts,
    tasks: TaskTracker,
    shutdown: CancellationToken,
}

impl Control {
    /// Makes what a first start needs, and ends the turns that no edge runs any more.
    pub async fn open(config: Config) -> Result<Arc<Self>, OpenError> {
        watching::declare();
        let upkeep = upkeep::Upkeep::default();
        let store = Store::open(&config.folder, config.storage.database.as_ref()).await?;
        let objects = Objects::open(&config.storage.objects, &config.folder).await?;
        let backups = backups::Backups::new(&config);
        let brokers = Arc::new(brokers::Brokers::new(store.clone(), config.broker));
        let keys = config.given_keys.unwrap_or_else(|| config.folder.clone());
        let notary = Arc::new(audit::BrokerNotary::new(brokers.clone(), upkeep.clone()));
        let store = store.signed_by(notary.clone()).chronicled_by(generations::chronicle);
        let edges = edges::Edges::new(store.clone());
        let clock = clock::Clock::new(&config.folder, config.movable_clock, edges.clone());
        let control = Arc::new(Self {
            objects,
            backups,
            preview_addresses: previews::Addresses::new(&config.public_url, config.previews),
            public_url: config.public_url,
            ssh_address: config.ssh_address,
            operator_token_hash: accounts::secret_hash(config.operator_token.expose_secret()),
            model_titles: config.model_titles,
            revocations: Default::default(),
            passwords: Default::default(),
            throttle: Default::default(),
            slots: Default::default(),
            quota_tables: Default::default(),
            paces: Default::default(),
            disk: matches!(config.orchestrator, Address::Socket(_)).then(|| quotas::Disk {
                folder: config.folder.clone(),
                reserve_mib: config.disk_reserve_mib,
            }),
            notary,
            upkeep,
            admissions: Default::default(),
            failures: Default::default(),
            checks_due: Default::default(),
            search_counts: Default::default(),
            peers: peers::Peers::new(&config.orchestrator, brokers.any()),
            brokers,
            guests: boxes::Guests::open(&keys, config.run).map_err(OpenError::SigningKey)?,
            images: images::Images::new(config.default_image),
            lives: conversations::Lives::new(store.clone(), edges.clone()),
            box_settings: Default::default(),
            bells: Default::default(),
            telegram: Default::default(),
            desk: approvals::Desk::new(edges.clone()),
            inboxes: inbox::Inboxes::new(edges.clone()),
            chats: chats::Chats::new(edges.clone()),
            checkpoint_turns: tokio::sync::Semaphore::new(checkpoints::TURNS),
            operations: Default::default(),
            workflow_followers: Default::default(),
            refusals: Default::default(),
            store,
            edges,
            clock,
            tasks: TaskTracker::new(),
            shutdown: CancellationToken::new(),
        });
        control.seed().await?;
        let orgs = control.store.read().org_ids().await.map_err(Error::from)?;
        config.storage.note_use_in(&config.folder, &orgs)?;
        control.join_edges().await?;
        control.end_abandoned_turns().await?;
        control.end_abandoned_operations().await?;
        control.begin_background_work();
        Ok(control)
    }

    /// It is not async, so that all this is compiled here and not again in each crate that awaits [`Self::open`].
    #[inline(never)]
    fn begin_background_work(self: &Arc<Self>) {
        // The last run may have ended between a change and telling the broker of it.
        let told = self.clone();
        self.spawn_until_shutdown(async move { told.grants_changed().await });
        self.spawn_until_shutdown(self.clone().watch_for_abandoned_turns());
        self.spawn_until_shutdown(self.clone().tend_boxes());
        self.spawn_until_shutdown(self.clone().tend_scratches());
        self.spawn_until_shutdown(self.clone().tend_images());
        self.spawn_until_shutdown(self.clone().tend_schedules());
        self.spawn_until_shutdown(self.clone().tend_runs());
        self.spawn_until_shutdown(self.clone().tend_workflows());
        self.spawn_until_shutdown(self.clone().tend_chats());
        self.spawn_until_shutdown(self.clone().tend_commissions());
        self.spawn_until_shutdown(self.clone().tend_operations());
        self.spawn_until_shutdown(self.clone().tend_rooms());
        self.spawn_until_shutdown(self.clone().guard_disk());
        self.spawn_until_shutdown(self.clone().gather_reported_sizes());
        self.spawn_until_shutdown(self.clone().keep_to_retention());
        self.spawn_until_shutdown(self.clone().tend_inboxes());
        self.spawn_until_shutdown(self.clone().tend_reviews());
        self.spawn_until_shutdown(self.clone().tend_objects());
        self.spawn_until_shutdown(self.clone().tend_backups());
        self.spawn_until_shutdown(self.clone().tend_checkpoints());
        self.spawn_until_shutdown(self.clone().tend_search_index());
        self.spawn_until_shutdown(self.clone().tend_outbox());
        self.spawn_until_shutdown(self.clone().tend_telegram());
        self.spawn_until_shutdown(self.clone().tend_identities());
        self.spawn_until_shutdown(self.clone().keep_up());
    }

    /// Interrupts running turns, ends open streams and closes the database.
    pub async fn close(&self) {
        self.shutdown.cancel();
        self.tasks.close();
        let closed = async {
            self.tasks.wait().await;
            self.await_settlements().await;
            self.edges.leave().await;
            self.store.close().await;
        };
        if tokio::time::timeout(SHUTDOWN_WAIT, closed).await.is_err() {
            tracing::warn!("stopping before all work has ended");
        }
    }

    /// When `up` is killed all services stop at once, and the orchestrator may be quicker than the edge.
    fn is_due_to_shutdown(&self, error: &Error) -> bool {
        self.shutdown.is_cancelled()
            || matches!(error, Error::BoxStopped(fault) if *fault == Fault::shutdown())
    }

    fn spawn_until_shutdown(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        let task = self.shutdown.clone().run_until_cancelled_owned(task);
        self.tasks.spawn(async move { task.await.unwrap_or_default() })
    }
}

/// The maps behind these locks are valid after each single change, so a panic elsewhere does not spoil them.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
