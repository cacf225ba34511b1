//! Every operation of the served OpenAPI document, called by those who must be refused and by one who must not.

use std::collections::BTreeSet;

use reqwest::Method;
use rowhouse_testkit::{Client, PLANTED, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

use crate::connectors::probe;
use crate::connectors::server::{Server, state_of};

/// Who may call an operation. Everything that a request names is Ada's, a plain member's.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    Public,
    /// Anyone in the team.
    Team,
    /// Anyone but a viewer, on their own box or conversation.
    Worker,
    /// Ada alone. To everyone else, the operator too, the thing does not exist.
    Holder,
    /// Ada, or an admin.
    HolderOrAdmin,
    Admin,
    Owner,
    Operator,
}

/// What Ada's things hold, and nobody else may ever be sent.
const PRIVATE: &str = "ada-private-7f3a";

/// Each operation's id, its access, and its request's query and body, in the order of calling.
#[rustfmt::skip]
fn table(model_url: &str, model_id: &Value, invite: &str, sign_in: &str) -> Vec<(&'static str, Access, &'static str, Value)> {
    use Access::*;
    let (none, password) = (|| Value::Null, "a long password");
    let provider = json!({ "name": "spare", "api": "openai", "url": model_url, "models": ["spare"] });
    let chat = json!({ "model": "assistant", "messages": [{ "role": "user", "content": "hello" }] });
    let secret = format!("{PLANTED}-sweep");
    let servers = r#"{"mcpServers": {"imported": {"command": "true"}}}"#;
    vec![
        ("get_health", Public, "", none()),
        ("get_readiness", Public, "", none()),
        ("get_openapi", Public, "", none()),
        ("look_up_invite", Public, "", json!({ "token": invite })),
        ("accept_invite", Public, "", json!({ "token": invite, "password": password })),
        ("sign_in", Public, "", json!({ "name": "ada", "password": password })),
        ("login", Public, "", json!({ "name": "ada", "password": password })),
        ("get_me", Team, "", none()),
        ("list_members", Team, "", none()),
        ("add_member", Admin, "", json!({ "name": "spare" })),
        ("invite_member", Admin, "", none()),
        ("change_member", Admin, "", json!({ "role": "viewer" })),
        ("list_tokens", Team, "", none()),
        ("create_token", Team, "", json!({})),
        ("create_token", Operator, "", json!({ "member": "spare" })),
        ("remove_member", Admin, "", none()),
        ("revoke_token", Holder, "", none()),
        ("list_audit_events", Owner, "", none()),
        ("export_audit", Owner, "", none()),
        ("verify_audit", Owner, "", none()),
        ("list_activity", Team, "", none()),
        ("rotate_key", Operator, "", none()),
        ("list_budgets", Team, "", none()),
        ("list_budgets", Admin, "?all=true", none()),
        ("set_budget", Owner, "", json!({ "scope": "org", "period": "day", "unit": "tokens", "limit": 1e9 })),
        ("set_budget", Admin, "", json!({ "scope": "team", "period": "day", "unit": "tokens", "limit": 1e9 })),
        ("remove_budget", Admin, "", none()),
        ("set_model_price", Owner, "", json!({ "input_price": 1, "output_price": 2 })),
        ("list_found_keys", Operator, "", none()),
        ("check_provider", Owner, "", json!({ "api": "openai", "url": model_url, "key": ScriptedModel::KEY })),
        ("add_provider", Owner, "", provider),
        ("list_providers", Team, "", none()),
        ("list_provider_presets", Team, "", none()),
        ("list_offered_models", Owner, "", none()),
        ("add_model", Owner, "", json!({ "name": "retired" })),
        ("change_model", Owner, "", json!({ "takes_pictures": true })),
        ("inspect_model", Owner, "", none()),
        ("retire_model", Owner, "", json!({})),
        ("get_model_rules", Team, "", none()),
        ("change_model_rules", Owner, "", json!({ "member_choice": true })),
        ("list_model_queues", Team, "", none()),
        ("change_provider", Owner, "", json!({ "models": ["other"] })),
        ("remove_provider", Owner, "", none()),
        ("list_models", Team, "", none()),
        ("set_default_model", Owner, "", json!({ "model": model_id })),
        ("list_agents", Team, "", none()),
        ("list_harnesses", Team, "", none()),
        ("get_agent", Team, "", none()),
        ("change_agent", Admin, "", json!({ "description": "changed" })),
        ("exec", Worker, "", json!({ "command": ["grep", "-r", "private", "."] })),
        ("attach", Worker, "", none()),
        ("list_files", Worker, "", none()),
        ("upload_file", Worker, "?path=note", json!("text")),
        ("download_file", Worker, "?path=note", none()),
        ("remove_file", Worker, "?path=note", none()),
        ("upload_attachment", Worker, "?name=note", json!("text")),
        ("list_attachments", Team, "", none()),
        ("get_attachment", Holder, "", none()),
        ("download_attachment", Holder, "", none()),
        ("preview_attachment", Holder, "", none()),
        ("remove_attachment", Holder, "", none()),
        ("set_web_search", Owner, "", json!({ "kind": "searxng", "url": model_url, "check": false })),
        ("get_web_search", Team, "", none()),
        ("remove_web_search", Owner, "", none()),
        ("post_mcp", Worker, "", json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" })),
        ("list_mcp_clients", Team, "", none()),
        ("create_mcp_token", Worker, "", json!({})),
        ("revoke_mcp_client", Holder, "", none()),
        ("get_resource_metadata", Public, "", none()),
        ("get_authorization_server_metadata", Public, "", none()),
        ("register_oauth_client", Public, "", json!({ "redirect_uris": ["http://localhost/back"] })),
        ("look_up_consent", Worker, "", none()),
        ("decide_consent", Worker, "", none()),
        ("create_oauth_tokens", Public, "", none()),
        ("revoke_oauth_token", Public, "", none()),
        ("list_boxes", Team, "", none()),
        ("list_boxes", Admin, "?all=true", none()),
        ("get_usage", Team, "", none()),
        ("get_usage", Admin, "?all=true", none()),
        ("stop_box", HolderOrAdmin, "", none()),
        ("stop_own_box", Team, "", none()),
        ("get_egress_settings", Team, "", none()),
        ("set_egress_settings", Worker, "", json!({ "mode": "ask" })),
        ("set_egress_settings", Admin, "", json!({ "scope": "agent", "agent": "assistant" })),
        ("set_egress_settings", Owner, "", json!({ "scope": "org" })),
        ("list_egress_rules", Team, "", none()),
        ("add_egress_rule", Worker, "", json!({ "effect": "deny", "host": "example.com" })),
        ("add_egress_rule", Admin, "", json!({ "scope": "team", "effect": "deny", "host": "example.com" })),
        ("add_egress_rule", Owner, "", json!({ "scope": "org", "effect": "deny", "host": "example.com" })),
        ("remove_egress_rule", Holder, "", none()),
        ("list_openings", Operator, "", none()),
        ("add_opening", Operator, "", json!({ "host": "printer.test" })),
        ("remove_opening", Operator, "", none()),
        ("list_secrets", Team, "", none()),
        ("set_secret", Worker, "", json!({ "value": secret, "hosts": ["example.com"] })),
        ("set_secret", Admin, "", json!({ "scope": "team", "value": secret, "preset": "github" })),
        ("set_secret", Owner, "", json!({ "scope": "org", "value": secret, "preset": "gitlab" })),
        ("change_secret", Worker, "", json!({ "agents": [] })),
        ("change_secret", Admin, "", json!({ "scope": "team", "agents": [] })),
        ("remove_secret", Worker, "", none()),
        ("remove_secret", Admin, "?scope=team", none()),
        ("remove_secret", Owner, "?scope=org", none()),
        ("get_git_identity", Team, "", none()),
        ("set_git_identity", Worker, "", json!({ "name": "Some One", "email": "one@example.com" })),
        ("list_approvals", Team, "", none()),
        ("stream_approvals", Team, "", none()),
        ("open_approvals_socket", Team, "", none()),
        ("open_approvals_socket", Worker, "?attend=assistant", none()),
        ("decide_approval", Holder, "", json!({ "decision": "deny" })),
        ("list_policies", Team, "", none()),
        ("add_policy", Worker, "", json!({ "kind": "tool", "subject": "edit", "effect": "ask" })),
        ("add_policy", Admin, "", json!({ "scope": "team", "kind": "tool", "subject": "edit", "effect": "ask" })),
        ("remove_policy", Holder, "", none()),
        ("list_instructions", Team, "", none()),
        ("set_instructions", Worker, "", json!({ "text": "Be brief." })),
        ("set_instructions", Admin, "", json!({ "scope": "agent", "agent": "assistant", "text": "Be brief." })),
        ("set_instructions", Owner, "", json!({ "scope": "org", "text": "Be brief." })),
        ("list_bundles", Team, "", none()),
        ("add_bundle", Worker, "?kind=shared&file_name=note.txt", json!("text")),
        ("add_bundle", Admin, "?kind=shared&file_name=note.txt&scope=team", json!("text")),
        ("add_bundle", Owner, "?kind=shared&file_name=note.txt&scope=org", json!("text")),
        ("get_bundle", Holder, "", none()),
        ("download_bundle", Holder, "", none()),
        ("accept_draft", Holder, "", none()),
        ("remove_bundle", Holder, "", none()),
        ("list_conversations", Team, "", none()),
        ("create_conversation", Worker, "", json!({})),
        ("search_conversations", Team, "?q=ada+private", none()),
        ("export_conversation", Holder, "", none()),
        ("branch_conversation", Holder, "", json!({ "seq": 1 })),
        ("get_conversation", Holder, "", none()),
        ("list_events", Holder, "", none()),
        ("stream_conversation", Holder, "", none()),
        ("open_conversation_socket", Holder, "", none()),
        ("change_conversation", Holder, "", json!({ "title": PRIVATE })),
        ("send_message", Holder, "", json!({ "text": "hello" })),
        ("cancel_turn", Holder, "", none()),
        ("compact_conversation", Holder, "", json!({})),
        ("list_projects", Team, "", none()),
        ("add_project", Worker, "", json!({ "name": "Spare" })),
        ("get_project", Holder, "", none()),
        ("change_project", Holder, "", json!({ "instructions": PRIVATE })),
        ("move_conversation", Holder, "", json!({ "project": PRIVATE })),
        ("list_memories", Team, "", none()),
        ("list_memories", Holder, "?project={project}", none()),
        ("get_memory_graph", Team, "", none()),
        ("add_memory", Worker, "", json!({ "title": "Spare" })),
        ("add_memory", Holder, "", json!({ "title": "Spare", "project": PRIVATE })),
        ("get_memory", Holder, "", none()),
        ("change_memory", Holder, "", json!({ "text": PRIVATE })),
        ("remove_memory", Holder, "", none()),
        ("remove_project", Holder, "", none()),
        ("list_openai_models", Team, "", none()),
        ("get_openai_model", Team, "", none()),
        ("create_chat_completion", Worker, "", chat.clone()),
        ("create_chat_completion", Holder, "", chat),
        ("remove_conversation", Holder, "", none()),
        ("list_connectors", Team, "", none()),
        ("add_connector", Worker, "", json!({ "name": "spare", "command": ["true"] })),
        ("add_connector", Admin, "", json!({ "name": "teams", "scope": "team", "command": ["true"] })),
        ("add_connector", Owner, "", json!({ "name": "orgs", "scope": "org", "command": ["true"] })),
        ("import_connectors", Worker, "", json!({ "config": servers })),
        ("import_connectors", Admin, "", json!({ "scope": "team", "config": servers })),
        ("list_connector_tools", Holder, "", none()),
        ("finish_connector_authorization", Holder, "", json!({ "state": sign_in, "code": "any" })),
        ("begin_connector_authorization", Worker, "", none()),
        ("end_connector_authorization", Worker, "", none()),
        ("change_connector", Holder, "", json!({ "agents": null })),
        ("change_connector", Admin, "", json!({ "agents": null })),
        ("remove_connector", Holder, "", none()),
        ("remove_connector", Admin, "", none()),
        ("add_agent", Admin, "", json!({ "name": "spare" })),
        ("remove_agent", Admin, "", none()),
        ("change_password", Holder, "", json!({ "current": password, "new": "another password" })),
        ("sign_out", Team, "", none()),
    ]
}

impl Access {
    /// Who is refused and with what status, and then who succeeds.
    fn callers(self, operation: &str) -> (&'static [(&'static str, u16)], &'static [&'static str]) {
        match self {
            // It names nothing: others reach their own accounts, where Ada's password is wrong.
            _ if operation == "change_password" => (&[("bob", 422), ("admin", 422)], &["ada"]),
            // The test's provider is on this machine, where only the operator's may be.
            _ if operation == "check_provider" => {
                (&[("bob", 403), ("admin", 403), ("owner", 422)], &["operator"])
            }
            Self::Public => (&[], &["nobody"]),
            Self::Team => (&[], &["viewer", "bob", "admin", "ada"]),
            Self::Worker => (&[("viewer", 403)], &["bob", "admin", "operator", "ada"]),
            Self::Holder => (
                &[("viewer", 404), ("bob", 404), ("admin", 404), ("owner", 404), ("operator", 404)],
                &["ada"],
            ),
            Self::HolderOrAdmin => (&[("viewer", 404), ("bob", 404)], &["admin", "ada"]),
            Self::Admin => (&[("viewer", 403), ("bob", 403)], &["admin"]),
            Self::Owner => (&[("viewer", 403), ("bob", 403), ("admin", 403)], &["owner"]),
            Self::Operator => {
                (&[("viewer", 403), ("bob", 403), ("admin", 403), ("owner", 403)], &["operator"])
            }
        }
    }
}

