//! One `rowhouse serve`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal};
use serde_json::Value;

use crate::{Client, binary, eventually};

pub struct Service {
    pub(super) name: &'static str,
    pub(super) data: PathBuf,
    pub(super) log: PathBuf,
    pub(super) address: SocketAddr,
    pub(super) variables: Vec<(String, OsString)>,
    pub(super) child: Option<Child>,
}

impl Service {
    /// Sets a variable for its next start.
    pub fn env(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    /// Its `internal_listen`, on an address of its own in 127/8.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Its `watch_listen`.
    pub fn watch_address(&self) -> SocketAddr {
        SocketAddr::new(self.address.ip(), self.address.port() + 1)
    }

    pub fn data(&self) -> &Path {
        &self.data
    }

    /// What it has printed and logged, in all of its runs.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn pid(&self) -> u32 {
        self.child.as_ref().expect("it has been started").id()
    }

    /// The binary with this service's settings, as in its container.
    pub fn command(&self) -> Command {
        let mut command = Command::new(binary());
        command.env_clear().env("ROWHOUSE_DATA", &self.data).envs(self.variables.iter().cloned());
        command.stdin(Stdio::null());
        command
    }

    pub fn serve_command(&self) -> Command {
        let mut command = self.command();
        command.args(["serve", self.name]);
        command
    }

    /// Stops it if it runs, starts it, and waits until it takes calls. An edge has a new operator token then.
    pub async fn start(&mut self) {
        self.spawn();
        self.wait_until_healthy().await;
    }

    pub(super) fn spawn(&mut self) {
        self.stop();
        let log = || File::options().append(true).create(true).open(&self.log).expect("a log file");
        self.child =
            Some(self.serve_command().stdout(log()).stderr(log()).spawn().expect("the binary is built"));
    }

    pub(super) async fn wait_until_healthy(&mut self) {
        eventually(&format!("the {} takes calls", self.name), async || {
            let ended = self.child.as_mut()?.try_wait().expect("it is our child");
            assert!(ended.is_none(), "the {} ended with {ended:?}", self.name);
            let check = tokio::process::Command::from(self.serve_command()).arg("--check").output().await;
            check.expect("the binary is built").status.success().then_some(())
        })
        .await;
    }

    /// Sends SIGTERM and waits. `None` if it was not started.
    pub fn stop(&mut self) -> Option<ExitStatus> {
        self.end(Signal::TERM)
    }

    /// Sends SIGKILL and waits.
    pub fn kill(&mut self) {
        self.end(Signal::KILL);
    }

    fn end(&mut self, signal: Signal) -> Option<ExitStatus> {
        let mut child = self.child.take()?;
        if let Ok(None) = child.try_wait() {
            _ = rustix::process::kill_process(Pid::from_child(&child), signal);
            // A test may have frozen it.
            _ = rustix::process::kill_process(Pid::from_child(&child), Signal::CONT);
        }
        Some(child.wait().expect("it is our child"))
    }

    /// Of an edge. It is the same after a restart.
    pub fn url(&self) -> String {
        format!("http://{}:{}", self.address.ip(), self.address.port() - 1)
    }

    /// Of a running edge.
    pub fn operator(&self) -> Client {
        let access = fs::read(self.data.join("run/operator.json")).expect("the edge is running");
        let access: Value = serde_json::from_slice(&access).expect("it publishes JSON");
        Client::new(&self.url(), access["token"].as_str())
    }

    /// The same member, on this edge.
    pub fn client(&self, member: &Client) -> Client {
        Client::new(&self.url(), Some(member.token()))
    }
}
