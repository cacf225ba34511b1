//! The Chromium process: how it starts, what is heard of it, and how it ends.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures::future::pending;
use rowhouse_contract::proto::Fault;
use rowhouse_contract::text;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::cdp::{ANSWER_TIME, BROWSER, Cdp, Splitter};
use super::downloads::{self, Downloads};
use super::events::Seen;
use super::profile;
use super::trouble::{Outcome, Trouble};
use crate::desktop::Desktop;
use crate::files;
use crate::process::{self, Attached, Launcher};
use crate::tools::Dispatcher;

const PROGRAMS: [&str; 4] = ["chromium", "chromium-browser", "google-chrome-stable", "google-chrome"];

/// Chromium wants its commands on descriptor 3 and answers on 4, which only a shell can arrange without `unsafe`.
const WITH_PIPES: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#;

const FLAGS: &[&str] = &[
    "--remote-debugging-pipe",
    // Its sandbox needs namespaces, which a box may not make. The second flag hides the banner that says so.
    "--no-sandbox",
    "--test-type",
    // A process for each site in a page would soon meet the box's limits.
    "--disable-site-isolation-trials",
    "--disable-gpu",
    "--disable-extensions",
    "--disable-back-forward-cache",
    // Outside the home, so that checkpoints and backups do not hold it.
    "--disk-cache-dir=/tmp/browser-cache",
    "--disk-cache-size=33554432",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--hide-crash-restore-bubble",
    "--password-store=basic",
    "--window-size=1280,800",
    "--disable-smooth-scrolling",
    // A window that another covers must go on working.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    // The rest stops requests that no page made. Those that have no switch go to a port that Chromium never dials.
    "--disable-auto-reload",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-field-trial-config",
    "--disable-sync",
    "--no-pings",
    "--component-updater=url-source=http://unused.invalid:1",
    "--gaia-url=http://unused.invalid:1",
    "--gcm-checkin-url=http://unused.invalid:1",
    "--disable-features=AimEnabled,AimServerEligibilityEnabled,AutofillServerCommunication,HttpsUpgrades,\
     MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,\
     SpareRendererForSitePerProcess,Translate,WebUIOmniboxAimPopup,WebUIOmniboxPopup",
];

/// Counted one by one, so that a hibernation of any length counts as one.
const IDLE_MINUTES: u32 = 30;

/// Of what it printed, for when it does not start.
const LAST_WORDS_BYTES: usize = 600;

/// Chromium writes its cookies every 30 seconds, or after this many changes.
const COOKIE_BATCH: usize = 512;

/// Dropping it kills the process.
pub(super) struct Chromium {
    pub(super) cdp: Cdp,
    pub(super) seen: watch::Sender<Seen>,
    _attendant: AbortOnDropHandle<()>,
}

pub(super) fn program(launcher: &Launcher) -> Result<&'static str, Fault> {
    PROGRAMS.into_iter().find(|program| launcher.command(program).is_ok()).ok_or_else(|| {
        Fault::new(
            "This box has no Chromium.",
            "Use `web_fetch`. An admin can give the agent an image with a browser: `rowhouse image build` makes one.",
        )
    })
}

impl Chromium {
    /// On the desktop, if the box has one.
    pub(super) async fn start(dispatcher: &Dispatcher) -> Result<Self, Fault> {
        let Dispatcher { home, launcher, desktop, .. } = dispatcher;
        let (folder, bundle) =
            (home.resolve(profile::FOLDER), PathBuf::from(launcher.variable("SSL_CERT_FILE")));
        files::work_on(&folder, move |folder| profile::prepare(folder, &bundle)).await?;

        let mut seen = Seen::new(Downloads::to(home.resolve(downloads::FOLDER)));
        let mut command = command(launcher)?;
        command.arg(format!("--user-data-dir={}", folder.display()));
        let display = if desktop.is_installed() { Some(desktop.ensure().await) } else { None };
        match display {
            Some(Ok(display)) => command.env("DISPLAY", display).arg("--start-maximized"),
            Some(Err(fault)) => {
                seen.add_news(format!("The browser is not on the screen. {fault}"));
                command.arg("--headless")
            }
            None => command.arg("--headless"),
        };
        let process =
            process::spawn_piped(command).map_err(|error| process::start_fault("Chromium", &error))?;

        let ((cdp, commands), seen) = (Cdp::new(), watch::Sender::new(seen));
        let attendant = tokio::spawn(attend(process, commands, cdp.clone(), seen.clone(), desktop.clone()));
        let chromium = Self { cdp, seen, _attendant: AbortOnDropHandle::new(attendant) };
        match chromium.greet().await {
            Ok(()) => Ok(chromium),
            Err(_) => {
                let seen = chromium.seen.borrow();
                let words = seen.last_words.as_deref().unwrap_or("it gave no answer");
                Err(Fault::new(
                    format!("Chromium did not start: {}", words.trim()),
                    "Try again. If the box is short of memory or processes, an admin can raise the agent's limits.",
                ))
            }
        }
    }

