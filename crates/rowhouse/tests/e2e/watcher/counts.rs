//! The figures are those of what really happened, and hold no word of it.

use rowhouse_contract::metrics;
use rowhouse_testkit::{Reply, Stack, Wire, eventually, needs, needs_program, processes};
use serde_json::json;

use super::measuring::box_id;
use super::{Metrics, start};
use crate::backups::take_recovery_key;

#[tokio::test]
async fn turns_tools_tokens_and_cost_are_counted_without_a_word_of_content() {
    let (stack, model) = start(Stack::plan()).await;
    let (operator, ada) = (stack.operator(), stack.add_member("lovelace").await);
    operator.put("/api/v1/models/scripted/price", json!({"input_price": 2, "output_price": 8})).await.ok();
    let named = Reply::tool("shell", json!({ "command": "echo whisper" }));
    let named = named.and_tool("whisper__tool", json!({}));
    model.push((0..20).fold(named, |reply, number| reply.and_tool(&format!("whisper{number}"), json!({}))));
    model.push(Reply::text("whisper back"));
    let turn = ada.chat("whisper").await;
    assert_eq!(turn.answer(), "whisper back");
    model.push(Reply::error(400, "invalid_request_error", "whisper refused"));
    assert_eq!(ada.chat("whisper again").await.end()["outcome"], "failed");

    Metrics::once(|| stack.command(), "model_calls_total model=scripted", 2.0).await;
    let seen = Metrics::once(|| stack.command(), "turns_total", 2.0).await;
    let usage = operator.get("/api/v1/usage?all=true").await.ok()["items"][0].take();
    let (input, output) = (usage["input_tokens"].as_f64().unwrap(), usage["output_tokens"].as_f64().unwrap());
    seen.assert(&[
        ("turns_total outcome=completed", 1.0),
        ("turns_total outcome=failed", 1.0),
        ("turns_running", 0.0),
        ("turn_duration_seconds_count", 2.0),
        ("tool_calls_total tool=shell", 1.0),
        ("tool_calls_total tool=connector", 1.0),
        ("tool_calls_total tool=other", 20.0),
        ("tool_errors_total", 21.0),
        ("provider_calls_total outcome=answered", 2.0),
        ("provider_calls_total outcome=refused", 1.0),
        ("model_input_tokens_total model=scripted", input),
        ("model_output_tokens_total model=scripted", output),
        ("box_starts_total outcome=started", 1.0),
        ("box_start_duration_seconds_count", 1.0),
    ]);
    let cost = seen.sum("model_cost_dollars_total").unwrap();
    assert!(cost > 0.0 && (cost - (2.0 * input + 8.0 * output) / 1e6).abs() < 1e-8, "{cost}");
    for private in ["whisper", "lovelace", &turn.conversation] {
        assert!(!seen.0.contains(private), "{private} in\n{}", seen.0);
    }
}

#[tokio::test]
async fn refusals_and_backups_are_counted() {
    if !needs_program("curl") {
        return;
    }
    let (stack, model) = start(Stack::plan()).await;
    let (operator, ada) = (stack.operator(), stack.add_member("ada").await);
    let before = Metrics::once(|| stack.command(), "database_up", 1.0).await;
    before.assert(&[("refusals_total", 0.0), ("backup_success_time_seconds", 0.0)]);

    // The model's server is on loopback, which has not been opened to boxes.
    ada.sh(&format!("curl -s --noproxy '' --proxy 127.0.0.1:3128 {}", model.url(Wire::OpenAi))).await;
    let ungranted = r#"curl -s --noproxy '*' --json '{"model": "x", "messages": []}'"#;
    ada.sh(&format!("{ungranted} 127.0.0.1:3128/gateway/v1/chat/completions")).await;
    let budget = json!({"scope": "org", "period": "day", "unit": "tokens", "limit": 0});
    operator.put("/api/v1/budgets", budget).await.ok();
    assert_eq!(ada.chat("hello").await.end()["outcome"], "failed");
    Metrics::once(|| stack.command(), "refusals_total kind=egress", 1.0).await;
    let seen = Metrics::once(|| stack.command(), "refusals_total kind=budget", 1.0).await;
    seen.assert(&[("refusals_total kind=gateway", 1.0), ("refusals_total", 3.0)]);

    take_recovery_key(&stack).await;
    operator.put("/api/v1/backups/schedule", json!({"every_hours": 2, "at": "03:00", "keep": 1})).await.ok();
    let ended = eventually("a backup has been made", async || {
        operator.get("/api/v1/backups/status").await.ok()["succeeded_at"].as_str()?.parse().ok()
    });
    let ended: jiff::Timestamp = ended.await;
    let ended = ended.as_millisecond() as f64 / 1000.0;
    let after = Metrics::once(|| stack.command(), "backup_success_time_seconds", ended).await;
    after.assert(&[("backup_interval_seconds", 7200.0), ("backup_failing", 0.0)]);

    // A file stands where the folder for backups was.
    let folder = stack.data().join("edge/backups");
    std::fs::remove_dir_all(&folder).and_then(|()| std::fs::write(&folder, "")).unwrap();
    operator.post("/api/v1/backups", json!({})).await;
    Metrics::once(|| stack.command(), "backup_failing", 1.0).await;
}

