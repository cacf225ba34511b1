//! What an outside harness needs from the guest, which alone starts programs and runs tools.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use rowhouse_contract::proto::Fault;
use serde_json::{Map, Value};
use tokio::net::unix::pipe::Sender;

pub trait Host: Send + Sync {
    fn home(&self) -> PathBuf;

    /// Where the turn works. It is made if need be.
    fn directory(&self) -> io::Result<PathBuf>;

    /// A command with the box's environment. It fails if the box has no such program.
    fn command(&self, program: &str) -> Result<Command, Fault>;

    fn spawn(&self, command: Command) -> Result<Process, Fault>;

    /// Serves the named tools over MCP, with those of the box's connectors.
    fn serve_tools<'a>(&'a self, names: &'a [String]) -> BoxFuture<'a, io::Result<ToolServer>>;

    /// Puts a call to the policy on one of our tools, which may wait for a person. The error is the refusal.
    fn permit<'a>(
        &'a self,
        tool: &'a str,
        arguments: &'a Map<String, Value>,
    ) -> BoxFuture<'a, Result<(), String>>;

    /// What the proxy has refused lately, a line each.
    fn refusals(&self) -> BoxFuture<'_, Option<String>>;
}

pub struct Process {
    pub stdin: Sender,
    /// Dropping it before the exit kills the program and its process group.
    pub output: BoxStream<'static, Printed>,
}

pub enum Printed {
    Stdout(Bytes),
    Stderr(Bytes),
    /// Last. As in a shell, it is 128 + N after signal N.
    Exit(i32),
}

pub struct ToolServer {
    pub url: String,
    /// The server stops when this is dropped.
    pub guard: Box<dyn Send + Sync>,
}
