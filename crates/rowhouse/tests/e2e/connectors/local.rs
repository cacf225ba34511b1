//! Local connectors: foreign code, in a box of its own.

use std::fs;
use std::path::PathBuf;

use axum::Router;
use axum::http::HeaderMap;
use rowhouse_testkit::{PLANTED, Stack, World, eventually, needs_program, processes};
use serde_json::json;

use super::{CONNECTORS, call, model_for, notices, probe, tools_of};
use crate::guardian::exempt_all;

fn running_probes(stack: &Stack) -> usize {
    let is_probe =
        |pid: &u32| processes::arguments(*pid).iter().any(|word| word.contains("A local MCP server"));
    processes::descendants(stack.pid()).into_iter().filter(is_probe).count()
}

fn homes(stack: &Stack) -> Vec<PathBuf> {
    fs::read_dir(stack.data().join("boxes/homes")).unwrap().map(|home| home.unwrap().path()).collect()
}

#[tokio::test]
async fn a_local_connector_holds_only_placeholders_reaches_only_its_hosts_and_shares_no_file() {
    let Some(world) = World::enter().filter(|_| needs_program("python3") && needs_program("curl")) else {
        return;
    };
    let echo = async |headers: HeaderMap| format!("hello {:?}", headers.get("authorization"));
    let [api, docs, agents] = ["api", "docs", "agents"]
        .map(|name| world.site(&format!("{name}.example.com"), Router::new().fallback(echo)));
    let on_lan = world.site_at("nas.lan.example", [10, 0, 0, 7].into(), Router::new().fallback(echo));
    let stack = world.stack().await;
    let (model, ada) = (model_for(&stack).await, stack.add_member("ada").await);
    exempt_all(&ada).await;
    let sh = async |script: &str| call(&ada, &model, "probe__sh", json!({ "script": script })).await.unwrap();

    // The agent may go anywhere, and has a secret of its own.
    let open = json!({ "scope": "member", "mode": "open", "approver": null, "locked": false });
    ada.put("/api/v1/egress/settings", open).await.ok();
    stack.operator().post("/api/v1/egress/openings", json!({ "host": "nas.lan.example" })).await.ok();
    let own = json!({ "value": format!("{PLANTED}-agent"), "hosts": ["agents.example.com"] });
    ada.put("/api/v1/secrets/OF_AGENT", own).await.ok();
    ada.sh(
        "touch ~/agents-file /tmp/agents-file && curl -sf https://agents.example.com http://nas.lan.example",
    )
    .await;

    let mut connector = json!({
        "name": "probe", "command": probe(), "env": { "API_TOKEN": PLANTED }, "hosts": ["docs.example.com"],
    });
    assert!(ada.post(CONNECTORS, connector.clone()).await.problem(422).contains("would enter a box"));
    connector["env"]["API_TOKEN"] = json!("Bearer ${CRM}");
    ada.post(CONNECTORS, connector).await.ok();
    assert!(ada.get(&tools_of("probe")).await.problem(422).contains("needs the secret `CRM`"));
    let value = format!("{PLANTED}-crm");
    let secret =
        json!({ "value": value, "hosts": ["api.example.com"], "agents": [], "connectors": ["probe"] });
    ada.put("/api/v1/secrets/CRM", secret).await.ok();

    let environment =
        sh("env; cat /proc/*/environ /proc/*/cmdline | tr '\\0' '\\n' | grep -a -e rhs_ -e s3cr3t").await;
    assert!(
        environment.contains("API_TOKEN=Bearer rhs_") && !environment.contains("OF_AGENT"),
        "{environment}"
    );
    assert_eq!(ada.sh("echo ${CRM:-none}").await, "none");
    let reply = sh(r#"curl -sS -H "Authorization: $API_TOKEN" https://api.example.com"#).await;
    assert!(reply.contains("Bearer rhs_"), "{reply}");
    assert_eq!(api.last().header("authorization"), format!("Bearer {value}"));

    assert_eq!(sh("curl -sS https://docs.example.com").await, "hello None");
    let refused = sh("curl -sS https://agents.example.com; curl -sS http://nas.lan.example").await;
    assert_eq!((agents.requests().len(), on_lan.requests().len()), (1, 1), "{refused}");
    assert_eq!(ada.get("/api/v1/approvals").await.ok()["items"], json!([]));
    ada.post("/api/v1/egress/rules", json!({ "effect": "deny", "host": "docs.example.com" })).await.ok();
    sh("curl -sS https://docs.example.com").await;
    assert_eq!(docs.requests().len(), 1);
    eventually("its visits are shown as its own", async || {
        let visits = ada.get("/api/v1/activity?q=api.example.com").await.ok();
        (visits["items"][0]["connector"] == "probe").then_some(())
    })
    .await;

    let link = "curl -sS http://127.0.0.1:3128";
    assert!(sh(&format!("{link}/connectors/tools")).await.contains(r#""tools":[]"#));
    let inference = r#"/gateway/v1/chat/completions -d '{"model": "scripted", "messages": []}'"#;
    assert!(sh(&format!("{link}{inference}")).await.contains("may not use the model"));

    let find = "find /home /tmp /dev/shm /run /var -name '*s-file' 2>/dev/null | sort | xargs";
    assert_eq!(
        sh(&format!("touch ~/probes-file /tmp/probes-file; {find}")).await,
        "/home/agent/probes-file /tmp/probes-file"
    );
    assert_eq!(ada.sh(find).await, "/home/agent/agents-file /tmp/agents-file");

    // Taking the secret back ends the program that holds its placeholder.
    ada.patch("/api/v1/secrets/CRM", json!({ "connectors": [] })).await.ok();
    eventually("the probe has ended", async || (running_probes(&stack) == 0).then_some(())).await;
}

#[tokio::test]
async fn a_local_connector_starts_on_demand_restarts_without_repeating_a_call_and_stops_when_idle() {
    if !needs_program("python3") {
        return;
    }
    let stack = Stack::start().await;
    let (model, operator, ada) = (model_for(&stack).await, stack.operator(), stack.add_member("ada").await);
    exempt_all(&ada).await;
    exempt_all(&operator).await;
    let sh =
        async |who, script: &str| call(who, &model, "probe__sh", json!({ "script": script })).await.unwrap();
    operator.post(CONNECTORS, json!({ "name": "probe", "scope": "team", "command": probe() })).await.ok();
    ada.sh("true").await;
    assert_eq!((running_probes(&stack), homes(&stack).len()), (0, 1));

    sh(&ada, "touch /tmp/first-run").await;
    assert_eq!((running_probes(&stack), sh(&ada, "ls /tmp").await.as_str()), (1, "first-run"));
    let death = call(&ada, &model, "probe__die", json!({})).await.unwrap_err();
    for words in ["exited with the code 3", "the disk is on fire", "may or may not have run"] {
        assert!(death.contains(words), "{death}");
    }
    assert_eq!(sh(&ada, "ls /tmp; cat deaths").await, "ran", "a fresh box with the same home, and one call");
    assert_eq!(sh(&operator, "ls; echo none").await, "none", "each member has a box of their own");
    assert_eq!(ada.get("/api/v1/boxes").await.ok()["items"].as_array().unwrap().len(), 1);

    assert!(call(&ada, &model, "probe__flood", json!({})).await.unwrap_err().contains("larger than 8 MiB"));
    assert!(call(&ada, &model, "probe__bloat", json!({})).await.unwrap_err().contains("100000 values"));
    sh(&ada, "true").await;
    for service in ["broker", "edge"] {
        let killed = stack.service(service).unwrap();
        processes::kill(killed);
        eventually("the probes end with it", async || (running_probes(&stack) == 0).then_some(())).await;
        eventually("it answers again", async || {
            let answer = ada.request(reqwest::Method::GET, &tools_of("probe")).send().await.ok()?;
            answer.status().is_success().then_some(())
        })
        .await;
    }

    stack.set_agent(json!({ "idle_seconds": 1, "idle_mode": "stop" })).await;
    operator.patch(&format!("{CONNECTORS}/probe"), json!({ "env": { "MODE": "new" } })).await.ok();
    assert_eq!(sh(&ada, "sleep 2; echo $MODE").await, "new", "a call keeps it from being idle");
    eventually("every box has stopped", async || {
        fs::read_dir(stack.data().join("run/in")).unwrap().next().is_none().then_some(())
    })
    .await;

    assert_eq!(homes(&stack).len(), 4);
    operator.delete(&format!("{CONNECTORS}/probe")).await.ok();
    assert!(homes(&stack).len() == 2 && homes(&stack).iter().all(|home| !home.join("deaths").exists()));
}

#[tokio::test]
async fn a_connector_that_cannot_start_says_why_and_does_not_stop_the_turn() {
    let stack = Stack::start().await;
    let (_model, operator) = (model_for(&stack).await, stack.operator());
    let complaint = json!(["sh", "-c", r"printf '\033[2Jno config' >&2; exit 2"]);
    for (name, command) in [("broken", complaint), ("missing", json!(["no-such-program"]))] {
        operator.post(CONNECTORS, json!({ "name": name, "command": command })).await.ok();
    }
    let problem = operator.get(&tools_of("broken")).await.problem(422);
    assert!(
        problem.contains("code 2") && problem.contains("no config") && !problem.contains('\u{1b}'),
        "{problem}"
    );

    let turn = operator.chat("Hello.").await;
    assert!(!turn.answer().is_empty());
    assert!(
        notices(&turn).contains("`broken` failed") && notices(&turn).contains("no-such-program"),
        "{}",
        notices(&turn)
    );

    for (bad, why) in [
        (json!({ "name": "a" }), "`url` or `command`"),
        (json!({ "name": "a", "command": [] }), "must name a program"),
        (json!({ "name": "a", "command": ["x", "--api-key", PLANTED] }), "would enter a box"),
        (json!({ "name": "a", "command": ["x"], "token": PLANTED }), "only with a remote"),
        (json!({ "name": "a", "command": ["x"], "hosts": ["https://a.example"] }), "scheme"),
        (json!({ "name": "a", "url": "file:///etc/passwd" }), "http:// or https://"),
        (json!({ "name": "a", "url": "https://a.example", "auth": "token" }), "`token` must be given"),
        (json!({ "name": "a", "url": "https://a.example", "token": PLANTED, "header": "Host" }), "header"),
    ] {
        let problem = operator.post(CONNECTORS, bad).await.problem(422);
        assert!(problem.contains(why), "{problem}");
    }
}
