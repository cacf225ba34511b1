//! Connectors, and what their servers send.

use std::time::Duration;

use super::*;
use crate::connectors::server::{Server, state_of};

#[tokio::test]
async fn connectors_keep_to_their_bounds() {
    in_turn!(Scene::set().await; settings_of_connectors, catalogs, results_for_a_workflow, signing_in_to_one);
}

/// A connector of the operator's own, whose server has these tools besides `echo`.
pub(super) async fn connect(me: &Client, name: &str, tools: Vec<Value>) -> Server {
    let server = Server::default();
    server.script().tools = tools;
    let url = format!("{}/mcp", server.serve_on_loopback().await);
    ask(me, "POST connectors", json!({ "name": name, "url": url, "auth": "none" })).await.ok();
    server
}

async fn settings_of_connectors(scene: &Scene) {
    let ada = scene.member().await;
    let form = Form::new(&ada, "POST connectors", json!({ "name": "c#", "command": ["true"] }));
    form.up_to(32, 409, "no more than 32", |count| json!({ "hosts": numbered("h#.test", count) })).await;
    // They count as JSON.
    let [within, past] = [32 * KIB - 100, 32 * KIB].map(|size| json!({ "command": ["echo", letters(size)] }));
    form.border(within, past, 413, "32 KiB").await;
    let remote = Form::new(&ada, "POST connectors", json!({ "name": "r#", "url": "https://a.test/mcp" }));
    remote
        .up_to(2 * KIB, 422, "2048 bytes", |size| json!({ "url": padded("https://a.test/", size, 'a') }))
        .await;
    remote
        .up_to(64, 422, "64 characters", |count| json!({ "token": "any token", "header": letters(count) }))
        .await;
    remote
        .up_to(500, 422, "500 characters", |count| json!({ "auth": "oauth", "client_id": letters(count) }))
        .await;
    let add = async |number| {
        ask(&ada, "POST connectors", json!({ "name": format!("n{number}"), "command": ["true"] })).await
    };
    scene.rows("connectors", "TRUE").hold(32, &[NEW_ID, NEW_NAME], add).await;

    let file = |count| {
        let servers = numbered(r#""s#": {"command": "true"}"#, count).join(",");
        json!({ "config": format!(r#"{{"mcpServers": {{{servers}}}}}"#) })
    };
    Form::new(&*scene.member().await, "POST connector-imports", json!({})).up_to(32, 422, "32", file).await;
}

async fn catalogs(scene: &Scene) {
    let catalog = async |name: &str, tools: Vec<Value>| {
        connect(&scene.me, name, tools).await;
        let listed = get(&scene.me, &format!("connectors/{name}/tools")).await;
        scene.me.delete(&format!("/api/v1/connectors/{name}")).await.ok();
        listed
    };
    let schema = |size: usize| {
        let empty = json!({ "type": "object", "description": "" }).to_string().len();
        json!({ "type": "object", "description": letters(size - empty) })
    };
    let odd = vec![
        json!({ "name": letters(256), "description": "d".repeat(4 * KIB + 1) }),
        json!({ "name": letters(257) }),
        json!({ "name": "fits", "inputSchema": schema(64 * KIB) }),
        json!({ "name": "swells", "inputSchema": schema(64 * KIB + 1) }),
    ];
    let listed = catalog("odd", odd).await;
    let names: Vec<_> = listed["items"].as_array().unwrap().iter().map(|tool| text(&tool["name"])).collect();
    assert_eq!((names, length(&listed["notices"])), (vec!["echo", &letters(256), "fits"], 2));
    assert_eq!(text(&listed["items"][1]["description"]).len(), 4 * KIB);

    // Two tools make a page.
    let plain = |count: usize| numbered("t#", count - 1).iter().map(|name| json!({ "name": name })).collect();
    let heavy = numbered("t#", 17)
        .iter()
        .map(|name| json!({ "name": name, "inputSchema": schema(63 * KIB) }))
        .collect();
    for (name, tools, kept, notices) in
        [("full", plain(128), 128, 0), ("paged", plain(129), 128, 1), ("heavy", heavy, 1 + 16, 1)]
    {
        let listed = catalog(name, tools).await;
        assert_eq!([length(&listed["items"]), length(&listed["notices"])], [kept, notices], "{name}");
    }
}

async fn results_for_a_workflow(scene: &Scene) {
    let _server = connect(&scene.me, "crm", Vec::new()).await;
    crate::guardian::exempt_all(&scene.me).await;
    let cut = tool(&scene.me, "crm__echo", json!({ "pad": 48 * KIB })).await.unwrap();
    assert!(cut.len() <= 48 * KIB && cut.len() > 47 * KIB && cut.ends_with(']'), "{}", cut.len());

    let definition = format!(
        "name = 'large'\n[grant]\nconnectors = ['crm/echo']\n[[step]]\nname = 'a'\nconnector = 'crm/echo'\n\
         arguments = {{ pad = {MIB} }}"
    );
    let run = crate::workflows::Run::of(&scene.me, &definition).await;
    let path = format!("workflow-runs/{}", run.id);
    says(until(&scene.me, &path, |run| run["state"] == "waiting").await, "larger than 1 MiB");
}

async fn signing_in_to_one(scene: &Scene) {
    let (me, server) = (&scene.me, Server::default());
    let origin = server.serve_on_loopback().await;
    server.offer_sign_in(&origin);
    server.script().authorization = "Bearer unknown".into();
    ask(me, "POST connectors", json!({ "name": "signed", "url": format!("{origin}/mcp"), "auth": "oauth" }))
        .await
        .ok();
    let begin = async || state_of(&ask(me, "POST connectors/signed/authorization", json!({})).await.ok());
    let finish = async |state: String| {
        ask(me, "POST connector-authorizations", json!({ "state": state, "code": "any" })).await
    };
    let (attempts, lifetime) = (scene.rows("connector_attempts", "TRUE"), Duration::from_mins(15));
    let late = attempts.made_for(lifetime, "expires_at", begin()).await;
    attempts.age("expires_at", lifetime).await;
    finish(late).await.problem(404);

    let code = async |size| json!({ "state": begin().await, "code": letters(size) });
    up_to(8 * KIB, 413, "8 KiB", async |size| {
        ask(me, "POST connector-authorizations", code(size).await).await
    })
    .await;

    let is_taken = async |token: usize, size: usize| {
        let mut reply = json!({ "access_token": letters(token), "more": "" });
        reply["more"] = letters(size - reply.to_string().len()).into();
        server.script().documents.insert("/token", reply);
        finish(begin().await).await.status < 300
    };
    let sizes = [(16 * KIB, 64 * KIB), (16 * KIB + 1, 64 * KIB), (16 * KIB, 64 * KIB + 1)];
    for ((token, reply), expected) in sizes.into_iter().zip([true, false, false]) {
        assert_eq!(is_taken(token, reply).await, expected, "{token} bytes in {reply}");
    }
}
