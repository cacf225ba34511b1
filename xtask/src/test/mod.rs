//! `cargo xtask test`: every linter and test, side by side, so that no core waits for a download or a pod.

mod build;
mod lint;
mod logs;
mod setup;
mod stages;
mod suites;

use std::panic::resume_unwind;
use std::sync::Mutex;
use std::thread;

use clap::ValueEnum;

use self::build::Built;
use self::setup::Setup;
use self::stages::Stages;
pub(crate) use self::suites::Suite;
use crate::lab::Lab;
use crate::shell::{command, root, run};

/// How many suites run at once. Each has several threads, and with more a test could wait too long for a core.
const LANES: usize = 3;

/// All suites, if none is named.
pub(crate) fn run_suites(named: &[Suite]) -> anyhow::Result<()> {
    let suites = if named.is_empty() { Suite::value_variants() } else { named };
    Stages::watch(|stages| {
        thread::scope(|scope| {
            let build = scope.spawn(|| stages.run("build", Built::with_lints));
            let Some(setup) = stages.run("install", || Setup::prepare(suites, stages)) else { return };
            thread::scope(|scope| {
                scope.spawn(|| stages.run("lint", || lint::all(&setup)));
                if let Some(built) = build.join().unwrap_or_else(|panic| resume_unwind(panic)) {
                    in_lanes(stages, &setup, &built);
                }
            });
        });
    })
}

fn in_lanes(stages: &Stages, setup: &Setup, built: &Built) {
    let queue = Mutex::new(setup.suites.iter());
    let next = || queue.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..LANES {
            scope.spawn(|| {
                while let Some(suite) = next() {
                    stages.run(&suite.name(), || suite.run(setup, built));
                }
            });
        }
    });
}

pub(crate) fn in_lab(lab: Lab) -> anyhow::Result<()> {
    lab.prepare()?;
    run(&mut suites::in_lab(lab, &Built::plain()?)?)
}

pub(crate) fn real_model() -> anyhow::Result<()> {
    let test = "test --locked --workspace --test real_model";
    run(command("cargo", test).arg("--no-run"))?;
    run(command(root().join("xtask/lab/with-model"), "cargo").args(test.split(' ')).args([
        "--",
        "--nocapture",
        "--test-threads=1",
    ]))
}
