//! An installation on one backend, and the few things that a case must do behind its back.

use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use rowhouse_contract::ids::RunId;
use rowhouse_testkit::{
    Client, Cluster, ScriptedModel, Stack, Wire, eventually, needs_cluster, needs_docker, needs_program,
    processes,
};
use serde_json::{Value, json};

use crate::crashes::kill_and_await_return;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Backend {
    Native,
    Docker,
    Kubernetes,
}

pub(super) struct Rig {
    pub(super) backend: Backend,
    installation: Installation,
    first_agent: Value,
}

enum Installation {
    Stack(Box<Stack>),
    Cluster(Box<Cluster>),
}

impl Rig {
    pub(super) async fn start(backend: Backend) -> Option<Self> {
        let installation = match backend {
            Backend::Native if needs_program("busybox") => Installation::Stack(Stack::start().await.into()),
            Backend::Docker if needs_docker() => {
                Installation::Stack(Stack::plan().docker().start().await.into())
            }
            Backend::Kubernetes if needs_cluster() => Installation::Cluster(Cluster::start().await.into()),
            _ => return None,
        };
        let mut rig = Self { backend, installation, first_agent: Value::Null };
        rig.first_agent = rig.operator().get("/api/v1/agents/assistant").await.ok();
        Some(rig)
    }

    pub(super) fn operator(&self) -> Client {
        match &self.installation {
            Installation::Stack(stack) => stack.operator(),
            Installation::Cluster(cluster) => cluster.operator(),
        }
    }

    pub(super) async fn add_member(&self, name: &str) -> Client {
        match &self.installation {
            Installation::Stack(stack) => stack.add_member(name).await,
            Installation::Cluster(cluster) => cluster.add_member(name).await,
        }
    }

    pub(super) async fn add_model(&self, model: &ScriptedModel) {
        match &self.installation {
            Installation::Stack(stack) => stack.add_model(model, Wire::OpenAi).await,
            Installation::Cluster(cluster) => cluster.add_model(model, Wire::OpenAi).await,
        }
    }

    pub(super) async fn set_agent(&self, change: Value) {
        self.operator().patch("/api/v1/agents/assistant", change).await.ok();
    }

    /// Where the broker reaches a server of the test's.
    pub(super) fn host(&self) -> IpAddr {
        if self.backend == Backend::Kubernetes { Cluster::node() } else { Ipv4Addr::LOCALHOST.into() }
    }

    /// Whether the backend is to enforce limits here.
    pub(super) fn has_limits(&self) -> bool {
        !matches!(&self.installation, Installation::Stack(stack) if stack.log().contains("limit is not enforced"))
    }

    pub(super) async fn restart_orchestrator(&self) {
        match &self.installation {
            Installation::Stack(stack) => kill_and_await_return(stack, "orchestrator").await,
            Installation::Cluster(cluster) => cluster.restart_orchestrator().await,
        }
    }

    /// Has the backend's record of a running box say that an earlier version started it.
    pub(super) fn backdate_guest(&self, box_id: &str) {
        let backdated = |record: &str| {
            let mut record: Value = serde_json::from_str(record).unwrap();
            assert_eq!(record["guest_version"], env!("CARGO_PKG_VERSION"));
            record["guest_version"] = json!("0.0.1");
            record.to_string()
        };
        match &self.installation {
            Installation::Stack(stack) => {
                let path = stack.data().join("boxes/running").join(box_id);
                std::fs::write(&path, backdated(&std::fs::read_to_string(&path).unwrap())).unwrap();
            }
            Installation::Cluster(cluster) => {
                let (of_the_box, key) = (format!("rowhouse.dev/box={box_id}"), "rowhouse.dev/record");
                let pods = cluster.kubectl(&["get", "pods", "-A", "-o", "json", "-l", &of_the_box]);
                let pod = &serde_json::from_str::<Value>(&pods).unwrap()["items"][0]["metadata"];
                let record = format!("{key}={}", backdated(pod["annotations"][key].as_str().unwrap()));
                let [name, namespace] = ["name", "namespace"].map(|field| pod[field].as_str().unwrap());
                cluster.kubectl(&["annotate", "--overwrite", "pod", name, "-n", namespace, &record]);
            }
        }
    }

    /// Whether the backend keeps a home for that box.
    pub(super) fn has_home(&self, box_id: &str) -> bool {
        match &self.installation {
            Installation::Stack(stack) => stack.data().join("boxes/homes").join(box_id).exists(),
            Installation::Cluster(cluster) => {
                let of_the_box = format!("rowhouse.dev/box={box_id}");
                !cluster.kubectl(&["get", "pvc", "-A", "-o", "name", "-l", &of_the_box]).trim().is_empty()
            }
        }
    }

    /// Undoes what a case did to the members and the agent.
    pub(super) async fn clear(&self) {
        let operator = self.operator();
        for member in operator.get("/api/v1/members").await.ok()["items"].as_array().unwrap() {
            if member["role"] == "member" {
                operator.delete(&format!("/api/v1/members/{}", member["name"].as_str().unwrap())).await.ok();
            }
        }
        let fields =
            ["memory_mib", "cpus", "max_processes", "idle_seconds", "idle_mode", "hibernate_seconds"];
        self.set_agent(fields.map(|field| (field, self.first_agent[field].clone())).into_iter().collect())
            .await;
    }
}

pub(super) async fn box_of(member: &Client) -> Value {
    member.get("/api/v1/boxes").await.ok()["items"][0].clone()
}

/// Leaves a process running in a member's box, and gives the id that it has out here.
pub(super) async fn leave_process(member: &Client) -> u32 {
    let mark = RunId::random().to_string();
    let script = "while busybox sleep 600; do :; done";
    member.sh(&format!("busybox sh -c '{script}' {mark} >/dev/null 2>&1 &")).await;
    eventually("the process shows on the host", async || {
        let all = Path::new("/proc").read_dir().unwrap().flatten();
        let mut all = all.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        all.find(|&pid| processes::arguments(pid).last() == Some(&mark))
    })
    .await
}

pub(super) async fn try_to_run(member: &Client, script: &str) -> rowhouse_testkit::Answer {
    member.post("/api/v1/agents/assistant/exec", json!({ "command": ["sh", "-c", script] })).await
}
