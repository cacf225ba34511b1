//! `cargo xtask bench`: builds `crates/rowhouse/benches/peers.rs`, and runs it beside a throw-away Docker engine.

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::machine;
use crate::shell::{self, command, root, target};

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

    // Built first, as the engine's network namespace reaches no package registry. The program that measures
    // is a dev build: its own time counts against Rowhouse, and it saves a second release build.
    shell::run(&mut command("cargo", "build --locked --release"))?;
    let build = "build --locked --workspace --bench peers --message-format json-render-diagnostics";
    let messages = shell::read(&mut command("cargo", build))?;
    let mut messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let peers = messages.find(|message| message["target"]["name"] == "peers");
    let peers = peers
        .as_ref()
        .and_then(|message| message["executable"].as_str())
        .context("Cargo built no benchmark")?;
    shell::run(
        command(root().join("xtask/lab/with-docker"), "")
            .arg(peers)
            .env("ROWHOUSE_BIN", target().join("release/rowhouse")),
    )
}
