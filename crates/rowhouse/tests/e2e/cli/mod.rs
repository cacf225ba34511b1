//! The command-line client: the real binary, with pipes and on a terminal.

mod cards;
mod chat;
mod connectors;
mod copy;
mod exec;
mod grants;
mod ledger;
mod library;
mod managing;
mod memory;
mod models;
pub(crate) mod screen;
mod text;
mod workflows;

use std::process::{Command, Stdio};

use rowhouse_testkit::PATIENCE;
use serde_json::Value;
use tokio::io::AsyncWriteExt;

#[derive(Debug)]
pub(crate) struct Ran {
    code: Option<i32>,
    stdout: Vec<u8>,
    pub(crate) stderr: String,
}

/// `line` is split at spaces, up to a ` -- `, after which all is one argument.
fn with_arguments(mut command: Command, line: &str) -> Command {
    let (words, last) = line.split_once(" -- ").map_or((line, None), |(words, last)| (words, Some(last)));
    command.args(words.split(' ')).args(last);
    command
}

pub(crate) async fn run(command: Command, line: &str) -> Ran {
    run_with_input(command, line, b"").await
}

pub(crate) async fn run_with_input(command: Command, line: &str, input: &[u8]) -> Ran {
    let mut child = spawn(command, line);
    let mut stdin = child.stdin.take().unwrap();
    // The command may end before it has read everything.
    let feed = async move { drop(stdin.write_all(input).await) };
    tokio::join!(finish(child), feed).0
}

fn spawn(command: Command, line: &str) -> tokio::process::Child {
    let mut command = tokio::process::Command::from(with_arguments(command, line));
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap()
}

async fn finish(child: tokio::process::Child) -> Ran {
    let output = tokio::time::timeout(PATIENCE, child.wait_with_output()).await.unwrap().unwrap();
    Ran {
        code: output.status.code(),
        stdout: output.stdout,
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// The named fields of each item of a list.
fn columns<const N: usize>(list: &Value, fields: [&str; N]) -> Value {
    list.as_array().unwrap().iter().map(|item| Value::from(fields.map(|field| item[field].clone()))).collect()
}

impl Ran {
    /// The stdout of a command that must have succeeded.
    #[track_caller]
    pub(crate) fn ok(&self) -> &str {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        str::from_utf8(&self.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(self.ok()).unwrap()
    }

    #[track_caller]
    pub(crate) fn fails_with(&self, message: &str) {
        assert!(self.code == Some(1) && self.stdout.is_empty() && self.stderr.contains(message), "{self:?}");
    }
}
