//! One MCP session, over either transport.
//!
//! A cause here says "it" of the connector, whose name `routes` puts before.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientCapabilities, ClientRequest, ErrorCode, Implementation,
    InitializeRequestParams, JsonObject, ListToolsRequest, PaginatedRequestParams, ProtocolVersion,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::{DynamicTransportError, Transport};
use rmcp::{Peer, RoleClient, ServiceError};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::json;
use rowhouse_contract::proto::{ConnectorStart, Fault, GrantedConnector};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout, timeout_at};

use super::catalog::{Catalog, Tool};
use super::endpoint::Endpoint;
use super::local::{self, Program};
use super::outcome::Outcome;
use super::rationed::Rationed;
use super::weight::TooLarge;
use super::{Connectors, quoted, streamable};

/// From the start to the end of the handshake. A local connector may first have to download itself.
const START_TIME: Duration = Duration::from_secs(90);

/// All the pages of a list of tools.
const LIST_TIME: Duration = Duration::from_secs(20);
const LIST_PAGES: usize = 64;

const CALL_TIME: Duration = Duration::from_mins(10);

type Client = RunningService<RoleClient, InitializeRequestParams>;

/// What keeps a session alive. Dropping it ends the session.
pub(super) struct Connection {
    client: Client,
    program: Option<Program>,
}

pub(super) struct Session {
    name: String,
    peer: Peer<RoleClient>,
    /// A local connector has none, and holds no credential that it could quote.
    endpoint: Option<Arc<Endpoint>>,
    /// The last list of tools. The lock is held while one is fetched.
    catalog: Mutex<Arc<Catalog>>,
}

pub(super) enum Failure {
    /// A local one's stdio has closed, and `Connection::ended` says why.
    Closed,
    Other(Fault),
}

pub(super) async fn open(
    connectors: &Connectors,
    box_id: &BoxId,
    granted: &GrantedConnector,
) -> Result<(Session, Connection), Fault> {
    let endpoint =
        granted.remote.is_some().then(|| Endpoint::open(connectors, granted).map(Arc::new)).transpose()?;
    let start = ConnectorStart {
        box_id: box_id.to_string(),
        connector_id: granted.id.clone(),
        revision: granted.revision.clone(),
    };
    let opener = Opener { connectors, endpoint, start, deadline: Instant::now() + START_TIME };
    let connection = match opener.connect(ClientLifecycleMode::Initialize).await {
        Ok(connection) => connection,
        // Since 2026-07-28, the protocol has no `initialize`.
        Err(Refusal { fault, may_be_newer: true }) => {
            let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            opener.connect(newer).await.map_err(|_| fault)?
        }
        Err(Refusal { fault, .. }) => return Err(fault),
    };
    let (name, peer) = (granted.name.clone(), connection.client.peer().clone());
    Ok((Session { name, peer, endpoint: opener.endpoint, catalog: Mutex::default() }, connection))
}

struct Opener<'a> {
    connectors: &'a Connectors,
    endpoint: Option<Arc<Endpoint>>,
    start: ConnectorStart,
    deadline: Instant,
}

struct Refusal {
    fault: Fault,
    may_be_newer: bool,
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self { fault, may_be_newer: false }
    }
}

impl Opener<'_> {
    async fn connect(&self, lifecycle: ClientLifecycleMode) -> Result<Connection, Refusal> {
        let (greeted, program) = match &self.endpoint {
            Some(endpoint) => (
                timeout_at(self.deadline, greet(streamable::transport(endpoint.clone()), lifecycle)).await,
                None,
            ),
            None => {
                let started =
                    timeout_at(self.deadline, local::start(self.connectors, self.start.clone())).await;
                let (transport, program) = started.map_err(|_| too_slow("start", START_TIME))??;
                (timeout_at(self.deadline, greet(transport, lifecycle)).await, Some(program))
            }
        };
        let endpoint = self.endpoint.as_deref();
        let fault = match (greeted, program) {
            (Ok(Ok(client)), program) => return Ok(Connection { client, program }),
            (Ok(Err(ClientInitializeError::JsonRpcError(error))), _) => {
                let may_be_newer = error.code != ErrorCode::INTERNAL_ERROR;
                return Err(Refusal { fault: said(endpoint, &error.message), may_be_newer });
            }
            (Ok(Err(ClientInitializeError::NoCompatibleProtocolVersion { .. })), _) => Fault::new(
                "It speaks no version of MCP that Rowhouse does.",
                "Use another version of the server.",
            ),
            (Ok(Err(_)), Some(program)) => program.why_ended().await,
            (Ok(Err(ClientInitializeError::TransportError { error, .. })), None) => {
                transport_fault(endpoint, error)
            }
            (Ok(Err(_)), None) => unreadable(),
            (Err(_), Some(program)) => program.with_last_words(too_slow("start", START_TIME)),
            (Err(_), None) => too_slow("start", START_TIME),
        };
        Err(fault.into())
    }
}

/// The client declares no capability: a connector gets no model, no roots and no way to ask the member.
async fn greet(
    transport: impl Transport<RoleClient> + 'static,
    lifecycle: ClientLifecycleMode,
) -> Result<Client, ClientInitializeError> {
    let we = Implementation::new("rowhouse", env!("CARGO_PKG_VERSION"));
    InitializeRequestParams::new(ClientCapabilities::default(), we)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
        .serve_with_lifecycle(Rationed::new(transport), lifecycle)
        .await
}

