//! The Platform service: the tools that run here and not in the box. So their policies are no courtesy.

use std::sync::Arc;

use rowhouse_contract::json;
use rowhouse_contract::limits::TOOL_OUTPUT_BYTES;
use rowhouse_contract::proto::permit_request::Subject;
use rowhouse_contract::proto::{PlatformCall, PlatformReply, ToolUse, platform_server};
use rowhouse_contract::text::head;
use rowhouse_store::MemberRow;
use serde_json::{Map, Value};
use tonic::{Request, Response, Status};

use crate::access::{Agency, Principal, SharedAgency};
use crate::approvals::Ask;
use crate::guardian::{Source, SourceKind};
use crate::peers::status;
use crate::slots::PLATFORM_CALLS;
use crate::{Control, Error, Result, agents};

/// Those that `run_tool` runs. The guest does not ask about them, or a person would be asked twice.
pub(crate) const PLATFORM_TOOLS: [&str; 9] =
    ["web_search", "share", "memory", "history", "schedule", "skill", "remind", "preview", "workshop"];

/// Those that reach what is a member's own, and so are not for a shared box.
pub(crate) const PERSONAL_TOOLS: [&str; 5] = ["share", "history", "schedule", "remind", "workshop"];

pub struct PlatformService(pub Arc<Control>);

#[tonic::async_trait]
impl platform_server::Platform for PlatformService {
    async fn call_tool(&self, request: Request<PlatformCall>) -> Result<Response<PlatformReply>, Status> {
        self.call(request.into_inner()).await.map(Response::new).map_err(status)
    }
}

impl PlatformService {
    async fn call(&self, call: PlatformCall) -> Result<PlatformReply> {
        let PlatformCall { box_id, name, arguments, conversation_id } = call;
        let asker = self.0.box_row(&box_id).await?;
        let is_barred = asker.holder.is_shared() && PERSONAL_TOOLS.contains(&name.as_str());
        let principal = self.0.principal(&asker, &conversation_id).await?;
        if is_barred || !agents::tools(principal.agent()).contains(&name) {
            return Err(Error::NotFound("tool"));
        }
        let arguments: Map<_, _> =
            json::from_str(&arguments).map_err(|_| Error::invalid("arguments", "must be a JSON object"))?;
        let arguments = Value::Object(arguments);

        if !principal.has_of_its_own(&name) {
            // Written anew, so that a person is shown what would run and not, say, the first of two equal keys.
            let tool = Subject::Tool(ToolUse { name: name.clone(), arguments: arguments.to_string() });
            let ask = Ask::read(&mut self.0.store.read(), &asker, tool).await?;
            if let Some(refusal) = self.0.permit(asker.clone(), ask).await? {
                return Ok(PlatformReply { text: refusal.to_string(), is_error: true });
            }
        }

        // A person may have taken minutes, in which the holder may have lost the right to work.
        let principal = self.0.principal(&asker, &conversation_id).await?;
        // A call runs on when its box hangs up, and the broker then counts it no longer.
        let slot = self.0.slots.take(&asker.holder, PLATFORM_CALLS)?;
        let is_search = name == "web_search";
        if name == "preview"
            && asker.holder.is_shared()
            && arguments.get("command").is_some_and(|it| it != "")
        {
            self.0.carry_mark_to_workbench(&asker).await?;
        }
        let run = move |control: Arc<Control>| async move {
            let _slot = slot;
            match &principal {
                Principal::Member(agency) => control.run_tool(agency, &name, arguments).await,
                Principal::Scratch(agency) => control.run_scratch_tool(agency, &name, arguments).await,
                Principal::Shared(agency) => control.run_shared_tool(agency, &name, arguments).await,
            }
        };
        let text = self.0.to_the_end(run).await?;
        if is_search {
            self.0.mark_box(&asker.id, Source::new(SourceKind::Search, "")).await?;
        }
        Ok(PlatformReply { text: head(&text, TOOL_OUTPUT_BYTES).to_owned(), is_error: false })
    }
}

impl Control {
    /// The text is for a model.
    async fn run_tool(self: &Arc<Self>, agency: &Agency, name: &str, arguments: Value) -> Result<String> {
        match name {
            "web_search" => {
                let MemberRow { org_id, id, .. } = agency.holder();
                self.web_search_tool(org_id, &id.into(), &arguments).await
            }
            "share" => self.share_tool(agency, &arguments).await,
            "memory" => {
                let mind = agency.mind(&mut self.store.read()).await?;
                self.memory_tool(&mind, arguments).await
            }
            "history" => self.run_history_tool(agency, arguments).await,
            "schedule" => self.schedule_tool(agency, arguments).await,
            "skill" => self.skill_tool(agency, arguments).await,
            "remind" => self.remind_tool(agency, arguments).await,
            "preview" => self.preview_tool(agency, arguments).await,
            "workshop" => self.workshop_tool(agency, arguments).await,
            _ => Err(Error::NotFound("tool")),
        }
    }

    /// The same for the box of a team or an isolated room.
    async fn run_shared_tool(
        self: &Arc<Self>,
        agency: &SharedAgency,
        name: &str,
        arguments: Value,
    ) -> Result<String> {
        match name {
            "web_search" => self.web_search_tool(agency.org(), agency.holder(), &arguments).await,
            "memory" => self.memory_tool(&agency.mind()?, arguments).await,
            "skill" => self.shared_skill_tool(agency, arguments).await,
            "preview" => self.room_preview_tool(agency, arguments).await,
            _ => Err(Error::NotFound("tool")),
        }
    }
}
