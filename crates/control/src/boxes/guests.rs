//! Connections to guests, and the tokens that open them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use rowhouse_contract::box_token::{self, Issuer};
use rowhouse_contract::ids::{BoxId, random_bytes};
use rowhouse_contract::limits::{CHUNK_BYTES, PICTURE_BYTES};
use rowhouse_contract::proto::RunningBox;
use rowhouse_contract::proto::dev_servers_client::DevServersClient;
use rowhouse_contract::proto::errands_client::ErrandsClient;
use rowhouse_contract::proto::guest_client::GuestClient;
use rowhouse_contract::proto::guest_mcp_client::GuestMcpClient;
use rowhouse_contract::proto::library_client::LibraryClient;
use rowhouse_contract::proto::loopback_client::LoopbackClient;
use rowhouse_contract::proto::maintenance_client::MaintenanceClient;
use rowhouse_contract::proto::screens_client::ScreensClient;
use rowhouse_contract::proto::terminals_client::TerminalsClient;
use rowhouse_contract::sockets::RunFolder;
use rowhouse_contract::trace;
use rowhouse_contract::wire::{Address, HangUp, Remote, Role};
use sha2::{Digest, Sha256};
use tonic::Request;
use tonic::transport::Channel;

use crate::lock;

/// One message from a guest outside a turn: a chunk, or a page of a folder.
const MESSAGE_BYTES: usize = 4 * CHUNK_BYTES;

/// The boxes in recent use.
pub(crate) struct Guests {
    issuer: Arc<Issuer>,
    ssh_seed: [u8; 32],
    run: RunFolder,
    known: Mutex<HashMap<BoxId, Arc<Guest>>>,
}

/// The guest of one run of one box.
pub(crate) struct Guest {
    id: BoxId,
    run_id: String,
    address: Address,
    shared: Channel,
    issuer: Arc<Issuer>,
    token: Mutex<Option<(SystemTime, String)>>,
    used: AtomicBool,
    /// A digest of the bundles that this edge last put in its library, if all of them arrived. It is locked while
    /// the library is stocked.
    pub(crate) stocked: tokio::sync::Mutex<Option<u64>>,
}

impl Guests {
    pub(crate) fn open(folder: &Path, run: RunFolder) -> io::Result<Self> {
        let key = signing_key(&folder.join("box-signing.key"))?;
        let ssh_seed =
            Sha256::new().chain_update("rowhouse ssh host key 1\n").chain_update(key).finalize().into();
        Ok(Self { issuer: Arc::new(Issuer::new(&key)), ssh_seed, run, known: Mutex::default() })
    }

    /// Of the SSH host key. It follows from the signing key, and tells nothing of that.
    pub(crate) fn ssh_seed(&self) -> &[u8; 32] {
        &self.ssh_seed
    }

    pub(super) fn public_key(&self) -> Vec<u8> {
        self.issuer.public_key()
    }

    pub(super) fn knows(&self, id: &BoxId) -> bool {
        lock(&self.known).contains_key(id)
    }

    /// Whether the run of this box that was last held is on another machine.
    pub(super) fn is_remote(&self, id: &BoxId) -> bool {
        lock(&self.known).get(id).is_some_and(|guest| guest.is_remote())
    }

    /// Also says whether this run is new to us.
    pub(super) fn get(&self, id: &BoxId, run: &RunningBox) -> io::Result<(Arc<Guest>, bool)> {
        let mut known = lock(&self.known);
        if let Some(guest) = known.get(id).filter(|guest| guest.run_id == run.run_id) {
            guest.used.store(true, Ordering::Relaxed);
            return Ok((guest.clone(), false));
        }
        let guest = Arc::new(self.reach(id, run)?);
        known.insert(id.clone(), guest.clone());
        Ok((guest, true))
    }

    /// One that is not remembered, for a box that is not held.
    pub(super) fn reach(&self, id: &BoxId, run: &RunningBox) -> io::Result<Guest> {
        let address = match &run.remote {
            // A guest wants no token at its door, as each call brings one.
            Some(at) => {
                Address::Remote(Remote::new(&at.address, Role::Guest, at.certificate.as_bytes(), "")?)
            }
            None => Address::Socket(self.run.guest_socket(id)),
        };
        Ok(Guest {
            id: id.clone(),
            run_id: run.run_id.clone(),
            shared: address.channel(),
            address,
            issuer: self.issuer.clone(),
            token: Mutex::default(),
            used: AtomicBool::new(true),
            stocked: Default::default(),
        })
    }

