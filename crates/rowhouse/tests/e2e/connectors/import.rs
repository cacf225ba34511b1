//! Importing another client's `mcpServers` file.

use rowhouse_testkit::{PLANTED, Stack, needs_program};
use serde_json::{Value, json};

use super::server::Server;
use super::{CONNECTORS, call, model_for, probe};
use crate::guardian::exempt_all;

const IMPORTS: &str = "/api/v1/connector-imports";

#[tokio::test]
async fn an_import_seals_every_credential_and_says_what_it_left_out() {
    if !needs_program("python3") {
        return;
    }
    let (stack, server) = (Stack::start().await, Server::default());
    let (model, operator, bearer) =
        (model_for(&stack).await, stack.operator(), format!("Bearer {PLANTED}-crm"));
    server.script().authorization = bearer.clone();
    let (url, program) = (format!("{}/mcp", server.serve_on_loopback().await), probe());
    let servers = json!({
        "CRM": { "type": "http", "url": url, "headers": { "Authorization": bearer } },
        "My Probe": { "command": program, "env": { "API_KEY": format!("{PLANTED}-probe"), "DEPTH": 3 } },
        "half": { "command": "x", "env": { "A_TOKEN": format!("{PLANTED}-half"), "B_TOKEN": "ab" } },
        "in-arguments": { "command": "x", "args": [format!("postgres://ada:{PLANTED}@db.example.com")] },
        "memory": { "command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"] },
    });
    let config = format!("\u{feff}{{\r\n  // Mine\r\n  \"mcpServers\": {servers:#},\r\n}}");
    let import = async |hosts: Value| {
        let reply = operator.post(IMPORTS, json!({ "config": config, "hosts": hosts })).await.ok();
        let line = |item: &Value| {
            format!("{} {} {}\n", item["name"], item["imported"], item["note"]).replace('"', "")
        };
        reply["items"].as_array().unwrap().iter().map(line).collect::<String>()
    };

    let first = import(json!({})).await;
    let second = import(json!({ "My Probe": ["api.example.com"], "half": ["api.example.com"] })).await;
    for (report, line) in [
        (&first, "crm true null"),
        (&first, "my-probe false It has a credential"),
        (&first, "in-arguments false The command seems to hold a credential"),
        (&first, "memory true It may reach only registry.npmjs.org."),
        (&second, "crm false The name `crm` belongs to another connector."),
        (&second, "my-probe true It may reach only api.example.com. Its credential is now the secret"),
        (&second, "half false A secret has 4 to"),
    ] {
        assert!(report.contains(line), "{line}:\n{report}");
    }

    // It would download itself.
    operator.delete(&format!("{CONNECTORS}/memory")).await.ok();
    assert_eq!(operator.get(CONNECTORS).await.ok()["items"].as_array().unwrap().len(), 2);
    let secrets = operator.get("/api/v1/secrets").await.ok();
    let [secret] = &secrets["items"].as_array().unwrap()[..] else { panic!("{secrets}") };
    assert_eq!(
        [&secret["name"], &secret["hosts"], &secret["agents"], &secret["connectors"]],
        [&json!("MCP_MY_PROBE_API_KEY"), &json!(["api.example.com"]), &json!([]), &json!(["my-probe"])]
    );
    call(&operator, &model, "crm__echo", json!({})).await.unwrap();
    exempt_all(&operator).await;
    let seen =
        call(&operator, &model, "my-probe__sh", json!({ "script": "echo $DEPTH $API_KEY" })).await.unwrap();
    assert!(seen.starts_with("3 rhs_"), "{seen}");

    let cut = json!({ "config": format!("{{\n\"mcpServers\": {{\"a\": {PLANTED}") });
    assert!(operator.post(IMPORTS, cut).await.problem(422).contains("not valid JSON at line 2"));
}
