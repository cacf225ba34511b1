//! What a box can ask of its connectors: their tools, and one call.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use http::{Request, StatusCode};
use hyper::body::Incoming;
use rmcp::model::JsonObject;
use rowhouse_contract::proto::note_request::Kind;
use rowhouse_contract::proto::permit_request::Subject;
use rowhouse_contract::proto::{ConnectorUse, Fault, GrantedConnector, ToolUse, WritingTools};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;

use super::catalog::{Catalog, Tool};
use super::outcome::Outcome;
use super::{Connectors, alias, missing_sign_in, pool};
use crate::caller::Caller;
use crate::grants::{Held, NoAnswer};
use crate::reply::{JSON, Response, full, respond};
use crate::router::read_json;

/// How long a turn waits for its connectors.
const OFFER_TIME: Duration = Duration::from_secs(20);

/// The tools of all of a box's connectors, and their text. OpenAI takes 128 tools, with the box's own.
const OFFERED_TOOLS: usize = 120;
const OFFERED_BYTES: usize = 1 << 20;

#[derive(Default, Serialize)]
struct Offer {
    tools: Vec<Tool>,
    failures: Vec<String>,
    remarks: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Call {
    pub(super) name: String,
    #[serde(default)]
    pub(super) arguments: JsonObject,
}

/// Why a call has no result. A workflow repeats only one that surely did not run.
pub(super) enum Miss {
    Refused(Fault),
    NotSent(Fault),
    Unsure(Fault),
}

impl From<NoAnswer> for Miss {
    fn from(error: NoAnswer) -> Self {
        Self::NotSent(error.into())
    }
}

impl Connectors {
    pub(crate) async fn answer_list(self: &Arc<Self>, caller: &Arc<Caller>) -> Response {
        let _alone = caller.listing.lock().await;
        let offer = self.offer(caller).await;
        reply(&offer.unwrap_or_else(|fault| Offer { failures: vec![fault.to_string()], ..Offer::default() }))
    }

    pub(crate) async fn answer_call(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        request: Request<Incoming>,
    ) -> Response {
        let _room = caller.tool_calls.acquire().await;
        let outcome = async {
            let call: Call = read_json(request).await?;
            if self.grants.of(caller).await?.grant.stood_in {
                return self.call_stand_in_by_alias(caller, &call.name, call.arguments).await;
            }
            let called = self.call(caller, call, false).await;
            called.map_err(|(Miss::Refused(fault) | Miss::NotSent(fault) | Miss::Unsure(fault))| fault)
        };
        reply(&outcome.await.map_or_else(Outcome::from, Outcome::for_model))
    }

    pub(super) async fn catalog(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        held: &Held,
        granted: &GrantedConnector,
    ) -> Result<Arc<Catalog>, Fault> {
        missing_sign_in(granted).map_or(Ok(()), Err)?;
        let lease = self.lease(caller, held, granted);
        let listed = async { lease.while_open(lease.session().await?.list()).await? };
        let catalog = listed.await.map_err(|fault| named(granted, fault))?;
        let writing = catalog.tools.iter().filter(|tool| !tool.read_only).map(|tool| tool.name.clone());
        let writing = WritingTools { connector_id: granted.id.clone(), names: writing.collect() };
        self.grants.note(caller, Kind::WritingTools(writing)).await?;
        Ok(catalog)
    }

    async fn offer(self: &Arc<Self>, caller: &Arc<Caller>) -> Result<Offer, Fault> {
        let held = self.grants.of(caller).await?;
        if held.grant.stood_in {
            return Ok(Offer { tools: self.stand_in_tools(caller).await?, ..Offer::default() });
        }
        let wanted = held.grant.connectors.iter().filter(|granted| {
            granted.filter.as_ref().is_none_or(|filter| !filter.denied || !filter.exceptions.is_empty())
        });
        let listings = wanted.map(async |granted| {
            let listed = timeout(OFFER_TIME, self.catalog(caller, &held, granted)).await;
            let late = || Fault::new("It is slow to start or to answer.", "It is offered once it is ready.");
            (granted, listed.unwrap_or_else(|_| Err(named(granted, late()))))
        });
        let mut offer = Offer::default();
        for (granted, listed) in join_all(listings.collect::<Vec<_>>()).await {
            match listed {
                Ok(catalog) => offer.add(granted, &catalog),
                Err(fault) if missing_sign_in(granted).is_some() => offer.remarks.push(fault.to_string()),
                Err(fault) => offer.failures.push(fault.to_string()),
            }
        }
        Ok(offer)
    }

