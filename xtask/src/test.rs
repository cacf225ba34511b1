//! `cargo xtask test`: every linter and test, the quick ones first.

use std::process::Command;

use anyhow::bail;

use crate::lab::Lab;
use crate::shell::{command, root, run, run_beside, target};
use crate::{machine, postgres, programs};

const SCRIPTS: &str = ".ci/run xtask/lab/enclose.sh xtask/lab/instrument xtask/lab/policy-bridge xtask/lab/with-docker \
                       xtask/lab/with-kubernetes xtask/lab/with-model xtask/lab/make-debian \
                       xtask/lab/make-machine xtask/lab/in-machine xtask/lab/on-cgroup2 xtask/lab/try-binary \
                       deploy/debian/postinst deploy/debian/postrm deploy/debian/prerm \
                       crates/orchestrator/src/native/sudo.sh";

/// `--all-targets` gives this build the features of the tests', so that the two share their work.
const BUILD: &str = "build --locked --workspace --all-targets";

pub(crate) fn everything() -> anyhow::Result<()> {
    machine::install(&[
        ("/usr/bin/python3", "python3"),
        ("/usr/bin/caddy", "caddy"),
        ("busybox", "busybox-static"),
        ("chromium", "chromium"),
        ("curl", "curl"),
        ("/usr/bin/git", "git"),
        ("ip", "iproute2"),
        ("/usr/bin/openbox", "openbox"),
        ("/usr/bin/Xtigervnc", "tigervnc-standalone-server"),
        ("/usr/bin/xterm", "xterm"),
        ("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf", "fonts-dejavu-core"),
        ("shellcheck", "shellcheck"),
        ("/usr/bin/ssh", "openssh-client"),
        ("systemd-analyze", "systemd"),
    ])?;
    let mut skipped = Skipped::default();

    run(&mut command("cargo", "fmt --all --check"))?;
    if machine::has("shellcheck") {
        run(command("shellcheck", "--external-sources").args(SCRIPTS.split(' ')))?;
        run(command("sh", "-c")
            .arg("shellcheck crates/control/src/rooms/scripts/*.sh crates/control/src/images/build/*.sh"))?;
    } else {
        skipped.add("the shell linter", "install shellcheck")?;
    }
    match programs::supply_checkers() {
        Ok(_) => crate::supply::check()?,
        Err(error) => skipped.add("the checks of licences and workflows", &format!("{error:#}"))?,
    }
    let python = machine::python();
    match &python {
        Ok(bin) => {
            run(&mut command(bin.join("ruff"), "check --config xtask/ruff.toml"))?;
            run(&mut command(bin.join("ruff"), "format --check --config xtask/ruff.toml crates xtask"))?;
            programs::wheels(bin)?;
        }
        Err(error) => skipped.add("the Python linter and client", &format!("{error:#}"))?,
    }
    if let Err(error) = programs::node() {
        skipped.add("Node and npm in a box", &format!("{error:#}"))?;
    }
    if let Err(error) = programs::harnesses() {
        skipped.add("the real harnesses", &format!("{error:#}"))?;
    }
    if let Err(error) = programs::debian() {
        skipped.add("boxes on a Debian image", &format!("{error:#}"))?;
    }
    let mut labs = Vec::new();
    for lab in Lab::ALL {
        match lab.prepare() {
            Ok(()) => labs.push(lab),
            Err(error) => skipped.add(&format!("the tests on {}", lab.name()), &format!("{error:#}"))?,
        }
    }
    let has_postgres = postgres::install()?;
    if !has_postgres {
        skipped.add("the tests on PostgreSQL", "install PostgreSQL 15 or later")?;
    }
    if let Err(error) = programs::seaweedfs() {
        skipped.add("objects on S3", &format!("{error:#}"))?;
    }
    if let Err(error) = programs::prometheus() {
        skipped.add("scraping by Prometheus", &format!("{error:#}"))?;
    }
    for script in ["ci", "run lint", "run check", "test"] {
        run(&mut npm(script))?;
    }
    run(npm("ci").current_dir(root().join("xtask/peers")))?;

    run(&mut command("cargo", "clippy --locked --workspace --all-targets -- --deny warnings"))?;
    run(&mut command("cargo", BUILD))?;
    let mut tests = command("cargo", "test --locked --workspace --no-fail-fast --");
    tests.args(Lab::ALL.iter().flat_map(|lab| ["--skip".to_owned(), lab.filter()]));
    let python = python.ok().map(|bin| ("ROWHOUSE_TEST_PYTHON", bin.join("python")));
    run(tests.envs(python.clone()))?;
    // The backends' unit tests have those names in their paths too, and need no lab.
    run(command("cargo", "test --locked --workspace --lib --bins --").args(Lab::ALL.map(Lab::filter)))?;
    if labs.contains(&Lab::Docker) {
        run(&mut Lab::Docker.tests())?;
    }
    let the_rest = || {
        if has_postgres {
            run(postgres::end_to_end_tests().envs(python))?;
        }
        browser_tests(&mut skipped)
    };
    // A cluster's tests mostly wait for pods.
    if labs.contains(&Lab::Kubernetes) {
        run_beside(&mut Lab::Kubernetes.tests(), the_rest)?;
    } else {
        the_rest()?;
    }

    eprintln!("\nAll that ran has passed.");
    skipped.0.iter().for_each(|line| eprintln!("{line}"));
    Ok(())
}

fn browser_tests(skipped: &mut Skipped) -> anyhow::Result<()> {
    if !machine::has("chromium") && std::env::var_os("CHROMIUM").is_none() {
        return skipped.add("the browser tests", "install Chromium, or name it in $CHROMIUM");
    }
    run(npm("run e2e")
        .env("ROWHOUSE_BIN", target().join("debug/rowhouse"))
        .env("SCRIPTED_MODEL_BIN", target().join("debug/scripted-model")))
}

pub(crate) fn in_lab(lab: Lab) -> anyhow::Result<()> {
    lab.prepare()?;
    run(&mut command("cargo", BUILD))?;
    run(&mut lab.tests())
}

pub(crate) fn real_model() -> anyhow::Result<()> {
    let test = "test --locked --workspace --test real_model";
    run(command("cargo", test).arg("--no-run"))?;
    run(command(root().join("xtask/lab/with-model"), "cargo").args(test.split(' ')).args([
        "--",
        "--nocapture",
        "--test-threads=1",
    ]))
}

fn npm(arguments: &str) -> Command {
    let mut npm = command("npm", arguments);
    npm.current_dir(root().join("crates/web/app"));
    npm
}

#[derive(Default)]
struct Skipped(Vec<String>);

impl Skipped {
    fn add(&mut self, suite: &str, why: &str) -> anyhow::Result<()> {
        if std::env::var("CI").as_deref() == Ok("true") {
            bail!("{suite} cannot run, and CI skips nothing: {why}");
        }
        self.0.push(format!("SKIPPED {suite}: {why}"));
        Ok(())
    }
}
