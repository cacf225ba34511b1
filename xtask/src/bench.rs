//! `cargo xtask bench`: builds `crates/rowhouse/benches/peers.rs`, and runs it beside a throw-away Docker engine.

use anyhow::ensure;

use crate::machine;
use crate::shell::{self, command, root};

const PEERS: [(&str, &str); 5] = [
    ("busybox", "busybox-static"),
    ("bwrap", "bubblewrap"),
    ("dockerd", "docker.io"),
    ("ip", "iproute2"),
    ("iptables", "iptables"),
];

pub(crate) fn run() -> anyhow::Result<()> {
    ensure!(
        machine::is_root(),
        "the benchmark starts a Docker engine and reads other processes' memory use, so run it as root"
    );
    machine::install(&PEERS)?;
    for (program, package) in PEERS {
        ensure!(machine::has(program), "the benchmark needs `{program}`, which Debian has in {package}");
    }

    // Built first, as the engine's network namespace reaches no package registry.
    let bench = "bench --locked --bench peers";
    shell::run(command("cargo", bench).arg("--no-run"))?;
    shell::run(command(root().join("xtask/lab/with-docker"), "cargo").args(bench.split(' ')))
}
