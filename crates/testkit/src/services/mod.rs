//! An installation of `rowhouse serve` processes that meet over TLS on loopback, as if each had a machine.

mod credentials;
mod front;
mod process;

use std::ffi::OsString;
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU8, Ordering};

use tempfile::TempDir;

use self::front::Front;
pub use self::process::Service;
use crate::planted;

/// Dropping it stops all. If the test is failing, the logs are printed; if not, they are searched for planted
/// secrets, which the services' tokens are.
pub struct Services {
    pub edges: Vec<Service>,
    pub brokers: Vec<Service>,
    pub orchestrator: Service,
    pub watcher: Service,
    scratch: TempDir,
    _fronts: [Front; 2],
}

impl Services {
    /// Nothing runs yet. Several edges need a `ROWHOUSE_DATABASE`, and the orchestrator a `ROWHOUSE_BACKEND`.
    pub fn plan(edges: u8, brokers: u8) -> Self {
        static INSTALLATIONS: AtomicU8 = AtomicU8::new(0);
        let installation = INSTALLATIONS.fetch_add(1, Ordering::Relaxed);
        // Peers must know a port before it is bound. This one is below those that the kernel hands out.
        let port = 10_001 + (std::process::id() % 5000) as u16 * 4;
        let scratch = tempfile::Builder::new().prefix("rowhouse-").tempdir().expect("a scratch folder");
        let folder = scratch.path();
        credentials::write(&folder.join("credentials"));

        let service = |name: &'static str, kind: u8, number: u8| {
            let address = SocketAddr::from(([127, kind, installation, number + 1], port));
            let data = folder.join(format!("{name}-{number}"));
            share_links(&data, &folder.join("orchestrator-0"));
            let log = data.with_extension("log");
            let mut service = Service { name, data, log, address, variables: Vec::new(), child: None };
            if name != "watcher" {
                let for_watcher = service.watch_address();
                service.env("ROWHOUSE_INTERNAL_LISTEN", address.to_string());
                service.env("ROWHOUSE_OWN_ADDRESS", address.to_string());
                service.env("ROWHOUSE_WATCH_LISTEN", for_watcher.to_string());
            }
            service.env("ROWHOUSE_LISTEN", format!("{}:{}", address.ip(), port - 1));
            service.env("ROWHOUSE_MODEL_TITLES", "false");
            service.env("ROWHOUSE_CREDENTIALS", folder.join("credentials").join(name));
            service
        };
        let orchestrator = service("orchestrator", 1, 0);
        let edges: Vec<_> = (0..edges).map(|number| service("edge", 2, number)).collect();
        let brokers: Vec<_> = (0..brokers).map(|number| service("broker", 3, number)).collect();

        let watched = edges.iter().chain(&brokers).chain([&orchestrator]);
        let watched: Vec<_> = watched.map(|it| format!("{}={}", it.name, it.watch_address())).collect();
        let mut watcher = service("watcher", 4, 0);
        watcher.env("ROWHOUSE_WATCHED", watched.join(","));

        let fronts = [&edges, &brokers].map(|all| Front::before(all.iter().map(Service::address).collect()));
        let addresses = [
            ("ROWHOUSE_EDGE_ADDRESS", fronts[0].address),
            ("ROWHOUSE_BROKER_ADDRESS", fronts[1].address),
            ("ROWHOUSE_ORCHESTRATOR_ADDRESS", orchestrator.address),
        ];
        let mut services = Self { edges, brokers, orchestrator, watcher, scratch, _fronts: fronts };
        for service in services.all().filter(|service| service.name != "watcher") {
            addresses.iter().for_each(|(name, address)| _ = service.env(name, address.to_string()));
        }
        services
    }

    /// Sets a variable for all of them. [`Service::env`] sets it for one.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        let value = value.into();
        self.all().for_each(|service| _ = service.env(name, &value));
        self
    }

    /// Starts all at once, and waits until each takes calls. [`Service::start`] starts one.
    pub async fn start(mut self) -> Self {
        self.all().for_each(Service::spawn);
        for service in self.all() {
            service.wait_until_healthy().await;
        }
        self
    }

    /// The folder that every `edge`, `orchestrator`, `broker` or `watcher` is given.
    pub fn credentials(&self, service: &str) -> PathBuf {
        self.scratch.path().join("credentials").join(service)
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Service> {
        self.edges.iter_mut().chain(&mut self.brokers).chain([&mut self.orchestrator, &mut self.watcher])
    }
}

/// Docker's boxes are reached by sockets, which all services must find in the orchestrator's folder.
fn share_links(data: &Path, orchestrator: &Path) {
    fs::create_dir_all(data.join("run")).expect("a scratch folder");
    if data == orchestrator {
        let folders = ["run/in", "run/out"].iter().try_for_each(|name| fs::create_dir(data.join(name)));
        return folders.and_then(|()| fs::write(data.join("run/trust.pem"), "")).expect("scratch files");
    }
    for name in ["run/in", "run/out", "run/trust.pem"] {
        std::os::unix::fs::symlink(orchestrator.join(name), data.join(name)).expect("a scratch link");
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        self.all().for_each(|service| _ = service.stop());
        for service in self.all() {
            if std::thread::panicking() {
                eprintln!("The log of {}:\n{}", service.data.display(), service.log());
                continue;
            }
            assert!(!planted::is_in(service.log().as_bytes()), "a planted secret is in {:?}", service.log);
            let leaks = planted::files_with_one(&service.data);
            assert!(leaks.is_empty(), "a planted secret is in {leaks:?}");
        }
    }
}
