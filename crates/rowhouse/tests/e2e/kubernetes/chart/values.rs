//! What the chart makes of its values. Nothing is installed.

use std::process::Command;

use rowhouse_testkit::{Cluster, needs_cluster};

const REQUIRED: [&str; 8] = [
    "publicUrl=https://agents.example.org",
    "image=registry.example.org/rowhouse:1",
    "boxes.image=registry.example.org/box:1",
    "database.secret=database",
    "database.peers[0].ipBlock.cidr=10.0.5.0/24",
    "objects.url=s3://rowhouse/prod",
    "objects.secret=objects",
    "objects.peers[0].ipBlock.cidr=10.0.6.0/24",
];

/// Its output if it succeeds, and its complaint if not.
fn helm(arguments: &[&str], values: &[&str]) -> Result<String, String> {
    let mut helm = Command::new("helm");
    helm.args(arguments).arg(Cluster::chart()).args(values.iter().map(|value| format!("--set={value}")));
    let output = helm.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(text) } else { Err(text) }
}

fn render(further: &[&str]) -> Result<String, String> {
    helm(&["template", "rowhouse", "--namespace=home"], &[&REQUIRED, further].concat())
}

#[test]
fn the_chart_passes_its_linter_and_names_each_value_that_is_missing_or_wrong() {
    if !needs_cluster() {
        return;
    }
    helm(&["lint", "--strict"], &REQUIRED).unwrap();
    let version = format!("appVersion: {}\n", env!("CARGO_PKG_VERSION"));
    assert!(helm(&["show", "chart"], &[]).unwrap().contains(&version));

    let complaint = helm(&["template", "rowhouse"], &[]).unwrap_err();
    for value in REQUIRED {
        let name = value.split(['=', '[']).next().unwrap();
        assert!(complaint.contains(&format!("Set {name} to ")), "{name}: {complaint}");
    }
    for (value, named) in [
        ("publicUrl=https://example.org/rowhouse", "with no path"),
        ("boxes.namespace=home", "another namespace"),
        ("edge.replica=3", "replica"),
        ("orchestrator.replicas=2", "replicas"),
        ("watcher.otlp.endpoint=http://collector:4318", "Set watcher.otlp.peers"),
        ("boxes.homeSize=much", "homeSize"),
    ] {
        let complaint = render(&[value]).unwrap_err();
        assert!(complaint.contains(named), "{value}: {complaint}");
    }
}

#[test]
fn the_watchers_port_and_trusted_proxies_are_there_only_when_asked_for() {
    if !needs_cluster() {
        return;
    }
    let asked =
        ["watcher.scrapers[0].podSelector.matchLabels.app=prometheus", "trustedProxies={10.1.0.0/16,::1}"];
    let (plain, full) = (render(&[]).unwrap(), render(&asked).unwrap());
    for part in ["0.0.0.0:7426", "port: 7426", "ROWHOUSE_TRUSTED_PROXIES, value: \"10.1.0.0/16,::1\""] {
        assert!(full.contains(part) && !plain.contains(part), "{part}");
    }
}

#[test]
fn edges_may_ask_dns_only_if_their_storage_is_named_by_host() {
    if !needs_cluster() {
        return;
    }
    let has_dns = |database: bool, endpoint: &str| {
        let values = [format!("database.namedByHost={database}"), format!("objects.endpoint={endpoint}")];
        let policies = ["template", "rowhouse", "--show-only=templates/network-policies.yaml"];
        let values = [&REQUIRED[..], &[values[0].as_str(), values[1].as_str()]].concat();
        helm(&policies, &values).unwrap().contains("port: 53,")
    };
    assert!(!has_dns(false, "https://10.0.6.1:9000"));
    assert!(has_dns(true, "https://10.0.6.1:9000"));
    assert!(has_dns(false, "https://10.s3.example.org") && has_dns(false, ""));
}
