//! Other people's programs, unchanged: Prometheus, and an OpenTelemetry collector.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};

use axum::http::{HeaderMap, StatusCode};
use reqwest::Method;
use rowhouse_contract::metrics;
use rowhouse_testkit::{Client, PLANTED, Stack, eventually, needs};
use serde_json::Value;
use tokio::process::{Child, Command};

use super::{Metrics, start};

fn shipped(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/monitoring").join(name))
        .unwrap()
}

/// Neither program can be told to pick a port and say which. No other test uses this address.
fn free_address() -> SocketAddr {
    TcpListener::bind("127.9.0.1:0").unwrap().local_addr().unwrap()
}

fn spawn(command: &mut Command, log: &Path) -> Child {
    let log = File::create(log).unwrap();
    command.env_clear().stdout(log.try_clone().unwrap()).stderr(log).kill_on_drop(true).spawn().unwrap()
}

/// What Prometheus' API gives, once it does.
async fn ask(prometheus: &Client, path: &str, query: &[(&str, &str)]) -> Value {
    let request = || prometheus.request(Method::GET, &format!("/api/v1/{path}")).query(query).send();
    let ready = async || request().await.ok().filter(|reply| reply.status() != 503);
    let mut reply: Value = eventually("Prometheus answers", ready).await.json().await.unwrap();
    assert_eq!(reply["status"], "success", "{query:?}: {reply}");
    reply["data"].take()
}

async fn query(prometheus: &Client, expression: &str) -> Vec<Value> {
    serde_json::from_value(ask(prometheus, "query", &[("query", expression)]).await["result"].take()).unwrap()
}

#[tokio::test]
async fn prometheus_scrapes_the_watcher_and_takes_the_alert_rules_and_the_dashboards_queries() {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("prometheus/bin/prometheus");
    if !needs("Prometheus, as `cargo xtask test` fetches it", program.exists()) {
        return;
    }
    let token = format!("{PLANTED}-for-prometheus");
    let plan = Stack::plan().args(["--metrics-listen", "127.0.0.1:0"]).env("ROWHOUSE_METRICS_TOKEN", &token);
    let (stack, _model) = start(plan).await;
    stack.add_member("ada").await.chat("run: true").await;
    let log = stack.log();
    let target = log.split_once("metrics are at http://").unwrap().1.split_once('/').unwrap().0;
    for (token, path, status) in
        [(None, "/metrics", 401), (Some("other"), "/metrics", 401), (Some(&*token), "/", 404)]
    {
        let reply = Client::new(&format!("http://{target}"), token).request(Method::GET, path).send().await;
        assert_eq!(reply.unwrap().status(), status);
    }

    let (folder, rules) = (stack.scratch(), shipped("alerts.yaml"));
    let settings = shipped("prometheus.yaml").replace("127.0.0.1:7426", target).replace("15s", "1s");
    let settings =
        format!("{settings}    authorization: {{ credentials: {token} }}\n    scrape_timeout: 1s\n");
    fs::write(folder.join("prometheus.yaml"), settings).unwrap();
    fs::write(folder.join("alerts.yaml"), &rules).unwrap();
    let address = free_address();
    let mut command = Command::new(program);
    command
        .current_dir(folder)
        .arg("--config.file=prometheus.yaml")
        .arg(format!("--web.listen-address={address}"));
    let _running = spawn(&mut command, &folder.join("prometheus.log"));
    let prometheus = Client::new(&format!("http://{address}"), None);

    let scraped =
        r#"count_over_time(rowhouse_turns_total{outcome="completed"}[1m]) > 1 and rowhouse_turns_total == 1"#;
    eventually("the turn is scraped twice", async || query(&prometheus, scraped).await.pop()).await;

    // Each query parses, and finds something unless it needs a backup.
    let dashboard: Value = serde_json::from_str(&shipped("dashboard.json")).unwrap();
    let targets =
        dashboard["panels"].as_array().unwrap().iter().filter_map(|panel| panel["targets"].as_array());
    let has_cgroups = !log.contains("limit is not enforced");
    for target in targets.flatten() {
        let expression =
            target["expr"].as_str().unwrap().replace("$__rate_interval", "1m").replace("$__range", "1h");
        let may_be_empty = expression.contains("backup") || expression.contains("topk") && !has_cgroups;
        let found =
            async || (!query(&prometheus, &expression).await.is_empty() || may_be_empty).then_some(());
        eventually(&format!("{expression} finds something"), found).await;
    }

    let alerts = async || -> BTreeSet<String> {
        let found = query(&prometheus, "ALERTS").await;
        found.iter().map(|alert| alert["metric"]["alertname"].as_str().unwrap().to_owned()).collect()
    };
    assert!(!alerts().await.contains("RowhouseProcessDown"));
    fs::remove_file(stack.data().join("run/broker-watch/watch.sock")).unwrap();
    eventually("the silent broker is noticed", async || {
        let raised = alerts().await;
        (raised.contains("RowhouseProcessDown") && raised.contains("RowhouseNeverBackedUp")).then_some(())
    })
    .await;

    let loaded = ask(&prometheus, "rules", &[]).await["groups"][0]["rules"].take();
    let health: Vec<_> =
        loaded.as_array().unwrap().iter().map(|rule| rule["health"].as_str().unwrap()).collect();
    assert_eq!(health, vec!["ok"; rules.matches("- alert:").count()], "{loaded}");
    assert!(!loaded.to_string().contains("error expanding template"), "{loaded}");
}

