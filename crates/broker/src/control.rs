//! The broker's calls to the edge: what a box may use, and what it has used.

use std::path::PathBuf;
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::control_client::ControlClient;
use rowhouse_contract::proto::{BoxRef, Grant, UsageReport};
use rowhouse_contract::sockets;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;
use tonic::{Code, Status};

/// One call to the edge.
const CALL_TIME: Duration = Duration::from_secs(5);

/// How often a grant is asked for, and the wait in between: enough to see the edge through a restart.
const GRANT_TRIES: u32 = 8;
const GRANT_WAIT: Duration = Duration::from_millis(250);

/// The same for a usage report, which nobody waits for.
const REPORT_TRIES: u32 = 120;
const REPORT_WAIT: Duration = Duration::from_millis(500);

/// The usage reports that may wait for the edge.
const WAITING_REPORTS: usize = 4096;

pub(crate) struct Control {
    client: ControlClient<Channel>,
    reports: mpsc::Sender<UsageReport>,
}

/// A place in the queue of reports. A call takes one before it is made, so none goes unrecorded for
/// lack of room.
pub(crate) type ReportSlot = mpsc::OwnedPermit<UsageReport>;

impl Control {
    /// The client, and the future that delivers its reports until `stop` and an empty queue.
    pub(crate) fn new(socket: PathBuf, stop: CancellationToken) -> (Self, impl Future<Output = ()>) {
        let client = ControlClient::new(sockets::channel(socket));
        let (reports, mut queue) = mpsc::channel(WAITING_REPORTS);
        let control = Self { client: client.clone(), reports };
        let reporting = async move {
            while let Some(Some(report)) = stop.run_until_cancelled(queue.recv()).await {
                deliver(&client, report).await;
            }
            while let Ok(report) = queue.try_recv() {
                deliver(&client, report).await;
            }
        };
        (control, reporting)
    }

    /// Never cached, so that a change to a grant holds from the next call on.
    pub(crate) async fn grant(&self, id: &BoxId) -> Result<Grant, Status> {
        let ask = || {
            let (mut client, request) = (self.client.clone(), BoxRef { box_id: id.to_string() });
            async move { client.get_grant(request).await }
        };
        persist(GRANT_TRIES, GRANT_WAIT, ask).await
    }

    pub(crate) fn report_slot(&self) -> Option<ReportSlot> {
        self.reports.clone().try_reserve_owned().ok()
    }
}

async fn deliver(client: &ControlClient<Channel>, report: UsageReport) {
    let send = || {
        let (mut client, report) = (client.clone(), report.clone());
        async move { client.report_usage(report).await }
    };
    if let Err(status) = persist(REPORT_TRIES, REPORT_WAIT, send).await {
        tracing::warn!(box_id = report.box_id, usage = ?report.usage, code = ?status.code(), "a model call went unrecorded");
    }
}

/// Repeats a call until the edge gives an answer that it means.
async fn persist<T, F>(tries: u32, wait: Duration, call: impl Fn() -> F) -> Result<T, Status>
where
    F: Future<Output = Result<tonic::Response<T>, Status>>,
{
    let mut tried = 0;
    loop {
        tried += 1;
        let status = match timeout(CALL_TIME, call()).await {
            Ok(Ok(response)) => return Ok(response.into_inner()),
            Ok(Err(status)) => status,
            Err(_) => Status::deadline_exceeded("the edge did not answer"),
        };
        if tried == tries
            || matches!(status.code(), Code::NotFound | Code::InvalidArgument | Code::PermissionDenied)
        {
            return Err(status);
        }
        sleep(wait).await;
    }
}
