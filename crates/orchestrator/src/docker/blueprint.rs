//! The container that a box is: its name, its labels, and all that confines it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bollard::models::{
    ContainerCreateBody, HealthConfig, HostConfig, HostConfigCgroupnsModeEnum, HostConfigLogConfig, Mount,
    MountType,
};
use rowhouse_contract::SYSTEM_BUNDLES;
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{ContainerSetup, GuestSetup, Limits};
use rowhouse_contract::sockets::LINK_SOCKET;
use rowhouse_sandbox::jail::{HOME, LIBRARY, LINK, ROOMS};
use sha2::{Digest, Sha256};

use super::placement::Placement;
use super::{Config, Reference, Survey, storage};
use crate::backend::Spec;
use crate::environment;

pub(super) const INSTALLATION_LABEL: &str = "rowhouse.dev/installation";
pub(super) const BOX_LABEL: &str = "rowhouse.dev/box";

/// Where a box has the kit, and the folder in which its guest listens.
pub(super) const KIT: &str = "/.rowhouse/kit";
const WAY_IN: &str = "/.rowhouse/in";

/// One of [`SYSTEM_BUNDLES`].
const TRUST: &str = "/etc/ssl/cert.pem";

/// Podman can pass its own on to a container that does not set them, and they may hold a login.
const PROXY_VARIABLES: [&str; 4] = ["ftp_proxy", "http_proxy", "https_proxy", "no_proxy"];

/// The most of a DNS label, which is what some tools take a container's name for.
const NAME_BYTES: usize = 63;
const HASH_BYTES: usize = 8;

const CPU_PERIOD_MICROS: i64 = 100_000;

/// Only a guest that cannot start prints anything, but any process in the box can write to its output.
const LOG_SIZE: &str = "64k";

pub(super) struct Blueprint {
    pub(super) config: Config,
    pub(super) installation: String,
    pub(super) placement: Placement,
    pub(super) survey: Survey,
}

impl Blueprint {
    pub(super) fn name(&self, spec: &Spec) -> String {
        name(&spec.hostname, &self.installation, &spec.id)
    }

    /// Of the image's own settings, only its variables count. `landmark` is a folder in the box's `out` folder.
    pub(super) fn container(&self, spec: &Spec, image: &Reference, landmark: &str) -> ContainerCreateBody {
        let mut command = self.config.guest_command.iter().cloned();
        let user = self.placement.user;
        ContainerCreateBody {
            image: Some(image.to_string()),
            entrypoint: Some(command.next().into_iter().collect()),
            cmd: Some(command.collect()),
            env: Some(variables(spec)),
            user: Some(format!("{}:{}", user.uid, user.gid)),
            // A runtime cannot make this in a read-only mount, so it gives up if that is of another folder.
            working_dir: Some(format!("{LINK}/{landmark}")),
            hostname: Some(spec.hostname.clone()),
            labels: Some(table([
                ("rowhouse.dev/role", "box"),
                ("rowhouse.dev/agent", &spec.hostname),
                (INSTALLATION_LABEL, &self.installation),
                (BOX_LABEL, spec.id.as_str()),
            ])),
            healthcheck: Some(HealthConfig {
                test: Some(vec!["NONE".to_owned()]),
                ..HealthConfig::default()
            }),
            // The guest withstands any other, so an engine that stops would wait for it.
            stop_signal: Some("SIGKILL".to_owned()),
            host_config: Some(self.confinement(spec)),
            ..ContainerCreateBody::default()
        }
    }

    fn confinement(&self, spec: &Spec) -> HostConfig {
        // SELinux would keep a container from every file and socket that it is shown.
        let unlabelled = self.survey.selinux.then_some("label=disable");
        HostConfig {
            runtime: self.config.runtime.clone(),
            network_mode: Some("none".to_owned()),
            extra_hosts: Some(vec![format!("{}:127.0.1.1", spec.hostname)]),
            sysctls: Some(table([("net.ipv4.ip_unprivileged_port_start", "0")])),
            ipc_mode: Some("private".to_owned()),
            cgroupns_mode: Some(HostConfigCgroupnsModeEnum::PRIVATE),
            userns_mode: self.placement.user_namespace.clone(),
            cap_drop: Some(vec!["ALL".to_owned()]),
            security_opt: Some(
                ["no-new-privileges"].into_iter().chain(unlabelled).map(String::from).collect(),
            ),
            // An engine can be set to put a first process of its own in every container.
            init: Some(false),
            readonly_rootfs: Some(true),
            mounts: Some(self.mounts(spec)),
            log_config: Some(HostConfigLogConfig {
                typ: Some("json-file".to_owned()),
                config: Some(table([("max-size", LOG_SIZE), ("max-file", "1")])),
            }),
            ..limited(&spec.limits)
        }
    }

