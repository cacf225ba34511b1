//! The one tool dispatcher. Nothing below it knows who calls.
//!
//! A tool's text is for a model, so each error says what to send instead.

mod arguments;
mod background;
mod browser;
mod builder;
mod catalog;
mod connectors;
mod edit;
mod excerpt;
#[cfg(feature = "fuzz")]
pub(crate) mod fuzz;
mod harness_host;
mod lines;
mod outside;
mod parking;
mod parts;
mod permit;
mod platform;
mod preview;
mod read;
mod refusals;
mod screen;
mod search;
mod share;
mod shell;
mod skill;
mod subagent;
mod todo;
mod view;
mod web_fetch;
mod write;

use std::sync::Arc;

use futures::future::BoxFuture;
use rowhouse_contract::limits::TOOL_OUTPUT_BYTES;
use rowhouse_contract::proto::{Fault, TurnStart};
use rowhouse_contract::{CONNECTOR_TOOL_SEPARATOR, CORE_TOOLS, text};
use rowhouse_harness::{LiveOutput, Offer, ToolOutput, ToolSpec, Tools};
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use self::arguments::Arguments;
use self::catalog::Tool;
use crate::desktop::Desktop;
use crate::files::Home;
use crate::process::Launcher;
use crate::settings::Settings;

/// What a tool may fill with content. The rest of a result is kept for its notes.
const CONTENT_BYTES: usize = TOOL_OUTPUT_BYTES - 1024;

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone)]
pub(crate) struct Dispatcher {
    home: Home,
    /// The id of the conversation that it serves. Empty for an MCP client.
    conversation: String,
    launcher: Arc<Launcher>,
    settings: Arc<Settings>,
    /// Writes and edits take turns, in the order of their calls. One lock serves all files, as a file can
    /// have many names.
    changing: Arc<Mutex<()>>,
    processes: Arc<background::Processes>,
    browser: Arc<browser::Browser>,
    pub(crate) desktop: Arc<Desktop>,
}

/// One call of a tool.
struct Call {
    dispatcher: Dispatcher,
    arguments: Arguments,
    live: LiveOutput,
    cancel: CancellationToken,
}

impl Dispatcher {
    pub(crate) fn new(home: Home, launcher: Arc<Launcher>, settings: Arc<Settings>) -> Self {
        Self {
            home,
            conversation: String::new(),
            desktop: Arc::new(Desktop::new(launcher.clone())),
            launcher,
            settings,
            changing: Arc::default(),
            processes: Arc::default(),
            browser: Arc::default(),
        }
    }

    /// One whose paths and commands start in the turn's directory, and whose programs have its environment.
    pub(crate) fn for_turn(&self, start: &TurnStart) -> Self {
        Self {
            home: self.home.within(&start.directory),
            conversation: start.conversation_id.clone(),
            launcher: Arc::new(self.launcher.with(&start.environment)),
            ..self.clone()
        }
    }
}

impl Tools for Dispatcher {
    fn specs(&self, names: &[String]) -> Vec<ToolSpec> {
        let named = names.iter().filter_map(|name| catalog::find(name));
        named.filter(|tool| tool.check_programs(self).is_ok()).map(Tool::spec).collect()
    }

    fn connector_tools(&self) -> BoxFuture<'_, Offer> {
        Box::pin(connectors::offer(&self.settings.link))
    }

    fn park(&self, text: String) -> BoxFuture<'static, Result<String, Fault>> {
        Box::pin(parking::park(self.home.clone(), text))
    }

    fn call(
        &self,
        name: &str,
        arguments: Value,
        live: LiveOutput,
        cancel: CancellationToken,
    ) -> BoxFuture<'static, ToolOutput> {
        let (dispatcher, name) = (self.clone(), name.to_owned());
        let result = async move {
            if name.contains(CONNECTOR_TOOL_SEPARATOR) {
                return connectors::call(&dispatcher.settings.link, &name, arguments, &cancel).await;
            }
            let tool = catalog::find(&name).ok_or_else(|| {
                Fault::new(
                    format!("There is no tool `{name}`."),
                    format!("Use one of: {}.", CORE_TOOLS.join(", ")),
                )
            })?;
            tool.check_programs(&dispatcher)?;
            let call = Call { dispatcher, arguments: Arguments::check(tool, arguments)?, live, cancel };
            match permit::check(&call, tool.name).await? {
                None => (tool.run)(call).await,
                Some(refusal) => Ok(failure(refusal)),
            }
        };
        Box::pin(async move {
            let mut output = result.await.unwrap_or_else(|fault: Fault| failure(fault.to_string()));
            output.text.truncate(text::head(&output.text, TOOL_OUTPUT_BYTES).len());
            output
        })
    }
}

impl Call {
    /// Waits for this call's turn to change a file. A change that has begun is not cancelled, so that its
    /// result is always true.
    async fn turn_to_change(&self) -> Result<OwnedMutexGuard<()>, Fault> {
        self.unless_cancelled(self.dispatcher.changing.clone().lock_owned()).await
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Fault> {
        let cancelled = || Fault::new("The call was cancelled.", "It changed nothing.");
        self.cancel.run_until_cancelled(work).await.ok_or_else(cancelled)
    }
}

fn success(text: impl Into<String>) -> ToolOutput {
    ToolOutput { text: text.into(), is_error: false, attachments: Vec::new() }
}

fn failure(text: impl Into<String>) -> ToolOutput {
    ToolOutput { text: text.into(), is_error: true, attachments: Vec::new() }
}

/// Adds a remark of ours, on a line of its own, to what a program or a file holds.
fn add_note(text: &mut String, note: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.extend(["[", note, "]"]);
}
