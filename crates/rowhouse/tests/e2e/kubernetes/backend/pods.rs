//! What a box is to the cluster, and what the orchestrator makes of the pods that it finds.

use rowhouse_testkit::{ScriptedModel, Wire, eventually, images, needs_cluster};
use serde_json::{Value, json};

use super::{Installation, create, name_of, run, try_exec};

#[tokio::test(flavor = "multi_thread")]
async fn a_box_is_one_restricted_pod_at_a_time_and_only_its_own_installation_touches_it() {
    if !needs_cluster() {
        return;
    }
    let (mut ours, model) = (Installation::plan().start().await, ScriptedModel::start().await);
    ours.add_volume(0);
    let member = ours.operator();
    member.add_model(&model, Wire::OpenAi).await;
    member.set_agent(json!({ "memory_mib": 64, "cpus": 1.5 })).await;
    assert_eq!(member.chat("run: echo kept | tee note").await.answer().trim_end(), "The tool said: kept");

    the_pod_is_as_narrow_as_promised(&ours).await;
    a_new_pod_waits_for_the_old_one_to_be_gone(&ours).await;
    a_box_that_runs_out_of_memory_says_so(&ours).await;
    a_successor_keeps_the_idle_time_and_clears_away_only_its_own(&mut ours).await;
    assert_eq!(ours.operator().sh("cat note").await, "kept");
}

async fn the_pod_is_as_narrow_as_promised(ours: &Installation) {
    let pod = ours.list("pods").remove(0);
    let (spec, guest) = (&pod["spec"], &pod["spec"]["containers"][0]);
    assert_eq!(pod["metadata"]["labels"]["rowhouse.dev/role"], "box");
    assert_eq!(
        (&spec["automountServiceAccountToken"], &spec["enableServiceLinks"]),
        (&json!(false), &json!(false))
    );
    let resources = json!({ "limits": { "cpu": "1500m", "memory": "64Mi" }, "requests": { "cpu": "15m", "memory": "1Mi" } });
    assert_eq!(guest["resources"], resources);
    let sizes =
        spec["volumes"].as_array().unwrap().iter().filter_map(|it| it["emptyDir"]["sizeLimit"].as_str());
    assert_eq!(sizes.collect::<Vec<_>>(), ["32Mi", "16Mi", "1Gi"]);
    assert_eq!(guest["env"][0]["value"], Value::Null, "the token is not for those who may read pods");
    assert_eq!(ours.list("secrets")[0]["metadata"]["ownerReferences"][0]["uid"], pod["metadata"]["uid"]);

    // The namespace does refuse a pod that is not restricted.
    let mut lax = std::process::Command::new("kubectl");
    let lax =
        lax.args(["-n", &ours.name, "run", "lax", "--image=none", "--dry-run=server"]).output().unwrap();
    assert!(String::from_utf8_lossy(&lax.stderr).contains("violates PodSecurity"), "{lax:?}");

    let member = ours.operator();
    let inside = "id; hostname; grep -E 'CapBnd|NoNewPrivs|Seccomp:' /proc/self/status; env | grep -c ROWHOUSE; \
                  for at in /x /.rowhouse/x /tmp/x /var/tmp/y /dev/shm/x; do touch $at && echo $at; done; \
                  ls /run/secrets /var/run/secrets; true";
    let seen = "uid=1000(agent) gid=1000(agent) groups=1000(agent)\nassistant\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1\nSeccomp:\t2\n0\n/tmp/x\n/var/tmp/y\n/dev/shm/x";
    assert_eq!(member.sh(inside).await, seen);
    let last_words = guest["terminationMessagePath"].as_str().unwrap();
    let on_the_node =
        format!("grep -c {last_words} /proc/mounts; chmod 700 $(dirname {last_words}); echo x >{last_words}");
    let written = member.exec(&["sh", "-c", &on_the_node]).await;
    assert!(written.stdout == "1\n" && written.stderr.contains("Permission denied"), "{written:?}");
    let trust = std::fs::read_to_string(ours.services.credentials("orchestrator").join("trust.pem")).unwrap();
    assert_eq!(member.sh("cat $SSL_CERT_FILE /etc/ssl/cert.pem").await, trust.repeat(2).trim_end());
}

