//! Measures the binary beside its peers, and ends with one table of targets. The arguments name the benchmarks to
//! run, and none means all. `cargo xtask bench` first installs what they need.
//!
//! Each runs in a process of its own, since some move into other namespaces, and so that one that fails loses no
//! other's figures.

mod boxes;
mod checkpoints;
mod fleet;
mod history;
mod members;
mod memory;
mod pods;
mod proxy;
mod report;
mod rooms;
mod rows;
mod scaling;
mod schedules;
mod streams;
mod turns;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::{Parser, ValueEnum};

use self::report::Target;

#[derive(Parser)]
struct Arguments {
    benchmarks: Vec<Benchmark>,
    /// Run them in this process, and write their targets to this file
    #[arg(long, hide = true)]
    targets_to: Option<PathBuf>,
    /// `cargo bench` passes it
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    Boxes,
    Turns,
    Memory,
    Fleet,
    Streams,
    Checkpoints,
    History,
    Members,
    Pods,
    Proxy,
    Rooms,
    Scaling,
    Schedules,
}

impl Benchmark {
    async fn measure(self) -> Vec<Target> {
        match self {
            Self::Boxes => boxes::measure().await,
            Self::Turns => turns::measure().await,
            Self::Memory => memory::measure().await,
            Self::Fleet => fleet::measure().await,
            Self::Streams => streams::measure().await,
            Self::Checkpoints => checkpoints::measure().await,
            Self::History => history::measure().await,
            Self::Members => members::measure().await,
            Self::Pods => pods::measure().await,
            Self::Proxy => proxy::measure().await,
            Self::Rooms => rooms::measure().await,
            Self::Scaling => scaling::measure().await,
            Self::Schedules => schedules::measure().await,
        }
    }

    /// The script that gives it a throw-away engine or cluster.
    fn lab(self) -> Option<&'static str> {
        match self {
            Self::Boxes => Some("with-docker"),
            Self::Pods => Some("with-kubernetes"),
            _ => None,
        }
    }

    fn runtime(self) -> tokio::runtime::Builder {
        match self {
            // Its stand-ins for a cluster's add-ons must run while it waits for kubectl.
            Self::Pods => tokio::runtime::Builder::new_multi_thread(),
            _ => tokio::runtime::Builder::new_current_thread(),
        }
    }

    fn name(self) -> String {
        self.to_possible_value().expect("none is hidden").get_name().to_owned()
    }

    /// `None` if it failed.
    fn measure_apart(self) -> Option<Vec<Target>> {
        let this = std::env::current_exe().expect("a program knows its own path");
        let mut command = Command::new(&this);
        if let Some(script) = self.lab() {
            command =
                Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../xtask/lab").join(script));
            command.arg(&this);
        }
        let file = tempfile::NamedTempFile::new().expect("a scratch file");
        println!("\n== {}", self.name());
        let status =
            command.arg(self.name()).arg("--targets-to").arg(file.path()).status().expect("it starts");
        status.success().then(|| serde_json::from_reader(&file).expect("it wrote its targets"))
    }
}

/// `$BENCH_BOXES` takes the place of a benchmark's own number of boxes, to try it out or to go further.
fn number_of_boxes(usual: usize) -> usize {
    let given = std::env::var("BENCH_BOXES").map(|text| text.parse().ok().filter(|&number| number >= 2));
    given.map_or(usual, |number| number.expect("BENCH_BOXES is a number, and at least 2"))
}

fn main() -> ExitCode {
    let Arguments { benchmarks, targets_to, .. } = Arguments::parse();
    let benchmarks = if benchmarks.is_empty() { Benchmark::value_variants() } else { &benchmarks };
    if let Some(file) = targets_to {
        let measure =
            |it: &Benchmark| it.runtime().enable_all().build().expect("a runtime").block_on(it.measure());
        let targets: Vec<Target> = benchmarks.iter().flat_map(measure).collect();
        std::fs::write(file, serde_json::to_vec(&targets).expect("targets are JSON"))
            .expect("the file is ours");
        return ExitCode::SUCCESS;
    }

    let results: Vec<_> = benchmarks.iter().map(|it| (it.name(), it.measure_apart())).collect();
    println!("\n== targets");
    for (name, targets) in &results {
        match targets {
            Some(targets) => targets.iter().for_each(|target| println!("{name:<13}{target}")),
            None => println!("{name:<13}FAILED: see its output above"),
        }
    }
    let is_met = |targets: &Vec<Target>| targets.iter().all(|target| target.is_met);
    let all_met = results.iter().all(|(_, targets)| targets.as_ref().is_some_and(is_met));
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
