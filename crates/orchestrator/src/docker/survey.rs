//! What an engine says of itself.

use std::time::Duration;

use bollard::models::SystemInfoCgroupVersionEnum;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

use super::{Engine, Error};

/// For the one answer that is read without the client.
const INFO_WAIT: Duration = Duration::from_secs(45);
const INFO_BYTES: u64 = 1 << 20;

pub struct Survey {
    /// Such as `Docker 20.10.24`.
    pub name: String,
    /// Its root is an ordinary user of the machine.
    pub rootless: bool,
    pub seccomp: bool,
    /// Each by its name, and whether it is enforced.
    pub limits: [(&'static str, bool); 4],
    /// Without a cgroup for each container, it can neither limit nor pause one.
    pub has_cgroups: bool,
    /// Without a cgroup for each container, it would report that of its own user.
    pub(super) accounts_memory: bool,
    /// It shifts containers' user ids, though it runs as root.
    pub(super) remaps_users: bool,
    pub(super) selinux: bool,
}

impl Engine {
    /// Fails if containers would not get `runtime`.
    pub async fn survey(&self, runtime: Option<&str>) -> Result<Survey, Error> {
        let (version, info) = tokio::try_join!(self.client.version(), self.client.info())?;
        let is_podman = version.components.iter().flatten().any(|part| part.name.starts_with("Podman"));
        // Podman takes no notice of the runtime that a container asks for.
        let mut known: Vec<String> = match is_podman {
            true => info.default_runtime.into_iter().collect(),
            false => info.runtimes.unwrap_or_default().into_keys().collect(),
        };
        known.sort();
        if let Some(wanted) = runtime.filter(|&wanted| !known.iter().any(|name| name == wanted)) {
            return Err(Error::NoRuntime { wanted: wanted.to_owned(), known: known.join(", ") });
        }

        let options = info.security_options.unwrap_or_default();
        let has = |word: &str| options.iter().flat_map(|option| option.split(',')).any(|part| part == word);
        let rootless = has("name=rootless") || is_podman && self.podman_is_rootless().await?;
        // Podman claims limits that it then leaves out.
        let has_cgroups = !rootless || info.cgroup_version == Some(SystemInfoCgroupVersionEnum::_2);
        let limits = [
            ("the memory limit", info.memory_limit),
            ("the swap limit", info.swap_limit),
            ("the CPU limit", info.cpu_cfs_quota),
            ("the process limit", info.pids_limit),
        ];
        Ok(Survey {
            name: format!(
                "{} {}",
                if is_podman { "Podman" } else { "Docker" },
                version.version.unwrap_or_default()
            ),
            rootless,
            seccomp: has("name=seccomp") && !has("profile=unconfined"),
            limits: limits.map(|(name, enforced)| (name, has_cgroups && enforced == Some(true))),
            has_cgroups,
            accounts_memory: has_cgroups && info.memory_limit == Some(true),
            remaps_users: has("name=userns"),
            selinux: has("name=selinux"),
        })
    }

    /// Podman 4 says so only in a field of its own, which the client drops. An HTTP/1.0 answer comes in one piece.
    async fn podman_is_rootless(&self) -> Result<bool, Error> {
        let mut answer = String::new();
        let exchange = async {
            let mut engine = UnixStream::connect(&self.socket).await?;
            engine.write_all(b"GET /info HTTP/1.0\r\n\r\n").await?;
            engine.take(INFO_BYTES).read_to_string(&mut answer).await
        };
        let read = tokio::time::timeout(INFO_WAIT, exchange).await.map_err(Into::into).flatten();
        read.map_err(|error| Error::Unreachable(error.to_string()))?;
        let body = answer.split_once("\r\n\r\n").unwrap_or_default().1;
        let info: serde_json::Value =
            serde_json::from_str(body).map_err(|error| Error::Garbled(error.to_string()))?;
        Ok(info["Rootless"] == true)
    }
}