    fn mounts(&self, spec: &Spec) -> Vec<Mount> {
        let Placement { homes, libraries, kit, etc, ways_in, ways_out, .. } = &self.placement;
        let (id, library) = (&spec.id, libraries.join(crate::libraries::name(spec)));
        let writable = [(homes.join(spec.home().as_str()), HOME), (ways_in.join(id.as_str()), WAY_IN)]
            .map(|(from, at)| bind(from, at, false));
        let rooms = spec.tree().map(|tree| bind(homes.join(tree.as_str()), ROOMS, false));
        let read_only = [(ways_out.join(id.as_str()), LINK), (library, LIBRARY), (kit.clone(), KIT)]
            .map(|(from, at)| bind(from, at, true));
        let accounts =
            environment::ACCOUNT_FILES.map(|name| bind(etc.join(name), Path::new("/etc").join(name), true));
        let bundles = SYSTEM_BUNDLES.map(|at| bind(etc.join(storage::TRUST), at, true));
        writable.into_iter().chain(rooms).chain(read_only).chain(accounts).chain(bundles).collect()
    }
}

/// `rowhouse-<agent>-<hash>`. A copy of a data folder has the same box ids, so the hash covers the installation.
fn name(agent: &str, installation: &str, id: &BoxId) -> String {
    let hash = hex::encode(&Sha256::digest(format!("{installation}/{id}"))[..HASH_BYTES]);
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '-' };
    let agent: String = agent.chars().map(plain).take(NAME_BYTES - "rowhouse--".len() - hash.len()).collect();
    format!("rowhouse-{agent}-{hash}")
}

fn variables(spec: &Spec) -> Vec<String> {
    let guest = GuestSetup {
        box_id: spec.id.to_string(),
        public_key: spec.public_key.clone(),
        home: HOME.to_owned(),
        link: format!("{LINK}/{LINK_SOCKET}"),
        environment: environment::basics(TRUST).into_iter().collect(),
        maintenance: spec.maintains.is_some(),
    };
    let setup = ContainerSetup {
        guest: Some(guest),
        socket: format!("{WAY_IN}/guest.sock"),
        ..ContainerSetup::default()
    };
    let emptied =
        PROXY_VARIABLES.iter().flat_map(|name| [format!("{name}="), format!("{}=", name.to_uppercase())]);
    emptied.chain([format!("{}={}", ContainerSetup::VARIABLE, setup.to_variable())]).collect()
}

fn limited(limits: &Limits) -> HostConfig {
    let memory = i64::from(limits.memory_mib) << 20;
    HostConfig {
        memory: Some(memory),
        // This is the limit on memory and swap together.
        memory_swap: Some(memory),
        // Unlike `NanoCpus`, a quota may be more than the machine has.
        cpu_period: Some(CPU_PERIOD_MICROS),
        cpu_quota: Some(i64::from(limits.cpu_millis) * CPU_PERIOD_MICROS / 1000),
        pids_limit: Some(limits.max_processes.into()),
        // These count as the box's memory. Even with both full, a quarter of it is left to work with.
        tmpfs: Some(table([("/tmp", &format!("rw,exec,nosuid,nodev,mode=1777,size={}", memory / 2))])),
        shm_size: Some(memory / 4),
        ..HostConfig::default()
    }
}

fn bind(from: PathBuf, at: impl AsRef<Path>, read_only: bool) -> Mount {
    Mount {
        typ: Some(MountType::BIND),
        source: Some(from.display().to_string()),
        target: Some(at.as_ref().display().to_string()),
        read_only: Some(read_only),
        ..Mount::default()
    }
}

fn table<const N: usize>(rows: [(&str, &str); N]) -> HashMap<String, String> {
    rows.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_name_shows_its_agent() {
        assert!(name("code-review", "a", &BoxId::random()).starts_with("rowhouse-code-review-"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_name_is_a_dns_label_that_no_other_box_or_installation_has(agent in "\\PC{0,80}") {
            let id = BoxId::random();
            let ours = name(&agent, "ours", &id);
            prop_assert!(ours.len() <= 63 && ours.starts_with("rowhouse-") && !ours.ends_with('-'));
            prop_assert!(ours.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')));
            prop_assert_eq!(&ours, &name(&agent, "ours", &id));
            prop_assert_ne!(&ours, &name(&agent, "theirs", &id));
            prop_assert_ne!(&ours, &name(&agent, "ours", &BoxId::random()));
        }
    }
}
