//! How much disk homes take, as the orchestrator has measured it.

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{HomeSize, MeasureRequest};
use rowhouse_store::BoxRow;

use crate::{Control, Error, Result};

impl Control {
    /// One for each, in their order. The figures may be a little old.
    pub(crate) async fn home_sizes<T>(&self, boxes: &[(BoxRow, T)]) -> Result<Vec<HomeSize>> {
        self.measure(MeasureRequest {
            box_ids: boxes.iter().map(|(row, _)| row.id.to_string()).collect(),
            fresh: false,
        })
        .await
    }

    pub(crate) async fn home_size(&self, id: &BoxId, fresh: bool) -> Result<HomeSize> {
        let sizes = self.measure(MeasureRequest { box_ids: vec![id.to_string()], fresh }).await?;
        sizes.into_iter().next().ok_or(Error::PeerDown("orchestrator"))
    }

    async fn measure(&self, request: MeasureRequest) -> Result<Vec<HomeSize>> {
        let request = &request;
        let reply =
            self.peers.ask_orchestrator(|mut client| async move { client.measure(request.clone()).await });
        Ok(reply.await?.homes)
    }
}
