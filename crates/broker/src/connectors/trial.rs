//! The connectors of a box on trial, whose tools the edge lists and answers.

use rmcp::model::JsonObject;
use rowhouse_contract::json;
use rowhouse_contract::proto::{Fault, StandInTool, StandInToolCall, StandInToolsRequest, ToolUse};
use serde_json::{Value, json};

use super::catalog::{Catalog, Tool};
use super::outcome::Outcome;
use super::{Connectors, alias};
use crate::caller::Caller;

impl Connectors {
    pub(super) async fn stand_in_tools(&self, caller: &Caller) -> Result<Vec<Tool>, Fault> {
        let mut catalog = Catalog::default();
        for StandInTool { connector, name, description, parameters } in self.stood_in(caller, true).await? {
            let schema: Value = json::from_str(&parameters).unwrap_or_default();
            catalog
                .add(&connector, &json!({"name": name, "description": description, "inputSchema": schema}));
        }
        Ok(catalog.tools)
    }

    pub(super) async fn call_stand_in_by_alias(
        &self,
        caller: &Caller,
        wanted: &str,
        arguments: JsonObject,
    ) -> Result<Outcome, Fault> {
        let tools = self.stood_in(caller, false).await?;
        let found = tools.into_iter().find(|tool| alias::of(&tool.connector, &tool.name) == wanted);
        // Any other goes to the edge as well, so that the attempt is on record.
        let (connector, name) = found.map_or_else(|| alias::guess(wanted), |it| (it.connector, it.name));
        self.call_stand_in(caller, connector, name, arguments).await
    }

    pub(super) async fn call_stand_in(
        &self,
        caller: &Caller,
        connector: String,
        name: String,
        arguments: JsonObject,
    ) -> Result<Outcome, Fault> {
        let tool = Some(ToolUse { name, arguments: json!(arguments).to_string() });
        let call = StandInToolCall { box_id: caller.id.to_string(), connector, tool };
        let reply = self.grants.ask_stand_ins(|mut edge| async move { edge.call_stand_in_tool(call).await });
        reply.await.map(Outcome::from)
    }

    async fn stood_in(&self, caller: &Caller, described: bool) -> Result<Vec<StandInTool>, Fault> {
        let request = StandInToolsRequest { box_id: caller.id.to_string(), described };
        let listed =
            self.grants.ask_stand_ins(|mut edge| async move { edge.list_stand_in_tools(request).await });
        Ok(listed.await?.tools)
    }
}
