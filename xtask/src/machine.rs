//! Getting the programs that tests and benchmarks need.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::shell::{command, root, run, target};

pub(crate) fn is_root() -> bool {
    std::fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0)
}

pub(crate) fn has(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(program).is_file())
}

/// Installs the Debian package of each program that is missing. It does so only for root, and never asks for
/// more rights than it has.
pub(crate) fn install(programs_and_packages: &[(&str, &str)]) -> anyhow::Result<()> {
    let missing: Vec<&str> = programs_and_packages
        .iter()
        .filter(|(program, _)| !has(program))
        .map(|(_, package)| *package)
        .collect();
    if missing.is_empty() || !is_root() || !has("apt-get") {
        return Ok(());
    }
    run(&mut command("apt-get", "update -qq"))?;
    run(command("apt-get", "install -qq --no-install-recommends")
        .args(missing)
        .env("DEBIAN_FRONTEND", "noninteractive"))
}

/// The `bin` folder of a Python environment that has `xtask/requirements.txt`.
pub(crate) fn python() -> anyhow::Result<PathBuf> {
    let (folder, requirements) = (target().join("python"), root().join("xtask/requirements.txt"));
    let installed = folder.join("requirements.txt");
    if std::fs::read(&installed).ok() != Some(std::fs::read(&requirements)?) {
        run(command("python3", "-m venv --clear").arg(&folder))?;
        run(command(folder.join("bin/pip"), "install --quiet --requirement").arg(&requirements))?;
        std::fs::copy(requirements, installed)?;
    }
    Ok(folder.join("bin"))
}