    /// A call is sent at most once: after a failure, only its caller can tell whether it is safe to repeat.
    pub(super) async fn call(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        call: Call,
        by_edge: bool,
    ) -> Result<Outcome, Miss> {
        let held = self.grants.of(caller).await?;
        let granted =
            held.grant.connectors.iter().find(|granted| alias::belongs_to(&call.name, &granted.name));
        let granted = granted.ok_or_else(|| {
            Miss::Refused(Fault::new(
                "This box has no connector with that tool. It may have been removed.",
                "Use another tool, or ask your member to look at the Connectors page.",
            ))
        })?;
        missing_sign_in(granted).map_or(Ok(()), |fault| Err(Miss::NotSent(fault)))?;
        let not_sent = |fault| Miss::NotSent(named(granted, fault));
        let lease = self.lease(caller, &held, granted);
        let name = async { lease.while_open(lease.session().await?.name_of(&call.name)).await? };
        let (name, read_only) = name.await.map_err(not_sent)?;

        // Written anew, so that a person is shown what is sent and not, say, the first of two equal keys.
        let tool = ToolUse { name: name.clone(), arguments: json!(call.arguments).to_string() };
        let connector_use =
            ConnectorUse { connector_id: granted.id.clone(), tool: Some(tool), read_only, by_edge };
        self.grants.permit(caller, Subject::Connector(connector_use)).await.map_err(Miss::Refused)?;

        // A person may have taken minutes, in which the connector may have changed or died.
        let held = self.grants.of(caller).await?;
        if !held.grant.connectors.iter().any(|now| now.id == granted.id && now.revision == granted.revision) {
            return Err(not_sent(pool::withdrawn()));
        }
        let lease = self.lease(caller, &held, granted);
        let session = lease.session().await.map_err(not_sent)?;
        let called = async {
            lease.while_open(session.call(name, call.arguments)).await.map_err(|ended| {
                Fault::new(ended.cause, "The tool may or may not have run: check before you call it again.")
            })?
        };
        let called = called.await;
        // Also after a failure, which may quote the connector.
        let noted = self.grants.note(caller, Kind::Connector(granted.name.clone())).await;
        noted.map_err(|NoAnswer| {
            Miss::Unsure(Fault::new(
                "The connector's reply is withheld, as the edge does not answer.",
                "The tool may have run: check before you call it again.",
            ))
        })?;
        called.map_err(|fault| Miss::Unsure(named(granted, fault)))
    }
}

impl Offer {
    fn add(&mut self, granted: &GrantedConnector, catalog: &Catalog) {
        let (name, filter) = (&granted.name, granted.filter.clone().unwrap_or_default());
        self.remarks.extend(catalog.notices(name));
        let mut bytes: usize = self.tools.iter().map(|tool| tool.bytes).sum();
        let mut left_out = 0;
        for tool in catalog.tools.iter().filter(|tool| tool.passes(&filter)) {
            if self.tools.len() < OFFERED_TOOLS && bytes + tool.bytes <= OFFERED_BYTES {
                bytes += tool.bytes;
                self.tools.push(tool.clone());
            } else {
                left_out += 1;
            }
        }
        if left_out > 0 {
            self.remarks.push(format!(
                "{left_out} tools of the connector `{name}` are left out, as a model is offered at most \
                 {OFFERED_TOOLS}. Deny those that you do not need with `rowhouse policy set connector {name}/TOOL deny`."
            ));
        }
    }
}

fn named(granted: &GrantedConnector, fault: Fault) -> Fault {
    Fault::new(format!("The connector `{}` failed. {}", granted.name, fault.cause), fault.remedy)
}

fn reply(body: &impl Serialize) -> Response {
    respond(StatusCode::OK, JSON, full(json!(body).to_string()))
}
