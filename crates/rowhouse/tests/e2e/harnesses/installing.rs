//! A preset's install, from a registry that the test serves. Its packages hold the puppet.

use std::path::PathBuf;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use rowhouse_testkit::World;

use super::*;
use crate::programs::{fetched, on_the_host, showing};

const REGISTRY: &str = "npm.example.com";
const HELLO: &str = r#"[["say", "Hello."]]"#;

/// Takes a name, a version and the name of its program.
const PUBLISH: &str = r#"publish() {
    mkdir -p "$(dirname "$1")"
    manifest="\"name\": \"$1\", \"version\": \"$2\", \"bin\": {\"$3\": \"puppet\"}"
    echo "{$manifest, \"scripts\": {\"postinstall\": \"touch ~/script-ran\"}}" > package/package.json
    tar -czf "$3.tgz" package
    dist="{\"tarball\": \"https://npm.example.com/$3.tgz\", \"shasum\": \"$(sha1sum "$3.tgz" | cut -c-40)\"}"
    echo "{\"name\": \"$1\", \"versions\": {\"$2\": {$manifest, \"hasInstallScript\": true, \"dist\": $dist}}}" > "$1"
}"#;

async fn file(State(root): State<PathBuf>, uri: Uri) -> Result<Vec<u8>, StatusCode> {
    std::fs::read(root.join(uri.path()[1..].replace("%2f", "/"))).map_err(|_| StatusCode::NOT_FOUND)
}

#[tokio::test]
async fn a_preset_is_installed_once_at_its_pinned_version_and_under_the_egress_rules() {
    let (Some(world), Some(node), true) = (World::enter(), fetched("node"), needs_program("python3")) else {
        return;
    };
    let files = tempfile::tempdir().unwrap();
    let registry = world.site(REGISTRY, Router::new().fallback(file).with_state(files.path().to_owned()));
    let (stack, model) = (showing(&world, &node).start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    stack.set_agent(json!({"harness": "pi"})).await;
    let ada = stack.add_member("ada").await;
    ada.sh(&format!("echo registry=https://{REGISTRY}/ > .npmrc")).await;

    ada.sh(
        r"mkdir -p .local/bin; printf '#!/bin/sh\necho v18.0.0' > .local/bin/node; chmod +x .local/bin/node",
    )
    .await;
    assert_fails(&ada.chat(HELLO).await, "needs Node 22.19 or later with npm, and the box has Node v18.0.0");
    ada.sh("rm .local/bin/node").await;

    let refused = ada.chat(HELLO).await;
    assert_fails(&refused, "npm was not let out");
    assert_fails(&refused, REGISTRY);
    assert!(registry.requests().is_empty());
    ada.post("/api/v1/egress/rules", json!({"effect": "allow", "host": REGISTRY})).await.ok();
    assert_fails(&ada.chat(HELLO).await, "404");

    let harnesses = ada.get("/api/v1/harnesses").await.ok();
    let pi = harnesses["items"].as_array().unwrap().iter().find(|harness| harness["name"] == "pi").unwrap();
    let pins =
        pi["packages"].as_array().unwrap().iter().map(|package| text(package).rsplit_once('@').unwrap());
    let publish = |((name, version), program)| format!("publish {name} {version} {program}");
    let script: Vec<_> = pins.zip(["pi-acp", "pi"]).map(publish).collect();
    std::fs::create_dir(files.path().join("package")).unwrap();
    std::fs::write(files.path().join("package/puppet"), PUPPET).unwrap();
    on_the_host(files.path(), &format!("{PUBLISH}\n{}", script.join("\n")));

    let (one, other) = tokio::join!(ada.chat(HELLO), ada.chat(HELLO));
    assert_eq!([one.answer(), other.answer()], ["Hello."; 2]);
    let told = notices(&one) + &notices(&other);
    assert!(told.contains("Installing Pi in your box") && told.contains("Pi is installed."), "{told}");
    let downloads = || registry.requests().iter().filter(|seen| seen.path == "/pi-acp.tgz").count();
    assert_eq!(downloads(), 1);
    assert_eq!(ada.sh("test ! -e script-ran && ls .rowhouse/harnesses/pi").await, "packages");

    ada.stop_box().await;
    assert!(!notices(&ada.chat(HELLO).await).contains("Installing"));
    ada.sh(
        r#"echo '{"version": "0.0.1"}' > .rowhouse/harnesses/pi/packages/node_modules/pi-acp/package.json"#,
    )
    .await;
    assert_eq!((ada.chat(HELLO).await.answer(), downloads()), ("Hello.", 2));
}
