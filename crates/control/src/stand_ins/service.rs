//! The StandIns service: the broker hands over what a box on trial sends.

use std::collections::HashMap;
use std::sync::Arc;

use rowhouse_contract::limits::STAND_IN_SENT_BYTES;
use rowhouse_contract::proto::permit_request::Subject;
use rowhouse_contract::proto::{
    ConnectorReply, Fault, HostUse, StandInRequest, StandInResponse, StandInToolCall, StandInTools,
    StandInToolsRequest, ToolUse, stand_ins_server,
};
use rowhouse_store::BoxRow;
use rowhouse_workshop::{CallFate, StandIn, StandInCall};
use tonic::{Code, Request, Response, Status};

use super::CALLS;
use crate::approvals::{ApprovalKind, Ask};
use crate::grants::{Ruling, Standing};
use crate::peers::status;
use crate::{Control, Error, Result};

pub struct StandInService(pub Arc<Control>);

/// The one that answers, or why none does.
type Answer = Result<StandIn, Fault>;

#[tonic::async_trait]
impl stand_ins_server::StandIns for StandInService {
    async fn list_stand_in_tools(
        &self,
        request: Request<StandInToolsRequest>,
    ) -> Result<Response<StandInTools>, Status> {
        let StandInToolsRequest { box_id, described } = request.into_inner();
        let (_, standing) = self.0.trial(&box_id).await.map_err(status)?;
        let tools = self.0.stand_in_tools(&standing, described).await.map_err(status)?;
        Ok(Response::new(StandInTools { tools }))
    }

    async fn call_stand_in_tool(
        &self,
        request: Request<StandInToolCall>,
    ) -> Result<Response<ConnectorReply>, Status> {
        let stand_in = answered(self.0.answer_tool(request.into_inner()).await)?;
        Ok(Response::new(ConnectorReply {
            text: stand_in.reply_text(),
            structured: None,
            is_error: stand_in.error,
        }))
    }

    async fn ask_stand_in_host(
        &self,
        request: Request<StandInRequest>,
    ) -> Result<Response<StandInResponse>, Status> {
        let stand_in = answered(self.0.answer_host(request.into_inner()).await)?;
        let is_json = stand_in.reply.as_ref().is_some_and(|reply| !reply.is_string());
        let media_type = if is_json { "application/json" } else { "text/plain; charset=utf-8" };
        let mut headers = HashMap::from([("content-type".to_owned(), media_type.to_owned())]);
        headers
            .extend(stand_in.headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.clone())));
        let status = stand_in.status.unwrap_or(200).into();
        Ok(Response::new(StandInResponse { status, headers, body: stand_in.reply_text() }))
    }
}

fn answered(answer: Result<Answer>) -> Result<StandIn, Status> {
    answer.map_err(status)?.map_err(|fault| fault.into_status(Code::PermissionDenied))
}

impl Control {
    async fn trial(&self, box_id: &str) -> Result<(BoxRow, Standing)> {
        let row = self.box_row(box_id).await?;
        let standing = Standing::of_box(&mut self.store.read(), &row).await?.filter(Standing::is_on_trial);
        Ok((row, standing.ok_or(Error::NotFound("box"))?))
    }

    async fn answer_tool(
        &self,
        StandInToolCall { box_id, connector, tool }: StandInToolCall,
    ) -> Result<Answer> {
        let (row, standing) = self.trial(&box_id).await?;
        let ToolUse { name, arguments } = tool.unwrap_or_default();
        let to = format!("{connector}/{name}");
        let ask = Ask { kind: ApprovalKind::Connector, subject: to.clone(), ..Ask::default() };
        let refusal = refusal_of(&standing, &ask);
        let sent = Some(arguments).filter(|arguments| arguments.len() <= STAND_IN_SENT_BYTES);
        let refusal = refusal.or_else(|| sent.is_none().then(too_large));
        let sent = sent.unwrap_or_default();
        let call = StandInCall { to, method: None, sent, secrets: Vec::new(), fate: CallFate::Refused };
        self.answer_and_record(&row, call, refusal).await
    }

