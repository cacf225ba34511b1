//! `cargo xtask bench`: runs the benchmarks in `crates/rowhouse/benches`, each beside its peers.

use std::process::Command;

use anyhow::ensure;

use crate::shell::{self, command, root};
use crate::{machine, postgres, programs};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Benchmark {
    /// Starting, waking and using boxes, beside a throw-away Docker engine and bubblewrap
    Boxes,
    /// Checkpoints of a 1 GB home, beside restic
    Checkpoints,
    /// Searching and opening conversations, beside smaller ones
    History,
    /// An admin's lists with 10,000 members, beside 1,000
    Members,
    /// Starting and using boxes on a throw-away Kubernetes, beside a bare pod
    Pods,
    /// The egress proxy, beside mitmproxy and HAProxy
    Proxy,
    /// What 1,000 rooms add, and a turn in a new one beside an old one
    Rooms,
    /// 10,000 schedules that wait, and 1,000 that are due at once beside a person at work
    Schedules,
}

pub(crate) fn run(only: Option<Benchmark>) -> anyhow::Result<()> {
    ensure!(
        machine::is_root(),
        "the benchmarks make namespaces and read other processes' memory use, so run them as root"
    );
    match only {
        Some(Benchmark::Boxes) => boxes(),
        Some(Benchmark::Checkpoints) => checkpoints(),
        Some(Benchmark::History) => on_both_databases("history"),
        Some(Benchmark::Members) => on_both_databases("members"),
        Some(Benchmark::Pods) => pods(),
        Some(Benchmark::Proxy) => proxy(),
        Some(Benchmark::Rooms) => rooms(),
        Some(Benchmark::Schedules) => on_both_databases("schedules"),
        None => boxes()
            .and(checkpoints())
            .and(on_both_databases("history"))
            .and(on_both_databases("members"))
            .and(pods())
            .and(proxy())
            .and(rooms())
            .and(on_both_databases("schedules")),
    }
}

fn boxes() -> anyhow::Result<()> {
    require(&[
        ("busybox", "busybox-static"),
        ("bwrap", "bubblewrap"),
        ("dockerd", "docker.io"),
        ("ip", "iproute2"),
        ("iptables", "iptables"),
    ])?;
    // Built first, as the engine's network namespace reaches no package registry.
    shell::run(cargo_bench("boxes").arg("--no-run"))?;
    shell::run(command(root().join("xtask/lab/with-docker"), "cargo").args(cargo_bench("boxes").get_args()))
}

fn checkpoints() -> anyhow::Result<()> {
    require(&[("restic", "restic")])?;
    shell::run(&mut cargo_bench("checkpoints"))
}

fn on_both_databases(name: &str) -> anyhow::Result<()> {
    ensure!(postgres::install()?, "the benchmark needs PostgreSQL's server, which Debian has in postgresql");
    shell::run(&mut cargo_bench(name))
}

fn pods() -> anyhow::Result<()> {
    require(&[("ip", "iproute2")])?;
    ensure!(postgres::install()?, "the benchmark needs PostgreSQL's server, which Debian has in postgresql");
    programs::kubernetes()?;
    shell::run(cargo_bench("pods").arg("--no-run"))?;
    shell::run(
        command(root().join("xtask/lab/with-kubernetes"), "cargo").args(cargo_bench("pods").get_args()),
    )
}

fn proxy() -> anyhow::Result<()> {
    require(&[("curl", "curl"), ("haproxy", "haproxy"), ("ip", "iproute2"), ("openssl", "openssl")])?;
    shell::run(cargo_bench("proxy").env("MITMDUMP", programs::mitmdump()?))
}

fn rooms() -> anyhow::Result<()> {
    require(&[("git", "git")])?;
    shell::run(&mut cargo_bench("rooms"))
}

fn cargo_bench(name: &str) -> Command {
    command("cargo", &format!("bench --locked --bench {name}"))
}

fn require(programs_and_packages: &[(&str, &str)]) -> anyhow::Result<()> {
    machine::install(programs_and_packages)?;
    for (program, package) in programs_and_packages {
        ensure!(machine::has(program), "the benchmark needs `{program}`, which Debian has in {package}");
    }
    Ok(())
}
