//! The connectors' tools that a box on trial is offered.

use std::time::Duration;

use futures::future::join_all;
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{GrantedConnector, ListedTool, StandInTool, TryConnectorRequest};
use tokio::time::timeout;

use crate::grants::Standing;
use crate::policies::{PolicyEffect, PolicyKind};
use crate::{Control, Error, Result};

/// How long a real connector has to describe its tools.
const LISTING_TIME: Duration = Duration::from_secs(15);

/// For a tool that no real connector describes.
const ANY_ARGUMENTS: &str = r#"{"type": "object", "additionalProperties": true}"#;

impl Control {
    /// Those in its rights that no policy denies. If they are to be `described`, a model is to see them.
    pub(super) async fn stand_in_tools(
        &self,
        standing: &Standing,
        described: bool,
    ) -> Result<Vec<StandInTool>> {
        let granted =
            if described { standing.grant_connectors(&mut self.store.read()).await? } else { Vec::new() };
        let listings: Vec<_> = granted.iter().map(|connector| self.real_tools(standing, connector)).collect();
        let listings = join_all(listings).await;
        let offer = |subject: &String| {
            let (connector, name) = subject.split_once('/')?;
            let listing = granted.iter().zip(&listings).find(|(real, _)| real.name == connector);
            let real = listing.and_then(|(_, tools)| tools.iter().find(|tool| tool.name == name));
            (standing.verdict(PolicyKind::Connector, subject).effect != PolicyEffect::Deny).then(|| {
                StandInTool {
                    connector: connector.to_owned(),
                    name: name.to_owned(),
                    description: real.map_or(subject, |real| &real.description).clone(),
                    parameters: real.map_or(ANY_ARGUMENTS, |real| &real.parameters).to_owned(),
                }
            })
        };
        Ok(standing.rights().into_iter().flat_map(|rights| &rights.connectors).filter_map(offer).collect())
    }

    /// It is asked in the session of the member's own box, so nothing of the trial reaches it. Empty if it fails.
    async fn real_tools(&self, standing: &Standing, connector: &GrantedConnector) -> Vec<ListedTool> {
        let listed = async {
            let (member, agent) =
                standing.member.as_ref().zip(standing.agent.as_ref()).ok_or(Error::NotFound("agent"))?;
            let home = BoxId::home(&member.org_id, &member.team_id, &agent.id, &member.membership_id);
            self.register_home(&home, member, agent).await?;
            let request =
                &TryConnectorRequest { box_id: home.to_string(), connector_id: connector.id.clone() };
            self.peers
                .ask_connectors(|mut broker| async move { broker.try_connector(request.clone()).await })
                .await
        };
        timeout(LISTING_TIME, listed).await.ok().and_then(Result::ok).map(|it| it.tools).unwrap_or_default()
    }
}
