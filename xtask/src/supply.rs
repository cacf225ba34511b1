//! Checks of what a release is made from: the dependencies' licences and sources, and the workflows.

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::programs;
use crate::shell::{command, root, run};

/// For all that goes into the web app or builds it. MPL-2.0 asks that noVNC's source can be had, and the notices
/// of a release say where. OFL-1.1 is the font's.
const NPM_LICENCES: [&str; 10] = [
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BlueOak-1.0.0",
    "ISC",
    "MIT",
    "MPL-2.0",
    "OFL-1.1",
    "Unlicense",
];

pub(crate) fn check() -> anyhow::Result<()> {
    let lock = std::fs::read(root().join("crates/web/app/package-lock.json"))?;
    let refused = with_other_licences(&serde_json::from_slice(&lock)?)?;
    ensure!(
        refused.is_empty(),
        "these npm packages have a licence that xtask/src/supply.rs does not list: {}",
        refused.join(", ")
    );
    let bin = programs::supply_checkers()?;
    run(&mut command(bin.join("cargo-deny"), "--locked --workspace check licenses sources"))?;
    run(&mut command(bin.join("actionlint"), ""))
}

fn with_other_licences(lock: &Value) -> anyhow::Result<Vec<String>> {
    let packages = lock["packages"].as_object().context("package-lock.json lists no packages")?;
    let shipped = packages.iter().filter(|(path, package)| !path.is_empty() && package["dev"] != true);
    let refused = shipped.filter(|(_, package)| !NPM_LICENCES.iter().any(|it| package["license"] == *it));
    Ok(refused.map(|(path, package)| format!("{path} ({})", package["license"])).collect())
}