    /// Forgets the guests that nothing has used since the last call.
    pub(super) fn drop_unused(&self) {
        lock(&self.known)
            .retain(|_, guest| guest.used.swap(false, Ordering::Relaxed) || Arc::strong_count(guest) > 1);
    }
}

impl Guest {
    pub(crate) fn is_remote(&self) -> bool {
        matches!(self.address, Address::Remote(_))
    }

    /// For calls that send little and whose replies are read at once, so that none holds up another.
    pub(crate) fn shared(&self) -> GuestClient<Channel> {
        GuestClient::new(self.shared.clone()).max_decoding_message_size(MESSAGE_BYTES)
    }

    pub(crate) fn errands(&self) -> ErrandsClient<Channel> {
        ErrandsClient::new(self.shared.clone()).max_decoding_message_size(MESSAGE_BYTES)
    }

    pub(crate) fn dev_servers(&self) -> DevServersClient<Channel> {
        DevServersClient::new(self.shared.clone()).max_decoding_message_size(MESSAGE_BYTES)
    }

    pub(crate) fn screens(&self) -> ScreensClient<Channel> {
        ScreensClient::new(self.shared.clone()).max_decoding_message_size(PICTURE_BYTES)
    }

    pub(super) fn terminals(&self) -> TerminalsClient<Channel> {
        TerminalsClient::new(self.shared.clone()).max_decoding_message_size(MESSAGE_BYTES)
    }

    /// A connection for one call that goes at the pace of a person, a program or a model.
    pub(super) async fn dedicated(&self) -> io::Result<(GuestClient<Channel>, HangUp)> {
        let (channel, hang_up) = self.address.private_channel().await?;
        Ok((GuestClient::new(channel).max_decoding_message_size(MESSAGE_BYTES), hang_up))
    }

    /// The same, for one request of an MCP client.
    pub(super) async fn for_mcp(&self) -> io::Result<(GuestMcpClient<Channel>, HangUp)> {
        let (channel, hang_up) = self.address.private_channel().await?;
        Ok((GuestMcpClient::new(channel).max_decoding_message_size(MESSAGE_BYTES), hang_up))
    }

    /// The same, for one connection to a port.
    pub(super) async fn for_tunnel(&self) -> io::Result<(LoopbackClient<Channel>, HangUp)> {
        let (channel, hang_up) = self.address.private_channel().await?;
        Ok((LoopbackClient::new(channel).max_decoding_message_size(MESSAGE_BYTES), hang_up))
    }

    /// The same, for the one call that a maintenance box gets.
    pub(super) async fn for_maintenance(&self) -> io::Result<(MaintenanceClient<Channel>, HangUp)> {
        let (channel, hang_up) = self.address.private_channel().await?;
        Ok((MaintenanceClient::new(channel).max_decoding_message_size(MESSAGE_BYTES), hang_up))
    }

    /// `None` for a box on the orchestrator's machine, whose library the orchestrator keeps.
    pub(crate) fn library(&self) -> Option<LibraryClient<Channel>> {
        let client = || LibraryClient::new(self.shared.clone()).max_decoding_message_size(MESSAGE_BYTES);
        self.is_remote().then(client)
    }

    /// Adds the box's token, which is signed anew halfway through its life.
    pub(crate) fn request<T>(&self, message: T) -> Request<T> {
        let now = SystemTime::now();
        let mut cached = lock(&self.token);
        cached.take_if(|(issued, _)| {
            !now.duration_since(*issued).is_ok_and(|age| age < box_token::LIFETIME / 2)
        });
        let (_, token) = cached.get_or_insert_with(|| (now, self.issuer.issue(&self.id, now)));
        let mut request = trace::request(message);
        request.metadata_mut().insert(box_token::METADATA_KEY, token.parse().expect("a box token is ASCII"));
        request
    }
}

/// Kept on disk, as boxes outlive the edge and know only the public key that they were started with.
fn signing_key(path: &Path) -> io::Result<[u8; 32]> {
    match fs::read(path) {
        Ok(bytes) => bytes.try_into().map_err(|_| io::Error::other("it is not 32 bytes long")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let (key, unfinished) = (random_bytes(), path.with_extension("new"));
            let mut file =
                File::options().write(true).create(true).truncate(true).mode(0o600).open(&unfinished)?;
            file.write_all(&key)?;
            file.sync_all()?;
            fs::rename(unfinished, path)?;
            Ok(key)
        }
        Err(error) => Err(error),
    }
}