impl Connection {
    /// Returns once the session has ended by itself, with why.
    pub(super) async fn ended(self) -> Fault {
        let _ = self.client.waiting().await;
        match self.program {
            Some(program) => program.why_ended().await,
            None => Fault::new("Its session broke off.", "Try again."),
        }
    }
}

impl Session {
    /// Asks each time, as the server's word that its tools have changed is not listened for.
    pub(super) async fn list(&self) -> Result<Arc<Catalog>, Failure> {
        let mut known = self.catalog.lock().await;
        let listed = timeout(LIST_TIME, self.fetch_catalog()).await;
        *known = Arc::new(listed.map_err(|_| Failure::Other(too_slow("list its tools", LIST_TIME)))??);
        Ok(Arc::clone(&known))
    }

    /// The connector's own name for a tool, and whether it says that the tool only reads. Only a name that it lists
    /// is ever sent: it might take another spelling of one that the policy denies.
    pub(super) async fn name_of(&self, alias: &str) -> Result<(String, bool), Failure> {
        let named = |tool: &Tool| (tool.name.clone(), tool.read_only);
        let known = self.catalog.lock().await.find(alias).map(named);
        let name = match known {
            Some(name) => Some(name),
            None => self.list().await?.find(alias).map(named),
        };
        name.ok_or_else(|| {
            Failure::Other(Fault::new("It has no such tool.", "Use one of those that you are offered."))
        })
    }

    /// Dropping the call tells the connector to stop.
    pub(super) async fn call(&self, name: String, arguments: JsonObject) -> Result<Outcome, Failure> {
        let call = self.peer.call_tool_once(CallToolRequestParams::new(name).with_arguments(arguments));
        match timeout(CALL_TIME, call).await {
            Ok(Ok(CallToolResponse::Complete(result))) => Ok(Outcome::of(&json!(result), self.scrubber())),
            Ok(Ok(_)) => Err(Failure::Other(Fault::new(
                "It asks for more input, or answers only later, and Rowhouse supports neither.",
                "Use another tool, or other arguments.",
            ))),
            Ok(Err(error)) => Err(self.failure(error)),
            Err(_) => Err(Failure::Other(Fault::new(
                format!("It did not answer within {} minutes.", CALL_TIME.as_secs() / 60),
                "The tool may still have run: check before you call it again.",
            ))),
        }
    }

    async fn fetch_catalog(&self) -> Result<Catalog, Failure> {
        let (mut catalog, mut cursor) = (Catalog::default(), None);
        for _ in 0..LIST_PAGES {
            let request =
                ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor.take()));
            // Read as plain JSON, so that one malformed tool does not cost the rest.
            let page = match self.peer.send_request(ClientRequest::ListToolsRequest(request)).await {
                Ok(page) => json!(page),
                // It has only prompts or resources.
                Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => break,
                Err(error) => return Err(self.failure(error)),
            };
            let scrub = self.scrubber();
            for entry in page["tools"].as_array().ok_or_else(|| Failure::Other(unreadable()))? {
                let entry: Value = json::from_str(&scrub(&entry.to_string())).unwrap_or_default();
                catalog.add(&self.name, &entry);
                tokio::task::consume_budget().await;
            }
            cursor = page["nextCursor"].as_str().filter(|next| !next.is_empty()).map(str::to_owned);
            if cursor.is_none() {
                break;
            }
        }
        catalog.has_further_pages = cursor.is_some();
        Ok(catalog)
    }

    fn scrubber(&self) -> impl Fn(&str) -> String + use<> {
        let scrub = self.endpoint.as_ref().map(|endpoint| endpoint.remote.scrubber());
        move |text| scrub.as_ref().map_or_else(|| text.to_owned(), |scrub| scrub(text))
    }

    fn failure(&self, error: ServiceError) -> Failure {
        let endpoint = self.endpoint.as_deref();
        Failure::Other(match error {
            ServiceError::TransportClosed | ServiceError::TransportSend(_) if endpoint.is_none() => {
                return Failure::Closed;
            }
            ServiceError::TransportClosed => Fault::new(
                "Its reply broke off, or was too large.",
                "It may have done what was asked. Check before you ask again.",
            ),
            ServiceError::TransportSend(error) => transport_fault(endpoint, error),
            ServiceError::McpError(error) => said(endpoint, &error.message),
            ServiceError::ResponseTooLarge { .. } => TooLarge.into(),
            _ => unreadable(),
        })
    }
}

fn transport_fault(endpoint: Option<&Endpoint>, error: DynamicTransportError) -> Fault {
    match error.error.downcast::<streamable::Error>().map(|error| *error) {
        Ok(streamable::Error::Client(fault)) => fault,
        Ok(streamable::Error::SessionExpired) => {
            Fault::new("It keeps forgetting its session.", "Try again later.")
        }
        Ok(other) => said(endpoint, &other.to_string()),
        Err(_) => unreadable(),
    }
}

fn said(endpoint: Option<&Endpoint>, words: &str) -> Fault {
    let words = endpoint.map_or_else(|| quoted(words), |endpoint| endpoint.remote.quote(words));
    Fault::new(format!("It gave an error: \"{words}\"."), "Act on what it says, or try again later.")
}

fn unreadable() -> Fault {
    Fault::new("Its reply is not valid MCP.", "Check that it is an MCP server, and that it is up to date.")
}

fn too_slow(to: &str, time: Duration) -> Fault {
    Fault::new(
        format!("It did not {to} within {} seconds.", time.as_secs()),
        "Check that it works, and try again.",
    )
}
