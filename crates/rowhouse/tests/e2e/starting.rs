//! `up` and `doctor`, as an operator meets them.

use std::fs;
use std::process::{Command, Output};

use rowhouse_testkit::{ScriptedModel, Stack, Wire, needs, needs_program, processes};
use serde_json::{Value, json};

use crate::limits::{cgroup_of, guests};

fn failure(mut command: Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert_eq!((status.code(), stdout.len()), (Some(1), 0));
    String::from_utf8(stderr).unwrap()
}

/// `.cargo/config.toml` asks the linker for what rustc would ask by itself.
#[test]
fn the_binary_loads_anywhere_and_its_tables_of_addresses_are_read_only() {
    let readelf =
        Command::new("readelf").args(["--segments", "--dynamic"]).arg(rowhouse_testkit::binary()).output();
    let shown = String::from_utf8(readelf.unwrap().stdout).unwrap();
    for mark in ["PIE", "GNU_RELRO", "BIND_NOW"] {
        assert!(shown.split_whitespace().any(|word| word == mark), "{mark} is not in: {shown}");
    }
}

#[tokio::test]
async fn the_main_job_works_for_root_and_for_an_ordinary_user_from_a_private_deep_folder() {
    let model = ScriptedModel::start().await;
    for plan in [Stack::plan().private_binary(), Stack::plan().unprivileged()] {
        let stack = plan.data("a rather deep folder/".repeat(20)).start().await;
        let exec =
            stack.command().args(["exec", "--", "sh", "-c", "echo 42 > answer; pwd"]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&exec.stdout), "/home/agent\n", "{exec:?}");
        stack.add_model(&model, Wire::Anthropic).await;
        assert!(stack.operator().chat("run: cat answer").await.answer().contains("42"));
    }
}

#[tokio::test]
async fn the_set_up_link_works_once_and_is_printed_until_it_is_used() {
    let mut stack = Stack::start().await;
    let accept = async |stack: &Stack, link: &str| {
        let body = json!({ "token": link.split_once("/join#").unwrap().1, "password": "correct horse" });
        stack.nobody().post("/api/v1/invites/accept", body).await
    };
    let unused = stack.link().to_owned();
    stack.restart().await;
    assert_eq!(accept(&stack, &unused).await.status, 404);
    assert_eq!(accept(&stack, stack.link()).await.ok()["operator"], true);
    assert_eq!(accept(&stack, stack.link()).await.status, 404);

    stack.restart().await;
    assert_eq!(stack.link(), format!("{}/", stack.url()));
}

#[tokio::test]
async fn sigterm_stops_every_process_and_leaves_only_what_is_stored() {
    let mut stack = Stack::start().await;
    let bob = stack.add_member("bob").await;
    bob.sh("echo kept > note; sleep 600 >/dev/null 2>&1 &").await;
    let all = processes::descendants(stack.pid());
    let cgroups = ["memory", "cpu", "pids"].map(|controller| cgroup_of(guests(&stack)[0], controller));

    assert!(stack.stop().success());
    rowhouse_testkit::eventually("all have ended", async || {
        (!all.iter().copied().any(processes::is_alive)).then_some(())
    })
    .await;
    for cgroup in cgroups.iter().filter(|cgroup| cgroup.to_string_lossy().contains("/box_")) {
        assert!(!cgroup.parent().unwrap().exists(), "{cgroup:?}");
    }
    assert!(!fs::read_to_string("/proc/self/mountinfo").unwrap().contains(stack.data().to_str().unwrap()));
    let mut exec = stack.command();
    exec.args(["exec", "--", "true"]);
    assert!(String::from_utf8_lossy(&exec.output().unwrap().stderr).contains("rowhouse up"));

    stack.restart().await;
    assert_eq!(bob.on(&stack).sh("cat note").await, "kept");
}

