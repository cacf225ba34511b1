//! Every object that the orchestrator makes in the cluster. Each pod meets the `restricted` security level.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Secret};
use kube::ResourceExt;
use rowhouse_contract::SYSTEM_BUNDLES;
use rowhouse_contract::ids::{BoxId, RunId};
use rowhouse_contract::proto::ContainerSetup;
use rowhouse_contract::sockets::GUEST_PORT;
use rowhouse_sandbox::jail::{ACCOUNT, HOME, LIBRARY, ROOMS};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Config;
use super::homes::{MANY_NODES, Volume};
use super::provision::LAST_WORDS;
use super::trouble::{Kind, Trouble};
use crate::backend::Spec;
use crate::environment::{ACCOUNT_FILES, account_files};
use crate::kit::Kit;

/// Network policies select by this one.
const ROLE_LABEL: &str = "rowhouse.dev/role";
const INSTALLATION_LABEL: &str = "rowhouse.dev/installation";
const BOX_LABEL: &str = "rowhouse.dev/box";
const HOME_LABEL: &str = "rowhouse.dev/home";
pub(super) const RUN_LABEL: &str = "rowhouse.dev/run";

/// Where a box has the guest, and the certificates that it trusts.
const KIT: &str = "/.rowhouse";
pub(super) const TRUST: &str = SYSTEM_BUNDLES[0];

/// A file server can show every file of a tree as another user's, and git refuses such a repository. This file takes the
/// place of the image's own settings, which it includes. Variables would not do, as git drops them for a local clone.
pub(super) const GIT_CONFIG: &str = "/etc/rowhouse.gitconfig";
const GIT_SETTINGS: &str = "[include]\n\tpath = /etc/gitconfig\n[safe]\n\tdirectory = *\n";

/// The limits of a container that runs nothing but Rowhouse's own program.
const OWN_MEMORY_MIB: u32 = 256;
const OWN_CPU_MILLIS: u32 = 1000;

/// How long a guest has to listen, which covers its check of the network.
const LISTENING_SECONDS: u32 = 60;

/// A canary ends by itself after this time, should its orchestrator be gone for good.
const CANARY_SECONDS: u32 = 15 * 60;

/// Twice what the four scopes can give a box. A pod can write there, and is evicted beyond it.
const LIBRARY_SIZE: &str = "1Gi";

const LABEL_BYTES: usize = 63;

pub(super) struct Manifests {
    config: Arc<Config>,
    guest_command: Vec<String>,
    /// It ends every lasting name, so that installations can share a namespace.
    suffix: String,
}

/// One of the two pods that try the network policy.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Canary,
    Witness,
}

impl Manifests {
    pub(super) fn new(config: Arc<Config>) -> Result<Self, Trouble> {
        let kit = Kit::of_this_program().map_err(|error| {
            Kind::Settings.because(format!("Could not list this program's libraries: {error}."))
        })?;
        let suffix = hex::encode(&Sha256::digest(&config.installation)[..4]);
        Ok(Self { config, guest_command: kit.guest_command(KIT), suffix })
    }

    pub(super) fn selector(&self) -> String {
        format!("{INSTALLATION_LABEL}={},{RUN_LABEL}", self.config.installation)
    }

    pub(super) fn is_ours(&self, labels: &BTreeMap<String, String>) -> bool {
        labels.get(INSTALLATION_LABEL) == Some(&self.config.installation)
    }

    /// Of a box's pod and of its claim. Homes are found by it, so it can never change.
    pub(super) fn name(&self, id: &BoxId) -> String {
        format!("{}-{}", dns_label(id.as_str()), self.suffix)
    }

    pub(super) fn claim(&self, id: &BoxId, volume: Volume) -> PersistentVolumeClaim {
        let Config { storage_class, home_size, rooms, .. } = &*self.config;
        let (class, size, spans_nodes) = match volume {
            Volume::Home => (storage_class.as_ref(), home_size, false),
            Volume::Tree => {
                (rooms.storage_class.as_ref().or(storage_class.as_ref()), &rooms.size, rooms.spans_nodes)
            }
        };
        let mode = if spans_nodes { MANY_NODES } else { "ReadWriteOnce" };
        typed(json!({
            "metadata": {
                "name": self.name(id),
                "labels": {INSTALLATION_LABEL: self.config.installation, BOX_LABEL: id},
            },
            "spec": {
                "accessModes": [mode],
                "storageClassName": class,
                "resources": {"requests": {"storage": size}},
            },
        }))
    }

