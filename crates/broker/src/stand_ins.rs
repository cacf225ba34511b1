//! A box on trial: all that it sends is put to the edge, and nothing is dialled for it.
//!
//! Its grant has no host, secret or connector, so any way out that does not lead here is shut.

use std::time::Duration;

use rowhouse_contract::proto::Fault;
use rowhouse_contract::proto::stand_ins_client::StandInsClient;
use tokio::time::timeout;
use tonic::transport::Channel;
use tonic::{Response, Status};

use crate::grants::{Grants, NoAnswer};

/// Longer than the edge waits for a real connector to describe its tools.
const ANSWER_TIME: Duration = Duration::from_secs(30);

impl Grants {
    /// It is not repeated, as it is recorded.
    pub(crate) async fn ask_stand_ins<T, F>(
        &self,
        call: impl FnOnce(StandInsClient<Channel>) -> F,
    ) -> Result<T, Fault>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let answer = timeout(ANSWER_TIME, call(self.stand_ins.clone())).await.map_err(|_| NoAnswer)?;
        let fault = |status| Fault::from_status(&status).unwrap_or_else(|| NoAnswer.into());
        answer.map(Response::into_inner).map_err(fault)
    }
}
