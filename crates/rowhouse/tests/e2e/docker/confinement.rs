//! What a container is given, whatever its image asks for.

use std::os::unix::fs::{MetadataExt, symlink};

use rowhouse_testkit::images::Recipe;
use rowhouse_testkit::{Stack, docker, eventually, needs_docker};
use serde_json::{Value, json};

use super::{beside_up, output, try_exec};

#[tokio::test]
async fn the_engine_confines_a_box_whatever_its_image_asks_for() {
    if !needs_docker() {
        return;
    }
    let image = Recipe::busybox()
        .with_tmp()
        .set("User", json!("root"))
        .set("Entrypoint", json!(["/bin/false"]))
        .set("Volumes", json!({ "/cache": {} }))
        .set("Healthcheck", json!({ "Test": ["CMD", "false"] }))
        .set("Env", json!(["PATH=/bin", "FLAVOUR=plain", "HOME=/root"]))
        .build("localhost/demanding:test");
    let stack = Stack::plan().docker().args(["--image", image.load()]).start().await;
    stack.set_agent(json!({ "memory_mib": 128, "cpus": 64, "max_processes": 50 })).await;
    let me = stack.operator();
    let facts =
        me.sh("echo $(whoami) $(pwd) $FLAVOUR $(hostname -i) $(ls /sys/class/net) $(ulimit -Hc)").await;
    assert_eq!(facts, "agent /home/agent plain 127.0.1.1 lo 0");
    let bundle = std::fs::read_to_string(stack.data().join("run/trust.pem")).unwrap();
    assert_eq!(me.sh("tail -n 5 $SSL_CERT_FILE").await.lines().next(), bundle.lines().rev().nth(4));

    let [name] = stack.containers().try_into().unwrap();
    assert!(name.starts_with("rowhouse-assistant-"), "{name}");
    let container: Value = serde_json::from_str(&docker(&["inspect", "--format={{json .}}", &name])).unwrap();
    let listed = &me.get("/api/v1/boxes").await.ok()["items"][0];
    assert_eq!(container["Config"]["Labels"]["rowhouse.dev/box"], listed["id"]);
    assert_eq!(container["Config"]["User"], "65530:65530");
    assert_eq!(container["State"]["Health"], Value::Null);
    let expected = json!({
        "NetworkMode": "none", "Privileged": false, "CapDrop": ["ALL"], "CapAdd": null, "ReadonlyRootfs": true,
        "SecurityOpt": ["no-new-privileges"], "Memory": 128 << 20, "MemorySwap": 128 << 20, "ShmSize": 32 << 20,
        "CpuQuota": 6_400_000, "PidsLimit": 50,
        "LogConfig": { "Type": "json-file", "Config": { "max-size": "64k", "max-file": "1" } },
    });
    for (setting, value) in expected.as_object().unwrap() {
        assert_eq!(&container["HostConfig"][setting], value, "{setting}");
    }
    let mounts = container["Mounts"].as_array().unwrap();
    let mut writable: Vec<_> =
        mounts.iter().filter(|it| it["RW"] == true).map(|it| it["Destination"].as_str()).collect();
    writable.sort();
    assert_eq!(writable, ["/.rowhouse/in", "/cache", "/home/agent"].map(Some));

    me.stop_box().await;
    assert!(stack.containers().is_empty());
    let volume = mounts.iter().find_map(|mount| mount["Name"].as_str()).unwrap();
    assert!(!docker(&["volume", "ls", "-q"]).contains(volume));

    let report = output(beside_up(&stack, &["doctor", "--json"])).await;
    let report: Value = serde_json::from_slice(&report.stdout).unwrap();
    let guards = ["isolation", "seccomp", "the memory limit", "the CPU limit", "the process limit"];
    for (name, state) in guards.map(|name| (name, "enforced")).into_iter().chain([("hibernation", "works")]) {
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name);
        assert_eq!(check.unwrap_or(&report)["state"], state, "{report:#}");
    }
}

#[tokio::test]
async fn what_is_left_in_the_link_folders_leads_nowhere() {
    if !needs_docker() {
        return;
    }
    // As a member of the group `docker` would run it.
    let socket = std::env::var("DOCKER_HOST").unwrap().replace("unix://", "");
    let group = std::fs::metadata(socket).unwrap().gid();
    let plan = Stack::plan().docker().unprivileged();
    let mut up = plan.up_command();
    std::os::unix::process::CommandExt::gid(&mut up, group);
    let stack = plan.start_with(up).await;
    let (me, ada) = (stack.operator(), stack.add_member("ada").await);
    ada.sh("echo kept > note").await;
    let id = ada.get("/api/v1/boxes").await.ok()["items"][0]["id"].as_str().unwrap().to_owned();

    // The first is the path that the orchestrator has for Ada's home, and the second the edge's for her guest.
    me.sh(&format!(
        "cd /.rowhouse/in; mkdir -p a/b; ln -s /data/homes/{id} a/b/home; ln -sf /sockets/in/{id}/guest.sock .; chmod 0 a/b a"
    ))
    .await;
    let large = json!({ "command": ["cat", "note"], "stdin": " ".repeat(8 << 10) });
    me.post("/api/v1/agents/assistant/exec", large).await.problem(502);
    me.stop_box().await;
    let entries = |folder: &str| std::fs::read_dir(stack.data().join(folder)).unwrap().count();
    eventually("its folder is deleted", async || {
        (entries("run/in") + entries("run/in/trash") == 2).then_some(())
    })
    .await;
    try_exec(&me).await.ok();

    // The broker could leave this, for the engine to mount.
    ada.stop_box().await;
    symlink(stack.data().join("edge"), stack.data().join("run/out").join(&id)).unwrap();
    assert_eq!(ada.sh("cat note; test ! -e /run/rowhouse/box-signing.key").await, "kept");

    // If it swaps the folder just before that is mounted, the container lacks its working directory.
    let filter = format!("label=rowhouse.dev/box={id}");
    let container = docker(&["ps", "-q", "--filter", &filter]);
    let folder = docker(&["inspect", "--format={{.Config.WorkingDir}}", &container]);
    let starts_with = |source: std::path::PathBuf| {
        let (mount, image) =
            (format!("{}:/run/rowhouse:ro", source.display()), rowhouse_testkit::images::busybox());
        let run = ["run", "--rm", "--network=none", "-v", &mount, "-w", &folder, image.name(), "true"];
        std::process::Command::new("docker").args(run).output().unwrap().status.success()
    };
    assert!(starts_with(stack.data().join("run/out").join(&id)));
    assert!(!starts_with(stack.data().join("edge")));
}
