//! The project's tasks: `cargo xtask --help`.

mod bench;
mod chaos;
mod dist;
mod emulator;
mod files;
mod fuzz;
mod fuzz_api;
mod install;
mod lab;
mod limits;
mod machine;
mod package;
mod postgres;
mod programs;
mod shell;
mod supply;
mod test;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Fetch what is needed, and run every linter and test
    Test {
        /// Only these tests
        suites: Vec<test::Suite>,
    },
    /// Run only the tests that need an engine, a cluster or another machine (as root)
    Lab { lab: LabName },
    /// Run a real language model against real boxes (downloads about 1.5 GB, once)
    TestModel,
    /// Feed the parsers made-up bytes, guided by coverage
    Fuzz(fuzz::Fuzz),
    /// Send the API requests made up from its OpenAPI document, and check that none gets a 5xx (as root)
    FuzzApi(fuzz_api::FuzzApi),
    /// Keep members at work through seeded faults, and check that nothing is lost or left (as root)
    Chaos(chaos::Chaos),
    /// Keep members at work for a long time, and check that no process grows (as root)
    Soak(chaos::Soak),
    /// Try the stated limits just past their bounds, and sit out the waits among them (as root, 25 minutes)
    Limits,
    /// Measure a release build beside its peers (as root)
    Bench {
        /// Only these
        benchmarks: Vec<bench::Benchmark>,
    },
    /// Make the archive and the Debian package of a release
    Dist(dist::Options),
    /// Pack the crates for a registry, with the web app built
    Package,
    /// Check that `cargo install` works from the packaged crates and from a git URL
    CheckInstall {
        /// Build without optimising, which is much quicker
        #[arg(long)]
        debug: bool,
    },
}

#[derive(Clone, clap::ValueEnum)]
enum LabName {
    Docker,
    Kubernetes,
    /// An emulated machine with cgroup v2 and systemd, which `test` leaves out
    Cgroup2,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Test { suites } => test::run_suites(&suites),
        Task::Lab { lab: LabName::Docker } => test::in_lab(lab::Lab::Docker),
        Task::Lab { lab: LabName::Kubernetes } => test::in_lab(lab::Lab::Kubernetes),
        Task::Lab { lab: LabName::Cgroup2 } => emulator::cgroup2(),
        Task::TestModel => test::real_model(),
        Task::Fuzz(fuzz) => fuzz.run(),
        Task::FuzzApi(fuzz) => fuzz.run(),
        Task::Chaos(chaos) => chaos.run(),
        Task::Soak(soak) => soak.run(),
        Task::Limits => limits::run(),
        Task::Bench { benchmarks } => bench::run(&benchmarks),
        Task::Dist(options) => dist::make(options).map(drop),
        Task::Package => package::make().map(drop),
        Task::CheckInstall { debug } => install::check(debug),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}
