//! What each service may see. Whatever is not listed here does not exist for it.

use std::path::{Path, PathBuf};

use rowhouse_contract::sockets::RunFolder;
use rowhouse_orchestrator::native::template::{self, Template};
use rowhouse_sandbox::cgroups::Group;
use rowhouse_sandbox::root::{Access, Content, Entry};
use rowhouse_sandbox::service::Confinement;

use super::installation::Installation;
use super::site::{ServiceName, WATCHED};
use super::storage::RELAYS;

/// Where a service has its own part of the data folder, and the sockets.
pub(super) const OWN_FOLDER: &str = "/data";
pub(super) const RUN_FOLDER: &str = "/sockets";

/// Where the orchestrator has the files that boxes see, and this program.
pub(super) const TEMPLATE: &str = "/template";
pub(super) const PROGRAM: &str = "/rowhouse";

/// Among the sockets: the way to the container engine. It has a folder to itself, which no other service sees.
pub(super) const ENGINE_FOLDER: &str = "engine";

/// The variables that name further TLS roots.
pub(super) const TRUST_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

/// The database and the ways into boxes. No network, no key, no home.
pub(super) fn edge(installation: &Installation) -> Confinement {
    let mut root = service_root(installation.data.edge());
    root.extend(sockets(installation, &["edge"], Access::Writable));
    root.extend(sockets(installation, &["orchestrator", "broker", "in", RELAYS], Access::ReadOnly));
    root.push(watch_folder(installation, ServiceName::Edge, Access::Writable));
    root.extend(own_process());
    Confinement { account: installation.account, root, network: false, builds_boxes: false }
}

/// The key, the network, and what it takes to resolve names and check certificates. No database, no home.
pub(super) fn broker(installation: &Installation) -> Confinement {
    let mut root = service_root(installation.data.broker());
    root.extend(sockets(installation, &["broker", "out"], Access::Writable));
    root.extend(sockets(installation, &["edge"], Access::ReadOnly));
    let bundle = RunFolder::new(RUN_FOLDER).trust_bundle();
    root.push(Entry::host(bundle, installation.trust_bundle(), Access::Writable));
    root.push(watch_folder(installation, ServiceName::Broker, Access::Writable));
    root.extend(own_process());
    show_names_and_roots(&mut root, installation);
    Confinement { account: installation.account, root, network: true, builds_boxes: false }
}

/// One socket of each service, at which that can only be read, and the machine's totals. Nothing of the data
/// folder, and a network only to push over.
pub(super) fn watcher(installation: &Installation, network: bool) -> Confinement {
    let mut root = devices().to_vec();
    root.extend(sockets(installation, &["watcher"], Access::Writable));
    root.extend(WATCHED.map(|service| watch_folder(installation, service, Access::ReadOnly)));
    root.extend(own_process());
    root.extend(["/proc/stat", "/proc/meminfo"].map(|file| Entry::host(file, file, Access::ReadOnly)));
    if network {
        show_names_and_roots(&mut root, installation);
    }
    Confinement { account: installation.account, root, network, builds_boxes: false }
}

/// What it takes to resolve names and check certificates.
fn show_names_and_roots(root: &mut Vec<Entry>, installation: &Installation) {
    root.extend(template::programs());

    // A resolver may keep this file elsewhere and replace it as networks change, so its folder is shown.
    let resolver =
        Path::new("/etc/resolv.conf").canonicalize().ok().and_then(|file| Some(file.parent()?.to_owned()));
    let trust = TRUST_VARIABLES.iter().filter_map(std::env::var_os);
    let trust = trust.flat_map(|paths| std::env::split_paths(&paths).collect::<Vec<_>>());
    let elsewhere =
        |path: &PathBuf| path.is_absolute() && !path.starts_with("/etc") && !path.starts_with("/usr");
    let from_host = resolver.into_iter().chain(trust).filter(elsewhere).chain(["/etc".into()]);
    root.extend(from_host.map(|path| Entry::new(&path, Content::HostIfPresent(path.clone()))));

    hide_data_folder(root, installation.data.path());
}

