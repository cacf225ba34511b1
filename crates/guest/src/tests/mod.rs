//! The guest behind its real socket, with a temporary folder for a home. It needs no box: tests of what only
//! a box shows (PID 1, limits) are among the end-to-end tests.

mod exec;
mod files;
mod settings;
mod tools;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use proptest::test_runner::{Config, RngSeed};
use rowhouse_contract::box_token::{Issuer, METADATA_KEY};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::GuestSetup;
use rowhouse_contract::proto::guest_client::GuestClient;
use rowhouse_contract::sockets;
use rowhouse_contract::wire::Address;
use tempfile::TempDir;
use tonic::Request;
use tonic::transport::Channel;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), ..Config::default() }
}

struct TestGuest {
    home: PathBuf,
    socket: PathBuf,
    client: GuestClient<Channel>,
    token: String,
    _folder: TempDir,
}

impl TestGuest {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (home, socket) =
            (folder.path().canonicalize().unwrap().join("home"), folder.path().join("in.sock"));
        std::fs::create_dir(&home).unwrap();
        let (issuer, id) = (Issuer::new(&[1; 32]), BoxId::random());
        let setup = GuestSetup {
            box_id: id.to_string(),
            public_key: issuer.public_key(),
            home: home.to_str().unwrap().to_owned(),
            link: String::new(),
            environment: environment(),
            maintenance: false,
        };
        let callers = crate::accept::callers(sockets::bind(&socket).unwrap()).unwrap();
        tokio::spawn(crate::service::serve(setup, crate::Link::new(Address::Socket("".into())), callers));
        let client = GuestClient::new(Address::Socket(socket.clone()).channel());
        Self { home, socket, client, token: issuer.issue(&id, SystemTime::now()), _folder: folder }
    }

    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.metadata_mut().insert(METADATA_KEY, self.token.parse().unwrap());
        request
    }
}

fn environment() -> HashMap<String, String> {
    [("PATH".to_owned(), "/usr/bin:/bin".to_owned())].into()
}

async fn eventually(mut holds: impl FnMut() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.unwrap();
}

/// An orphan stays a zombie where the tests' PID 1 does not reap.
fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}
