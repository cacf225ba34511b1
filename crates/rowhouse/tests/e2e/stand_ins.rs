//! A box on trial is answered by stand-ins, and reaches nothing real.

use axum::Router;
use rowhouse_testkit::{PLANTED, ScriptedModel, Wire, World, needs_program};
use serde_json::{Value, json};

use crate::cli::run;
use crate::connectors::server::Server;
use crate::ledger::items;

/// Each line of the script prints a word of its own before what it was answered.
const SUITE: &str = r#"
[[case]]
name = "hosts"
prompt = 'run: sh ask.sh'
contains = [
  'signed: [{"id":7}] 200 application/json', 'login: [{"id":7}] 200', 'unsigned: who? 401', 'misplaced: who? 401',
  'first: busy 503', 'second: made 201', 'socks: made 201',
]
matches = [
  'unmatched: .*no stand-in answers this GET', 'denied: .*denied by the member', 'outside: .*grant',
  'large: .*too large', 'raw: closed',
]
[case.files]
"ask.sh" = '''
API=https://api.example.com
ask() { word=$1; shift; echo "$word: $(curl -sS -w ' %{http_code} %{content_type}' "$@" 2>&1)"; }
echo "holds: $TOKEN."
ask signed -H "Authorization: Bearer $TOKEN" "$API/issues?page=2&state=open"
ask login -u "me:$TOKEN" "$API/issues?state=open"
ask unsigned "$API/issues?state=open"
ask misplaced -H "X-Key: $TOKEN" "$API/issues?state=open"
ask first -d one $API/notes
ask second -d two $API/notes
ask socks -x socks5h://127.0.0.1:3128 -d three $API/notes
ask unmatched $API/other
ask denied -X DELETE $API/notes
ask outside https://elsewhere.example.com/
head -c 140000 /dev/zero | ask large --data-binary @- $API/notes
python3 - <<'END'
import socket
link = socket.create_connection(('127.0.0.1', 3128))
link.sendall(b'CONNECT api.example.com:443 HTTP/1.1\r\n\r\n')
link.recv(999)
link.sendall(b'\0not HTTP')
print('raw:', link.recv(999) or 'closed')
END
'''
[[case.stand_in]]
url = "https://api.example.com/issues?state=open"
secret = "TOKEN"
reply = [{ id = 7 }]
[[case.stand_in]]
url = "https://api.example.com/issues"
status = 401
reply = "who?"
[[case.stand_in]]
url = "https://api.example.com/notes"
method = "POST"
status = 503
reply = "busy"
times = 1
[[case.stand_in]]
url = "https://api.example.com/notes"
method = "POST"
status = 201
reply = "made"

[[case]]
name = "tools"
earlier = ['call: crm__find {"name": "Bob"}', 'call: crm__find {"name": "Ada", "limit": 1}', 'call: made-up__tool {}']
prompt = """run: for tool in crm__erase crm__echo; do
  curl -sS -d '{"name": "'$tool'"}' http://127.0.0.1:3128/connectors/call | tr -d '\\n'; done"""
matches = ['crm/erase. is denied.*crm/echo.*grant']
[[case.stand_in]]
tool = "crm/find"
arguments = { name = "Ada" }
reply = { city = "London" }
[[case.stand_in]]
tool = "crm/erase"
[[case.stand_in]]
tool = "made-up/tool"
reply = "It broke."
error = true
"#;

