//! Brings a harness to where it can take a prompt: installed, started, and in this conversation's session.

use std::path::{Path, PathBuf};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, ClientCapabilities, ClientSessionCapabilities, Implementation, InitializeRequest,
    LoadSessionRequest, McpServer, McpServerHttp, NewSessionRequest, NoticeCapabilities,
    ResumeSessionRequest, SessionId, SystemPrompt,
};
use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{Fault, HistoryEvent, Model, OutsideHarness, TurnStart};

use super::connection::{Connection, Failure};
use super::permission::OWN_TOOLS;
use super::presets::{self, Launch, Place};
use super::prompt::{self, Prompt};
use super::record::{self, Record, Setting};
use super::{Host, SERVER_NAME, ToolServer, install};
use crate::outbox::Outbox;

pub(super) struct Session {
    pub(super) title: String,
    pub(super) connection: Connection,
    record: Record,
    /// The conversation's own.
    folder: PathBuf,
    /// They go in a prompt if the harness has no other way to take them.
    instructions: Option<String>,
    takes_pictures: bool,
    context_tokens: u32,
    _tools: ToolServer,
}

/// What every way into a session is given.
struct Entry {
    directory: PathBuf,
    servers: Vec<McpServer>,
    system_prompt: Option<SystemPrompt>,
}

impl Session {
    pub(super) async fn open(
        host: &dyn Host,
        harness: &OutsideHarness,
        start: &TurnStart,
        history: &[HistoryEvent],
        outbox: &Outbox,
    ) -> Result<Self, Fault> {
        let (title, model) = (&harness.title, &start.model.clone().unwrap_or_default());
        let directory =
            host.directory().map_err(|error| record::unwritable(start.directory.as_ref(), &error))?;
        let tools = serve_tools(host, start).await?;
        let place = Place::new(&host.home(), harness, start, model, &tools.url);
        let launch = presets::launch(&place)?;
        let mut connection = start_program(host, &place, &launch, &directory, outbox).await?;
        let can = greet(&mut connection, title).await?;

        let takes_system_prompt = can.session_capabilities.system_prompt.is_some();
        let entry = Entry {
            directory: directory.clone(),
            servers: Vec::from_iter(
                can.mcp_capabilities
                    .http
                    .then(|| McpServer::Http(McpServerHttp::new(SERVER_NAME, &tools.url))),
            ),
            system_prompt: (takes_system_prompt && !start.system_prompt.is_empty())
                .then(|| SystemPrompt::new(vec![prompt::text(&start.system_prompt)])),
        };
        let setting = setting(harness, model, directory);
        let mut record = Record::read(&place.conversation, &setting, history);
        if let Some(old) = &record {
            let resumed = resume(&mut connection, &can, &entry, SessionId::new(old.session.as_str())).await;
            // A session that crashes its harness must not fail every later turn too.
            if !resumed.inspect_err(|_| Record::remove(&place.conversation))? {
                record = None;
            }
        }
        if !can.mcp_capabilities.http && !launch.has_our_tools && !history.iter().any(is_reply) {
            let lack =
                "takes no MCP server over HTTP, so it lacks the agent's memory, skills and connectors.";
            outbox.notice(format!("{title} {lack}")).await;
        }
        let record = match record {
            Some(record) => record,
            None => {
                let new = NewSessionRequest::new(entry.directory)
                    .mcp_servers(entry.servers)
                    .meta(launch.session_meta);
                let session = connection.set_up(new.system_prompt(entry.system_prompt)).await?.session_id;
                Record { setting, session: session.to_string(), through: 0, instructions: String::new() }
            }
        };
        Ok(Self {
            title: title.clone(),
            connection,
            record,
            folder: place.conversation,
            instructions: (!takes_system_prompt && !launch.has_instructions)
                .then(|| start.system_prompt.clone()),
            takes_pictures: can.prompt_capabilities.image && model.takes_pictures,
            context_tokens: model.context_tokens,
            _tools: tools,
        })
    }

    pub(super) fn id(&self) -> SessionId {
        SessionId::new(self.record.session.as_str())
    }