/// Prometheus takes a rule about a metric that does not exist, which then never fires.
#[test]
fn the_rules_and_the_dashboard_name_only_metrics_that_exist() {
    let text = shipped("alerts.yaml") + &shipped("dashboard.json");
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let names: BTreeSet<_> = words.filter(|word| word.starts_with("rowhouse_")).collect();
    assert!(names.len() > 20);
    for name in names {
        assert!(metrics::ALL.iter().any(|metric| metric.name == name.trim_end_matches("_bucket")), "{name}");
    }
}

/// Rotel's collector, from the Python environment of the tests.
fn collector() -> Option<PathBuf> {
    let mut python = std::process::Command::new(std::env::var_os("ROWHOUSE_TEST_PYTHON")?);
    let folder =
        python.args(["-c", "import sysconfig; print(sysconfig.get_path('platlib'), end='')"]).output();
    let program = Path::new(&String::from_utf8(folder.ok()?.stdout).ok()?).join("rotel/rotel-agent");
    program.exists().then_some(program)
}

#[tokio::test]
async fn a_collector_that_starts_late_gets_all_that_was_counted_over_otlp() {
    let program = collector();
    if !needs(
        "a Python with `rotel` in $ROWHOUSE_TEST_PYTHON, as `cargo xtask test` gives it",
        program.is_some(),
    ) {
        return;
    }
    let address = free_address();
    let plan = Stack::plan().args(["--otlp-endpoint", &format!("http://{address}"), "--otlp-seconds", "1"]);
    let (stack, _model) = start(plan).await;
    stack.add_member("ada").await.chat("run: true").await;
    let logged = |text: &str| stack.log().matches(text).count();
    eventually("a push has failed", async || (logged("did not take the metrics") > 0).then_some(())).await;

    let (mut command, log) = (Command::new(program.unwrap()), stack.scratch().join("collector.log"));
    command.args(["start", "--exporter=blackhole", "--debug-log=metrics", "--debug-log-verbosity=detailed"]);
    command.arg(format!("--otlp-http-endpoint={address}")).arg("--otlp-grpc-endpoint=127.9.0.1:0");
    let _running = spawn(&mut command, &log);
    eventually("a push is taken", async || (logged("takes the metrics again") > 0).then_some(())).await;
    assert_eq!(logged("did not take the metrics"), 1);

    for (name, parts) in [
        (
            "rowhouse_tool_calls_total",
            &["IsMonotonic: true", "CUMULATIVE", "tool: Str(shell)", "Value: 1\n"][..],
        ),
        ("rowhouse_turn_duration_seconds", &["DataType: Histogram", "CUMULATIVE", "\nCount: 1\n"]),
        ("rowhouse_boxes_limit", &["DataType: Gauge", "process: Str(orchestrator)", "Value: 200\n"]),
    ] {
        let is_it = |metric: &str| metric.contains(name) && parts.iter().all(|part| metric.contains(part));
        let printed = async || fs::read_to_string(&log).unwrap().split("Metric #").any(is_it).then_some(());
        eventually(&format!("the collector has decoded {name} as {parts:?}"), printed).await;
    }
}

#[tokio::test]
async fn a_push_brings_its_headers_and_a_refusal_is_counted() {
    let key = format!("Bearer {PLANTED}==");
    let (expected, listener) = (key.clone(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let refuse = async move |headers: HeaderMap| match headers.get("authorization") {
        Some(sent) if sent == expected.as_str() => StatusCode::TOO_MANY_REQUESTS,
        _ => StatusCode::UNAUTHORIZED,
    };
    let endpoint = format!("http://localhost:{}/otlp", listener.local_addr().unwrap().port());
    let receiver = axum::Router::new().route("/otlp/v1/metrics", axum::routing::post(refuse));
    tokio::spawn(async { axum::serve(listener, receiver).await });

    let plan = Stack::plan().args(["--otlp-endpoint", &endpoint, "--otlp-seconds", "1"]);
    let stack = plan.env("ROWHOUSE_OTLP_HEADERS", format!("a=b,Authorization={key}")).start().await;
    eventually("the refusal is counted", async || {
        let seen = Metrics::once(|| stack.command(), "otlp_pushes_total outcome=accepted", 0.0).await;
        (seen.sum("otlp_pushes_total outcome=failed") > Some(0.0)).then_some(())
    })
    .await;
    assert!(stack.log().contains("it answered 429"));
}
