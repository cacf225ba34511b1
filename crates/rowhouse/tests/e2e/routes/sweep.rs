//! Calls each row of the table as everyone, and reads every reply for what its caller must not see.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{Cursor, Read};

use reqwest::Method;
use rowhouse_testkit::Wire;
use serde_json::{Value, json};
use zip::ZipArchive;

use super::callers::IN_THE_TEAM;
use super::scene::Scene;
use super::{Access, PRIVATE, table};

/// An admin of another team, and the owner of another org.
const OUTSIDERS: [&str; 2] = ["neighbour", "stranger"];

/// The parameters whose things are the whole org's, and so are not hidden from another of its teams.
const THE_ORGS: [&str; 2] = ["model", "provider"];

/// Their bodies are files, which the table gives as strings.
const TAKE_FILES: [&str; 2] = ["import_members", "set_logo"];

pub(super) struct Operation<'a> {
    pub(super) id: &'a str,
    method: Method,
    pub(super) path: &'a str,
    is_public: bool,
    is_socket: bool,
}

pub(super) fn operations(document: &Value) -> Vec<Operation<'_>> {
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

/// A zip is unpacked, or what it gives away would not show.
fn readable(reply: &[u8]) -> String {
    let mut bytes = reply.to_vec();
    if let Ok(mut zip) = ZipArchive::new(Cursor::new(reply)) {
        for index in 0..zip.len() {
            zip.by_index(index).unwrap().read_to_end(&mut bytes).unwrap();
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

struct Sweep {
    scene: Scene,
    /// All that Ada's team and org were sent, which shows that what outsiders must not see can be seen.
    seen_within: RefCell<String>,
    /// The operations that showed Ada what is hers.
    showed_ada: RefCell<BTreeSet<String>>,
}

#[derive(Clone, Copy)]
struct Call<'a> {
    operation: &'a Operation<'a>,
    access: Access,
    path: &'a str,
    body: &'a Value,
    header: Option<(&'a str, &'a str)>,
}

impl Sweep {
    async fn send(&self, name: &str, call: Call<'_>) -> (u16, String) {
        let Call { operation, access, path, body, header } = call;
        let mut request = self.scene.person(name).request(operation.method.clone(), path);
        request = match body {
            Value::Null => request,
            Value::String(file) if TAKE_FILES.contains(&operation.id) => request.body(file.clone()),
            _ => request.json(body),
        };
        request = self.scene.app.complete(operation.id, request).await;
        if access == Access::Holder {
            request = request.header("x-rowhouse-conversation", self.scene.id("conversation"));
        }
        // Everyone else tries the share without its link.
        if name == "nobody" {
            request = request.header("x-rowhouse-share", &self.scene.share_secret);
        }
        if let Some((name, value)) = header {
            request = request.header(name, value);
        }
        if operation.is_socket {
            request = request.header("connection", "upgrade").header("upgrade", "websocket");
            request = request
                .header("sec-websocket-version", "13")
                .header("sec-websocket-key", "dGhlIHNhbXBsZSBub25jZQ==");
        }
        let mut response = request.send().await.unwrap();
        let status = response.status().as_u16();
        let text = match status {
            101 => String::new(),
            // Its first event is the whole list.
            200 if operation.id == "stream_approvals" => {
                let mut text = String::new();
                while !(text.contains("data:") && text.ends_with("\n\n")) {
                    text += &readable(&response.chunk().await.unwrap().unwrap());
                }
                text
            }
            200 if operation.id.starts_with("stream_") => String::new(),
            _ => readable(&response.bytes().await.unwrap()),
        };
        // Or the next row would find the box busy.
        if status == 202 && operation.id.ends_with("_checkpoint") {
            self.scene.person(name).await_operation(&serde_json::from_str(&text).unwrap()).await;
        }
        self.inspect(name, call, &text);
        (status, text)
    }

    fn inspect(&self, name: &str, call: Call<'_>, reply: &str) {
        let id = call.operation.id;
        if reply.contains(PRIVATE) {
            assert_eq!(name, "ada", "{id} at {} showed what is Ada's: {reply}", call.path);
            self.showed_ada.borrow_mut().insert(id.to_owned());
        }
        if !OUTSIDERS.contains(&name) {
            return self.seen_within.borrow_mut().push_str(reply);
        }
        let asked = format!("{} {}", call.path, call.body);
        let hidden = self.scene.ids.iter().filter(|(of, _)| name == "stranger" || !THE_ORGS.contains(of));
        for trace in hidden.map(|(_, id)| id.as_str()).chain([r#""ada""#, "\nada,"]) {
            assert!(asked.contains(trace) || !reply.contains(trace), "{id} showed {name} {trace}: {reply}");
        }
    }

    /// Each operation that reads, with Ada's ids, and with the options by which an admin widens a list.
    async fn read_everything(&self, operations: &[Operation<'_>]) {
        for operation in operations.iter().filter(|it| it.method == Method::GET && !it.is_socket) {
            let path = self.scene.path_by_ids(operation.path, operation.id, Access::Holder);
            let plain =
                Call { operation, access: Access::Holder, path: &path, body: &Value::Null, header: None };
            self.send("ada", plain).await;
            for query in ["", "?all=true&member=ada&limit=200", "?all=true&q=private&path=."] {
                for name in ["admin", "owner", "operator"].into_iter().chain(OUTSIDERS) {
                    self.send(name, Call { path: &format!("{path}{query}"), ..plain }).await;
                }
            }
        }
    }

    async fn call_row(&self, operation: &Operation<'_>, access: Access, query: &str, given: &Value) {
        let body = &self.scene.body_by_ids(given);
        let (id, template) = (operation.id, format!("{}{query}", operation.path));
        assert_eq!(operation.is_public, access == Access::Public, "{id}");
        let path = self.scene.path_from_within(&template, id, access);
        let call = Call { operation, access, path: &path, body, header: None };
        let by_ids = self.scene.path_by_ids(&template, id, access);
        let from_outside = Call { path: &by_ids, ..call };
        // These names are the caller's own, whoever calls.
        let own_name = if id == "put_suite" { "{suite}" } else { "{name}" };
        let names_a_thing =
            access == Access::Holder || template.replace(own_name, "").contains('{') || body != given;

        if access != Access::Public {
            let odd = json!(["no route takes this"]);
            for (name, body) in [("nobody", body), ("forger", body), ("nobody", &odd)] {
                assert_eq!(self.send(name, Call { body, ..call }).await.0, 401, "{id} as {name}");
            }
            for (name, header) in OUTSIDERS.into_iter().zip(["x-rowhouse-team", "x-rowhouse-org"]) {
                let (status, text) =
                    self.send(name, Call { header: Some((header, "default")), ..call }).await;
                assert_eq!(status, 404, "{id} as {name}, who names Ada's team or org: {text}");
                if names_a_thing {
                    let (status, text) = self.send(name, from_outside).await;
                    assert_eq!(status, refusal(id, access, name), "{id} as {name}: {text}");
                }
            }
        }
        let (refused, allowed) = access.callers(id);
        for (name, expected) in refused {
            let (status, text) = self.send(name, call).await;
            assert_eq!(status, *expected, "{id} as {name}: {text}");
        }
        for name in allowed {
            let (status, text) = self.send(name, call).await;
            assert!(matches!(status, 101 | 200..300), "{id} as {name}: {status} {text}");
        }
        if access == Access::Public {
            return;
        }
        let is_left = |name: &&str| !allowed.contains(name) && refused.iter().all(|(other, _)| other != name);
        for name in IN_THE_TEAM.into_iter().filter(is_left) {
            let (status, text) = self.send(name, call).await;
            assert!(!matches!(status, 401 | 403 | 500), "{id} as {name}: {status} {text}");
        }
        // What names nothing acts on the caller's own team or org, and `inspect` sees to it that it stays there.
        for name in OUTSIDERS.into_iter().filter(|_| !names_a_thing) {
            let (status, text) = self.send(name, from_outside).await;
            let is_right = if access.is_above(name) { status == 403 } else { !matches!(status, 401 | 500) };
            assert!(is_right, "{id} as {name}: {status} {text}");
        }
    }
}

/// What an outsider gets for naming something of Ada's, her team's or her org's.
fn refusal(operation: &str, access: Access, outsider: &str) -> u16 {
    match (operation, outsider) {
        ("change_password", _) => 422,
        ("admit_member", "neighbour") => 403,
        _ if access.is_above(outsider) => 403,
        _ => 404,
    }
}

#[tokio::test]
async fn every_route_holds_against_every_role_another_team_and_another_org() {
    let sweep =
        Sweep { scene: Scene::set().await, seen_within: RefCell::default(), showed_ada: RefCell::default() };
    let Scene { model, invite, sign_in, .. } = &sweep.scene;
    let document = sweep.scene.person("nobody").get("/api/openapi.json").await.ok();
    let operations = operations(&document);
    let table = table(&model.url(Wire::OpenAi), &json!(sweep.scene.id("model")), invite, sign_in);
    let rows: BTreeSet<_> = table.iter().map(|row| row.0).collect();
    let served = operations.iter().map(|operation| operation.id).collect();
    let unmatched: Vec<_> = rows.symmetric_difference(&served).collect();

    sweep.read_everything(&operations).await;
    for (id, access, query, body) in table {
        let operation = operations.iter().find(|operation| operation.id == id).expect(id);
        sweep.call_row(operation, access, query, &body).await;
    }

    assert!(unmatched.is_empty(), "every operation needs a row in this test's table: {unmatched:?}");

    let (showed_ada, seen_within) = (sweep.showed_ada.borrow(), sweep.seen_within.borrow());
    for kind in [
        "export_own_data",
        "list_chat_messages",
        "list_checkpoints",
        "list_commissions",
        "list_events",
        "list_files",
        "download_attachment",
        "list_inbox",
        "list_memories",
        "list_operations",
        "list_previews",
        "read_preview_log",
        "list_projects",
        "list_proposals",
        "list_rooms",
        "list_schedules",
        "list_shares",
        "list_ssh_keys",
        "list_terminals",
        "list_threads",
        "list_instructions",
        "list_bundles",
        "list_connectors",
        "list_tokens",
        "list_triggers",
        "list_workflows",
        "get_workflow_run",
        "get_step_output",
        "stream_approvals",
    ] {
        assert!(showed_ada.contains(kind), "{kind} has nothing of Ada's to give away");
    }
    for (of, id) in &sweep.scene.ids {
        assert!(
            seen_within.contains(id),
            "no reply had the id of the {of}, so none could have given it away"
        );
    }
}
