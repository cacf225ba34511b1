//! A box's only way out: the vault, the model gateway, the egress proxy and connectors.
//!
//! The broker alone has the master key, and the audit log's key and heads. The edge keeps what the broker sealed and
//! hands it back in a grant. A box is known by the socket that it calls on or by the token of its run, and is
//! assumed to be hostile.
#![forbid(unsafe_code)]

mod caller;
mod challenge;
mod client_documents;
mod connectors;
mod depot_keys;
mod dialer;
mod durable;
mod edge;
mod egress;
mod form;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod gateway;
mod given;
mod grants;
mod identity;
mod key_file;
mod keyring;
mod ledger;
mod link_door;
mod links;
mod marks;
mod notary;
mod outbound;
mod platform;
mod provider;
mod push;
pub mod recovery;
mod registries;
mod reply;
mod roster;
mod router;
mod scrub;
mod secrets;
mod service;
mod stand_ins;
mod stream;
mod telegram;
#[cfg(test)]
mod tests;
mod vault;
mod web_search;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::future::OptionFuture;
use rowhouse_contract::ids::RunId;
use rowhouse_contract::limits::BOT_MESSAGE_BYTES;
use rowhouse_contract::proto::broker_server::BrokerServer;
use rowhouse_contract::proto::client_documents_server::ClientDocumentsServer;
use rowhouse_contract::proto::connectors_server::ConnectorsServer;
use rowhouse_contract::proto::identities_server::IdentitiesServer;
use rowhouse_contract::proto::keyring_server::KeyringServer;
use rowhouse_contract::proto::notary_server::NotaryServer;
use rowhouse_contract::proto::queues_server::QueuesServer;
use rowhouse_contract::proto::registries_server::RegistriesServer;
use rowhouse_contract::proto::telegram_server::TelegramServer;
use rowhouse_contract::proto::web_push_server::WebPushServer;
use rowhouse_contract::proto::web_search_server::WebSearchServer;
use rowhouse_contract::sockets::RunFolder;
use rowhouse_contract::wire::{Address, Door, Entrance};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::connectors::{ConnectorService, Connectors};
use crate::dialer::Dialer;
pub use crate::dialer::UpstreamProxy;
use crate::egress::{Authority, Proxy, Visits};
use crate::gateway::Gateway;
pub use crate::given::{new_authority, new_key_file, trust_bundle};
use crate::grants::Grants;
use crate::key_file::{KeyFile, KeyKind};
use crate::keyring::Keyring;
use crate::ledger::Ledger;
use crate::link_door::LinkDoor;
use crate::links::Links;
use crate::notary::Notary;
use crate::outbound::Outbound;
use crate::platform::Platform;
use crate::provider::Providers;
pub use crate::provider::found::{FoundKey, find_keys};
use crate::roster::Roster;
use crate::router::Router;
use crate::service::Service;
use crate::vault::Vault;
use crate::web_search::WebSearchService;

/// How long a broker that is stopping tries to deliver its last usage reports.
const LAST_REPORTS: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Config {
    /// The broker's own folder, where its keys are made on the first start.
    pub folder: PathBuf,
    /// A read-only folder with the keys and the authority instead, so that several brokers have the same.
    pub given_keys: Option<PathBuf>,
    /// The `HOST:PORT` at which edges reach this one broker, if they are on other machines.
    pub own_address: Option<String>,
    pub run: RunFolder,
    /// Where edges call.
    pub entrance: Entrance,
    /// Where boxes on other machines come in.
    pub link_door: Option<Door>,
    pub edge: Address,
    pub found_keys: Vec<FoundKey>,
    /// The edge's ports, which no connection of the broker's may go to.
    pub edge_ports: Vec<u16>,
    /// Networks that count as private, though their addresses look public.
    pub private_ranges: Vec<ipnet::IpNet>,
    pub upstream: Option<UpstreamProxy>,
    /// A Bot API server in the place of Telegram's own.
    pub telegram_api: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "{}, broker/{} in the data folder, is damaged. Restore it from a backup. Without one, remove the file to \
         get a new key, and then {}.", .0.title, .0.file, .0.if_lost
    )]
    DamagedKey(&'static KeyKind),
    #[error(
        "{title}, broker/{file} in the data folder, cannot be read or made: {1}. Check its permissions and the \
         free space on its disk.", title = .0.title, file = .0.file
    )]
    KeyFile(&'static KeyKind, io::Error),
    #[error(
        "The audit log's heads, broker/audit-heads.json in the data folder, cannot be read: {0}. Restore the file \
         from a backup. Without one, remove it; records that were cut off the log's end then go unnoticed."
    )]
    AuditHeads(io::Error),
    #[error("The broker's keys in {0} cannot be used: {1}. Restore them, and start it again.")]
    Given(PathBuf, io::Error),
    #[error(
        "The authority for boxes' certificates, broker/authority.pem in the data folder, cannot be used: {0}. \
         Check the free space on its disk, or remove the file to get a new one."
    )]
    Authority(io::Error),
    #[error("The broker cannot listen for the edge: {0}. Check the permissions of the data folder.")]
    Listen(io::Error),
    #[error("The broker cannot listen for boxes: {0}. Check `link_listen`.")]
    LinkDoor(io::Error),
    #[error("The broker's service failed: {0}. Start Rowhouse again.")]
    Serve(tonic::transport::Error),
}

