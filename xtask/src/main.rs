//! The project's tasks: `cargo xtask --help`.

mod bench;
mod chaos;
mod fuzz;
mod fuzz_api;
mod lab;
mod machine;
mod postgres;
mod programs;
mod shell;
mod test;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Fetch what is needed, and run every linter and test
    Test,
    /// Run only the tests that need an engine or a cluster (as root)
    Lab { lab: lab::Lab },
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
    /// Measure a release build beside its peers (as root)
    Bench {
        /// Only these
        benchmarks: Vec<bench::Benchmark>,
    },
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Test => test::everything(),
        Task::Lab { lab } => test::in_lab(lab),
        Task::TestModel => test::real_model(),
        Task::Fuzz(fuzz) => fuzz.run(),
        Task::FuzzApi(fuzz) => fuzz.run(),
        Task::Chaos(chaos) => chaos.run(),
        Task::Soak(soak) => soak.run(),
        Task::Bench { benchmarks } => bench::run(&benchmarks),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}
