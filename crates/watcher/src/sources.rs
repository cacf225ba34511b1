//! Asking one service, or each of its replicas, what it has counted.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use futures::future::join_all;
use rowhouse_contract::proto::watch_client::WatchClient;
use rowhouse_contract::proto::{ReadingRequest, Series};
use rowhouse_contract::wire::{Address, Remote};
use tokio::time::timeout;

/// Together they are within the ten seconds that Prometheus waits by default.
const LOOKUP_WAIT: Duration = Duration::from_secs(2);
const ANSWER_WAIT: Duration = Duration::from_secs(7);

const REPLICAS: usize = 256;

/// Room for 30,000 running boxes.
const READING_BYTES: usize = 32 << 20;

pub struct Source {
    /// The service's name.
    pub process: &'static str,
    pub place: Place,
}

pub enum Place {
    Socket(PathBuf),
    /// `HOST:PORT`. Each address that the host has is a replica.
    Network(String, Remote),
}

pub(crate) struct Answer {
    pub(crate) process: &'static str,
    /// Its address, if it is reached over a network.
    pub(crate) replica: Option<String>,
    pub(crate) series: io::Result<Vec<Series>>,
}

impl Source {
    /// Never empty.
    pub(crate) async fn ask(&self) -> Vec<Answer> {
        let answer = |replica, series| Answer { process: self.process, replica, series };
        match &self.place {
            Place::Socket(path) => vec![answer(None, read(Address::Socket(path.clone())).await)],
            Place::Network(at, remote) => match replicas(at).await {
                Ok(replicas) => {
                    let readings = replicas.iter().map(|at| read(Address::Remote(remote.at(at))));
                    let readings = join_all(readings).await;
                    replicas.into_iter().zip(readings).map(|(at, series)| answer(Some(at), series)).collect()
                }
                Err(error) => vec![answer(Some(at.clone()), Err(error))],
            },
        }
    }
}

async fn replicas(at: &str) -> io::Result<BTreeSet<String>> {
    let found = timeout(LOOKUP_WAIT, tokio::net::lookup_host(at)).await??;
    let found: BTreeSet<_> = found.take(REPLICAS).map(|address| address.to_string()).collect();
    if found.is_empty() { Err(io::Error::other("its name has no address")) } else { Ok(found) }
}

/// Each reading has a connection of its own, so that between them neither side holds anything for the other.
async fn read(address: Address) -> io::Result<Vec<Series>> {
    let reading = async {
        let (channel, _hang_up) = address.private_channel().await?;
        let mut client = WatchClient::new(channel).max_decoding_message_size(READING_BYTES);
        let reading = client.read(ReadingRequest {}).await;
        reading.map(|it| it.into_inner().series).map_err(|status| io::Error::other(status.code().to_string()))
    };
    timeout(ANSWER_WAIT, reading).await?
}
