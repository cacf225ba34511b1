//! Connectors: the broker is the MCP client of remote and local servers, on behalf of boxes.
//!
//! A box never speaks MCP to a connector. It names a tool and its arguments, so the policy sees exactly what
//! is sent, and no credential is ever on its side. A connector is as hostile as a box: all that it sends is
//! bounded in size and time, and scrubbed of the credentials that it was sent.

mod alias;
mod catalog;
mod endpoint;
#[cfg(feature = "fuzz")]
pub(crate) mod fuzz;
mod local;
mod oauth;
mod outcome;
mod pool;
mod rationed;
mod remote;
mod routes;
mod schema;
mod service;
mod session;
mod streamable;
mod trial;
mod weight;

use std::sync::Arc;

use rowhouse_contract::proto::connector_host_client::ConnectorHostClient;
use rowhouse_contract::proto::{ConnectorAuth, Fault, GrantedConnector};
use rowhouse_contract::text::head;
use tonic::Status;
use tonic::transport::Channel;

pub(crate) use self::service::ConnectorService;
use crate::grants::Grants;
use crate::outbound::Outbound;
use crate::vault::Vault;

/// One message from a connector. For a remote one, also all the events that answer one request.
const MESSAGE_BYTES: usize = 8 << 20;

/// A connector's own words, where they stand in a message of ours.
const QUOTE_BYTES: usize = 600;

pub(crate) struct Connectors {
    vault: Arc<Vault>,
    outbound: Arc<Outbound>,
    grants: Arc<Grants>,
    edge: ConnectorHostClient<Channel>,
    pool: pool::Pool,
}

impl Connectors {
    pub(crate) fn new(
        vault: Arc<Vault>,
        outbound: Arc<Outbound>,
        grants: Arc<Grants>,
        edge: Channel,
    ) -> Arc<Self> {
        Arc::new(Self {
            vault,
            outbound,
            grants,
            edge: ConnectorHostClient::new(edge),
            pool: Default::default(),
        })
    }
}

/// Why a connector cannot be used yet, if it wants a sign-in that the box's holder has not made.
fn missing_sign_in(granted: &GrantedConnector) -> Option<Fault> {
    let binding = granted.remote.as_ref()?.binding.as_ref()?;
    (binding.auth() == ConnectorAuth::Oauth && granted.authorization.is_none()).then(|| {
        let name = &granted.name;
        Fault::new(
            format!("You are not signed in to the connector `{name}`."),
            format!("Sign in on the Connectors page, or with `rowhouse connector login {name}`."),
        )
    })
}

/// Makes a connector's words short, and leaves nothing in them that steers a terminal. Scrub them first.
fn quoted(words: &str) -> String {
    head(words.trim(), QUOTE_BYTES).replace(char::is_control, " ")
}

fn edge_fault(status: &Status) -> Fault {
    Fault::from_status(status).unwrap_or_else(|| {
        Fault::new(
            "The broker lost its connection to the edge.",
            "Try again. If it goes on, the operator should look at the server's log.",
        )
    })
}