#[tokio::test]
async fn a_second_up_a_taken_port_and_a_bad_setting_each_get_cause_and_remedy() {
    let stack = Stack::start().await;
    let run = stack.operator().sh(crate::lifecycle::RUN_NAME).await;
    let second = failure(stack.as_planned().up_command());
    assert!(second.contains("already running") && second.contains(stack.url()), "{second}");

    let on_the_same_port = Stack::plan().args(["--listen", &stack.url()["http://".len()..]]);
    let port_taken = failure(on_the_same_port.up_command());
    assert!(port_taken.contains("in use") && port_taken.contains("--listen"), "{port_taken}");

    fs::write(stack.data().join("rowhouse.toml"), "max_boxs = 3\n").unwrap();
    let bad_key = failure(stack.as_planned().up_command());
    assert!(
        bad_key.contains("rowhouse.toml")
            && bad_key.contains("`max_boxs`")
            && bad_key.contains("`max_boxes`"),
        "{bad_key}"
    );

    assert!(stack.command().arg("whoami").output().unwrap().status.success());
    assert_eq!(stack.operator().sh(crate::lifecycle::RUN_NAME).await, run);
}

#[tokio::test]
async fn a_damaged_master_key_stops_the_start_and_is_not_replaced() {
    let mut stack = Stack::start().await;
    stack.stop();
    let key = stack.data().join("broker/master.key");
    fs::write(&key, "half").unwrap();
    let message = failure(stack.as_planned().up_command());
    assert!(message.contains("master.key") && message.contains("The broker did not start"), "{message}");
    assert_eq!(fs::read(key).unwrap(), b"half");
}

#[tokio::test]
async fn without_user_namespaces_nothing_starts_and_the_fix_is_named() {
    if !needs_program("unshare") {
        return;
    }
    let plan = Stack::plan();
    // The setting is this new namespace's own, so the machine's stays as it is.
    let restricted = |arguments: &[&str]| {
        let mut command = Command::new("unshare");
        command.args(["--user", "--map-user=1000", "--map-group=1000", "--keep-caps", "sh", "-c"]);
        command.args([r#"echo 0 > /proc/sys/user/max_user_namespaces && exec "$@""#, "sh"]);
        command.arg(rowhouse_testkit::binary()).args(arguments).arg("--data").arg(plan.data_path());
        command
    };
    let up = failure(restricted(&["up", "--listen", "127.0.0.1:0"]));
    assert!(up.contains("make a user namespace") && up.contains("sysctl user.max_user_namespaces"), "{up}");

    let doctor = restricted(&["doctor"]).output().unwrap();
    let report = String::from_utf8_lossy(&doctor.stdout);
    assert!(
        !doctor.status.success() && report.starts_with("FAILED") && report.contains("sysctl user."),
        "{doctor:?}"
    );
}

#[tokio::test]
async fn doctor_reports_what_up_then_enforces_and_what_a_box_sees() {
    if !needs("root, to compare root with an ordinary user", processes::is_root()) {
        return;
    }
    for (plan, has_cgroups) in [(Stack::plan(), true), (Stack::plan().unprivileged(), false)] {
        let doctor = plan.bare_command().args(["doctor", "--json"]).output().unwrap();
        assert!(doctor.status.success(), "{doctor:?}");
        let report: Value = serde_json::from_slice(&doctor.stdout).unwrap();
        let state = |name| {
            &report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()["state"]
        };
        assert_eq!(state("isolation"), "enforced");
        assert_eq!(state("the memory limit"), if has_cgroups { "enforced" } else { "not_enforced" });

        let stack = plan.start().await;
        let tools: Vec<&str> =
            report["tools"].as_array().unwrap().iter().map(|tool| tool.as_str().unwrap()).collect();
        assert!(tools.contains(&"bash"));
        stack
            .operator()
            .sh(&format!("for tool in {}; do command -v $tool || exit 1; done", tools.join(" ")))
            .await;
        assert_eq!(
            cgroup_of(guests(&stack)[0], "memory") != cgroup_of(std::process::id(), "memory"),
            has_cgroups
        );
        assert_eq!(stack.log().contains("the memory limit is not enforced"), !has_cgroups);
    }
}