    async fn answer_host(&self, request: StandInRequest) -> Result<Answer> {
        let (row, standing) = self.trial(&request.box_id).await?;
        let host = HostUse { destination: request.destination.clone(), ..HostUse::default() };
        let ask = Ask::read(&mut self.store.read(), &row, Subject::Host(host)).await?;
        let target =
            ask.target().ok_or_else(|| Error::invalid("destination", "must be a host and a port"))?;
        let path = ask.path.as_deref().unwrap_or("/");
        let secrets = standing.secrets_carried(&request, &target, path);
        let refusal = refusal_of(&standing, &ask)
            .or_else(|| {
                let ask_for =
                    |name: &String| Ask { kind: ApprovalKind::Secret, subject: name.clone(), ..ask.clone() };
                secrets.iter().find_map(|name| refusal_of(&standing, &ask_for(name)))
            })
            .or_else(|| request.body.is_none().then(too_large));
        let to = match (request.tls, target.port) {
            (true, 443) => format!("https://{}{path}", target.host),
            (true, _) => format!("https://{target}{path}"),
            (false, 80) => format!("http://{}{path}", target.host),
            (false, _) => format!("http://{target}{path}"),
        };
        let sent = String::from_utf8_lossy(&request.body.unwrap_or_default()).into_owned();
        let call = StandInCall { to, method: ask.method, sent, secrets, fate: CallFate::Refused };
        self.answer_and_record(&row, call, refusal).await
    }

    /// The record is on disk before the box has its answer.
    async fn answer_and_record(
        &self,
        row: &BoxRow,
        mut call: StandInCall,
        refusal: Option<Fault>,
    ) -> Result<Answer> {
        // One call more than the most is recorded, to tell of the rest. Those must not queue for the one writer.
        let mut reader = self.store.read();
        if reader.stand_in_answers(&row.id).await?.len() > CALLS {
            return Ok(Err(too_many()));
        }
        let list = reader.stand_ins(&row.id).await?.ok_or(Error::NotFound("box"))?;
        let mut all: Vec<StandIn> = serde_json::from_str(&list)?;

        let mut writer = self.store.write().await?;
        let earlier = writer.stand_in_answers(&row.id).await?;
        let refusal = if earlier.len() >= CALLS { Some(too_many()) } else { refusal };
        let count = |index: usize| earlier.iter().filter(|by| **by == Some(index as u64)).count() as u64;
        let chosen = match refusal {
            Some(fault) => Err(fault),
            None => {
                let chosen = StandIn::choose(&all, &call, count);
                call.fate = if chosen.is_some() { CallFate::Answered } else { CallFate::Unmatched };
                chosen.ok_or_else(|| unmatched(&call))
            }
        };
        let answered_by = chosen.as_ref().ok().map(|&index| index as u64);
        writer.add_stand_in_call(&row.id, answered_by, &serde_json::to_string(&call)?).await?;
        writer.commit().await?;
        Ok(chosen.map(|index| all.swap_remove(index)))
    }
}

/// What a person would be asked about passes: nobody waits on a trial, and nothing comes of it.
fn refusal_of(standing: &Standing, ask: &Ask) -> Option<Fault> {
    match standing.rule_on(ask) {
        Ruling::Refuse(fault) => Some(fault),
        _ => None,
    }
}

fn unmatched(call: &StandInCall) -> Fault {
    let to = call.to.split('?').next().unwrap_or_default();
    let what = match &call.method {
        Some(method) => format!("this {method} of {to}"),
        None => format!("this call of `{to}`"),
    };
    Fault::new(
        format!("This box is on trial and reaches nothing real, and no stand-in answers {what}."),
        "Send what the case expects, or give the case a stand-in for it.",
    )
}

fn too_large() -> Fault {
    Fault::new(
        "That is too large or too slow for a stand-in.",
        format!("Send at most {} KiB, at once.", STAND_IN_SENT_BYTES >> 10),
    )
}

fn too_many() -> Fault {
    Fault::new(
        format!("This box has called its stand-ins {CALLS} times, which is the most."),
        "Try a smaller case.",
    )
}