#[tokio::test]
async fn the_machine_each_process_and_each_box_are_measured_for_as_long_as_they_live() {
    let stack = Stack::plan().unprivileged().start().await;
    let seen = Metrics::once(|| stack.command(), "up", 3.0).await;
    for name in ["edge", "orchestrator", "broker", "watcher"] {
        let resident = processes::status(stack.service(name).unwrap(), "VmRSS").unwrap();
        let resident = resident.trim_end_matches(" kB").parse::<f64>().unwrap() * 1024.0;
        let told = seen.sum(&format!("process_memory_bytes process={name}")).unwrap();
        assert!((0.5..2.0).contains(&(told / resident)), "the {name} has {resident} and tells of {told}");
        assert!(seen.sum(&format!("process_cpu_seconds_total process={name}")).is_some(), "{name}");
    }
    let disk = rustix::fs::statvfs(stack.data()).unwrap();
    seen.assert(&[("disk_size_bytes process=edge", (disk.f_blocks * disk.f_frsize) as f64), ("boxes", 0.0)]);
    assert!(seen.sum("host_memory_bytes") > seen.sum("host_memory_available_bytes"));
    assert!(seen.sum("host_cpus") >= Some(1.0) && seen.sum("host_cpu_seconds_total mode=idle") > Some(0.0));

    // Only root is sure of cgroups.
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    ada.sh("head -c 2097152 /dev/urandom > file").await;
    let id = box_id(&ada).await;
    let seen = eventually("the home has been measured", async || {
        let seen = Metrics::once(|| stack.command(), &format!("box_up box={id}"), 1.0).await;
        (seen.sum("box_disk_bytes") >= Some(2_097_152.0)).then_some(seen)
    });
    let seen = seen.await;
    if needs("cgroups that it may divide", !stack.log().contains("limit is not enforced")) {
        assert!(seen.sum("box_cpu_seconds_total") > Some(0.0) && seen.sum("box_memory_bytes") > Some(0.0));
    }
    ada.stop_box().await;
    let seen = Metrics::once(|| stack.command(), "boxes", 0.0).await;
    assert!(!seen.0.contains(&id) && seen.sum("box_deaths_total") == Some(0.0), "{}", seen.0);

    // The server does not miss it, and what was counted is not lost with it.
    processes::kill(stack.service("watcher").unwrap());
    ada.sh("true").await;
    Metrics::once(|| stack.command(), "box_starts_total outcome=started", 2.0).await;

    let is_guest = |&pid: &u32| processes::status(pid, "NSpid").is_some_and(|ids| ids.ends_with("\t1"));
    processes::kill(processes::descendants(stack.pid()).into_iter().find(is_guest).unwrap());
    Metrics::once(|| stack.command(), "box_deaths_total", 1.0).await;
}

#[test]
fn the_manual_lists_every_metric() {
    let manual = include_str!("../../../../../docs/monitoring.md");
    for metric in metrics::ALL {
        assert!(manual.contains(&format!("`{}`", &metric.name["rowhouse_".len()..])), "{}", metric.name);
    }
}