/// Serves the edge and every box's link until `shutdown` is cancelled. Open streams are then cut.
pub async fn run(config: Config, shutdown: CancellationToken) -> Result<(), StartError> {
    allow_many_connections();
    let (vault, keyring, notary, authority) = open_keys(&config)?;
    let dialer = Arc::new(Dialer::new(config.edge_ports, config.private_ranges, config.upstream));
    let outbound = Arc::new(Outbound::new(&dialer));
    let providers = Arc::new(Providers(Arc::clone(&outbound)));
    let web_search = WebSearchService { vault: Arc::clone(&vault), outbound: Arc::clone(&outbound) };
    let push = push::PushService { vault: Arc::clone(&vault), outbound: Arc::clone(&outbound) };
    let registries = registries::RegistryService(Arc::clone(&outbound));
    let telegram =
        telegram::TelegramService::new(Arc::clone(&vault), Arc::clone(&outbound), config.telegram_api);
    let identities = identity::IdentityService::new(Arc::clone(&vault), Arc::clone(&outbound));
    let edge = config.edge.channel();
    let grants = Arc::new(Grants::new(edge.clone()));
    let connectors = Connectors::new(Arc::clone(&vault), outbound, Arc::clone(&grants), edge.clone());
    let run_id = RunId::random();
    let roster = Roster::new(edge.clone(), &run_id, config.own_address);
    let reports_end = CancellationToken::new();
    let (ledger, reporting) = Ledger::new(edge.clone(), run_id, reports_end.clone());
    let visits = Arc::new(Visits::default());
    let reporting = AbortOnDropHandle::new(tokio::spawn({
        let (visits, edge, end) = (Arc::clone(&visits), edge.clone(), reports_end.clone());
        async move { tokio::join!(reporting, visits.report(edge, end)) }
    }));

    let proxy = Proxy {
        authority,
        visits,
        dialer: Arc::clone(&dialer),
        grants: Arc::clone(&grants),
        vault: Arc::clone(&vault),
    };

    let callers = config.entrance.open().map_err(StartError::Listen)?;
    let gateway = Gateway::new(Arc::clone(&vault), Arc::clone(&providers), Arc::clone(&grants), ledger);
    let platform = Platform::new(edge.clone());
    let queues = gateway.queues();
    let router =
        Router { gateway, platform, connectors: Arc::clone(&connectors), grants: Arc::clone(&grants) };
    let links = Arc::new(Links::new(config.run, router, proxy));
    links.open_all();
    let visitors = config.link_door.map(|door| door.open()).transpose().map_err(StartError::LinkDoor)?;
    let link_door =
        visitors.map(|(_, visitors)| LinkDoor::new(Arc::clone(&links), edge.clone()).serve(visitors));

    let client_documents = client_documents::ClientDocumentService::new(&dialer);
    let service = Service {
        vault,
        providers,
        dialer,
        grants: Arc::clone(&grants),
        links: Arc::clone(&links),
        found_keys: config.found_keys,
    };
    let server = tonic::transport::Server::builder()
        .add_service(BrokerServer::new(service))
        .add_service(ClientDocumentsServer::new(client_documents))
        .add_service(IdentitiesServer::new(identities))
        .add_service(KeyringServer::new(keyring))
        .add_service(NotaryServer::new(notary))
        .add_service(QueuesServer::from_arc(queues))
        .add_service(RegistriesServer::new(registries))
        .add_service(TelegramServer::new(telegram).max_decoding_message_size(BOT_MESSAGE_BYTES))
        .add_service(WebPushServer::new(push))
        .add_service(WebSearchServer::new(web_search))
        .add_service(ConnectorsServer::new(ConnectorService(connectors)))
        .serve_with_incoming(callers);
    let result = tokio::select! {
        result = server => result.map_err(StartError::Serve),
        Some(never) = OptionFuture::from(link_door) => match never {},
        never = links.keep_swept() => match never {},
        never = roster.stay(&grants) => match never {},
        () = shutdown.cancelled() => Ok(()),
    };

    // Cutting a stream is what reports its usage, so the links go first.
    links.close_all().await;
    reports_end.cancel();
    let _ = tokio::time::timeout(LAST_REPORTS, async { tokio::join!(reporting, roster.leave()) }).await;
    result
}

/// The vault with its keyring, the notary, and the authority.
fn open_keys(config: &Config) -> Result<(Arc<Vault>, Keyring, Notary, Authority), StartError> {
    let folder = config.given_keys.as_ref().unwrap_or(&config.folder);
    let [master, audit] = [&key_file::MASTER, &key_file::AUDIT].map(|kind| KeyFile::new(folder, kind));
    let (master_keys, audit_keys, authority) = if config.given_keys.is_some() {
        let authority = Authority::load(folder).map_err(|error| StartError::Given(folder.clone(), error));
        (master.load()?, audit.load()?, authority?)
    } else {
        let published = || {
            let authority = Authority::load_or_make(folder)?;
            authority.publish(&config.run.trust_bundle()).map(|()| authority)
        };
        (master.load_or_make()?, audit.load_or_make()?, published().map_err(StartError::Authority)?)
    };
    let vault = Arc::new(Vault::from(master_keys));
    let recovery = recovery::RecoveryFile::new(folder, config.given_keys.is_some());
    recovery.make_if_missing().map_err(|error| StartError::KeyFile(&key_file::RECOVERY, error))?;
    let keyring = Keyring::new(Arc::clone(&vault), config.given_keys.is_none().then_some(master), recovery);
    Ok((vault, keyring, Notary::open(&config.folder, audit_keys.newest)?, authority))
}

/// What is behind these locks is valid after each single change, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The usual soft limit of 1024 descriptors would let a few busy boxes lock out all others.
fn allow_many_connections() {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }) {
        tracing::debug!(%error, "the limit on open files stays as it is");
    }
}
