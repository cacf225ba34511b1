//! Before revision 2026-07-28, a client cancels a call with a request of its own, and leaves the call's open.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http::HeaderValue;
use rmcp::model::RequestId;
use tokio_util::sync::CancellationToken;

/// A session, and a request in it.
type Key = (HeaderValue, RequestId);

#[derive(Clone, Default)]
pub(super) struct OpenCalls(Arc<Mutex<HashMap<Key, CancellationToken>>>);

/// The call can be cancelled until this is dropped.
pub(super) struct OpenCall {
    calls: OpenCalls,
    key: Key,
}

impl OpenCalls {
    pub(super) fn add(
        &self,
        session: &HeaderValue,
        request: RequestId,
        cancel: CancellationToken,
    ) -> OpenCall {
        let key = (session.clone(), request);
        self.lock().insert(key.clone(), cancel);
        OpenCall { calls: self.clone(), key }
    }

    pub(super) fn cancel(&self, session: &HeaderValue, request: RequestId) {
        if let Some(call) = self.lock().get(&(session.clone(), request)) {
            call.cancel();
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Key, CancellationToken>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.calls.lock().remove(&self.key);
    }
}
