//! The Screens contract.

use std::sync::Arc;

use futures::stream::BoxStream;
use rowhouse_contract::limits::TAKEOVER_TIME;
use rowhouse_contract::proto::{ScreenRef, ScreenStart, ScreenState, Screenshot, screens_server};
use tonic::{Code, Request, Response, Status};

use super::Desktop;
use crate::settings::Settings;

type Replies<T> = BoxStream<'static, Result<T, Status>>;

pub(crate) struct Screens {
    pub(crate) desktop: Arc<Desktop>,
    pub(crate) settings: Arc<Settings>,
}

#[tonic::async_trait]
impl screens_server::Screens for Screens {
    type FollowStream = Replies<ScreenState>;
    type TakeOverStream = Replies<ScreenRef>;

    async fn follow(&self, _: Request<ScreenRef>) -> Result<Response<Self::FollowStream>, Status> {
        let (desktop, mut changes) = (self.desktop.clone(), self.desktop.state.subscribe());
        Ok(Response::new(Box::pin(async_stream::stream! {
            yield Ok(desktop.describe());
            while changes.changed().await.is_ok() {
                yield Ok(desktop.describe());
            }
        })))
    }

    async fn start(&self, request: Request<ScreenStart>) -> Result<Response<ScreenState>, Status> {
        self.settings.apply(request.into_inner().settings).await;
        if self.desktop.is_installed() {
            self.desktop.ensure().await.map_err(|fault| fault.into_status(Code::FailedPrecondition))?;
        }
        Ok(Response::new(self.desktop.describe()))
    }

    async fn stop(&self, _: Request<ScreenRef>) -> Result<Response<ScreenState>, Status> {
        self.desktop.stop().await;
        Ok(Response::new(self.desktop.describe()))
    }

    async fn shoot(&self, _: Request<ScreenRef>) -> Result<Response<Screenshot>, Status> {
        let mut client = self.desktop.client().await.map_err(|_| Status::not_found("no desktop runs"))?;
        client.refresh().await?;
        Ok(Response::new(Screenshot { png: client.into_picture().png().await? }))
    }

    async fn take_over(&self, _: Request<ScreenRef>) -> Result<Response<Self::TakeOverStream>, Status> {
        let desktop = self.desktop.clone();
        let (number, hold) = desktop.clone().take_over();
        Ok(Response::new(Box::pin(async_stream::stream! {
            let _hold = hold;
            yield Ok(ScreenRef {});
            // An edge on another machine can vanish without closing its call.
            let _ = tokio::time::timeout(TAKEOVER_TIME, desktop.until(|state| state.takeover != number)).await;
        })))
    }
}
