//! The Control service: the broker asks it what a box may use, and tells it what the box used.

use std::sync::Arc;

use rowhouse_contract::proto::{BoxRef, Done, Fault, Grant, GrantedModel, UsageReport, control_server};
use rowhouse_store::{BoxRow, ModelCall};
use tonic::{Code, Request, Response, Status};

use crate::access::Role;
use crate::time::now;
use crate::usage::plausible_tokens;
use crate::{Control, Error, ErrorKind, Result};

pub struct GrantService(pub Arc<Control>);

#[tonic::async_trait]
impl control_server::Control for GrantService {
    async fn get_grant(&self, request: Request<BoxRef>) -> Result<Response<Grant>, Status> {
        self.grant(&request.get_ref().box_id).await.map(Response::new).map_err(status)
    }

    async fn report_usage(&self, request: Request<UsageReport>) -> Result<Response<Done>, Status> {
        self.record(request.into_inner()).await.map(|()| Response::new(Done {})).map_err(status)
    }
}

impl GrantService {
    /// A box gets its agent's model, for as long as its holder may work.
    async fn grant(&self, box_id: &str) -> Result<Grant> {
        let BoxRow { org_id, team_id, agent_id, holder, .. } = self.find(box_id).await?;
        let mut reader = self.0.store.read();
        let holder = reader.member(&team_id, holder.as_str()).await?;
        let agent = reader.agent(&team_id, agent_id.as_str()).await?;
        let Some(agent) = agent.filter(|_| holder.is_some_and(|holder| Role::of(&holder).may_work())) else {
            return Ok(Grant::default());
        };
        match self.0.model_of(&org_id, &agent).await {
            Ok((model, provider)) => {
                Ok(Grant { models: vec![GrantedModel { model: Some(model), provider: Some(provider) }] })
            }
            Err(Error::NoModel) => Ok(Grant::default()),
            Err(error) => Err(error),
        }
    }

    async fn record(&self, report: UsageReport) -> Result<()> {
        let usage = report.usage.unwrap_or_default();
        let call = ModelCall {
            id: &report.call_id.parse().map_err(|_| Error::invalid("call_id", "must be the id of a call"))?,
            from: &self.find(&report.box_id).await?,
            at: now(),
            model: &report.model.unwrap_or_default().name,
            input_tokens: plausible_tokens(usage.input_tokens),
            output_tokens: plausible_tokens(usage.output_tokens),
            estimated: usage.estimated,
        };
        let mut writer = self.0.store.write().await?;
        writer.add_model_call(call).await?;
        Ok(writer.commit().await?)
    }

    async fn find(&self, box_id: &str) -> Result<BoxRow> {
        let id = box_id.parse().map_err(|_| Error::NotFound("box"))?;
        self.0.store.read().find_box(&id).await?.ok_or(Error::NotFound("box"))
    }
}

fn status(error: Error) -> Status {
    error.log();
    let explanation = error.explain();
    let code = match explanation.kind {
        ErrorKind::NotFound => Code::NotFound,
        ErrorKind::Invalid => Code::InvalidArgument,
        _ => Code::Unavailable,
    };
    Fault::new(explanation.cause, explanation.remedy).into_status(code)
}
