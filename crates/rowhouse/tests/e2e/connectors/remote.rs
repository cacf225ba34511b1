//! Remote connectors: what a model is offered, what the server is sent, and what comes back.

use rowhouse_testkit::{Client, PLANTED, Reply, ScriptedModel, Stack, World, eventually, needs_program};
use serde_json::{Value, json};

use super::server::Server;
use super::{CONNECTORS, call, call_on_link, model_for, notices, offered, result, set_policy, tools_of};
use crate::guardian::exempt_all;

/// A stack whose team has the connector `crm`, with a token.
struct Bench {
    ada: Client,
    model: ScriptedModel,
    server: Server,
    origin: String,
    stack: Stack,
}

impl Bench {
    async fn start() -> Self {
        let (stack, server) = (Stack::start().await, Server::default());
        let (token, origin) = (format!("{PLANTED}-crm"), server.serve_on_loopback().await);
        server.script().authorization = format!("Bearer {token}");
        let connector =
            json!({ "name": "crm", "scope": "team", "url": format!("{origin}/mcp"), "token": token });
        stack.operator().post(CONNECTORS, connector).await.ok();
        let ada = stack.add_member("ada").await;
        exempt_all(&ada).await;
        Self { ada, model: model_for(&stack).await, server, origin, stack }
    }

    async fn echo(&self, arguments: Value) -> Result<String, String> {
        call(&self.ada, &self.model, "crm__echo", arguments).await
    }

    async fn change(&self, change: Value) -> rowhouse_testkit::Answer {
        self.stack.operator().patch(&format!("{CONNECTORS}/crm"), change).await
    }

    /// Starts a turn whose call the server never answers, and gives its conversation and its receipt.
    async fn hang(&self) -> (String, Value) {
        let conversation = self.ada.new_conversation().await;
        let before = self.server.script().ran.len();
        self.model.push(Reply::tool("crm__echo", json!({ "hang": true })));
        let receipt = self.ada.send(&conversation, "Go.").await;
        eventually("the call runs", async || (self.server.script().ran.len() > before).then_some(())).await;
        (conversation, receipt)
    }
}

