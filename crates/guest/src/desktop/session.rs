//! One run of the desktop: TigerVNC, which is an X server and a VNC server in one, and Openbox.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use rowhouse_contract::proto::Fault;
use rowhouse_contract::text;
use rustix::process::Signal;
use tempfile::TempDir;
use tokio::time::timeout;

use crate::process::{self, Attached, Child, Launcher, Output};

/// Debian's name for it, and everyone else's.
const SERVERS: [&str; 2] = ["Xtigervnc", "Xvnc"];
const WINDOW_MANAGER: &str = "openbox";

/// Providers shrink a larger picture, and a model's coordinates would then be off.
const SIZE: &str = "1280x800";

/// For each of the two programs.
const START_WAIT: Duration = Duration::from_secs(30);

/// Between asking the server to end and killing it.
const STOP_GRACE: Duration = Duration::from_secs(3);

/// What is quoted of a program that did not start.
const COMPLAINT_BYTES: usize = 300;

const SOCKET: &str = "vnc";

pub(super) struct Session {
    pub(super) display: String,
    server: Child,
    _window_manager: Child,
    folder: TempDir,
}

/// The server's and the window manager's.
pub(super) fn commands(launcher: &Launcher) -> Result<(Command, Command), Fault> {
    let server = SERVERS.iter().find_map(|server| launcher.command(server).ok());
    server.zip(launcher.command(WINDOW_MANAGER).ok()).ok_or_else(|| {
        let remedy = "It needs TigerVNC and Openbox. `rowhouse screen show` says how to install them.";
        Fault::new("This box has no desktop.", remedy)
    })
}

impl Session {
    pub(super) async fn start(launcher: &Launcher) -> Result<Self, Fault> {
        let (mut server, mut manager) = commands(launcher)?;
        let folder = prepare().map_err(|error| {
            Fault::new(format!("The desktop cannot write to /tmp: {error}."), "Free some room there.")
        })?;

        // It picks a free display, and prints its number once it is ready.
        server.args(["-displayfd", "1", "-geometry", SIZE, "-depth", "24", "-nolisten", "tcp"]);
        // No port, which a preview or a page in the box's browser could reach.
        server
            .args(["-rfbport", "-1", "-SecurityTypes", "None", "-rfbunixpath"])
            .arg(folder.path().join(SOCKET));
        server.args(["-AlwaysShared", "-AcceptSetDesktopSize=0", "-UseBlacklist=0", "-SendPrimary=0"]);
        server.args(["-FrameRate", "30", "-desktop", "Rowhouse"]);
        let (server, number) = run_until_ready("TigerVNC", server).await?;
        let display = format!(":{number}");

        manager.env("DISPLAY", &display).args(["--sm-disable", "--startup", "echo ready"]);
        if !Path::new(launcher.variable("HOME")).join(".config/openbox/rc.xml").exists() {
            manager.arg("--config-file").arg(folder.path().join("rc.xml"));
        }
        let (manager, _) = run_until_ready("Openbox", manager).await?;
        Ok(Self { display, server, _window_manager: manager, folder })
    }

    pub(super) fn socket(&self) -> PathBuf {
        self.folder.path().join(SOCKET)
    }

    /// Someone may have emptied `/tmp` under a server that still runs.
    pub(super) fn is_usable(&self) -> bool {
        !self.server.has_exited() && self.socket().exists()
    }

    pub(super) async fn ended(&self) {
        self.server.exit().await;
    }

    /// Programs end by themselves when their display goes.
    pub(super) async fn stop(&self) {
        self.server.signal_group(Signal::TERM);
        if timeout(STOP_GRACE, self.ended()).await.is_err() {
            self.server.signal_group(Signal::KILL);
        }
    }
}

/// A folder for the socket, with Openbox's settings in it.
fn prepare() -> io::Result<TempDir> {
    // An X server makes this only as root.
    fs::create_dir_all("/tmp/.X11-unix")?;
    let folder = tempfile::Builder::new().prefix(".desktop-").tempdir_in("/tmp")?;
    let menu = folder.path().join("menu.xml");
    fs::write(&menu, include_str!("menu.xml"))?;
    fs::write(
        folder.path().join("rc.xml"),
        include_str!("rc.xml").replace("{menu}", &menu.to_string_lossy()),
    )?;
    Ok(folder)
}

/// Starts a program that prints a line once it is ready, and gives that line.
async fn run_until_ready(name: &str, command: Command) -> Result<(Child, String), Fault> {
    let Attached { child, mut stdout, mut stderr, .. } =
        process::spawn_piped(command).map_err(|error| process::start_fault(name, &error))?;
    let line = timeout(START_WAIT, first_line(&mut stdout, &child)).await;
    if let Ok(Some(line)) = line {
        [stdout].into_iter().chain(stderr).for_each(Output::discard_the_rest);
        return Ok((child, line));
    }
    child.signal_group(Signal::KILL);
    let mut said = Vec::new();
    while let Some(errors) = &mut stderr
        && let Some(chunk) = errors.next(&child).await
    {
        said.extend(chunk);
    }
    let said = String::from_utf8_lossy(&said).split_whitespace().collect::<Vec<_>>().join(" ");
    Err(Fault::new(
        format!("The desktop did not start. {name} said: “{}”", text::tail(&said, COMPLAINT_BYTES)),
        "Check that the box has memory and processes to spare, and try again.",
    ))
}

async fn first_line(output: &mut Output, child: &Child) -> Option<String> {
    let mut line = Vec::new();
    while !line.contains(&b'\n') && line.len() < COMPLAINT_BYTES {
        line.extend(output.next(child).await?);
    }
    Some(String::from_utf8_lossy(&line).trim().to_owned())
}
