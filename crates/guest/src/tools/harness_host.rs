//! What the guest does for a harness that is not ours. It is here, as most of that is the dispatcher's to give.

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use futures::future::BoxFuture;
use rowhouse_contract::proto::Fault;
use rowhouse_harness::acp::{Host, Printed, Process, ToolServer};
use serde_json::{Map, Value};

use super::{Dispatcher, permit, refusals};
use crate::mcp::Loopback;
use crate::process::{self, Attached};

impl Host for Dispatcher {
    fn home(&self) -> PathBuf {
        self.home.resolve("~")
    }

    fn directory(&self) -> io::Result<PathBuf> {
        self.home.made_directory().map(PathBuf::from)
    }

    fn command(&self, program: &str) -> Result<Command, Fault> {
        self.launcher.command(program).map_err(|error| process::start_fault(program, &error))
    }

    fn spawn(&self, command: Command) -> Result<Process, Fault> {
        let program = command.get_program().to_string_lossy().into_owned();
        let Attached { child, stdin, mut stdout, mut stderr, .. } =
            process::spawn_piped(command).map_err(|error| process::start_fault(&program, &error))?;
        let output = async_stream::stream! {
            let mut has_stdout = true;
            while has_stdout || stderr.is_some() {
                let printed = tokio::select! {
                    chunk = stdout.next(&child), if has_stdout => {
                        has_stdout = chunk.is_some();
                        chunk.map(Printed::Stdout)
                    }
                    chunk = async { stderr.as_mut()?.next(&child).await }, if stderr.is_some() => {
                        stderr.take_if(|_| chunk.is_none());
                        chunk.map(Printed::Stderr)
                    }
                };
                if let Some(printed) = printed {
                    yield printed;
                }
            }
            yield Printed::Exit(child.exit().await.code());
        };
        Ok(Process { stdin, output: Box::pin(output) })
    }

    fn serve_tools<'a>(&'a self, names: &'a [String]) -> BoxFuture<'a, io::Result<ToolServer>> {
        Box::pin(async move {
            let connectors = self.settings.current().connectors;
            let server = Loopback::open(Arc::new(self.clone()), names, connectors).await?;
            Ok(ToolServer { url: server.url(), guard: Box::new(server) })
        })
    }

    fn permit<'a>(
        &'a self,
        tool: &'a str,
        arguments: &'a Map<String, Value>,
    ) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(permit::ask(&self.settings.link, tool, arguments))
    }

    fn refusals(&self) -> BoxFuture<'_, Option<String>> {
        Box::pin(refusals::take(&self.settings.link))
    }
}