    /// The ConfigMap with the files that every box has in `/etc`.
    pub(super) fn etc(&self, trust: &str) -> Value {
        let others = [("trust.pem", trust.to_owned()), ("gitconfig", GIT_SETTINGS.to_owned())];
        let files: BTreeMap<_, _> = account_files(ACCOUNT).chain(others).collect();
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": self.etc_name(), "labels": {INSTALLATION_LABEL: self.config.installation}},
            "data": files,
        })
    }

    pub(super) fn etc_name(&self) -> String {
        format!("etc-{}", self.suffix)
    }

    /// The set-up holds the box's token and key, which whoever may read pods is not to see.
    pub(super) fn secret(&self, pod: &Pod, run: &RunId, setup: &ContainerSetup) -> Secret {
        typed(json!({
            "metadata": {
                "name": dns_label(run.as_str()),
                "labels": pod.labels(),
                "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": pod.name_any(), "uid": pod.uid()}],
            },
            "immutable": true,
            "stringData": {"setup": setup.to_variable()},
        }))
    }

    /// `anchor` is its tree, if that can be on only one node at a time.
    pub(super) fn box_pod(
        &self,
        spec: &Spec,
        anchor: Option<&BoxId>,
        run: &RunId,
        annotations: BTreeMap<&str, String>,
    ) -> Pod {
        let memory_mib = spec.limits.memory_mib;
        let mount = |name, at| json!({"name": name, "mountPath": at});
        let mut mounts = vec![
            json!({"name": "guest", "mountPath": KIT, "readOnly": true}),
            mount("home", HOME),
            mount("library", LIBRARY),
            mount("tmp", "/tmp"),
            mount("tmp", "/var/tmp"),
            mount("shm", "/dev/shm"),
        ];
        let show =
            |file, at: &str| json!({"name": "etc", "mountPath": at, "subPath": file, "readOnly": true});
        mounts.extend(ACCOUNT_FILES.map(|file| show(file, &format!("/etc/{file}"))));
        mounts.extend(SYSTEM_BUNDLES.map(|at| show("trust.pem", at)));
        if spec.rooms.is_some() {
            mounts.extend([mount("rooms", ROOMS), show("gitconfig", GIT_CONFIG)]);
        }

        let image = spec.image.as_ref().and_then(|own| own.reference.as_ref()).unwrap_or(&self.config.image);
        let mut guest = self.guest("box", image, json!(self.guest_command), run);
        guest["resources"] = self.resources(memory_mib, spec.limits.cpu_millis);
        guest["volumeMounts"] = mounts.into();
        guest["terminationMessagePath"] = format!("{KIT}/{LAST_WORDS}").into();
        let mut copy = self.container("copy-guest", &self.config.guest_image);
        copy["command"] = json!(["rowhouse", "guest", "--copy-to", KIT]);
        // The scheduler goes by the container that asks for the most.
        copy["resources"]["requests"] = json!({"cpu": "1m", "memory": "1Mi"});
        copy["volumeMounts"] = json!([mount("guest", KIT)]);

        // These count as the box's memory. Even with both full, a quarter of it is left to work with.
        let in_memory =
            |share| json!({"medium": "Memory", "sizeLimit": format!("{}Mi", memory_mib.div_ceil(share))});
        let mut pod = self.pod_with_home(spec, anchor, run, guest, annotations);
        pod["spec"]["hostname"] = dns_label(&spec.hostname).into();
        pod["spec"]["initContainers"] = json!([copy]);
        let mut volumes = vec![
            json!({"name": "guest", "emptyDir": {}}),
            self.volume("home", &spec.id),
            json!({"name": "tmp", "emptyDir": in_memory(2)}),
            json!({"name": "shm", "emptyDir": in_memory(4)}),
            json!({"name": "library", "emptyDir": {"sizeLimit": LIBRARY_SIZE}}),
            json!({"name": "etc", "configMap": {"name": self.etc_name()}}),
        ];
        volumes.extend(spec.tree().map(|tree| self.volume("rooms", tree)));
        pod["spec"]["volumes"] = volumes.into();
        typed(pod)
    }

    /// It runs Rowhouse's own image, and has nothing but the home.
    pub(super) fn maintenance_pod(
        &self,
        spec: &Spec,
        anchor: Option<&BoxId>,
        run: &RunId,
        annotations: BTreeMap<&str, String>,
    ) -> Pod {
        let mut guest = self.guest("box", &self.config.guest_image, json!(["rowhouse", "guest"]), run);
        guest["resources"] = self.resources(spec.limits.memory_mib, spec.limits.cpu_millis);
        // It must fit on the node that the home is on, however full that is.
        guest["resources"]["requests"] = json!({"cpu": "1m", "memory": "1Mi"});
        guest["volumeMounts"] = json!([{"name": "home", "mountPath": HOME}]);
        let mut pod = self.pod_with_home(spec, anchor, run, guest, annotations);
        let mut volumes = vec![self.volume("home", spec.home())];
        // Its container does not mount this. The scheduler goes by it, and so makes a new home where the tree is.
        volumes.extend(anchor.filter(|&tree| tree != spec.home()).map(|tree| self.volume("rooms", tree)));
        pod["spec"]["volumes"] = volumes.into();
        typed(pod)
    }

    fn volume(&self, name: &str, home: &BoxId) -> Value {
        json!({"name": name, "persistentVolumeClaim": {"claimName": self.name(home)}})
    }

    /// A volume is attached to one node at a time, so all pods with one home, or with one `anchor`, run on one node.
    /// The first of them may go anywhere, as a pod that matches its own affinity does. A term for each volume would
    /// not do: the scheduler counts only the pods that match all terms.
    fn pod_with_home(
        &self,
        spec: &Spec,
        anchor: Option<&BoxId>,
        run: &RunId,
        guest: Value,
        annotations: BTreeMap<&str, String>,
    ) -> Value {
        let mut pod = self.pod(&self.name(&spec.id), "box", run, guest);
        let home = self.name(anchor.unwrap_or(spec.home()));
        pod["metadata"]["labels"][BOX_LABEL] = json!(spec.id);
        pod["metadata"]["labels"][HOME_LABEL] = json!(home);
        pod["metadata"]["annotations"] = json!(annotations);
        let together = json!({"labelSelector": {"matchLabels": {HOME_LABEL: home}}, "topologyKey": "kubernetes.io/hostname"});
        pod["spec"]["affinity"] =
            json!({"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [together]}});
        pod
    }

    /// It has a box's runtime, as the network may differ with that.
    pub(super) fn canary_pod(&self, part: Part, run: &RunId) -> Pod {
        let (name, role) = match part {
            Part::Canary => ("canary", "box"),
            Part::Witness => ("witness", "witness"),
        };
        let guest = self.guest(name, &self.config.guest_image, json!(["rowhouse", "guest"]), run);
        let mut pod = self.pod(&format!("{name}-{}", dns_label(run.as_str())), role, run, guest);
        pod["metadata"]["labels"][BOX_LABEL] = name.into();
        pod["spec"]["activeDeadlineSeconds"] = CANARY_SECONDS.into();
        typed(pod)
    }

    fn pod(&self, name: &str, role: &str, run: &RunId, guest: Value) -> Value {
        let pull_secrets: Vec<_> =
            self.config.image_pull_secrets.iter().map(|name| json!({"name": name})).collect();
        json!({
            "metadata": {
                "name": name,
                "labels": {ROLE_LABEL: role, INSTALLATION_LABEL: self.config.installation, RUN_LABEL: run},
            },
            "spec": {
                "containers": [guest],
                // A guest that is started again would have its token and key from a run that has ended.
                "restartPolicy": "Never",
                // A guest ignores the signal. With 0, the pod would be forgotten before it has stopped.
                "terminationGracePeriodSeconds": 1,
                "automountServiceAccountToken": false,
                "enableServiceLinks": false,
                // No name server answers there, so a look-up fails at once.
                "dnsPolicy": "None",
                "dnsConfig": {"nameservers": ["127.0.0.1"]},
                "runtimeClassName": self.config.runtime_class,
                "imagePullSecrets": pull_secrets,
                "securityContext": {
                    "runAsNonRoot": true,
                    "runAsUser": ACCOUNT.uid,
                    "runAsGroup": ACCOUNT.gid,
                    "fsGroup": ACCOUNT.gid,
                    // Otherwise each start would go through every file of the home.
                    "fsGroupChangePolicy": "OnRootMismatch",
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
            },
        })
    }

    fn guest(&self, name: &str, image: &str, command: Value, run: &RunId) -> Value {
        let mut guest = self.container(name, image);
        let setup = json!({"secretKeyRef": {"name": dns_label(run.as_str()), "key": "setup"}});
        guest["command"] = command;
        guest["env"] = json!([{"name": ContainerSetup::VARIABLE, "valueFrom": setup}]);
        // The policy keeps the orchestrator out, so the kubelet is asked whether the guest listens.
        guest["startupProbe"] = json!({"tcpSocket": {"port": GUEST_PORT}, "periodSeconds": 1, "failureThreshold": LISTENING_SECONDS});
        guest
    }

    fn container(&self, name: &str, image: &str) -> Value {
        json!({
            "name": name,
            "image": image,
            "imagePullPolicy": self.config.image_pull_policy,
            "workingDir": "/",
            "resources": self.resources(OWN_MEMORY_MIB, OWN_CPU_MILLIS),
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": true,
            },
        })
    }

    /// Most boxes are idle most of the time, so only a share of the limits is set aside.
    fn resources(&self, memory_mib: u32, cpu_millis: u32) -> Value {
        let amounts = |percent: u8| {
            let share = |limit: u32| (u64::from(limit) * u64::from(percent)).div_ceil(100);
            json!({"memory": format!("{}Mi", share(memory_mib)), "cpu": format!("{}m", share(cpu_millis))})
        };
        json!({"limits": amounts(100), "requests": amounts(self.config.reserved_percent)})
    }
}

fn typed<T: DeserializeOwned>(manifest: Value) -> T {
    serde_json::from_value(manifest).expect("a manifest's form does not depend on its values")
}

/// As near to `text` as Kubernetes takes for a name.
fn dns_label(text: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let label: String = text.chars().map(plain).take(LABEL_BYTES).collect();
    Some(label.trim_matches('-')).filter(|label| !label.is_empty()).unwrap_or("box").to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_name_becomes_one_that_kubernetes_takes(name in "[-_.aZ9é ]{0,80}") {
            let label = dns_label(&name);
            prop_assert!((1..=LABEL_BYTES).contains(&label.len()));
            prop_assert!(label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')));
            prop_assert!(!label.starts_with('-') && !label.ends_with('-'));
            prop_assert_eq!(dns_label(&label), label);
        }
    }
}
