//! `cargo xtask test`: every linter and test, side by side, so that no core waits for a download or a pod.

mod build;
mod lint;
mod logs;
mod setup;
mod stages;
mod suites;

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
        let (setup, built) = thread::scope(|scope| {
            let setup = scope.spawn(|| {
                let setup = stages.run("install", || Setup::prepare(suites, stages))?;
                stages.run("lint", || lint::all(&setup));
                Some(setup)
            });
            let built = stages.run("build", Built::with_lints);
            (setup.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), built)
        });
        let (Some(setup), Some(built)) = (setup, built) else { return };
        let queue = Mutex::new(setup.suites.iter());
        let next = || queue.lock().ok()?.next();
        thread::scope(|scope| {
            for _ in 0..LANES {
                scope.spawn(|| {
                    while let Some(suite) = next() {
                        stages.run(&suite.name(), || suite.run(&setup, &built));
                    }
                });
            }
        });
    })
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
