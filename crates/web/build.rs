//! Builds the web app on a copy in `OUT_DIR`, and writes the table of files that `lib.rs` embeds.
//!
//! The packaged crate has the app built already, so installing from a registry takes no Node.js.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// All that the build reads in `app/`. Naming them keeps cargo from watching a developer's `node_modules`.
const INPUTS: [&str; 7] =
    [".npmrc", "index.html", "package.json", "package-lock.json", "public", "src", "vite.config.ts"];

/// Where `cargo xtask package` puts the built app. A checkout has no such folder.
const BUILT: &str = "built";

const NODE_REMEDY: &str = "install Node.js 20.19+ or 22.12+ with npm (https://nodejs.org) and build again";

fn main() {
    if let Err(error) = build() {
        // Cargo prints this as one line and fails the build. After a failed exit it would print a page.
        println!("cargo::error={error}");
    }
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let files = if Path::new(BUILT).is_dir() {
        println!("cargo::rerun-if-changed={BUILT}");
        std::path::absolute(BUILT)?
    } else {
        build_app(&out.join("app"))?
    };
    Ok(fs::write(out.join("assets.rs"), asset_table(&files)?)?)
}

fn build_app(app: &Path) -> Result<PathBuf> {
    for input in INPUTS {
        println!("cargo::rerun-if-changed=app/{input}");
    }
    check_node()?;

    // A source file that was deleted must not live on in the copy.
    for folder in [app.join("public"), app.join("src")] {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
    }
    fs::create_dir_all(app)?;
    for input in INPUTS {
        copy(&Path::new("app").join(input), &app.join(input))?;
    }
    install_packages(app)?;
    npm(app, &["run", "build"])?;
    Ok(app.join("dist"))
}

fn check_node() -> Result<()> {
    let output = Command::new("node")
        .arg("--version")
        .output()
        .map_err(|_| format!("the web app needs Node.js, which is not on PATH: {NODE_REMEDY}"))?;
    let version = String::from_utf8_lossy(&output.stdout);
    let version = version.trim();
    let mut numbers = version.trim_start_matches('v').split('.').map_while(|part| part.parse::<u32>().ok());
    // The versions that Vite runs on.
    match (numbers.next(), numbers.next()) {
        (Some(20), Some(19..)) | (Some(22), Some(12..)) | (Some(23..), _) => Ok(()),
        _ => Err(format!("the web app cannot be built with Node.js {version}: {NODE_REMEDY}").into()),
    }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        // Not `fs::copy`, which would carry over the mode of a read-only checkout.
        return fs::write(to, fs::read(from)?);
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy(&entry.path(), &to.join(entry.file_name()))?;
    }
    Ok(())
}

/// Runs `npm ci`, unless an earlier build completed it for the same lock file.
fn install_packages(app: &Path) -> Result<()> {
    let lock = fs::read(app.join("package-lock.json"))?;
    let stamp = app.join("node_modules/.installed-lock");
    if fs::read(&stamp).is_ok_and(|installed| installed == lock) {
        return Ok(());
    }
    npm(app, &["ci", "--omit=dev", "--prefer-offline"])?;
    Ok(fs::write(stamp, lock)?)
}

fn npm(app: &Path, arguments: &[&str]) -> Result<()> {
    let output = Command::new("npm")
        .args(arguments)
        .current_dir(app)
        .env("NODE_ENV", "production")
        .output()
        .map_err(|_| format!("the web app needs npm, which is not on PATH: {NODE_REMEDY}"))?;
    if output.status.success() {
        return Ok(());
    }
    for line in String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).lines() {
        println!("cargo::warning={line}");
    }
    Err(format!("`npm {}` failed in {}: its output is shown here", arguments.join(" "), app.display()).into())
}

/// A slice expression of `(path, Asset)`, for every file at the top and in `assets/`.
fn asset_table(dist: &Path) -> Result<String> {
    let mut paths = Vec::new();
    for folder in ["", "assets/"] {
        for entry in fs::read_dir(dist.join(folder))? {
            paths.push(format!("{folder}{}", entry?.file_name().display()));
        }
    }
    paths.retain(|path| path != "assets" && !path.ends_with(".gz"));
    paths.sort();

    let mut table = String::from("&[\n");
    for path in paths {
        let (plain, packed) = (dist.join(&path), dist.join(format!("{path}.gz")));
        let gzip = if packed.exists() { format!("Some(include_bytes!({packed:?}))") } else { "None".into() };
        let content_type = content_type(&path)?;
        let fields =
            format!("content_type: {content_type:?}, bytes: include_bytes!({plain:?}), gzip: {gzip}");
        writeln!(table, "({path:?}, Asset {{ {fields} }}),")?;
    }
    Ok(table + "]")
}

fn content_type(path: &str) -> Result<&'static str> {
    Ok(match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("png") => "image/png",
        Some("webmanifest") => "application/manifest+json",
        Some("svg") => "image/svg+xml",
        Some("woff2") => "font/woff2",
        _ => return Err(format!("{path} has no known content type: add one to crates/web/build.rs").into()),
    })
}
