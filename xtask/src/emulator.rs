//! `cargo xtask lab cgroup2`: native boxes and the Debian package, on an emulated machine with cgroup v2 and systemd.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::files::{copy, fresh_folder};
use crate::shell::{command, output, root, run, target};
use crate::{dist, machine, programs};

pub(crate) fn cgroup2() -> anyhow::Result<()> {
    ensure!(machine::is_root(), "run it as root, which making the machine's disk takes");
    ensure!(
        cfg!(target_arch = "x86_64"),
        "the machine is x86-64 and runs this one's binaries: use an x86-64 host"
    );
    let machine = programs::emulated_machine()?;
    let tests = end_to_end_tests()?;
    // Emulation is many times slower, so an optimised binary helps.
    let binary =
        std::env::var_os("ROWHOUSE_BIN").map_or_else(|| target().join("debug/rowhouse"), PathBuf::from);
    let package = dist::make(dist::Options {
        binary: Some(binary),
        out: Some(target().join("tmp/machine-dist")),
        ..dist::Options::default()
    })?;

    let payload = fresh_folder(target().join("tmp/machine-payload"))?;
    copy(&root().join("xtask/lab/on-cgroup2"), &payload.join("run"))?;
    copy(&package, &payload.join("rowhouse.deb"))?;
    run(command("strip", "-o").arg(payload.join("e2e")).arg(tests))?;
    run(command(root().join("xtask/lab/in-machine"), "").args([machine, payload]))
}

/// Builds them, and the binary with them.
fn end_to_end_tests() -> anyhow::Result<PathBuf> {
    let build = "test --locked --workspace --test e2e --no-run --message-format json-render-diagnostics";
    let messages = output(&mut command("cargo", build))?;
    let mut messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let built = messages.find(|message| message["target"]["name"] == "e2e");
    built.and_then(|built| Some(built["executable"].as_str()?.into())).context("Cargo built no tests")
}