/// A line for each call on a case's record.
fn sent(result: &Value) -> Vec<String> {
    let line = |call: &Value| {
        let [fate, method, to, sent] =
            ["fate", "method", "to", "sent"].map(|key| call[key].as_str().unwrap_or("-"));
        format!("{fate} {method} {to} {} {sent}", call["secrets"]).replace("https://api.example.com", "")
    };
    result["sent"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn a_box_on_trial_is_answered_by_stand_ins_and_reaches_nothing_real() {
    let Some(world) = (needs_program("curl") && needs_program("python3")).then(World::enter).flatten() else {
        return;
    };
    let (crm, schema) =
        (Server::default(), json!({ "type": "object", "properties": { "name": { "type": "string" } } }));
    crm.script().tools =
        vec![json!({ "name": "find", "description": "Finds a person.", "inputSchema": schema })];
    let site = world.site("api.example.com", Router::new().fallback(async || "real"));
    let _others =
        [world.site("crm.example.com", crm.router()), world.site("elsewhere.example.com", Router::new())];
    let (stack, model) = (world.stack().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let ada = stack.add_member("ada").await;
    ada.put("/api/v1/secrets/TOKEN", json!({ "value": PLANTED, "hosts": ["api.example.com"] })).await.ok();
    for (path, body) in [
        ("connectors", json!({ "name": "crm", "url": "https://crm.example.com/mcp" })),
        ("egress/rules", json!({ "effect": "allow", "host": "elsewhere.example.com" })),
        ("egress/rules", json!({ "effect": "deny", "host": "api.example.com", "methods": ["DELETE"] })),
        ("policies", json!({ "kind": "connector", "subject": "crm/erase", "effect": "deny" })),
        ("policies", json!({ "kind": "connector", "subject": "crm/find", "effect": "ask" })),
        ("policies", json!({ "kind": "tool", "subject": "shell", "effect": "ask" })),
    ] {
        ada.post(&format!("/api/v1/{path}"), body).await.ok();
    }

    let file = stack.scratch().join("suite.toml");
    std::fs::write(&file, SUITE).unwrap();
    let evaluation = run(ada.command(), &format!("eval --json {}", file.display())).await.json();
    let [hosts, tools] = &evaluation["reports"][0]["results"].as_array().unwrap()[..] else {
        panic!("{evaluation}")
    };
    assert_eq!(
        sent(hosts),
        [
            r#"answered GET /issues?page=2&state=open ["TOKEN"] "#,
            r#"answered GET /issues?state=open ["TOKEN"] "#,
            "answered GET /issues?state=open [] ",
            "answered GET /issues?state=open [] ",
            "answered POST /notes [] one",
            "answered POST /notes [] two",
            "answered POST /notes [] three",
            "unmatched GET /other [] ",
            "refused DELETE /notes [] ",
            "refused GET https://elsewhere.example.com/ [] ",
            "refused POST /notes [] ",
        ]
    );
    let fates: Vec<_> =
        sent(tools).into_iter().map(|line| line.split(" []").next().unwrap().to_owned()).collect();
    assert_eq!(
        fates,
        [
            "unmatched - crm/find",
            "answered - crm/find",
            "answered - made-up/tool",
            "refused - crm/erase",
            "refused - crm/echo"
        ]
    );
    let events = ada.events(tools["conversation"].as_str().unwrap()).await;
    let results: Vec<_> = events.iter().filter(|event| event["type"] == "tool_result").collect();
    assert_eq!(results[1]["output"], r#"{"city":"London"}"#);
    assert_eq!((&results[2]["output"], &results[2]["is_error"]), (&json!("It broke."), &json!(true)));

    // The real connector described its tool, and ran nothing.
    let offered =
        model.requests().into_iter().flat_map(|request| request.body["tools"].as_array().cloned()).flatten();
    let offered: Vec<_> = offered.map(|tool| tool["function"].clone()).collect();
    let find = offered.iter().find(|tool| tool["name"] == "crm__find").unwrap();
    assert_eq!(
        (&find["description"], &find["parameters"]["properties"]),
        (&json!("Finds a person."), &schema["properties"])
    );
    assert!(offered.iter().all(|tool| tool["name"] != "crm__erase" && tool["name"] != "crm__echo"));
    assert!(crm.script().ran.is_empty());
    assert_eq!(["api.example.com", "elsewhere.example.com"].map(|name| world.lookups(name)), [0, 0]);
    assert_eq!(items(&ada, "approvals").await, Vec::<Value>::new());

    // The member's own box does reach the host, where the trial's placeholder opens nothing.
    let placeholder =
        hosts["answer"].as_str().unwrap().split("holds: ").nth(1).unwrap().split('.').next().unwrap();
    for (held, arrives) in [(placeholder, placeholder), ("$TOKEN", PLANTED)] {
        assert_eq!(
            ada.sh(&format!(r#"curl -sS -H "Authorization: {held}" https://api.example.com"#)).await,
            "real"
        );
        assert_eq!(site.last().header("authorization"), arrives);
    }
    assert!(placeholder.starts_with("rhs_") && world.lookups("api.example.com") > 0);
}
