//! What each box may use, as the edge last said it.
//!
//! A proxied request cannot afford a call to the edge, so grants are kept. The edge has them forgotten before
//! it acknowledges any change.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::egress::Rules;
use rowhouse_contract::proto::grants_client::GrantsClient;
use rowhouse_contract::proto::permit_request::Subject;
use rowhouse_contract::proto::stand_ins_client::StandInsClient;
use rowhouse_contract::proto::{BoxRef, Fault, Grant, PermitRequest};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep_until, timeout};
use tonic::Code;
use tonic::transport::Channel;

use crate::caller::Caller;
use crate::edge::persist;
use crate::marks::Noted;

/// How often a grant is asked for, and the wait in between: enough to see the edge through a restart.
const GRANT_TRIES: u32 = 8;
const GRANT_WAIT: Duration = Duration::from_millis(250);

/// How long a grant is kept. Should the edge's word of a change ever be lost, this is how late it holds.
const GRANT_AGE: Duration = Duration::from_secs(30);

/// Longer than the edge waits for a person.
pub(crate) const PERMIT_TIME: Duration = Duration::from_mins(12);

pub(crate) struct Grants {
    pub(crate) client: GrantsClient<Channel>,
    pub(crate) stand_ins: StandInsClient<Channel>,
    /// Counts the changes that the edge has told of.
    generation: watch::Sender<u64>,
}

/// A grant, and for how long it holds.
#[derive(Clone)]
pub(crate) struct Held {
    pub(crate) grant: Arc<Grant>,
    pub(crate) rules: Arc<Rules>,
    pub(crate) noted: Arc<Noted>,
    generation: u64,
    until: Instant,
}

/// One box's. The lock is held while the edge is asked, so that a burst of requests asks once.
#[derive(Default)]
pub(crate) struct GrantCache(Mutex<Option<Held>>);

/// The edge does not answer, so nothing is allowed.
#[derive(Debug)]
pub(crate) struct NoAnswer;

impl From<NoAnswer> for Fault {
    fn from(NoAnswer: NoAnswer) -> Self {
        Self::new(
            "The broker cannot learn what this box may do, as the edge does not answer.",
            "Try again. If it goes on, the operator should look at the server's log.",
        )
    }
}

impl Grants {
    pub(crate) fn new(edge: Channel) -> Self {
        Self {
            client: GrantsClient::new(edge.clone()),
            stand_ins: StandInsClient::new(edge),
            generation: watch::Sender::new(0),
        }
    }

    /// A box that the edge does not know has an empty grant.
    pub(crate) async fn of(&self, caller: &Caller) -> Result<Held, NoAnswer> {
        let mut cache = caller.grant.0.lock().await;
        // Read before asking: an answer that crosses a change then counts as old.
        let (generation, now) = (*self.generation.borrow(), Instant::now());
        if let Some(held) = cache.as_ref().filter(|held| held.generation == generation && held.until > now) {
            return Ok(held.clone());
        }
        let ask = || {
            let (mut client, request) = (self.client.clone(), BoxRef { box_id: caller.id.to_string() });
            async move { client.get_grant(request).await }
        };
        let grant = match persist(GRANT_TRIES, GRANT_WAIT, ask).await {
            Ok(grant) => grant,
            Err(status) if status.code() == Code::NotFound => Grant::default(),
            Err(_) => return Err(NoAnswer),
        };
        let age = grant.valid_millis.map_or(GRANT_AGE, |millis| Duration::from_millis(millis).min(GRANT_AGE));
        let rules = Rules::of(&grant).unwrap_or_else(|fault| {
            tracing::warn!(box_id = %caller.id, "a box gets no egress, as a stored rule is damaged: {}", fault.cause);
            Rules::default()
        });
        let (noted, grant, rules) = (Arc::new(Noted::of(&grant)), Arc::new(grant), Arc::new(rules));
        Ok(cache.insert(Held { grant, rules, noted, generation, until: now + age }).clone())
    }

    /// Returns once `held` may no longer be the box's grant.
    pub(crate) async fn outdated(&self, held: &Held) {
        let mut generations = self.generation.subscribe();
        tokio::select! {
            _ = generations.wait_for(|generation| *generation != held.generation) => {}
            () = sleep_until(held.until) => {}
        }
    }

    pub(crate) fn forget(&self) {
        self.generation.send_modify(|generation| *generation += 1);
    }

    /// Puts one use to the edge, which may put it to a person. It is not repeated, as it may count a use.
    pub(crate) async fn permit(&self, caller: &Caller, subject: Subject) -> Result<(), Fault> {
        caller.take_turn().await;
        let request = PermitRequest { box_id: caller.id.to_string(), subject: Some(subject) };
        match timeout(PERMIT_TIME, self.client.clone().permit(request)).await {
            Ok(Ok(reply)) => reply.into_inner().refusal.map_or(Ok(()), Err),
            Ok(Err(status)) => Err(Fault::from_status(&status).unwrap_or_else(|| NoAnswer.into())),
            Err(_) => Err(NoAnswer.into()),
        }
    }
}
