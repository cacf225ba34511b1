//! The brokers. Any one of them can seal or sign, but each keeps grants and audit heads, so all must hear of a
//! change. On one machine there is the one behind the socket. Those on other machines announce themselves.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rowhouse_contract::proto::{AnnounceReply, Announcement, roster_server};
use rowhouse_contract::wire::Address;
use rowhouse_store::{BrokerRow, Store};
use tonic::transport::Channel;
use tonic::{Request, Response, Status};

use crate::peers::status;
use crate::time::{millis, now};
use crate::{Control, Error, Result, lock};

/// How long a broker stays on the roster after its last announcement. The edges' clocks must agree better.
const ROSTER_TIME: Duration = Duration::from_secs(15);

const BROKERS: usize = 256;
const FIELD_BYTES: usize = 300;

pub(crate) struct Brokers {
    store: Store,
    /// Leads to any one of them.
    address: Address,
    any: Channel,
    /// By their addresses.
    known: Mutex<HashMap<String, Channel>>,
}

impl Brokers {
    pub(crate) fn new(store: Store, address: Address) -> Self {
        Self { store, any: address.channel(), address, known: Mutex::default() }
    }

    pub(crate) fn any(&self) -> Channel {
        self.any.clone()
    }

    /// A connection of its own, for a long stream whose slow reader would otherwise hold up all other calls.
    pub(crate) fn any_apart(&self) -> Channel {
        self.address.channel()
    }

    /// Never empty.
    pub(crate) async fn all(&self) -> Result<Vec<Channel>> {
        let (Address::Remote(remote), Some(roster)) = (&self.address, self.roster().await?) else {
            return Ok(vec![self.any()]);
        };
        let mut known = lock(&self.known);
        known.retain(|address, _| roster.iter().any(|broker| broker.address == *address));
        for BrokerRow { address, .. } in roster {
            known.entry(address).or_insert_with_key(|at| Address::Remote(remote.at(at)).channel());
        }
        Ok(if known.is_empty() { vec![self.any()] } else { known.values().cloned().collect() })
    }

    /// `None` where there can be only one.
    pub(crate) async fn roster(&self) -> Result<Option<Vec<BrokerRow>>> {
        match self.address {
            Address::Socket(_) => Ok(None),
            Address::Remote(_) => Ok(Some(self.store.read().brokers_seen_since(oldest_seen()).await?)),
        }
    }
}

pub struct RosterService(pub Arc<Control>);

#[tonic::async_trait]
impl roster_server::Roster for RosterService {
    async fn announce(&self, request: Request<Announcement>) -> Result<Response<AnnounceReply>, Status> {
        let announced = self.0.to_the_end(|control| async move { control.enrol(request.into_inner()).await });
        announced.await.map(Response::new).map_err(status)
    }
}

impl Control {
    async fn enrol(&self, announcement: Announcement) -> Result<AnnounceReply> {
        let Announcement { broker_run: run, address, leaving } = announcement;
        let mut writer = self.store.write().await?;
        let roster = writer.brokers_seen_since(oldest_seen()).await?;
        let is_new = !roster.iter().any(|broker| broker.run == run);
        if run.len().max(address.len()) > FIELD_BYTES || is_new && roster.len() >= BROKERS {
            return Err(Error::invalid("address", "is too long, or is one broker too many"));
        }
        writer.remove_brokers(&run, oldest_seen()).await?;
        if !leaving {
            writer.put_broker(&BrokerRow { address, run, seen_at: now() }).await?;
        }
        writer.commit().await?;
        // A new one lacks the newest audit heads. Any coming or going may be what a new master key waits for.
        if is_new || leaving {
            self.upkeep.request();
        }
        Ok(AnnounceReply { is_new })
    }
}

fn oldest_seen() -> i64 {
    now() - millis(ROSTER_TIME)
}