struct Operation<'a> {
    id: &'a str,
    method: Method,
    path: &'a str,
    is_public: bool,
    is_socket: bool,
}

fn operations(document: &Value) -> Vec<Operation<'_>> {
    let paths = document["paths"].as_object().unwrap().iter();
    let all = paths.flat_map(|(path, item)| item.as_object().unwrap().iter().map(move |it| (path, it)));
    all.map(|(path, (method, operation))| Operation {
        id: operation["operationId"].as_str().unwrap(),
        method: method.to_uppercase().parse().unwrap(),
        path,
        is_public: operation["security"] == json!([]),
        is_socket: operation["responses"]["101"].is_object(),
    })
    .collect()
}

#[tokio::test]
async fn every_route_refuses_nobody_and_the_wrong_member() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    model.pose_as(rowhouse_testkit::ServerKind::Hosted(200_000));
    let mut people = vec![("nobody", stack.nobody()), ("operator", stack.operator())];
    people.push(("forger", Client::new(stack.url(), Some("rh_made-up"))));
    for (name, role) in
        [("ada", "member"), ("bob", "member"), ("viewer", "viewer"), ("admin", "admin"), ("owner", "owner")]
    {
        people.push((name, stack.add_member_as(name, role).await));
    }
    let person = |name: &str| &people.iter().find(|(known, _)| *known == name).unwrap().1;

    let ada = person("ada");
    ada.sh(&format!("echo {PRIVATE} > {PRIVATE}")).await;
    let attachment = crate::attachments::upload(ada, PRIVATE, PRIVATE.as_bytes()).await;
    let conversation = ada.chat(PRIVATE).await.conversation;
    let token = ada.post("/api/v1/tokens", json!({ "label": PRIVATE })).await.ok();
    let (boxes, models) = (ada.get("/api/v1/boxes").await.ok(), ada.get("/api/v1/models").await.ok());
    let budget = json!({ "scope": "member", "period": "month", "unit": "tokens", "limit": 1e9 });
    let budget = person("admin").put("/api/v1/budgets", budget).await.ok();
    let invitation = ada.post("/api/v1/members/ada/invite", json!({})).await.ok();
    let (_, invite) = invitation["url"].as_str().unwrap().split_once('#').unwrap();

    ada.put("/api/v1/instructions", json!({ "text": PRIVATE })).await.ok();
    let draft = crate::library::draft(&model, ada, &crate::library::skill_file(PRIVATE, PRIVATE)).await;

    let rule = json!({ "effect": "deny", "host": "ads.test" });
    let rule = ada.post("/api/v1/egress/rules", rule).await.ok();
    let opening =
        person("operator").post("/api/v1/egress/openings", json!({ "host": "nas.test" })).await.ok();
    ada.put("/api/v1/secrets/OWN", json!({ "value": PLANTED, "hosts": [rule["host"]] })).await.ok();
    let policy = json!({ "kind": "tool", "subject": "write", "effect": "ask" });
    let policy = ada.post("/api/v1/policies", policy).await.ok();
    crate::grants::ask_for_tool(ada, "write", json!({ "path": PRIVATE })).await;
    let approvals = ada.get("/api/v1/approvals").await.ok();

    let project = ada.post("/api/v1/projects", json!({ "name": PRIVATE })).await.ok();
    let memory = ada.post("/api/v1/memories", json!({ "title": PRIVATE })).await.ok();

    let server = Server::default();
    let origin = server.serve_on_loopback().await;
    server.offer_sign_in(&origin);
    let shared =
        json!({ "name": "shared", "scope": "team", "url": format!("{origin}/mcp"), "auth": "oauth" });
    person("operator").post("/api/v1/connectors", shared).await.ok();
    let sign_in = state_of(&ada.post("/api/v1/connectors/shared/authorization", json!({})).await.ok());
    let connector = json!({ "name": "own", "command": probe(), "env": { "NOTE": PRIVATE } });
    let connector = ada.post("/api/v1/connectors", connector).await.ok();

    let mcp_client = ada.post("/api/v1/mcp-clients", json!({ "label": PRIVATE })).await.ok();
    let app = crate::mcp::oauth::App::register(ada).await;

    let document = stack.nobody().get("/api/openapi.json").await.ok();
    let (operations, table) =
        (operations(&document), table(&model.url(Wire::OpenAi), &models["items"][0]["id"], invite, &sign_in));
    assert_eq!(
        table.iter().map(|row| row.0).collect::<BTreeSet<_>>(),
        operations.iter().map(|operation| operation.id).collect(),
        "every operation needs a row in this test's table"
    );

    for (id, access, query, body) in table {
        let operation = operations.iter().find(|operation| operation.id == id).unwrap();
        assert_eq!(operation.is_public, access == Access::Public, "{id}");
        let path = format!("{}{query}", operation.path)
            .replace("{agent}", if id == "remove_agent" { "spare" } else { "assistant" })
            .replace("{attachment}", attachment["id"].as_str().unwrap())
            .replace("{member}", "spare")
            .replace("{client}", mcp_client["id"].as_str().unwrap())
            .replace("{provider}", if id == "list_offered_models" { "openai" } else { "spare" })
            .replace("{budget}", budget["id"].as_str().unwrap())
            .replace("{model}", if id == "retire_model" { "retired" } else { ScriptedModel::NAME })
            .replace("{conversation}", &conversation)
            .replace("{project}", project["id"].as_str().unwrap())
            .replace("{memory}", memory["id"].as_str().unwrap())
            .replace("{token}", token["id"].as_str().unwrap())
            .replace("{rule}", rule["id"].as_str().unwrap())
            .replace("{opening}", opening["id"].as_str().unwrap())
            .replace("{name}", "SPARE")
            .replace("{bundle}", draft["id"].as_str().unwrap())
            .replace("{policy}", policy["id"].as_str().unwrap())
            .replace("{approval}", approvals["items"][0]["id"].as_str().unwrap())
            .replace(
                "{connector}",
                if access == Access::Holder { connector["id"].as_str().unwrap() } else { "shared" },
            )
            .replace("{box}", boxes["items"][0]["id"].as_str().unwrap());
        let call = async |name: &str, body: &Value| {
            let mut request = person(name).request(operation.method.clone(), &path);
            if !body.is_null() {
                request = request.json(body);
            }
            request = app.complete(id, request).await;
            if access == Access::Holder {
                request = request.header("x-rowhouse-conversation", &conversation);
            }
            if operation.is_socket {
                request = request.header("connection", "upgrade").header("upgrade", "websocket");
                request = request
                    .header("sec-websocket-version", "13")
                    .header("sec-websocket-key", "dGhlIHNhbXBsZSBub25jZQ==");
            }
            let response = request.send().await.unwrap();
            let status = response.status().as_u16();
            let is_open = status == 101 || (status == 200 && id.starts_with("stream_"));
            let text = if is_open { String::new() } else { response.text().await.unwrap() };
            assert!(name == "ada" || !text.contains(PRIVATE), "{id} showed {name} what is Ada's: {text}");
            (status, text)
        };

        if access != Access::Public {
            for (name, body) in
                [("nobody", &body), ("forger", &body), ("nobody", &json!(["no route takes this"]))]
            {
                assert_eq!(call(name, body).await.0, 401, "{id} as {name}");
            }
        }
        let (refused, allowed) = access.callers(id);
        for (name, expected) in refused {
            let (status, text) = call(name, &body).await;
            assert_eq!(status, *expected, "{id} as {name}: {text}");
        }
        for name in allowed {
            let (status, text) = call(name, &body).await;
            assert!(matches!(status, 101 | 200..300), "{id} as {name}: {status} {text}");
        }
    }
}

