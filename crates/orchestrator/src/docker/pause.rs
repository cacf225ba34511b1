//! Pausing containers, which is how their boxes hibernate.

use std::time::Duration;

use rowhouse_contract::ids::RunId;

use super::{Engine, Error};

/// Before a removal, both of which must fit in the time that an orchestrator has to stop.
const UNPAUSE_WAIT: Duration = Duration::from_secs(3);

impl Engine {
    pub(super) async fn is_paused(&self, container: &str) -> Result<bool, Error> {
        Ok(self.inspect(container).await?.and_then(|found| found.state?.paused) == Some(true))
    }

    pub(super) async fn set_paused(&self, container: &str, paused: bool) -> Result<(), Error> {
        let answer = if paused {
            self.client.pause_container(container).await
        } else {
            self.client.unpause_container(container).await
        };
        let Err(error) = answer.map_err(Error::from) else { return Ok(()) };
        // Each engine has its own way to refuse what is so already.
        let is_so = matches!(error, Error::Refused { .. }) && self.is_paused(container).await? == paused;
        if is_so { Ok(()) } else { Err(error) }
    }

    /// gVisor does not kill a container that is paused.
    pub(super) async fn unpause_and_remove(&self, container: &str, may_be_paused: bool) -> Result<(), Error> {
        if may_be_paused {
            _ = tokio::time::timeout(UNPAUSE_WAIT, self.client.unpause_container(container)).await;
        }
        self.remove(container).await
    }

    /// Whether both calls get past a proxy before the socket. They name a container that does not exist.
    pub async fn may_pause(&self) -> bool {
        let absent = format!("rowhouse-absent-{}", RunId::random());
        let answers =
            [self.client.pause_container(&absent).await, self.client.unpause_container(&absent).await];
        answers
            .into_iter()
            .all(|answer| matches!(answer.map_err(Error::from), Err(Error::Refused { status: 404, .. })))
    }
}
