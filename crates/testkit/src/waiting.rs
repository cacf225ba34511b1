//! Waiting for a condition, so that no test depends on how fast the machine is.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

/// How long a test waits for anything before it fails.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Between two questions. It grows with the wait, or one for a timer of the product's would keep a core busy.
const PAUSE: RangeInclusive<Duration> = Duration::from_millis(15)..=Duration::from_millis(200);

/// Asks until `check` has an answer. `what` completes the sentence "gave up waiting until …".
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(answer) = check().await {
            return answer;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep((began.elapsed() / 30).clamp(*PAUSE.start(), *PAUSE.end())).await;
    }
}

/// Reads a stream until it has sent `text`. A client's own timeout would never end this: keep-alives renew it.
pub async fn read_until(stream: &mut reqwest::Response, text: &str) {
    let mut heard = Vec::new();
    let reading = async {
        while !String::from_utf8_lossy(&heard).contains(text) {
            heard.extend(stream.chunk().await.expect("it can be read").expect("the stream stays open"));
        }
    };
    let read = tokio::time::timeout(PATIENCE, reading).await;
    assert!(read.is_ok(), "gave up waiting for {text:?} in: {}", String::from_utf8_lossy(&heard));
}
