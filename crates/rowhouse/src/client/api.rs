//! Calls to the REST API, with every failure turned into a cause and a remedy.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Upgraded};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use url::Url;

use super::Options;
use super::connection::{self, Connection};
use crate::data_folder::DataFolder;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// For calls that do not stream. The slowest tries a model that may have to be loaded first.
const CALL_TIMEOUT: Duration = Duration::from_secs(180);

/// For a call that goes through a whole table, or waits for a connector to install itself.
const LONG_CALL_TIMEOUT: Duration = Duration::from_secs(3600);

/// For a call that a command can do without.
const SHORT_CALL_TIMEOUT: Duration = Duration::from_secs(5);

/// Nothing notices a connection close while a prompt waits for a person, so an older one is not reused.
const REUSE_WITHIN: Duration = Duration::from_secs(2);

/// The largest page that the API gives.
const PAGE_ITEMS: usize = 200;

/// The items in one list. A box can answer for a folder that never ends.
const LIST_ITEMS: usize = 1_000_000;

const DEFAULT_AGENT: &str = "assistant";

pub(super) type Socket = WebSocketStream<Upgraded>;

pub(super) struct Api {
    http: Client,
    server: Url,
    /// What `--data` named.
    named_data: Option<PathBuf>,
    /// What `--org`, `--team` and `--agent` named.
    pub(super) named_org: Option<String>,
    pub(super) named_team: Option<String>,
    pub(super) named_agent: Option<String>,
}

/// A request that is yet to be sent.
pub(super) struct Call<'a> {
    api: &'a Api,
    request: RequestBuilder,
    timeout: Duration,
}

/// The server's refusal.
#[derive(Debug, Deserialize)]
pub(super) struct Problem {
    pub(super) status: u16,
    #[serde(default)]
    pub(super) code: String,
    pub(super) detail: String,
    pub(super) remedy: String,
    #[serde(default)]
    pub(super) credentials: Vec<super::held::HeldCredential>,
}

#[derive(Deserialize)]
struct Page<T> {
    items: Vec<T>,
    next_cursor: Option<String>,
}

impl Api {
    pub(super) fn new(connection: Connection, options: &Options) -> Result<Self> {
        let server = connection::parse_url(&connection.url)?;
        let mut http = Client::builder()
            .default_headers(headers(&connection.token, options)?)
            .user_agent(concat!("rowhouse/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(REUSE_WITHIN)
            .redirect(reqwest::redirect::Policy::none())
            // WebSockets are upgrades, which HTTP/2 does not have.
            .http1_only();
        if server.scheme() == "http" {
            // Reading the system's certificates would take longer than the whole command.
            http = http.tls_certs_only([]);
        }
        if connection::is_loopback(&server) {
            http = http.no_proxy();
        }
        let Options { org, team, agent, .. } = options;
        let [named_org, named_team, named_agent] = [org, team, agent].map(Option::clone);
        Ok(Self { http: http.build()?, server, named_data: None, named_org, named_team, named_agent })
    }

    pub(super) fn beside(self, data: Option<&Path>) -> Self {
        Self { named_data: data.map(Path::to_owned), ..self }
    }

    /// The named or the default data folder, if this very server runs on it.
    pub(super) fn data_folder(&self) -> Option<DataFolder> {
        let data = DataFolder::new(self.named_data.clone().or_else(|| DataFolder::default_path().ok())?);
        (connection::parse_url(&data.operator_access().ok()?.url).ok()? == self.server).then_some(data)
    }

    pub(super) fn server(&self) -> &str {
        self.server.as_str().trim_end_matches('/')
    }

    pub(super) fn get(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::GET, path)
    }

    pub(super) fn post(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::POST, path)
    }

    pub(super) fn put(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::PUT, path)
    }

    pub(super) fn patch(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::PATCH, path)
    }

    pub(super) fn delete(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::DELETE, path)
    }

    /// The agent that was named, or else the default one, or else the only one.
    pub(super) async fn agent(&self) -> Result<String> {
        if let Some(name) = &self.named_agent {
            return Ok(name.clone());
        }
        let agents: Vec<Value> = self.get(&["agents"]).list().await?;
        let names: Vec<_> = agents.iter().filter_map(|agent| agent["name"].as_str()).collect();
        match names[..] {
            [only] => Ok(only.to_owned()),
            _ if names.contains(&DEFAULT_AGENT) => Ok(DEFAULT_AGENT.to_owned()),
            [] => bail!("The team has no agent. An admin can make one with `rowhouse agent add NAME`."),
            _ => bail!("The team has several agents. Choose one with --agent: {}.", names.join(", ")),
        }
    }

    /// A POST to an agent's MCP address, whose refusals are JSON-RPC's and not problems.
    pub(super) fn mcp(&self, agent: &str) -> RequestBuilder {
        let mut url = self.server.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["mcp", agent]);
        }
        self.http.post(url)
    }

    fn call(&self, method: Method, path: &[&str]) -> Call<'_> {
        let mut url = self.server.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["api", "v1"]).extend(path);
        }
        Call { api: self, request: self.http.request(method, url), timeout: CALL_TIMEOUT }
    }

    /// The message for a connection that could not be made, or that broke.
    pub(super) fn unreachable(&self, error: impl Into<anyhow::Error>) -> anyhow::Error {
        anyhow::anyhow!(
            "The connection to {} failed ({}). Check the address, and that the server is running.",
            self.server(),
            error.into().root_cause()
        )
    }
}

