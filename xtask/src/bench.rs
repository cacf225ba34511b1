//! `cargo xtask bench`: runs the benchmarks in `crates/rowhouse/benches`, each beside its peers.

use std::process::Command;

use anyhow::ensure;
use clap::ValueEnum;

use crate::shell::{self, command};
use crate::{machine, postgres, programs};

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Benchmark {
    /// Starting, waking and using boxes, beside a throw-away Docker engine and bubblewrap
    Boxes,
    /// A turn without tools, beside a direct call to the model, two fsyncs and an exec
    Turns,
    /// The idle installation, and each further box
    Memory,
    /// 1,000 running boxes and 10,000 members, beside 10 of each
    Fleet,
    /// 200 turns that stream at once
    Streams,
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
    /// What a turn costs PostgreSQL
    Scaling,
    /// 10,000 schedules that wait, and 1,000 that are due at once beside a person at work
    Schedules,
}

/// All of them, if none is named.
pub(crate) fn run(named: &[Benchmark]) -> anyhow::Result<()> {
    ensure!(
        machine::is_root(),
        "the benchmarks make namespaces and read other processes' memory use, so run them as root"
    );
    let mut bench = command("cargo", "bench --locked --bench benchmarks --");
    for benchmark in if named.is_empty() { Benchmark::value_variants() } else { named } {
        benchmark.prepare(&mut bench)?;
        bench.args(benchmark.to_possible_value().as_ref().map(|value| value.get_name()));
    }
    shell::run(&mut bench)
}

impl Benchmark {
    fn prepare(self, bench: &mut Command) -> anyhow::Result<()> {
        match self {
            Self::Boxes => require(&[
                ("busybox", "busybox-static"),
                ("bwrap", "bubblewrap"),
                ("dockerd", "docker.io"),
                ("ip", "iproute2"),
                ("iptables", "iptables"),
            ]),
            Self::Turns | Self::Memory | Self::Fleet | Self::Streams => Ok(()),
            Self::Checkpoints => require(&[("restic", "restic")]),
            Self::History | Self::Members | Self::Scaling | Self::Schedules => require_postgres(),
            Self::Pods => {
                require(&[("ip", "iproute2")])?;
                require_postgres()?;
                programs::kubernetes()
            }
            Self::Proxy => {
                bench.env("MITMDUMP", programs::mitmdump()?);
                require(&[
                    ("curl", "curl"),
                    ("haproxy", "haproxy"),
                    ("ip", "iproute2"),
                    ("openssl", "openssl"),
                ])
            }
            Self::Rooms => require(&[("git", "git")]),
        }
    }
}

fn require_postgres() -> anyhow::Result<()> {
    ensure!(postgres::install()?, "the benchmark needs PostgreSQL's server, which Debian has in postgresql");
    Ok(())
}

fn require(programs_and_packages: &[(&str, &str)]) -> anyhow::Result<()> {
    machine::install(programs_and_packages)?;
    for (program, package) in programs_and_packages {
        ensure!(machine::has(program), "the benchmark needs `{program}`, which Debian has in {package}");
    }
    Ok(())
}
