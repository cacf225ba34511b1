//! `cargo xtask fuzz`: libFuzzer on each target of `crates/fuzz`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::ensure;

use crate::machine;
use crate::shell::{command, root, run, target};

/// As an example it is built with the tests' features, and so shares their dependencies.
const BUILD: &str = "build --locked --workspace --example fuzzer --features rowhouse-fuzz/libfuzzer";

/// Some targets unpack archives. Should one get out of its folder, it finds nothing else to write to.
const WALLS: &str = "--unshare-all --die-with-parent --cap-drop ALL --ro-bind / / --dev /dev --proc /proc \
                     --size 268435456 --tmpfs /dev/shm --setenv TMPDIR /dev/shm";

/// An input that takes longer or more memory than this is a finding too.
const BOUNDS: &str = "-max_len=4096 -timeout=20 -rss_limit_mb=1024 -verbosity=0 -print_final_stats=1";

#[derive(clap::Args)]
pub(crate) struct Fuzz {
    /// Only these: the names of folders in crates/fuzz/corpus
    targets: Vec<String>,
    /// For each target
    #[arg(long, default_value_t = 30)]
    seconds: u32,
}

impl Fuzz {
    pub(crate) fn run(mut self) -> anyhow::Result<()> {
        machine::install(&[("bwrap", "bubblewrap"), ("c++", "g++")])?;
        let folders = fs::read_dir(corpus())?.flatten().filter(|entry| entry.path().is_dir());
        let mut all: Vec<_> =
            folders.map(|folder| folder.file_name().to_string_lossy().into_owned()).collect();
        all.sort();
        ensure!(self.targets.iter().all(|name| all.contains(name)), "the targets are {}", all.join(", "));
        if self.targets.is_empty() {
            self.targets = all;
        }
        run(command("cargo", BUILD).env("RUSTC_WORKSPACE_WRAPPER", root().join("xtask/lab/instrument")))?;

        let (work, mut failed) = (target().join("fuzz"), Vec::new());
        for name in &self.targets {
            fs::create_dir_all(work.join(name))?;
            if run(&mut self.fuzzer(name, &work)).is_err() {
                failed.push(name.as_str());
            }
        }
        ensure!(
            failed.is_empty(),
            "{} failed, on inputs that are now in {}. Fix the cause, and move each to its folder in {}",
            failed.join(", "),
            work.display(),
            corpus().display()
        );
        Ok(())
    }

    /// The inputs that reach new code gather in `work`, where the next run starts from them.
    fn fuzzer(&self, name: &str, work: &Path) -> Command {
        let mut fuzzer = command("bwrap", WALLS);
        fuzzer.arg("--bind").args([work, work]).arg("--chdir").arg(work).env("ROWHOUSE_FUZZ_TARGET", name);
        fuzzer.arg(target().join("debug/examples/fuzzer")).args(BOUNDS.split(' '));
        fuzzer.args([format!("-max_total_time={}", self.seconds), format!("-artifact_prefix={name}-")]);
        fuzzer.arg(name).arg(corpus().join(name));
        fuzzer
    }
}

fn corpus() -> PathBuf {
    root().join("crates/fuzz/corpus")
}