fn headers(token: &str, options: &Options) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if !token.is_empty() {
        let value = HeaderValue::try_from(format!("Bearer {token}")).ok();
        let mut value = value.context("The token holds a control character. Copy it again.")?;
        value.set_sensitive(true);
        headers.insert(header::AUTHORIZATION, value);
    }
    for (header, name) in [("x-rowhouse-org", &options.org), ("x-rowhouse-team", &options.team)] {
        if let Some(name) = name {
            let value = name.parse().ok().with_context(|| format!("{name:?} is not a name. Check it."))?;
            headers.insert(HeaderName::from_static(header), value);
        }
    }
    Ok(headers)
}

impl Call<'_> {
    pub(super) fn with(self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        Self { request: change(self.request), ..self }
    }

    pub(super) fn query(self, name: &str, value: impl ToString) -> Self {
        self.with(|request| request.query(&[(name, value.to_string())]))
    }

    pub(super) fn query_if(self, name: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.query(name, value),
            None => self,
        }
    }

    pub(super) fn patiently(self) -> Self {
        Self { timeout: LONG_CALL_TIMEOUT, ..self }
    }

    pub(super) fn briefly(self) -> Self {
        Self { timeout: SHORT_CALL_TIMEOUT, ..self }
    }

    pub(super) fn body(self, body: Value) -> Self {
        self.with(|request| request.json(&body))
    }

    /// Sends a request whose body or answer may take any time.
    pub(super) async fn stream(self) -> Result<Response> {
        let response = self.request.send().await.map_err(|error| self.api.unreachable(error))?;
        let status = response.status();
        if status.is_success() || status == StatusCode::SWITCHING_PROTOCOLS {
            return Ok(response);
        }
        let remedy = match response.headers().get(header::LOCATION).and_then(|to| to.to_str().ok()) {
            Some(to) => format!("It points to {to}; if that is your server, use its address."),
            None => "Check that this is a Rowhouse server, and that it is running.".to_owned(),
        };
        let detail = format!("{} answered {status}.", self.api.server());
        let foreign =
            Problem { status: status.as_u16(), code: String::new(), detail, remedy, credentials: Vec::new() };
        Err(response.json().await.unwrap_or(foreign).into())
    }

    pub(super) async fn send(self) -> Result<Response> {
        let timeout = self.timeout;
        self.with(|request| request.timeout(timeout)).stream().await
    }

    pub(super) async fn json<T: DeserializeOwned>(self) -> Result<T> {
        let api = self.api;
        let body = self.send().await?.bytes().await.map_err(|error| api.unreachable(error))?;
        serde_json::from_slice(&body).ok().with_context(|| {
            format!("{} gave an unexpected answer. Check that it is Rowhouse, of this version.", api.server())
        })
    }

    /// Every item of a paged list.
    pub(super) async fn list<T: DeserializeOwned>(self) -> Result<Vec<T>> {
        self.first(None).await
    }

    /// The items of a paged list, up to `most`.
    pub(super) async fn first<T: DeserializeOwned>(self, most: Option<usize>) -> Result<Vec<T>> {
        let most = most.unwrap_or(usize::MAX);
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        while items.len() < LIST_ITEMS {
            let request = self.request.try_clone().context("a list is asked for without a body")?;
            let mut call = Call { request, ..self }.query("limit", PAGE_ITEMS);
            if let Some(cursor) = &cursor {
                call = call.query("cursor", cursor);
            }
            let page: Page<T> = call.json().await?;
            cursor = page.next_cursor.filter(|_| !page.items.is_empty());
            items.extend(page.items);
            if cursor.is_none() || items.len() >= most {
                items.truncate(most);
                return Ok(items);
            }
        }
        bail!("The list has more than {LIST_ITEMS} entries. Ask for a part of it.")
    }

    /// Upgrades through the HTTP client, so that TLS, proxies and problems work as for any other call.
    pub(super) async fn socket(self) -> Result<Socket> {
        let api = self.api;
        let call = self.with(|request| {
            request
                .header(header::CONNECTION, "upgrade")
                .header(header::UPGRADE, "websocket")
                .header(header::SEC_WEBSOCKET_VERSION, "13")
                .header(header::SEC_WEBSOCKET_KEY, generate_key())
        });
        let connection = call.send().await?.upgrade().await.map_err(|error| api.unreachable(error))?;
        Ok(WebSocketStream::from_raw_socket(connection, Role::Client, None).await)
    }
}

/// The fields of all the objects, but for those that are null: to the API, absent and null can differ.
pub(super) fn fields<const N: usize>(objects: [Value; N]) -> Value {
    let all = objects.iter().filter_map(Value::as_object).flatten();
    all.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// A flag that may be repeated, as a field that is absent if the flag is.
pub(super) fn unless_empty<T>(values: Vec<T>) -> Option<Vec<T>> {
    (!values.is_empty()).then_some(values)
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.detail, self.remedy)
    }
}

impl std::error::Error for Problem {}
