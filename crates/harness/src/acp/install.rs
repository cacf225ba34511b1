//! Installs a preset's packages in the home with the box's own npm, and so through the proxy and under its rules.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use futures::StreamExt;
use rowhouse_contract::proto::Fault;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, interval_at, timeout};

use super::presets::{Launch, Place};
use super::program::{LastWords, LineReader};
use super::record::unwritable;
use super::{Host, Printed};
use crate::outbox::Outbox;

/// The oldest Node that every preset runs on.
const NODE: (u32, u32) = (22, 19);

const INSTALL_TIME: Duration = Duration::from_mins(20);
const PROGRESS_PAUSE: Duration = Duration::from_secs(15);

/// No package runs a script of its own, and none is asked about anywhere but at the registry.
const NPM: &str =
    "install --save-exact --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=http";

/// Two conversations may both find a harness missing.
static INSTALLING: Mutex<()> = Mutex::const_new(());

pub(super) async fn ensure(
    host: &dyn Host,
    place: &Place<'_>,
    launch: &Launch,
    outbox: &Outbox,
) -> Result<(), Fault> {
    let (title, packages) = (&place.harness.title, &place.harness.packages);
    if has(&place.packages(), packages) {
        return Ok(());
    }
    let installer = Installer { host, title, outbox };
    let install = async {
        installer.require_node().await?;
        outbox
            .notice(format!("Installing {title} in your box, which is done once: {}.", packages.join(", ")))
            .await;
        let _alone = INSTALLING.lock().await;
        if !has(&place.packages(), packages) {
            installer.install(&place.packages(), packages, launch.finishing_script).await?;
        }
        outbox.notice(format!("{title} is installed.")).await;
        Ok(())
    };
    timeout(INSTALL_TIME, install).await.unwrap_or_else(|_| {
        Err(Fault::new(
            format!("{title} was not installed within {} minutes.", INSTALL_TIME.as_secs() / 60),
            "Check that npm works in the box's terminal, and send the message again.",
        ))
    })
}

/// Whether `folder` has these very versions. An install is moved there only when it is whole.
fn has(folder: &Path, packages: &[String]) -> bool {
    let version_of = |name: &str| {
        let manifest = fs::read(folder.join("node_modules").join(name).join("package.json")).ok()?;
        Some(serde_json::from_slice::<Value>(&manifest).ok()?["version"].take())
    };
    let is_there = |(name, version): (&str, &str)| version_of(name).is_some_and(|found| found == version);
    packages.iter().all(|package| package.rsplit_once('@').is_some_and(is_there))
}

struct Installer<'a> {
    host: &'a dyn Host,
    title: &'a str,
    outbox: &'a Outbox,
}

impl Installer<'_> {
    async fn require_node(&self) -> Result<(), Fault> {
        let found = match (self.host.command("node"), self.host.command("npm")) {
            (Ok(mut node), Ok(_)) => {
                node.arg("--version");
                let version = self.run(node).await?;
                let mut numbers =
                    version.trim_start_matches('v').split('.').map(|part| part.parse().unwrap_or(0));
                if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) >= NODE {
                    return Ok(());
                }
                format!("Node {version}")
            }
            (Ok(_), Err(_)) => "no npm".to_owned(),
            (Err(_), _) => "no Node".to_owned(),
        };
        Err(Fault::new(
            format!(
                "{} needs Node {}.{} or later with npm, and the box has {found}.",
                self.title, NODE.0, NODE.1
            ),
            "The operator can show one to boxes with `--show`, or name an image that has one. Or put `node` and \
             `npm` in ~/.local/bin yourself.",
        ))
    }

    async fn install(&self, folder: &Path, packages: &[String], script: Option<&str>) -> Result<(), Fault> {
        let draft = folder.with_added_extension("new");
        let cache = draft.join("cache");
        self.remove(&[&draft]).await?;
        fs::create_dir_all(&draft).map_err(|error| unwritable(&draft, &error))?;

        // Those from before are not this install's.
        self.host.refusals().await;
        let mut npm = self.host.command("npm")?;
        npm.args(NPM.split(' ')).arg("--prefix").arg(&draft).arg("--cache").arg(&cache).args(packages);
        self.run(npm).await?;
        if let Some(script) = script {
            let mut node = self.host.command("node")?;
            node.arg(draft.join("node_modules").join(script));
            self.run(node).await?;
        }
        self.remove(&[&cache, folder]).await?;
        fs::rename(&draft, folder).map_err(|error| unwritable(folder, &error))
    }

    /// Tens of thousands of files, which the guest's one thread must not wait for.
    async fn remove(&self, folders: &[&Path]) -> Result<(), Fault> {
        let mut remove = self.host.command("rm")?;
        remove.arg("-rf").args(folders);
        self.run(remove).await.map(drop)
    }

    /// Gives the end of what the command printed, and reports meanwhile how far npm has got.
    async fn run(&self, command: Command) -> Result<String, Fault> {
        let mut output = self.host.spawn(command)?.output;
        let mut progress = interval_at(Instant::now() + PROGRESS_PAUSE, PROGRESS_PAUSE);
        let (mut reader, mut last_words, mut fetched) = (LineReader::default(), LastWords::default(), 0);
        let code = loop {
            let printed = tokio::select! {
                printed = output.next() => printed,
                _ = progress.tick() => {
                    self.outbox.notice(format!("Still installing {}: {fetched} packages so far.", self.title)).await;
                    continue;
                }
            };
            match printed {
                Some(Printed::Stdout(chunk) | Printed::Stderr(chunk)) => {
                    for line in reader.push(&chunk).unwrap_or_default() {
                        if line.starts_with("npm http") {
                            fetched += usize::from(
                                line.starts_with("npm http fetch GET 200") && line.contains(".tgz"),
                            );
                        } else if !line.contains("A complete log") {
                            last_words.push(format!("{}\n", line.trim_start_matches("npm error")).as_bytes());
                        }
                    }
                }
                Some(Printed::Exit(code)) => break code,
                None => break 1,
            }
        };
        if code == 0 { Ok(last_words.text()) } else { Err(self.why_not(code, &last_words.text()).await) }
    }

    /// npm says only "403" of a tunnel that the proxy refused, and the proxy knows why.
    async fn why_not(&self, code: i32, last_words: &str) -> Fault {
        let title = self.title;
        match self.host.refusals().await.filter(|refusals| !refusals.trim().is_empty()) {
            Some(refusals) => Fault::new(
                format!("{title} could not be installed, as npm was not let out. {}", refusals.trim()),
                "Once the box may reach npm's registry, send the message again.",
            ),
            None => Fault::new(
                format!("{title} could not be installed (exit code {code}): {last_words}"),
                "Check that npm works in the box's terminal, and send the message again.",
            ),
        }
    }
}
