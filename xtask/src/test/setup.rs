//! Installing what the suites need, and finding out which of them this machine can run.

use std::path::PathBuf;

use anyhow::{bail, ensure};

use super::stages::Stages;
use super::suites::Suite;
use crate::lab::Lab;
use crate::shell::{npm, root, run};
use crate::{machine, postgres, programs};

/// Each program with its Debian package.
const PROGRAMS: &[(&str, &str)] = &[
    ("/usr/bin/python3", "python3"),
    ("/usr/bin/caddy", "caddy"),
    ("busybox", "busybox-static"),
    ("chromium", "chromium"),
    ("chromium-headless-shell", "chromium-headless-shell"),
    ("curl", "curl"),
    ("/usr/bin/git", "git"),
    ("ip", "iproute2"),
    ("jq", "jq"),
    ("/usr/bin/openbox", "openbox"),
    ("/usr/bin/Xtigervnc", "tigervnc-standalone-server"),
    ("/usr/bin/xterm", "xterm"),
    ("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf", "fonts-dejavu-core"),
    ("shellcheck", "shellcheck"),
    ("/usr/bin/ssh", "openssh-client"),
    ("systemd-analyze", "systemd"),
];

pub(super) struct Setup {
    /// Those that were asked for and can run, in the order in which they start.
    pub(super) suites: Vec<Suite>,
    /// The `bin` folder of the Python environment.
    pub(super) python: Option<PathBuf>,
    pub(super) has_supply_checkers: bool,
}

impl Setup {
    pub(super) fn prepare(wanted: &[Suite], stages: &Stages) -> anyhow::Result<Self> {
        machine::install(PROGRAMS)?;
        let has = |what: &str, outcome: anyhow::Result<()>| {
            let Err(why) = outcome else { return Ok(true) };
            if std::env::var("CI").as_deref() == Ok("true") {
                bail!("{what} cannot run, and CI skips nothing: {why:#}");
            }
            stages.note_skipped(format!("SKIPPED {what}: {why:#}"));
            Ok(false)
        };
        has("the shell linter", require(machine::has("shellcheck"), "install shellcheck"))?;
        let mut python = None;
        let made = machine::python().and_then(|bin| programs::wheels(python.insert(bin)));
        has("the Python linter and client", made)?;
        let has_supply_checkers =
            has("the checks of licences and workflows", programs::supply_checkers().map(drop))?;
        has("Node and npm in a box", programs::node())?;
        has("the real harnesses", programs::harnesses())?;
        has("boxes on a Debian image", programs::debian())?;
        has("objects on S3", programs::seaweedfs())?;
        has("scraping by Prometheus", programs::prometheus())?;
        // Some tests of every suite start a server of their own.
        let has_postgres = postgres::install()?;
        run(&mut npm("ci --prefer-offline"))?;
        run(npm("ci --prefer-offline").current_dir(root().join("xtask/peers")))?;

        let mut suites = Vec::new();
        for &suite in wanted {
            let ready = match suite {
                Suite::EndToEnd | Suite::Unit => Ok(()),
                Suite::Kubernetes => Lab::Kubernetes.prepare(),
                Suite::Docker => Lab::Docker.prepare(),
                Suite::Postgres => require(has_postgres, "install PostgreSQL 15 or later"),
                Suite::Browser => require(
                    machine::has("chromium") || std::env::var_os("CHROMIUM").is_some(),
                    "install Chromium, or name it in $CHROMIUM",
                ),
            };
            if has(&format!("the suite `{}`", suite.name()), ready)? {
                suites.push(suite);
            }
        }
        Ok(Self { suites, python, has_supply_checkers })
    }
}

fn require(is_met: bool, remedy: &str) -> anyhow::Result<()> {
    ensure!(is_met, "{remedy}");
    Ok(())
}