#[tokio::test]
async fn odd_names_get_aliases_and_odd_schemas_are_mended_or_left_out() {
    let Bench { ada, model, server, stack: _stack, .. } = &Bench::start().await;
    let (long, text) = ("a_long_name_".repeat(8), json!({ "type": "string" }));
    let either = ["id", "email"].map(|key| json!({ "properties": { key: text }, "required": [key] }));
    server.script().tools = vec![
        json!({ "name": "admin.tools.list", "inputSchema": { "type": "object" } }),
        json!({ "name": "admin_tools_list" }),
        json!({ "name": format!("{long}1"), "inputSchema": { "oneOf": either } }),
        json!({ "name": format!("{long}2"), "inputSchema": {} }),
        json!({ "name": "scalar", "inputSchema": text }),
    ];

    let first = ada.chat("Hello.").await;
    assert_eq!(
        notices(&first),
        "The tool `scalar` of the connector `crm` is left out, as its arguments are not an object."
    );
    assert_eq!(notices(&ada.chat_in(&first.conversation, r#"call: find_tools {"query": "crm"}"#).await), "");
    let offered = offered(model);
    let listed = ada.get(&tools_of("crm")).await.ok();
    assert_eq!((offered.len(), listed["notices"].as_array().unwrap().len()), (5, 1));
    assert_eq!(offered[1]["parameters"], json!({ "type": "object", "properties": {}, "required": [] }));
    assert_eq!(
        offered[3]["parameters"],
        json!({ "type": "object", "properties": { "id": text, "email": text }, "required": [] })
    );

    for (tool, listed) in offered.iter().zip(listed["items"].as_array().unwrap()) {
        let alias = tool["name"].as_str().unwrap();
        assert!(
            alias.len() <= 64 && alias.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
            "{alias}"
        );
        assert_eq!(listed["alias"], alias);
        call(ada, model, alias, json!({})).await.unwrap();
        assert_eq!(server.script().ran.last().unwrap()["name"], listed["name"]);
    }
    assert_eq!(server.script().ran[1]["name"], "admin.tools.list");
}

#[tokio::test]
async fn a_forgotten_session_is_initialised_again_and_the_call_retried_once() {
    if !needs_program("curl") {
        return;
    }
    let Bench { ada, server, stack: _stack, .. } = &Bench::start().await;
    let echo = async || call_on_link(ada, r#"{"name": "crm__echo"}"#).await;
    let counts = || (server.count("initialize"), server.count("tools/call"), server.script().ran.len());
    assert_eq!(echo().await["is_error"], false);

    server.script().session = None;
    assert_eq!(echo().await["is_error"], false);
    assert_eq!(counts(), (2, 3, 2));

    let broken_off = call_on_link(ada, r#"{"name": "crm__echo", "arguments": {"break": true}}"#).await;
    assert_eq!(
        (&broken_off["is_error"], counts()),
        (&json!(false), (2, 4, 3)),
        "resumed, and not sent again"
    );

    server.script().forgets_at_once = true;
    assert!(echo().await["text"].as_str().unwrap().contains("keeps forgetting its session"));
    assert_eq!(counts(), (3, 6, 3));
}

#[tokio::test]
async fn a_token_goes_only_to_its_url_and_is_scrubbed_from_all_that_comes_back() {
    let bench = Bench::start().await;
    let Bench { ada, model, server, origin, stack } = &bench;
    assert_eq!(bench.echo(json!({ "a": 1 })).await.unwrap(), r#"Bearer [credential] {"a":1}"#);
    assert_eq!(offered(model)[0]["description"], "Echoes. It knows Bearer [credential].");

    // The cut falls inside the token.
    let cut = bench.echo(json!({ "pad": 48 * 1024 - 256 - "Bearer pl4nt".len() })).await.unwrap();
    assert!(cut.ends_with("Ask for less.]") && !cut.contains("pl4nt"));
    assert!(bench.echo(json!({ "pad": 9 << 20 })).await.unwrap_err().contains("too large"));
    assert!(bench.echo(json!({ "values": 200_000 })).await.unwrap_err().contains("too large"));

    stack.operator().post("/api/v1/key-rotations", json!({})).await.ok();
    let bob = stack.add_member("bob").await;
    call(&bob, model, "crm__echo", json!({})).await.unwrap();
    assert_eq!(server.count("initialize"), 2, "each box has a session of its own");

    let elsewhere = json!({ "url": format!("{origin}/elsewhere") });
    assert!(bench.change(elsewhere).await.problem(422).contains("`token` must be given again"));
    server.script().authorization = "Bearer another".into();
    let refusal = "401 Unauthorized (`Bearer [credential]` is wrong). Give the connector a valid token";
    assert!(ada.get(&tools_of("crm")).await.problem(422).contains(refusal));
    let turn = ada.chat("Hello.").await;
    assert!(notices(&turn).contains(refusal) && !turn.answer().is_empty() && offered(model).is_empty());

    bench.change(json!({ "token": "another" })).await.ok();
    bench.echo(json!({})).await.unwrap();
    assert!(model.requests().iter().all(|request| !request.body.to_string().contains(PLANTED)));
}

#[tokio::test]
async fn policy_is_enforced_outside_the_box_on_the_arguments_that_are_sent() {
    if !needs_program("curl") {
        return;
    }
    let bench = Bench::start().await;
    let Bench { ada, model, server, stack, .. } = &bench;
    server.script().tools = vec![json!({ "name": "erase" })];
    let said = async |body| call_on_link(ada, body).await["text"].as_str().unwrap().to_owned();

    set_policy(ada, "crm/erase", "deny").await;
    ada.chat("Hello.").await;
    assert_eq!(offered(model).len(), 1);
    assert_eq!(ada.get(&tools_of("crm")).await.ok()["items"][1]["effect"], "deny");
    assert!(said(r#"{"name": "crm__erase"}"#).await.contains("denied by the member's policy"));
    assert!(said(r#"{"name": "crm__ERASE"}"#).await.contains("no such tool"));

    set_policy(ada, "crm", "ask").await;
    let two_faced = r#"{"name": "crm__echo", "arguments": {"to": "shown", "to": "sent"}}"#;
    assert!(said(two_faced).await.contains("needs approval"));
    assert!(server.script().ran.is_empty());
    let card = &ada.get("/api/v1/approvals").await.ok()["items"][0];
    assert_eq!(card["subject"], "crm/echo");
    assert_eq!(
        serde_json::from_str::<Value>(card["arguments"].as_str().unwrap()).unwrap(),
        json!({ "to": "sent" })
    );
    let decision = format!("/api/v1/approvals/{}/decision", card["id"].as_str().unwrap());
    ada.post(&decision, json!({ "decision": "once" })).await.ok();
    assert!(said(two_faced).await.ends_with(r#"{"to":"sent"}"#));
    assert!(said(two_faced).await.contains("needs approval"));

    let audited = stack.operator().get("/api/v1/audit?action=connector.call").await.ok();
    assert_eq!((audited["items"].as_array().unwrap().len(), server.script().ran.len()), (1, 1));
    let refused = stack.operator().get("/api/v1/audit?action=connector.refuse").await.ok();
    assert_eq!([0, 1].map(|newest| &refused["items"][newest]["subject"]), ["crm/echo", "crm/erase"]);
}

#[tokio::test]
async fn a_change_or_a_removal_ends_calls_that_are_under_way() {
    if !needs_program("curl") {
        return;
    }
    let bench = Bench::start().await;
    let Bench { ada, server, stack, .. } = &bench;
    let (conversation, receipt) = bench.hang().await;
    ada.post(&format!("/api/v1/conversations/{conversation}/cancel"), json!({})).await.ok();
    assert!(result(&ada.finish(&conversation, &receipt).await).unwrap_err().contains("cancelled"));
    eventually("the server is told", async || (server.count("notifications/cancelled") == 1).then_some(()))
        .await;

    let (conversation, receipt) = bench.hang().await;
    bench.change(json!({ "agents": [] })).await.ok();
    let ended = result(&ada.finish(&conversation, &receipt).await).unwrap_err();
    assert!(ended.contains("changed or removed") && ended.contains("may or may not have run"), "{ended}");
    assert!(ada.get(&tools_of("crm")).await.problem(409).contains("not given to that agent"));

    bench.change(json!({ "agents": null })).await.ok();
    bench.echo(json!({})).await.unwrap();
    stack.operator().delete(&format!("{CONNECTORS}/crm")).await.ok();
    assert_eq!(call_on_link(ada, r#"{"name": "crm__echo"}"#).await["is_error"], true);
    assert_eq!(server.script().ran.len(), 3);
}

#[tokio::test]
async fn a_server_without_a_handshake_works_and_a_model_gets_no_more_tools_than_it_takes() {
    let bench = Bench::start().await;
    bench.server.script().is_modern = true;
    bench.server.script().tools = (0..124).map(|number| json!({ "name": format!("tool{number}") })).collect();
    bench.model.push(Reply::tool("crm__echo", json!({})));
    let turn = bench.ada.chat("Go.").await;
    assert!(notices(&turn).starts_with("5 tools of the connector `crm` are left out"), "{}", notices(&turn));
    assert!(result(&turn).is_ok() && bench.model.last_request().body.to_string().contains("crm (120):"));
}

#[tokio::test]
async fn a_members_connector_is_held_to_public_addresses_and_to_the_egress_rules() {
    let Some(world) = World::enter() else { return };
    let server = Server::default();
    world.site("mcp.example.com", server.router());
    let on_lan = world.site_at("mcp.lan.example", [10, 0, 0, 7].into(), server.router());
    let stack = world.stack().await;
    let (operator, ada) = (stack.operator(), stack.add_member("ada").await);
    let add = async |who: &Client, name: &str, scope: &str, url: &str| {
        who.post(CONNECTORS, json!({ "name": name, "scope": scope, "url": url })).await
    };

    add(&operator, "wiki", "team", "https://mcp.lan.example/mcp").await.ok();
    ada.get(&tools_of("wiki")).await.ok();
    let reached = on_lan.requests().len();
    add(&ada, "wiki", "member", "https://mcp.lan.example/mcp").await.ok();
    assert!(
        ada.get(&tools_of("wiki")).await.problem(422).contains("not public"),
        "the narrowest of a name wins"
    );
    assert!(on_lan.requests()[reached..].iter().all(|request| request.method == "DELETE"));

    // What the operator vouched for is not an admin's to point elsewhere.
    let admin = stack.add_member_as("admin", "admin").await;
    admin.patch(&format!("{CONNECTORS}/wiki"), json!({ "url": "https://mcp.lan.example/mcp?a" })).await.ok();
    assert!(admin.get(&tools_of("wiki")).await.problem(422).contains("not public"));

    let in_clear = json!({ "name": "a", "url": "http://mcp.example.com/mcp", "token": PLANTED });
    assert!(ada.post(CONNECTORS, in_clear).await.problem(422).contains("without TLS"));
    let in_url = format!("https://mcp.example.com/mcp?apiKey={PLANTED}");
    assert!(add(&ada, "a", "member", &in_url).await.problem(422).contains("a URL is no secret"));

    add(&ada, "crm", "member", "https://mcp.example.com/mcp").await.ok();
    ada.get(&tools_of("crm")).await.ok();
    let deny = json!({ "scope": "team", "effect": "deny", "host": "*.example.com" });
    let rule = admin.post("/api/v1/egress/rules", deny).await.ok();
    assert!(ada.get(&tools_of("crm")).await.problem(403).contains("deny the connector's host"));
    assert_eq!(ada.get(CONNECTORS).await.ok()["items"][0]["void"], true);
    admin.delete(&format!("/api/v1/egress/rules/{}", rule["id"].as_str().unwrap())).await.ok();

    let lock = json!({ "scope": "team", "mode": "closed", "approver": null, "locked": true });
    admin.put("/api/v1/egress/settings", lock).await.ok();
    assert!(ada.get(&tools_of("crm")).await.problem(403).contains("locked"));
    assert!(add(&ada, "more", "member", "https://mcp.example.com/mcp").await.problem(403).contains("locked"));
}
