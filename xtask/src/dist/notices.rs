//! The licences of all that is built into the binary, most of which ask to be passed on with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::package::{self, items};
use crate::shell::{command, output};

const PREFACE: &str = "\
Rowhouse is built with the libraries below, and with Rust's standard library (MIT OR Apache-2.0). It changes
none of them. The source of each is at crates.io or npmjs.com, under that name and version.
";

/// A package that bundles another library has that one's licence further down.
const DEPTH: u32 = 2;

struct Library {
    title: String,
    files: Vec<PathBuf>,
}

/// A list of the libraries, and then each text once, under the names of those that have it.
pub(super) fn gather(work: &Path) -> anyhow::Result<String> {
    let libraries = crates()?.into_iter().chain(npm_packages(work)?);
    let mut notices = format!("{PREFACE}\n");
    let mut texts: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for Library { title, files } in libraries {
        notices += &format!("{title}\n");
        for file in files {
            let text = String::from_utf8_lossy(&fs::read(file)?).replace('\r', "").trim().to_owned();
            texts.entry(text).or_default().insert(title.clone());
        }
    }
    for (text, titles) in texts {
        let (rule, titles) = ("=".repeat(80), Vec::from_iter(titles).join("\n"));
        notices += &format!("\n\n{rule}\n{titles}\n{rule}\n\n{text}\n");
    }
    Ok(notices)
}

fn crates() -> anyhow::Result<Vec<Library>> {
    // The metadata alone would add what only the tests' features bring in.
    let tree = "tree --locked --package rowhouse --edges normal,no-proc-macro --prefix none";
    let tree = output(&mut command("cargo", tree))?;
    let linked: BTreeSet<&str> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();

    let mut libraries = Vec::new();
    for package in items(&package::metadata("--filter-platform host-tuple")?["packages"]) {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if linked.contains(name.as_str()) {
            let files = licence_files(&Path::new(field("manifest_path")).with_file_name(""), DEPTH)?;
            let mut title = format!("crate {name}: {}", field("license"));
            let authors: Vec<&str> = items(&package["authors"]).filter_map(Value::as_str).collect();
            if files.is_empty() && !authors.is_empty() {
                title += &format!(", by {}", authors.join(", "));
            }
            libraries.push(Library { title, files });
        }
    }
    ensure!(!libraries.is_empty(), "`cargo tree` and `cargo metadata` have no crate in common");
    Ok(libraries)
}

/// All that the web app is built from, and so also its build tools, which put some code of their own into it.
fn npm_packages(work: &Path) -> anyhow::Result<Vec<Library>> {
    let app = package::web_app_with_packages(work)?;
    let lock: Value = serde_json::from_slice(&fs::read(app.join("package-lock.json"))?)?;
    let packages = lock["packages"].as_object().context("package-lock.json lists no packages")?;
    let mut libraries = Vec::new();
    for (path, package) in packages {
        let Some((_, name)) = path.rsplit_once("node_modules/") else { continue };
        if ["dev", "optional", "devOptional"].iter().all(|kind| package[kind] != true) {
            let field = |name: &str| package[name].as_str().unwrap_or_default();
            let title = format!("npm {name} v{}: {}", field("version"), field("license"));
            libraries.push(Library { title, files: licence_files(&app.join(path), DEPTH)? });
        }
    }
    Ok(libraries)
}

fn licence_files(folder: &Path, depth: u32) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("could not read {}", folder.display()))? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_code = [".rs", ".js", ".mjs", ".ts", ".map"].iter().any(|end| name.ends_with(end));
        if path.is_dir() {
            if depth > 0 && name != "node_modules" {
                files.extend(licence_files(&path, depth - 1)?);
            }
        } else if !is_code
            && ["licen", "unlicen", "copying", "copyright", "notice"].iter().any(|it| name.starts_with(it))
        {
            files.push(path);
        }
    }
    Ok(files)
}