/// The homes, and what boxes are built from. No network, no key, no database. With it comes the
/// installation's cgroup, at the paths that it has in there.
pub(super) fn orchestrator(
    installation: &Installation,
    boxes_see: &Template,
    program: PathBuf,
) -> (Confinement, Group) {
    let mut root = service_root(installation.data.boxes());
    root.extend(sockets(installation, &["orchestrator", "in", "out"], Access::Writable));
    root.push(watch_folder(installation, ServiceName::Orchestrator, Access::Writable));
    // The kernel lets a box mount a `/proc` of its own only where a whole one is in sight.
    root.push(Entry::host("/proc", "/proc", Access::Writable));
    // Every guest runs from this file, and through this mount none can ever write to it.
    root.push(Entry::host(PROGRAM, program, Access::ReadOnly));
    root.extend(template::programs());
    root.push(Entry::new("/etc/ld.so.cache", Content::HostIfPresent("/etc/ld.so.cache".into())));
    let bundle = installation.trust_bundle();
    let for_boxes = boxes_see.entries.iter().cloned().chain(template::trust(&bundle));
    root.extend(for_boxes.map(|entry| entry.beneath(Path::new(TEMPLATE))));

    let mut cgroup = installation.cgroup.group().clone();
    for (index, branch) in cgroup.branches.iter_mut().enumerate() {
        let inside = PathBuf::from(format!("/cgroup/{index}"));
        root.push(Entry::host(
            &inside,
            std::mem::replace(&mut branch.folder, inside.clone()),
            Access::Writable,
        ));
    }

    hide_data_folder(&mut root, installation.data.path());
    (Confinement { account: installation.account, root, network: false, builds_boxes: true }, cgroup)
}

/// The homes and the container engine. With that it could do anything, so this only guards against mistakes.
pub(super) fn docker_orchestrator(installation: &Installation) -> Confinement {
    let mut root = service_root(installation.data.boxes());
    root.extend(sockets(installation, &["orchestrator", "in", "out"], Access::Writable));
    root.extend(sockets(installation, &[ENGINE_FOLDER], Access::ReadOnly));
    let bundle = RunFolder::new(RUN_FOLDER).trust_bundle();
    root.push(Entry::host(bundle, installation.trust_bundle(), Access::ReadOnly));
    root.push(watch_folder(installation, ServiceName::Orchestrator, Access::Writable));
    root.extend(own_process());
    Confinement { account: installation.account, root, network: false, builds_boxes: true }
}

fn service_root(own_folder: PathBuf) -> Vec<Entry> {
    [Entry::host(OWN_FOLDER, own_folder, Access::Writable)].into_iter().chain(devices()).collect()
}

fn devices() -> [Entry; 2] {
    ["/dev/null", "/dev/urandom"].map(|device| Entry::host(device, device, Access::Device))
}

fn watch_folder(installation: &Installation, service: ServiceName, access: Access) -> Entry {
    let name = service.watch_folder();
    Entry::host(Path::new(RUN_FOLDER).join(&name), installation.data.run().join(&name), access)
}

fn sockets(installation: &Installation, names: &[&str], access: Access) -> Vec<Entry> {
    let entry =
        |name| Entry::host(Path::new(RUN_FOLDER).join(name), installation.data.run().join(name), access);
    names.iter().map(entry).collect()
}

/// Sockets are bound and dialled through the first. From the others a service measures itself.
fn own_process() -> [Entry; 3] {
    ["/proc/self/fd", "/proc/self/stat", "/proc/self/status"].map(|it| Entry::host(it, it, Access::ReadOnly))
}

/// The data folder may lie beneath something that is shown, such as `/usr`.
fn hide_data_folder(root: &mut Vec<Entry>, data: &Path) {
    let cover = |entry: &Entry| {
        let beneath = data.strip_prefix(entry.source()?.canonicalize().ok()?).ok()?;
        Some(Entry::new(entry.at.join(beneath), Content::Hidden))
    };
    let covers: Vec<Entry> = root.iter().filter_map(cover).collect();
    root.extend(covers);
}
