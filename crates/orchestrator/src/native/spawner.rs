//! The process that forks guests.
//!
//! A fork starts in half the time of an exec and shares nearly all of its memory. But a box inherits that
//! memory, so the spawner is a fresh exec that is never told anything: it gets two descriptors and forks,
//! and only the child reads which box it is to be.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::GuestSetup;
use rowhouse_contract::sockets::LINK_SOCKET;
use rowhouse_sandbox::jail::{self, Jail};
use rowhouse_sandbox::{Forked, handover};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest};

use super::{Error, could_not};

/// A start takes milliseconds; this is for a machine that is swamped.
const START_WAIT: Duration = Duration::from_secs(30);
const REPORT_BYTES: u64 = 16 << 10;

#[derive(Serialize, Deserialize)]
pub(super) struct Launch {
    pub(super) jail: Jail,
    pub(super) guest: Guest,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Guest {
    pub(super) id: BoxId,
    pub(super) public_key: Vec<u8>,
    pub(super) environment: BTreeMap<String, String>,
    pub(super) is_maintenance: bool,
}

/// The jailed process's id, or why there is none.
type Report = Result<i32, String>;

/// The orchestrator's end. The spawner exits when this is dropped; the boxes do not.
pub(super) struct Spawner(tokio::net::UnixStream);

/// A jailed process that has not yet become a guest. It exits if this is dropped.
pub(super) struct Waiting {
    pub(super) pid: i32,
    channel: tokio::net::UnixStream,
}

impl Spawner {
    pub(super) fn start((program, arguments): &(PathBuf, Vec<String>)) -> Result<Self, Error> {
        let start = || {
            let (ours, theirs) = socket_pair()?;
            let mut command = Command::new(program);
            command
                .arg0("rowhouse")
                .args(arguments)
                .env_clear()
                .stdin(theirs)
                .stdout(Stdio::null())
                .spawn()?;
            io::Result::Ok(Self(ours))
        };
        start().map_err(could_not("start the process that forks boxes"))
    }

    /// The spawner never writes, so there is something to read only once it is gone.
    pub(super) async fn ended(&self) {
        _ = self.0.async_io(Interest::READABLE, || self.0.try_read(&mut [0])).await;
    }

    pub(super) async fn fork(&self, launch: &Launch, listener: UnixListener) -> Result<Waiting, Error> {
        let exchange = async {
            let (mut channel, theirs) = socket_pair()?;
            let descriptors = [theirs.as_fd(), listener.as_fd()];
            self.0.async_io(Interest::WRITABLE, || handover::send_descriptors(&self.0, &descriptors)).await?;
            drop((theirs, listener));
            channel.write_all(&handover::encode(launch)?).await?;
            let mut line = Vec::new();
            BufReader::new((&mut channel).take(REPORT_BYTES)).read_until(b'\n', &mut line).await?;
            if line.is_empty() {
                return Err(io::Error::other(
                    "its first process was killed, as happens when memory is short",
                ));
            }
            io::Result::Ok((handover::receive::<Report>(&line[..])?, channel))
        };
        let exchanged = tokio::time::timeout(START_WAIT, exchange).await.map_err(io::Error::from).flatten();
        let (report, channel) = exchanged.map_err(could_not("fork the box"))?;
        Ok(Waiting { pid: report.map_err(Error::Jail)?, channel })
    }
}

impl Waiting {
    pub(super) async fn release(mut self) -> Result<(), Error> {
        self.channel.write_all(&[0]).await.map_err(could_not("start the guest"))
    }
}

fn socket_pair() -> io::Result<(tokio::net::UnixStream, OwnedFd)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((tokio::net::UnixStream::from_std(ours)?, theirs.into()))
}

/// The spawner's own loop, on its standard input. `guest` runs as PID 1 of each box.
pub fn serve(guest: fn(GuestSetup, UnixListener)) -> Result<(), Error> {
    rowhouse_sandbox::reap_descendants()?;
    while let Some(descriptors) =
        handover::receive_descriptors(io::stdin()).map_err(could_not("read a request"))?
    {
        let Ok([channel, listener]) = <[OwnedFd; 2]>::try_from(descriptors) else { continue };
        let channel = UnixStream::from(channel);
        match rowhouse_sandbox::fork() {
            Ok(Forked::Parent) => {}
            Ok(Forked::Child) => {
                if let Ok(setup) = become_box(channel) {
                    guest(setup, listener.into());
                }
                rowhouse_sandbox::exit_forked(1);
            }
            Err(error) => _ = handover::send(&channel, &Report::Err(error.to_string())),
        }
    }
    Ok(())
}

fn become_box(mut channel: UnixStream) -> io::Result<GuestSetup> {
    let Launch { jail, mut guest } = handover::receive(&channel)?;
    let report: Report = jail.enter().map_err(|error| error.to_string());
    handover::send(&channel, &report)?;
    report.map_err(io::Error::other)?;
    channel.read_exact(&mut [0])?;
    // Only from in here may an image be looked into.
    guest.environment.entry("SHELL".to_owned()).or_insert_with(|| jail::shell().to_owned());
    Ok(GuestSetup {
        box_id: guest.id.to_string(),
        public_key: guest.public_key,
        home: jail::HOME.to_owned(),
        link: Path::new(jail::LINK).join(LINK_SOCKET).display().to_string(),
        environment: guest.environment.into_iter().collect(),
        maintenance: guest.is_maintenance,
    })
}
