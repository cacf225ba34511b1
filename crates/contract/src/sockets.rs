//! Where the Unix sockets are, and how to bind and dial them safely.
//!
//! A socket's address holds 107 bytes, so both go through `/proc/self/fd` and work at any depth.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use tokio::net::UnixStream;

use crate::ids::BoxId;

/// The loopback port that a guest relays to the broker.
pub const LINK_PORT: u16 = 3128;

/// Where a guest listens if its box has a network.
pub const GUEST_PORT: u16 = 7423;

/// The file name of the broker's socket in a box's `out` folder.
pub const LINK_SOCKET: &str = "broker.sock";

/// The model gateway's routes on a box's link.
pub const GATEWAY_OPENAI_PATH: &str = "/gateway/v1/chat/completions";
pub const GATEWAY_ANTHROPIC_PATH: &str = "/gateway/v1/messages";
pub const GATEWAY_RESPONSES_PATH: &str = "/gateway/v1/responses";
pub const GATEWAY_COUNT_PATH: &str = "/gateway/v1/messages/count_tokens";
pub const GATEWAY_MODELS_PATH: &str = "/gateway/v1/models";

/// On a call to the gateway: the `Model.id` that is meant, where granted models share a name.
pub const GATEWAY_MODEL_HEADER: &str = "x-rowhouse-model";

/// On a call to the gateway: with the value `background`, it waits behind the calls that people wait for.
pub const GATEWAY_PRIORITY_HEADER: &str = "x-rowhouse-priority";

/// On a call to the gateway: rather than wait in its provider's queue, it is to get a 429. On that 429: the
/// number of calls that it would wait behind.
pub const GATEWAY_QUEUE_HEADER: &str = "x-rowhouse-queue";

/// On a box's link: takes `{"name", "arguments"}` of a tool in the box, and answers 204, or 403 and why.
pub const TOOL_PERMIT_PATH: &str = "/tools/permit";

/// On a box's link: a POST is answered with the proxy's newest refusals since the last, a line each.
pub const REFUSALS_PATH: &str = "/egress/refusals";

/// On a box's link: gives `{"tools": [{"name", "description", "parameters"}], "failures", "remarks"}`.
pub const CONNECTOR_TOOLS_PATH: &str = "/connectors/tools";

/// On a box's link: takes `{"name", "arguments"}` of a connector's tool, and gives `{"text", "is_error"}`.
pub const CONNECTOR_CALL_PATH: &str = "/connectors/call";

/// On a box's link: the same for a platform tool, with the id of the turn's `"conversation"`, if there is one.
pub const PLATFORM_CALL_PATH: &str = "/platform/call";

/// The folder that holds an installation's sockets. Each process is shown only the parts that it uses.
#[derive(Clone, Debug)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The edge's services for the broker.
    pub fn control_socket(&self) -> PathBuf {
        self.0.join("edge/control.sock")
    }

    pub fn orchestrator_socket(&self) -> PathBuf {
        self.0.join("orchestrator/orchestrator.sock")
    }

    pub fn broker_socket(&self) -> PathBuf {
        self.0.join("broker/broker.sock")
    }

    /// Where the watcher is scraped.
    pub fn metrics_socket(&self) -> PathBuf {
        self.0.join("watcher/metrics.sock")
    }

    /// Where the watcher reads a service. `folder` holds nothing else, so the watcher can be shown just that.
    pub fn watch_socket(&self, folder: &str) -> PathBuf {
        self.0.join(folder).join("watch.sock")
    }

    /// The certificates that boxes trust. Boxes have this very file mounted, so the broker writes it in place.
    pub fn trust_bundle(&self) -> PathBuf {
        self.0.join("trust.pem")
    }

    /// Holds a folder for each running box, named by its id, with the way into it.
    pub fn ways_in(&self) -> PathBuf {
        self.0.join("in")
    }

    /// Holds a folder for each running box, named by its id, with its way out. The orchestrator makes and
    /// removes these folders, the broker binds in them, and each box sees its own read-only.
    pub fn ways_out(&self) -> PathBuf {
        self.0.join("out")
    }

    pub fn guest_socket(&self, id: &BoxId) -> PathBuf {
        self.ways_in().join(id.as_str()).join("guest.sock")
    }

    pub fn link_socket(&self, id: &BoxId) -> PathBuf {
        self.ways_out().join(id.as_str()).join(LINK_SOCKET)
    }
}

/// Listens at `path`, replacing a socket left there. The listener is non-blocking, as tokio needs it.
pub fn bind(path: &Path) -> io::Result<UnixListener> {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let folder = rustix::fs::open(folder, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
    match rustix::fs::unlinkat(&folder, name, AtFlags::empty()) {
        Ok(()) | Err(rustix::io::Errno::NOENT) => {}
        Err(error) => return Err(error.into()),
    }
    let listener = UnixListener::bind(by_descriptor(&folder).join(name))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// Connects to the socket at `path`, and never to one that a link there points to: a plain `connect`
/// would follow a link that a box planted.
pub async fn connect(path: &Path) -> io::Result<UnixStream> {
    let socket = rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
    if FileType::from_raw_mode(rustix::fs::fstat(&socket)?.st_mode) != FileType::Socket {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "not a socket"));
    }
    UnixStream::connect(by_descriptor(&socket)).await
}

fn by_descriptor(fd: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.as_raw_fd()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn sockets_work_at_any_depth_and_can_be_bound_again() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("deep/".repeat(60)).join("a.sock");
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        drop(bind(&path).unwrap());
        assert!(connect(&path).await.is_err());
        let _listener = bind(&path).unwrap();
        connect(&path).await.unwrap();
    }

    #[tokio::test]
    async fn a_planted_link_is_not_followed() {
        let root = tempfile::tempdir().unwrap();
        let (target, planted) = (root.path().join("target.sock"), root.path().join("guest.sock"));
        let _listener = bind(&target).unwrap();
        std::os::unix::fs::symlink(&target, &planted).unwrap();
        UnixStream::connect(&planted).await.unwrap();
        assert_eq!(connect(&planted).await.unwrap_err().kind(), io::ErrorKind::InvalidData);
    }
}
