//! Calls to model providers. Every byte that leaves with a key, or comes back from where one went,
//! passes through here.

mod address;
pub(crate) mod check;
pub(crate) mod found;
mod key;
mod response;

use std::error::Error;
use std::time::Duration;

use http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, Method};
use rowhouse_contract::proto::Fault;
use rowhouse_llm::Wire;
use tokio::sync::OnceCell;

pub(crate) use self::address::Address;
pub(crate) use self::key::ApiKey;
pub(crate) use self::response::{BrokeOff, Response};

/// Resolving, connecting and the TLS handshake.
const CONNECT_TIME: Duration = Duration::from_secs(10);

/// How long a provider may send nothing. A model on a CPU is silent for minutes while it reads a prompt.
const SILENCE: Duration = Duration::from_secs(20 * 60);

/// The unused connections kept open to one provider, and for how long.
const IDLE_CONNECTIONS: usize = 8;
const IDLE_TIME: Duration = Duration::from_secs(30);

const ANTHROPIC_VERSION: &str = "2023-06-01";

/// A provider with its key unsealed. It lives for one call.
pub(crate) struct Provider {
    pub(crate) wire: Wire,
    pub(crate) address: Address,
    pub(crate) key: ApiKey,
}

/// Why a call has no response to pass on.
#[derive(Debug)]
pub(crate) enum CallError {
    /// The request was not delivered.
    Unreachable(Fault),
    /// The request may have been delivered, and nothing came back.
    NoAnswer(Fault),
    /// The provider does not take the key. Its own words are withheld, as they often quote part of it.
    KeyRefused(Fault),
    /// The provider takes the key, but not for this.
    Forbidden(Fault),
    /// The provider is set up in a way that no retry will mend.
    Unusable(Fault),
}

impl From<CallError> for Fault {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Unreachable(fault)
            | CallError::NoAnswer(fault)
            | CallError::KeyRefused(fault)
            | CallError::Forbidden(fault)
            | CallError::Unusable(fault) => fault,
        }
    }
}

#[derive(Default)]
pub(crate) struct Providers {
    /// Made on first use: it loads the system's certificates, which an idle broker can do without.
    client: OnceCell<reqwest::Client>,
    /// For `http://`, which must work on a machine that has no certificates.
    plain_client: OnceCell<reqwest::Client>,
}

impl Providers {
    pub(crate) async fn infer(&self, provider: &Provider, body: Vec<u8>) -> Result<Response, CallError> {
        let route = match provider.wire {
            Wire::OpenAi => "/chat/completions",
            Wire::Anthropic => "/v1/messages",
        };
        let request = self.request(provider, Method::POST, route).await?;
        send(provider, request.header(CONTENT_TYPE, "application/json").body(body)).await
    }

    async fn list_models(&self, provider: &Provider) -> Result<Response, CallError> {
        let route = match provider.wire {
            Wire::OpenAi => "/models",
            Wire::Anthropic => "/v1/models?limit=1000",
        };
        send(provider, self.request(provider, Method::GET, route).await?).await
    }

    /// The headers are built from nothing, so none of a box's own reaches a provider.
    async fn request(
        &self,
        provider: &Provider,
        method: Method,
        route: &str,
    ) -> Result<reqwest::RequestBuilder, CallError> {
        let url = format!("{}{route}", provider.address);
        let client = self.client(url.starts_with("https:")).await?;
        // A compressed response could not be scrubbed.
        let mut request = client.request(method, url).header(ACCEPT_ENCODING, "identity");
        let key = provider.key.expose();
        let (name, value) = match provider.wire {
            Wire::OpenAi => (AUTHORIZATION, HeaderValue::try_from(format!("Bearer {key}"))),
            Wire::Anthropic => {
                request = request.header("anthropic-version", ANTHROPIC_VERSION);
                (HeaderName::from_static("x-api-key"), HeaderValue::try_from(key))
            }
        };
        let mut value = value.expect("a key is printable ASCII");
        value.set_sensitive(true);
        Ok(if key.is_empty() { request } else { request.header(name, value) })
    }

    async fn client(&self, tls: bool) -> Result<&reqwest::Client, CallError> {
        let build = async || {
            let builder = reqwest::Client::builder()
                .user_agent(concat!("rowhouse/", env!("CARGO_PKG_VERSION")))
                // Either would send the key to an address that it was not sealed for.
                .redirect(reqwest::redirect::Policy::none())
                .no_proxy()
                // With HTTP/2, streams that one box leaves unread would stall all on the connection.
                .http1_only()
                .tcp_nodelay(true)
                .connect_timeout(CONNECT_TIME)
                .read_timeout(SILENCE)
                .pool_max_idle_per_host(IDLE_CONNECTIONS)
                .pool_idle_timeout(IDLE_TIME);
            if tls { builder.build() } else { builder.tls_certs_only([]).build() }
        };
        let cell = if tls { &self.client } else { &self.plain_client };
        cell.get_or_try_init(build).await.map_err(|error| {
            CallError::Unusable(Fault::new(
                format!("The broker cannot set up TLS: {}.", root_cause(&error)),
                "The operator should install the system's CA certificates, or set SSL_CERT_FILE.",
            ))
        })
    }
}

async fn send(provider: &Provider, request: reqwest::RequestBuilder) -> Result<Response, CallError> {
    let error = match request.send().await {
        Ok(response) => return Response::admit(response, provider),
        Err(error) => error,
    };
    // Only the innermost error is quoted. It is the system's or a library's, and never holds a header.
    let (address, why) = (&provider.address, root_cause(&error).to_string());
    Err(if error.is_connect() && why.contains("certificate") {
        CallError::Unusable(Fault::new(
            format!("The provider at {address} is not trusted: {why}."),
            "Check its URL. If a private authority signed its certificate, the operator should start Rowhouse \
             with SSL_CERT_FILE set to that authority's.",
        ))
    } else if error.is_connect() {
        CallError::Unreachable(Fault::new(
            format!("The provider at {address} cannot be reached: {why}."),
            "Check that the provider is running and that its URL is right.",
        ))
    } else {
        CallError::NoAnswer(Fault::new(
            format!("The provider at {address} did not answer: {why}."),
            "Try again. If it goes on, check the provider's URL and its status.",
        ))
    })
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}
