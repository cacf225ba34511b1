//! `cargo xtask check-install`: `cargo install` outside the checkout, from a git URL and from the packaged crates.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::files::fresh_folder;
use crate::package;
use crate::shell::{command, output, root, run};

pub(crate) fn check(debug: bool) -> anyhow::Result<()> {
    let crates = package::make()?;
    let work = fresh_folder(std::env::temp_dir().join(format!("rowhouse-install-{}", std::process::id())))?;
    let result = stand_in_for_registry(&work, &crates).and_then(|()| install_both_ways(&work, debug));
    fs::remove_dir_all(&work)?;
    result
}

/// For Cargo in `work`, crates.io is a folder with our crates and those that they need.
fn stand_in_for_registry(work: &Path, crates: &[PathBuf]) -> anyhow::Result<()> {
    let registry = work.join("registry");
    run(command("cargo", "vendor --quiet --locked --respect-source-config --versioned-dirs").arg(&registry))?;
    for file in crates {
        run(command("tar", "--extract --gzip --file").arg(file).current_dir(&registry))?;
        let sum = output(command("sha256sum", "").arg(file))?;
        let sums = serde_json::json!({ "files": {}, "package": sum.split(' ').next() });
        let folder = registry.join(file.file_stem().context("a crate has a name")?);
        fs::write(folder.join(".cargo-checksum.json"), sums.to_string())?;
    }
    let config = "[source.crates-io]\nreplace-with = 'folder'\n[source.folder]\ndirectory = 'registry'\n";
    Ok(fs::write(fresh_folder(work.join(".cargo"))?.join("config.toml"), config)?)
}

fn install_both_ways(work: &Path, debug: bool) -> anyhow::Result<()> {
    // The two builds share their dependencies. `cargo install` reads no folder's settings unless it is told to.
    let install = |way: &str| {
        let mut install = command("cargo", "install --locked rowhouse --config .cargo/config.toml");
        install.args(["--target-dir", "build", "--root", way]).args(debug.then_some("--debug"));
        install.current_dir(work);
        install
    };
    let try_out = |way: &str| {
        run(command(root().join("xtask/lab/try-binary"), "").arg(work.join(way).join("bin/rowhouse")))
    };

    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([without_node(work)?].into_iter().chain(std::env::split_paths(&path)))?;
    run(install("from-crates").env("PATH", path))?;
    try_out("from-crates")?;

    run(install("from-git").arg("--git").arg(format!("file://{}", root().display())))?;
    try_out("from-git")
}

/// A folder to put first on `PATH`, whose `node` and `npm` only fail.
fn without_node(work: &Path) -> anyhow::Result<PathBuf> {
    let folder = fresh_folder(work.join("without-node"))?;
    for program in ["node", "npm"].map(|name| folder.join(name)) {
        fs::write(&program, "#!/bin/sh\nexit 127\n")?;
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755))?;
    }
    Ok(folder)
}
