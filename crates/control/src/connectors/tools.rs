//! Trying a connector: the broker connects as the member's box would, and lists its tools.

use rowhouse_contract::proto::TryConnectorRequest;
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::UsableConnector;
use crate::grants::Standing;
use crate::policies::{PolicyEffect, PolicyKind};
use crate::{Control, Error, Result, secrets};

#[derive(Serialize, ToSchema)]
pub struct ConnectorTools {
    items: Vec<ConnectorTool>,
    /// Why tools are left out.
    notices: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct ConnectorTool {
    /// The connector's own name for it, which policies use.
    name: String,
    /// The name that a model is given.
    alias: String,
    description: String,
    effect: PolicyEffect,
    /// The JSON schema of its arguments.
    #[serde(skip)]
    parameters: String,
}

impl ConnectorTools {
    /// Only if that is certain, as it is not where tools are left out.
    pub(crate) fn lacks(&self, tool: &str) -> bool {
        self.notices.is_empty() && self.items.iter().all(|it| it.name != tool)
    }

    /// A line for each that no policy denies.
    pub(crate) fn for_builder(&self, connector: &str) -> String {
        let line = |tool: &ConnectorTool| {
            format!("{connector}/{}: {} {}", tool.name, tool.description, tool.parameters)
        };
        let lines: Vec<_> =
            self.items.iter().filter(|tool| tool.effect != PolicyEffect::Deny).map(line).collect();
        if lines.is_empty() {
            "It has no tool that your member may use.".to_owned()
        } else {
            lines.join("\n")
        }
    }
}

impl Control {
    /// Without `agent`, the oldest that has the connector.
    pub async fn connector_tools(
        &self,
        which: &UsableConnector,
        agent: Option<&str>,
    ) -> Result<ConnectorTools> {
        let (caller, row, mut reader) = (which.caller(), which.row(), self.store.read());
        let me = caller.member();
        let agents = reader.agents(&me.team_id).await?;
        let oldest = row
            .agent_ids
            .as_ref()
            .and_then(|ids| agents.iter().find(|it| secrets::lists(ids, it.id.as_str())));
        let own = self.own_box(caller, agent.or(oldest.map(|agent| agent.name.as_str()))).await?;
        let standing =
            Standing::load(&mut reader, &me.org_id, &me.team_id, own.holder(), Some(&own.agent().id)).await?;
        let standing = standing.ok_or(Error::NotFound("agent"))?;
        standing.admit_connector(row)?;

        // The broker knows a grant by its box, which need not run for this.
        self.register(&own).await?;
        let request = &TryConnectorRequest { box_id: own.id().to_string(), connector_id: row.id.to_string() };
        let listing = self
            .peers
            .ask_connectors(|mut broker| async move { broker.try_connector(request.clone()).await })
            .await?;
        let items = listing.tools.into_iter().map(|tool| ConnectorTool {
            effect: standing.verdict(PolicyKind::Connector, &format!("{}/{}", row.name, tool.name)).effect,
            name: tool.name,
            alias: tool.alias,
            description: tool.description,
            parameters: tool.parameters,
        });
        Ok(ConnectorTools { items: items.collect(), notices: listing.notices })
    }
}