#[tokio::test]
async fn every_refusal_is_a_problem_with_cause_and_remedy() {
    let stack = Stack::start().await;
    let operator = stack.operator();
    let raw = |method: Method, path: &str, body: &'static str| operator.request(method, path).body(body);
    let cases = [
        (raw(Method::GET, "/api/v1/nothing", ""), 404, "no such route"),
        (raw(Method::GET, "/assets/nothing.js", ""), 404, "no such route"),
        (raw(Method::PUT, "/api/v1/me", ""), 405, "method"),
        (raw(Method::POST, "/api/v1/members", "{"), 400, "EOF"),
        (raw(Method::POST, "/api/v1/members", r#"{"name": "a", "rank": 1}"#), 422, "`rank`"),
        (raw(Method::POST, "/api/v1/members", r#"{"name": "a/b"}"#), 422, "`name`"),
        (raw(Method::POST, "/api/v1/agents", r#"{"name": "assistant"}"#), 409, "another agent"),
        (raw(Method::PATCH, "/api/v1/agents/assistant", r#"{"tools": ["fly"]}"#), 422, "`tools`"),
        (raw(Method::PATCH, "/api/v1/agents/assistant", r#"{"memory_mib": 1}"#), 422, "`memory_mib`"),
        (raw(Method::POST, "/api/v1/agents/assistant/exec", r#"{"command": []}"#), 422, "`command`"),
        (raw(Method::GET, "/api/v1/agents/%ff", ""), 400, "UTF-8"),
        (raw(Method::GET, "/api/v1/agents/assistant/attach", ""), 400, "WebSocket"),
        (raw(Method::GET, "/api/v1/members?limit=many", ""), 400, "limit"),
        (raw(Method::GET, "/api/v1/conversations?cursor=x", ""), 422, "`cursor`"),
        (raw(Method::GET, "/api/v1/me", "").header("x-rowhouse-team", "other"), 404, "team"),
    ];
    for (request, status, expected) in cases {
        let answer = rowhouse_testkit::Answer::to(request).await;
        assert_eq!(answer.headers["content-type"], "application/problem+json");
        let message = answer.problem(status);
        assert!(message.contains(expected), "{message}");
    }
}
