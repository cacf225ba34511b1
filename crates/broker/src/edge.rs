//! Calls to the edge, which starts and restarts on its own.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tonic::{Code, Status};

/// One call to the edge. Each that runs out doubles the time of the next, up to the second. Otherwise an edge that is
/// merely swamped would begin the same work again and again, and never get to its end.
const CALL_TIME: Duration = Duration::from_secs(5);
const LONGEST_CALL_TIME: Duration = Duration::from_secs(20);

/// Repeats a call until the edge gives an answer that it means. Longer tries make for fewer, and not for a longer wait.
pub(crate) async fn persist<T, F>(tries: u32, wait: Duration, call: impl Fn() -> F) -> Result<T, Status>
where
    F: Future<Output = Result<tonic::Response<T>, Status>>,
{
    persist_from(CALL_TIME, tries, wait, call).await
}

async fn persist_from<T, F>(
    mut call_time: Duration,
    tries: u32,
    wait: Duration,
    call: impl Fn() -> F,
) -> Result<T, Status>
where
    F: Future<Output = Result<tonic::Response<T>, Status>>,
{
    let (mut tried, deadline) = (0, Instant::now() + (call_time + wait) * tries);
    loop {
        tried += 1;
        let status = match timeout_at(deadline.min(Instant::now() + call_time), call()).await {
            Ok(Ok(response)) => return Ok(response.into_inner()),
            Ok(Err(status)) => status,
            Err(_) => {
                call_time = (call_time * 2).min(LONGEST_CALL_TIME);
                Status::deadline_exceeded("the edge did not answer")
            }
        };
        if tried == tries
            || Instant::now() + wait >= deadline
            || matches!(status.code(), Code::NotFound | Code::InvalidArgument | Code::PermissionDenied)
        {
            return Err(status);
        }
        sleep(wait).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_edge_that_is_slower_than_one_try_is_heard_in_the_end_and_a_silent_one_is_given_up() {
        let first = Duration::from_millis(2);
        let slow = || async {
            sleep(first * 50).await;
            Ok(tonic::Response::new(()))
        };
        persist_from(first, 30_000, Duration::ZERO, slow).await.unwrap();
        let silent = persist_from::<(), _>(first, 8, Duration::ZERO, std::future::pending).await;
        assert_eq!(silent.unwrap_err().code(), Code::DeadlineExceeded);
    }
}
