//! The Errands contract.

use rowhouse_contract::proto::{ErrandAnswer, ErrandQuestion, errands_server};
use rowhouse_contract::wire::Address;
use tonic::{Request, Response, Status};

pub(crate) struct Errands {
    pub(crate) link: Address,
}

#[tonic::async_trait]
impl errands_server::Errands for Errands {
    async fn ask_model(&self, request: Request<ErrandQuestion>) -> Result<Response<ErrandAnswer>, Status> {
        let answer = rowhouse_harness::run_errand(self.link.clone(), request.into_inner()).await;
        answer.map(Response::new).map_err(|fault| Status::unavailable(fault.cause))
    }
}
