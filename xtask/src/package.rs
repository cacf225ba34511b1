//! `cargo xtask package`: the crates of the last commit, as a registry gets them.
//!
//! They are packed from a clone, which gets what a checkout cannot have: the built web app, the licences in each
//! crate, and the release profile in the binary's own manifest, where `cargo install` looks for it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::Value;

use crate::dist::VERSION;
use crate::files::{copy, fresh_folder};
use crate::shell::{command, output, root, run, target};

/// What crates.io takes.
const CRATE_BYTES: u64 = 10 << 20;

/// Gives the `.crate` files.
pub(crate) fn make() -> anyhow::Result<Vec<PathBuf>> {
    let work = fresh_folder(target().join("packaging"))?;
    let source = work.join("source");
    run(command("git", "-c advice.detachedHead=false clone --quiet .").arg(&source))?;

    let app = source.join("crates/web/app");
    install_npm_packages(&app)?;
    run(command("npm", "run build -- --logLevel warn").current_dir(&app).env("NODE_ENV", "production"))?;
    fs::rename(app.join("dist"), app.with_file_name("built"))?;
    fs::remove_dir_all(app.join("node_modules"))?;

    let profile = release_profile(&fs::read_to_string(source.join("Cargo.toml"))?);
    ensure!(!profile.is_empty(), "Cargo.toml has no [profile.release] to pass on");
    let manifest = source.join("crates/rowhouse/Cargo.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)? + "\n" + &profile)?;

    let mut package = command("cargo", "package --locked --allow-dirty --no-verify --no-metadata");
    let mut files = Vec::new();
    // A crate that is not published has an empty list of registries.
    for member in items(&metadata("--no-deps")?["packages"]).filter(|member| member["publish"].is_null()) {
        let field = |name: &str| member[name].as_str().unwrap_or_default();
        let manifest = source.join(Path::new(field("manifest_path")).strip_prefix(root())?);
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            copy(&source.join(licence), &manifest.with_file_name(licence))?;
        }
        package.args(["--package", field("name")]);
        files.push(work.join(format!("package/{}-{VERSION}.crate", field("name"))));
    }
    run(package.current_dir(&source).env("CARGO_TARGET_DIR", &work))?;

    for file in &files {
        ensure!(fs::metadata(file)?.len() <= CRATE_BYTES, "{} is too large for crates.io", file.display());
    }
    eprintln!("\nThe crates are in {}/package.", work.display());
    Ok(files)
}

fn release_profile(manifest: &str) -> String {
    let mut is_inside = false;
    let lines = manifest.split_inclusive('\n').filter(|line| {
        if line.starts_with('[') {
            is_inside = line.starts_with("[profile.release");
        }
        is_inside
    });
    lines.collect()
}

/// The packages that the web app is built with, in a folder beneath `work`. A developer's own stay as they are.
pub(crate) fn web_app_with_packages(work: &Path) -> anyhow::Result<PathBuf> {
    let app = work.join("app");
    for file in [".npmrc", "package.json", "package-lock.json"] {
        copy(&root().join("crates/web/app").join(file), &app.join(file))?;
    }
    install_npm_packages(&app).map(|()| app)
}

fn install_npm_packages(app: &Path) -> anyhow::Result<()> {
    run(command("npm", "ci --omit=dev --prefer-offline").current_dir(app))
}

pub(crate) fn metadata(flags: &str) -> anyhow::Result<Value> {
    let mut metadata = command("cargo", "metadata --locked --format-version 1");
    Ok(serde_json::from_str(&output(metadata.args(flags.split(' ')))?)?)
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
