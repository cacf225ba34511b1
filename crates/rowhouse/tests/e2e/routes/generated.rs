//! Schemathesis makes requests from the OpenAPI document. It invents hosts, so the stack is in a private internet.

use std::collections::BTreeSet;
use std::fs;

use rowhouse_testkit::{Wire, World};
use serde_json::{Map, Value, json};
use tokio::process::Command;

use super::scene::Scene;
use super::sweep::operations;
use super::table;

/// These take away what other operations work on, so they wait for a round of their own. With its provider spoilt, for
/// one, a chat completion rightly gets a 502.
const UNDOING: &str = "^(remove|revoke|cancel|retire|close|end|halt|suspend|unlink|isolate|move|roll_back|apply_config|\
                       rename_team|change_(member|agent|model|password|provider|room$)|\
                       set_(agent_access|budget|default_model|identity_provider|quota))";

/// After it, the caller's token is of no use.
const LAST: &str = "^sign_out$";

/// The share of the operations that must have succeeded at least once. With fewer, the requests stopped at the door.
const LEAST_REACHED: f64 = 0.7;

#[tokio::test]
#[ignore = "takes minutes: `cargo xtask fuzz-api` runs it"]
async fn no_generated_request_gets_a_server_error() {
    let Some(world) = World::enter() else { return };
    let scene = Scene::set_on(world.stack().await).await;
    let folder = scene.stack.scratch().join("schemathesis");
    fs::create_dir(&folder).unwrap();
    let document = scene.person("nobody").get("/api/openapi.json").await.ok();
    fs::write(folder.join("known.json"), good_requests(&scene, &document).to_string()).unwrap();
    fs::write(folder.join("hooks.py"), include_str!("generated.py")).unwrap();

    let all_but = format!("{UNDOING}|{LAST}");
    let rounds = [
        ("ada", "--exclude", all_but.as_str()),
        ("operator", "--exclude", all_but.as_str()),
        ("ada", "--include", UNDOING),
        ("ada", "--include", LAST),
        // Last, as it shuts Ada out.
        ("operator", "--include", UNDOING),
    ];
    let mut failed = Vec::new();
    for (name, filter, names) in rounds {
        let caller = scene.person(name);
        caller.get("/api/v1/me").await.ok();
        let mut run = Command::new(std::env::var_os("ROWHOUSE_TEST_SCHEMATHESIS").expect("set by xtask"));
        run.args(["run", &format!("{}/api/openapi.json", caller.url()), "--url", caller.url()])
            .args(["--header", &format!("Authorization: Bearer {}", caller.token())])
            .args([&format!("{filter}-operation-id-regex"), names])
            .args("--checks not_a_server_error --continue-on-failure --no-shrink --warnings off".split(' '))
            .args("--suppress-health-check all --max-redirects 0 --request-timeout 60".split(' '))
            .args(std::env::var("ROWHOUSE_TEST_SCHEMATHESIS_OPTIONS").unwrap_or_default().split_whitespace());
        let run = run.env("SCHEMATHESIS_HOOKS", "hooks").env("NO_PROXY", "*").current_dir(&folder);
        if !run.status().await.unwrap().success() {
            failed.push(format!("{name}, {filter} {names}"));
        }
    }

    let answers = fs::read_to_string(folder.join("answers.txt")).unwrap();
    let reached: BTreeSet<_> = answers.lines().filter_map(|line| line.strip_prefix('2')?.get(3..)).collect();
    let all = operations(&document).len();
    println!(
        "{} requests; {} of {all} operations succeeded at least once",
        answers.lines().count(),
        reached.len()
    );
    let log = scene.stack.log();
    let troubles: Vec<_> =
        log.lines().filter(|line| line.contains("panicked") || line.contains("ERROR")).collect();
    assert!(failed.is_empty() && !log.contains("panicked"), "{failed:#?}\n{troubles:#?}");
    assert!(reached.len() as f64 >= LEAST_REACHED * all as f64);
}

/// The ids of real things, and for each operation the path and the body with which it succeeds.
fn good_requests(scene: &Scene, document: &Value) -> Value {
    let operations = operations(document);
    let table =
        table(&scene.model.url(Wire::OpenAi), &json!(scene.id("model")), &scene.invite, &scene.sign_in);
    let mut requests = Map::new();
    for (id, access, _, body) in table {
        let template = operations.iter().find(|operation| operation.id == id).unwrap().path;
        let paths = [scene.path_by_ids(template, id, access), scene.path_from_within(template, id, access)];
        requests.entry(id).or_insert(json!({ "paths": paths, "body": scene.body_by_ids(&body) }));
    }
    let ids: Map<_, _> = scene.ids.iter().map(|(name, id)| (name.to_string(), json!(id))).collect();
    json!({ "ids": ids, "requests": requests })
}