    async fn greet(&self) -> Outcome {
        // A new tab waits until it is listened to, so that nothing of it is missed.
        let tabs = json!({
            "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{"type": "page"}],
        });
        self.ask("Target.setAutoAttach", tabs).await?;
        let folder = self.seen.borrow().downloads.folder().to_string_lossy().into_owned();
        let downloads = json!({"behavior": "allowAndName", "downloadPath": folder, "eventsEnabled": true});
        self.ask("Browser.setDownloadBehavior", downloads).await.map(drop)
    }

    pub(super) async fn ask(&self, method: &str, parameters: Value) -> Outcome<Value> {
        self.cdp.ask(BROWSER, method, parameters).await
    }

    pub(super) fn has_ended(&self) -> bool {
        self.seen.borrow().last_words.is_some()
    }

    /// Whether `holds` came true in time.
    pub(super) async fn until(&self, time: Duration, mut holds: impl FnMut(&Seen) -> bool) -> Outcome<bool> {
        let mut seen = self.seen.subscribe();
        let over = seen.wait_for(|seen| seen.last_words.is_some() || holds(seen));
        let in_time = tokio::time::timeout(time, over).await.is_ok();
        if self.has_ended() { Err(Trouble::Ended) } else { Ok(in_time) }
    }

    /// Has Chromium write its cookies now, as the box may be stopped at any time. There is no command for that, so
    /// one cookie of no site is replaced until a batch is full.
    pub(super) async fn save_cookies(&self) {
        let expires = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() + 60;
        let cookie = |value: usize| json!({"name": "n", "value": value.to_string(), "url": "http://batch.invalid/", "expires": expires});
        let cookies: Vec<_> = (0..=COOKIE_BATCH / 2).map(cookie).collect();
        let _ = self.ask("Storage.setCookies", json!({ "cookies": cookies })).await;
    }

    /// Gives it time to put its profile in order.
    pub(super) async fn quit(&self) {
        self.cdp.tell(BROWSER, "Browser.close", json!({}));
        let _ = self.until(ANSWER_TIME, |_| false).await;
    }
}

fn command(launcher: &Launcher) -> Result<Command, Fault> {
    let mut command = launcher.command("sh").map_err(|error| process::start_fault("sh", &error))?;
    command.args(["-c", WITH_PIPES, program(launcher)?]).args(FLAGS);
    command.arg(format!("--proxy-server={}", launcher.variable("ALL_PROXY")));
    Ok(command)
}

/// Carries the messages both ways until the process ends.
async fn attend(
    Attached { child, mut stdin, mut stdout, mut stderr, .. }: Attached,
    mut commands: mpsc::Receiver<Vec<u8>>,
    cdp: Cdp,
    seen: watch::Sender<Seen>,
    desktop: Arc<Desktop>,
) {
    let write = async {
        while let Some(command) = commands.recv().await {
            // A pipe that has closed is noticed by its reader.
            let _ = stdin.write_all(&command).await;
        }
        pending().await
    };
    let read = async {
        let mut splitter = Splitter::default();
        while let Some(bytes) = stdout.next(&child).await {
            for message in splitter.push(&bytes) {
                if let Some(event) = cdp.receive(&message) {
                    seen.send_modify(|seen| seen.heed(&event, &cdp));
                }
            }
        }
    };
    let listen = async {
        let mut words = String::new();
        while let Some(stderr) = &mut stderr
            && let Some(bytes) = stderr.next(&child).await
        {
            words = text::tail(&(words + &String::from_utf8_lossy(&bytes)), LAST_WORDS_BYTES).to_owned();
        }
        words
    };
    let retire = async {
        loop {
            tokio::time::sleep(Duration::from_mins(1)).await;
            seen.send_modify(|seen| {
                let is_used = desktop.is_watched() || seen.downloads.are_running();
                seen.idle_minutes = if is_used { 0 } else { seen.idle_minutes + 1 };
            });
            if seen.borrow().idle_minutes >= IDLE_MINUTES {
                cdp.tell(BROWSER, "Browser.close", json!({}));
            }
        }
    };
    let words: String = tokio::select! {
        ((), words) = futures::future::join(read, listen) => words,
        never = write => never,
        never = retire => never,
    };
    seen.send_modify(|seen| seen.last_words = Some(words));
}
