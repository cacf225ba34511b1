//! SSH, through OpenSSH's own clients, and the terminals that a workbench keeps.

mod access;
mod sessions;
pub(crate) mod terminals;

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use rowhouse_testkit::{Client, PATIENCE, Stack, needs_program};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::cli::run;

/// A public key of which nobody has the other half.
pub(crate) const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIZkeyRy7HYHOOEY4iEB0Gr5uRbo9A071mm38+nCIsFi";

/// A member's own machine: a folder with a key, and the configuration that `ssh-config` printed.
pub(crate) struct Laptop {
    folder: PathBuf,
    key_id: String,
}

/// A stack with the member Ada and her laptop, if this machine has OpenSSH.
async fn with_laptop() -> Option<(Stack, Client, Laptop)> {
    needs_program("ssh").then_some(())?;
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    ada.post("/api/v1/rooms", serde_json::json!({ "slug": "site" })).await.ok();
    let laptop = Laptop::of(&ada, &stack.scratch().join("ada"), "-t ed25519").await;
    Some((stack, ada, laptop))
}

impl Laptop {
    /// `kind` is for `ssh-keygen`.
    pub(crate) async fn of(member: &Client, folder: &Path, kind: &str) -> Self {
        Self::with(|| member.command(), folder, kind).await
    }

    /// `rowhouse` gives the member's command-line client.
    pub(crate) async fn with(
        rowhouse: impl Fn() -> std::process::Command,
        folder: &Path,
        kind: &str,
    ) -> Self {
        std::fs::create_dir_all(folder).unwrap();
        let mut laptop = Self { folder: folder.to_owned(), key_id: String::new() };
        laptop.sh(&format!("ssh-keygen -q {kind} -N '' -C laptop -f key")).await;
        let added = run(rowhouse(), &format!("ssh-key add {}/key.pub", folder.display())).await;
        laptop.key_id = added.ok().trim().to_owned();
        laptop.configure(rowhouse()).await;
        laptop
    }

    pub(crate) async fn configure(&self, rowhouse: std::process::Command) -> String {
        let line = format!("ssh-config --identity {}/key", self.folder.display());
        let config = run(rowhouse, &line).await.ok().to_owned();
        std::fs::write(self.folder.join("config"), format!("{config}Host *\n  BatchMode yes\n")).unwrap();
        config
    }

    /// In the script, `ssh`, `scp` and `sftp` read that configuration and no other.
    fn command(&self, script: &str) -> Command {
        let clients =
            ["ssh", "scp", "sftp"].map(|name| format!("{name}() {{ command {name} -F config \"$@\"; }}\n"));
        let mut command = Command::new("/bin/sh");
        command.arg("-ec").arg(clients.concat() + script).current_dir(&self.folder).env_clear();
        command
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", &self.folder)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    async fn attempt(&self, script: &str) -> Output {
        timeout(PATIENCE, self.command(script).output()).await.expect(script).unwrap()
    }

    /// Runs a script that must succeed.
    pub(crate) async fn sh(&self, script: &str) -> String {
        let Output { status, stdout, stderr } = self.attempt(script).await;
        assert!(status.success(), "{script}: {status}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8_lossy(&stdout).trim_end().to_owned()
    }

    /// Runs one that must fail, and gives its stderr.
    pub(crate) async fn refusal(&self, script: &str) -> String {
        let Output { status, stderr, .. } = self.attempt(script).await;
        assert!(!status.success(), "{script}");
        String::from_utf8_lossy(&stderr).into_owned()
    }

    /// Starts `ssh` with a command that goes on, and returns once that has printed a line.
    pub(crate) async fn connect(&self, arguments: &str) -> Child {
        let mut command = self.command(&format!("exec ssh -F config {arguments}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().expect(arguments);
        child
    }
}

/// What an `ssh` that is cut off says.
async fn last_words(ssh: Child) -> String {
    let Output { status, stderr, .. } = timeout(PATIENCE, ssh.wait_with_output()).await.unwrap().unwrap();
    assert_eq!(status.code(), Some(255));
    String::from_utf8_lossy(&stderr).into_owned()
}
