//! The programs that tests and benchmarks run, and that the system lacks or has too old.
//!
//! They go in `target/tmp`, which Cargo names to the tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::ensure;

use crate::machine;
use crate::shell::{command, root, run, target};

/// An older Node's `fetch` ignores proxies.
const NODE: &str = "nodejs=24";

/// An S3 server.
const SEAWEEDFS: &str = "seaweedfs=4.18";

const COMPOSE: &str = "docker-compose=5.5.1";

const PROMETHEUS: &str = "prometheus=2.34.0";

const MITMPROXY: &str = "mitmproxy=12.2.1";

const SUPPLY_CHECKERS: &str = "actionlint=1.7.12 cargo-deny=0.19.0";

/// What the emulated machine has besides a kernel, and the QEMU that runs it.
const MACHINE_PACKAGES: &str = "apparmor busybox-static ca-certificates dbus-user-session git kmod libpam-systemd \
                                python3 qemu-system-x86 systemd-sysv";

/// What `xtask/lab/with-kubernetes` runs, and Helm.
const KUBERNETES: &str = "kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2.0 etcd=3.4.16";

/// What a test's own package index offers.
const WHEELS: &str = "pip==25.3 requests==2.34.2";

/// What a test's own Debian repository offers: their scripts add groups, give files away and set set-id bits.
const DEBIAN_PACKAGES: &str = "cron hello sudo";

/// A root file system for boxes that run on an image.
pub(crate) fn debian() -> anyhow::Result<()> {
    machine::install(&[("debootstrap", "debootstrap")])?;
    ensure!(machine::is_root() && machine::has("debootstrap"), "run it as root, with debootstrap");
    fetch("debian", DEBIAN_PACKAGES, command(root().join("xtask/lab/make-debian"), "")).map(drop)
}

pub(crate) fn emulated_machine() -> anyhow::Result<PathBuf> {
    machine::install(&[("debootstrap", "debootstrap"), ("mke2fs", "e2fsprogs")])?;
    ensure!(machine::has("debootstrap"), "install debootstrap");
    fetch("machine", MACHINE_PACKAGES, command(root().join("xtask/lab/make-machine"), ""))
}

/// The `bin` folder that has them.
pub(crate) fn supply_checkers() -> anyhow::Result<PathBuf> {
    Ok(from_conda_forge("supply-checkers", SUPPLY_CHECKERS)?.join("bin"))
}

pub(crate) fn node() -> anyhow::Result<()> {
    from_conda_forge("node", NODE).map(drop)
}

/// The real harnesses, as their lock file has them. They need a newer Node than the machine may have.
pub(crate) fn harnesses() -> anyhow::Result<()> {
    let (node, pins) = (from_conda_forge("node", NODE)?.join("bin"), root().join("xtask/peers/harnesses"));
    let folder = target().join("tmp/harnesses");
    let (lock, fetched) = (fs::read(pins.join("package-lock.json"))?, folder.join("fetched.txt"));
    if fs::read(&fetched).is_ok_and(|had| had == lock) {
        return Ok(());
    }
    fs::create_dir_all(&folder)?;
    for file in [".npmrc", "package.json", "package-lock.json"] {
        fs::copy(pins.join(file), folder.join(file))?;
    }
    run(command(node.join("node"), "").arg(node.join("npm")).arg("ci").current_dir(&folder))?;
    // Its install script would start it, and a harness runs only in a box.
    let binary =
        format!("opencode-linux-{}", if cfg!(target_arch = "x86_64") { "x64-baseline" } else { "arm64" });
    let (modules, program) = (folder.join("node_modules"), "opencode-ai/bin/opencode.exe");
    fs::rename(modules.join(binary).join("bin/opencode"), modules.join(program))?;
    // A folder that has this file is shown to a box piece by piece.
    fs::remove_file(folder.join(".npmrc"))?;
    Ok(fs::write(fetched, lock)?)
}

pub(crate) fn docker() -> anyhow::Result<()> {
    machine::install(&[
        ("busybox", "busybox-static"),
        ("/usr/bin/caddy", "caddy"),
        ("dockerd", "docker.io"),
        ("ip", "iproute2"),
        ("iptables", "iptables"),
        ("podman", "podman"),
        ("runsc", "runsc"),
    ])?;
    ensure!(machine::has("dockerd"), "install a Docker engine");
    from_conda_forge("compose", COMPOSE).map(drop)
}

pub(crate) fn kubernetes() -> anyhow::Result<()> {
    machine::install(&[
        ("/usr/lib/cni/bridge", "containernetworking-plugins"),
        ("busybox", "busybox-static"),
        ("containerd", "containerd"),
        ("iptables", "iptables"),
        ("openssl", "openssl"),
        ("runc", "runc"),
    ])?;
    // The chart needs an object store.
    seaweedfs()?;
    from_conda_forge("kubernetes", KUBERNETES).map(drop)
}

pub(crate) fn seaweedfs() -> anyhow::Result<()> {
    from_conda_forge("seaweedfs", SEAWEEDFS).map(drop)
}

pub(crate) fn prometheus() -> anyhow::Result<()> {
    from_conda_forge("prometheus", PROMETHEUS).map(drop)
}

pub(crate) fn mitmdump() -> anyhow::Result<PathBuf> {
    Ok(from_conda_forge("mitmproxy", MITMPROXY)?.join("bin/mitmdump"))
}

/// `python` is the `bin` folder of an environment that has pip.
pub(crate) fn wheels(python: &Path) -> anyhow::Result<()> {
    let download = "download --quiet --only-binary :all: --platform any --dest";
    fetch("wheels", WHEELS, command(python.join("pip"), download)).map(drop)
}

fn from_conda_forge(name: &str, package: &str) -> anyhow::Result<PathBuf> {
    ensure!(machine::has("micromamba"), "install micromamba, which gets {package} from conda-forge");
    fetch(name, package, command("micromamba", "create --quiet --yes --channel conda-forge --prefix"))
}

/// Gives `download` a folder and the packages, unless that folder has them from an earlier run.
fn fetch(name: &str, packages: &str, mut download: Command) -> anyhow::Result<PathBuf> {
    let folder = target().join("tmp").join(name);
    let fetched = folder.join("fetched.txt");
    if fs::read_to_string(&fetched).is_ok_and(|had| had == packages) {
        return Ok(folder);
    }
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    run(download.arg(&folder).args(packages.split(' ')))?;
    fs::write(fetched, packages)?;
    Ok(folder)
}