/// A finalizer keeps the old pod's name taken, as a node that does not answer would.
async fn a_new_pod_waits_for_the_old_one_to_be_gone(ours: &Installation) {
    let (member, old) = (ours.operator(), ours.list("pods").remove(0));
    let finalize = |list: Value| {
        let patch = json!({ "metadata": { "finalizers": list } });
        ours.kubectl(&format!("patch pod {} --type merge -p {patch}", name_of(&old)))
    };
    finalize(json!(["example.org/held"]));
    ours.kubectl(&format!("delete pod {} --wait=false", name_of(&old)));
    ours.logged("deleted, but not by Rowhouse").await;

    let release = async {
        ours.logged("has not gone yet").await;
        let pods = ours.list("pods");
        assert!(pods.len() == 1 && pods[0]["metadata"]["uid"] == old["metadata"]["uid"], "{pods:#?}");
        finalize(json!([]));
    };
    assert_eq!(tokio::join!(member.sh("cat note; ls /tmp"), release).0, "kept");
    ours.left("secrets", 1).await;
}

async fn a_box_that_runs_out_of_memory_says_so(ours: &Installation) {
    let member = ours.operator();
    let limit = "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; true";
    assert_eq!(member.sh(limit).await, (64 << 20).to_string());
    // No process is as large as the guest, which the box itself offers to the kernel.
    let fill = "echo 1000 >/proc/1/oom_score_adj; head -c 30m /dev/zero >/tmp/a; head -c 15m /dev/zero >/dev/shm/a; \
                for i in $(seq 400); do sleep 50 & done; wait";
    let told = try_exec(&member, fill).await;
    assert!(told.body.to_string().contains("ran out of memory (64 MiB)"), "{told:?}");
    ours.logged("OOMKilled").await;
    ours.left("pods", 0).await;
}

async fn a_successor_keeps_the_idle_time_and_clears_away_only_its_own(ours: &mut Installation) {
    let member = ours.operator();
    member.sh("touch /tmp/same-run").await;
    ours.services.orchestrator.stop();
    for (name, installation) in [("stray", ours.name.as_str()), ("neighbour", "another")] {
        create(unscheduled_pod(&ours.name, name, installation));
    }
    ours.services.orchestrator.start().await;
    run("kubectl", &format!("-n {} wait --for delete pod/stray --timeout 60s", ours.name));
    member.sh("rm /tmp/same-run").await;

    member.set_agent(json!({ "idle_seconds": 8 })).await;
    let stored = r"get pods -o jsonpath={..annotations.rowhouse\.dev/idle-seconds}";
    eventually("the idle time is stored", async || (ours.kubectl(stored) == "8").then_some(())).await;
    // With no edge, nothing can tell the successor.
    ours.services.orchestrator.kill();
    ours.services.edges[0].kill();
    ours.services.orchestrator.start().await;
    ours.left("pods", 1).await;
    assert_eq!(name_of(&ours.list("pods")[0]), "neighbour");
    assert_eq!(ours.list("persistentvolumeclaims").len(), 1);
    ours.services.edges[0].start().await;
}

fn unscheduled_pod(namespace: &str, name: &str, installation: &str) -> Value {
    let run = rowhouse_contract::ids::RunId::random();
    let labels = json!({ "rowhouse.dev/installation": installation, "rowhouse.dev/run": run });
    let restricted = json!({
        "runAsNonRoot": true,
        "allowPrivilegeEscalation": false,
        "capabilities": { "drop": ["ALL"] },
        "seccompProfile": { "type": "RuntimeDefault" },
    });
    let container =
        json!({ "name": "main", "image": images::busybox().name(), "securityContext": restricted });
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "namespace": namespace, "name": name, "labels": labels },
        "spec": { "schedulerName": "nobody", "containers": [container] },
    })
}