    /// All of `events` that the session lacks. It counts as lost from now until `keep`.
    pub(super) fn prompt(&mut self, events: &[HistoryEvent]) -> Prompt {
        let mut prompt = Prompt::default();
        if let Some(instructions) = self.instructions.take().filter(|new| *new != self.record.instructions) {
            prompt.add_instructions(&instructions);
            self.record.instructions = instructions;
        }
        let first_new = match self.record.through {
            0 => {
                let newest = events.iter().rposition(|event| matches!(event.kind, Some(Kind::User(_))));
                let newest = newest.unwrap_or_default();
                // A steering message is logged as it arrives, so replies can stand after the newest message.
                let others =
                    events.iter().enumerate().filter(|(at, _)| *at != newest).map(|(_, event)| event);
                prompt.add_transcript(&others.collect::<Vec<_>>(), self.context_tokens);
                newest
            }
            through => events.iter().position(|event| event.seq > through).unwrap_or(events.len()),
        };
        prompt.add_messages(&events[first_new..], self.takes_pictures);
        self.record.through = self.record.through.max(prompt.through);
        Record::remove(&self.folder);
        prompt
    }

    /// The harness has answered the prompt, in whatever way, so the next turn can go on from here.
    pub(super) fn keep(&self) {
        self.record.write(&self.folder);
    }
}

fn is_reply(event: &HistoryEvent) -> bool {
    matches!(event.kind, Some(Kind::Assistant(_)))
}

fn setting(harness: &OutsideHarness, model: &Model, directory: PathBuf) -> Setting {
    Setting { command: harness.command.clone(), directory, model: model.name.clone(), api: model.api }
}

async fn serve_tools(host: &dyn Host, start: &TurnStart) -> Result<ToolServer, Fault> {
    let names: Vec<_> =
        start.tools.iter().filter(|name| !OWN_TOOLS.contains(&name.as_str())).cloned().collect();
    host.serve_tools(&names).await.map_err(|error| {
        Fault::new(
            format!("The box cannot serve its tools to the harness: {error}."),
            "Stop the box (`rowhouse box stop`), and send the message again.",
        )
    })
}

async fn start_program(
    host: &dyn Host,
    place: &Place<'_>,
    launch: &Launch,
    directory: &Path,
    outbox: &Outbox,
) -> Result<Connection, Fault> {
    let mut words = place.harness.command.iter();
    let mut program = words.next().cloned().unwrap_or_default();
    if !place.harness.packages.is_empty() {
        install::ensure(host, place, launch, outbox).await?;
        program = place.program(&program);
    }
    let mut command = host.command(&program)?;
    command.args(words).current_dir(directory).envs(launch.environment.iter().cloned());
    for (path, text) in &launch.files {
        record::write_whole(path, text)?;
    }
    Connection::open(&place.harness.title, host.spawn(command)?).await
}

/// It is offered neither files nor terminals, as it is in the box and has them already.
async fn greet(connection: &mut Connection, title: &str) -> Result<AgentCapabilities, Fault> {
    let session = ClientSessionCapabilities::new().notices(NoticeCapabilities::new());
    let request = InitializeRequest::new(ProtocolVersion::V1)
        .client_capabilities(ClientCapabilities::new().session(session))
        .client_info(Implementation::new(SERVER_NAME, env!("CARGO_PKG_VERSION")));
    let answer = connection.set_up(request).await?;
    if answer.protocol_version != ProtocolVersion::V1 {
        return Err(Fault::new(
            format!(
                "{title} speaks version {} of ACP, and Rowhouse speaks version 1.",
                answer.protocol_version
            ),
            "An admin can name another version of the program, or another harness.",
        ));
    }
    Ok(answer.agent_capabilities)
}

/// Whether the harness has taken the session up again. Loading comes second, as it replays all of the history.
async fn resume(
    connection: &mut Connection,
    can: &AgentCapabilities,
    entry: &Entry,
    id: SessionId,
) -> Result<bool, Fault> {
    let (directory, servers, prompt) = (&entry.directory, entry.servers.clone(), entry.system_prompt.clone());
    let answer = if can.session_capabilities.resume.is_some() {
        let request = ResumeSessionRequest::new(id, directory).mcp_servers(servers).system_prompt(prompt);
        connection.set_up(request).await.map(drop)
    } else if can.load_session {
        let request = LoadSessionRequest::new(id, directory).mcp_servers(servers).system_prompt(prompt);
        connection.set_up(request).await.map(drop)
    } else {
        return Ok(false);
    };
    match answer {
        Ok(()) => Ok(true),
        Err(Failure::Refused(_)) => Ok(false),
        Err(Failure::Broken(fault)) => Err(fault),
    }
}
