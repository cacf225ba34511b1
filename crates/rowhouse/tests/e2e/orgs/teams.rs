//! People in several teams.

use rowhouse_testkit::{Client, PLANTED, ScriptedModel, Stack, Wire};
use serde_json::json;

use super::{accept, add_team, add_to, admit, exec, listed, sh, within};

#[tokio::test]
async fn a_member_has_a_role_in_each_team_and_an_owner_is_in_all() {
    let stack = Stack::start().await;
    let (operator, owner) = (stack.operator(), stack.add_member_as("boss", "owner").await);
    add_team(&operator, "Lab").await;
    operator.post("/api/v1/teams", json!({ "name": "lab" })).await.problem(409);
    let ada = add_to(&owner, "lab", "ada", "admin").await;
    assert_eq!(listed(&ada, "/api/v1/teams", "name").await, ["lab"]);
    ada.get(&within("default", "me")).await.problem(404);
    ada.get(&within("%0A", "me")).await.problem(404);

    assert!(
        owner
            .post("/api/v1/members", json!({ "name": "ada" }))
            .await
            .problem(409)
            .contains("member admit ada")
    );
    admit(&owner, "default", "ada", "viewer").await.ok();
    assert_eq!(listed(&ada, "/api/v1/teams", "role").await, ["viewer", "admin"]);
    // Whoever lets her into an older team must not thereby be sent what she does without naming one.
    assert_eq!(ada.get("/api/v1/me").await.ok()["team"], "lab");
    exec(&ada, "default", "true").await.problem(403);
    ada.post(&within("default", "members"), json!({ "name": "bob" })).await.problem(403);

    owner.patch("/api/v1/teams/lab", json!({ "name": "default" })).await.problem(409);
    owner.patch("/api/v1/teams/lab", json!({ "name": "studio" })).await.ok();
    assert_eq!(listed(&owner, "/api/v1/members?all=true", "team").await, ["studio", "default", "default"]);
    assert_eq!(listed(&owner, "/api/v1/members?all=true&role=viewer", "team").await, ["default"]);

    add_team(&operator, "third").await;
    admit(&operator, "studio", "ada", "owner").await.ok();
    assert_eq!(listed(&ada, "/api/v1/teams", "role").await, ["owner"; 3]);
    admit(&operator, "studio", "ada", "viewer").await.ok();
    assert_eq!(listed(&ada, "/api/v1/teams", "role").await, ["viewer"; 3]);
}

#[tokio::test]
async fn what_a_member_keeps_in_one_team_does_not_reach_another() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (operator, ada) = (stack.operator(), stack.add_member("ada").await);
    add_team(&operator, "lab").await;
    admit(&operator, "lab", "ada", "member").await.ok();
    operator.patch("/api/v1/model-rules", json!({ "member_providers": true })).await.ok();

    let mark = "only-in-default";
    ada.sh(&format!("touch {mark}")).await;
    let conversation = ada.chat(mark).await.conversation;
    ada.put("/api/v1/secrets/OWN", json!({ "value": PLANTED, "hosts": [format!("{mark}.test")] })).await.ok();
    ada.put("/api/v1/instructions", json!({ "text": mark })).await.ok();
    for (path, body) in [
        ("egress/rules", json!({ "effect": "allow", "host": format!("{mark}.test") })),
        ("policies", json!({ "kind": "connector", "subject": mark, "effect": "deny" })),
        ("connectors", json!({ "name": mark, "command": ["true"] })),
        (
            "providers",
            json!({ "name": mark, "scope": "member", "api": "openai", "url": "https://models.test/v1", "models": [mark] }),
        ),
        ("memories", json!({ "title": mark })),
        ("projects", json!({ "name": mark })),
        ("mcp-clients", json!({ "label": mark })),
    ] {
        ada.post(&format!("/api/v1/{path}"), body).await.ok();
    }
    for list in [
        "agents/assistant/files",
        "conversations",
        "conversations/search?q=default",
        "secrets",
        "instructions",
        "egress/rules",
        "policies",
        "connectors",
        "providers",
        "models",
        "memories",
        "projects",
        "mcp-clients",
    ] {
        let has_it = async |team| ada.get(&within(team, list)).await.ok().to_string().contains(mark);
        assert_eq!((has_it("default").await, has_it("lab").await), (true, false), "{list}");
    }
    ada.get(&within("lab", &format!("conversations/{conversation}"))).await.problem(404);
    let has_secret = async |team| sh(&ada, team, "echo ${OWN:+yes}").await;
    assert_eq!((has_secret("default").await, has_secret("lab").await), ("yes".into(), String::new()));
}

#[tokio::test]
async fn one_teams_admin_cannot_reach_an_account_that_is_also_in_another() {
    let stack = Stack::start().await;
    let (operator, admin) = (stack.operator(), stack.add_member_as("admin", "admin").await);
    add_team(&operator, "lab").await;
    let neighbour = add_to(&operator, "lab", "neighbour", "admin").await;
    let look_up = async |link: &serde_json::Value| {
        let token = link["url"].as_str().unwrap().split_once('#').unwrap().1;
        stack.nobody().post("/api/v1/invites/lookup", json!({ "token": token })).await.status
    };

    let kept = admin.post("/api/v1/members", json!({ "name": "ada" })).await.ok();
    admit(&neighbour, "lab", "ada", "member").await.problem(403);
    assert_eq!(look_up(&kept).await, 200);
    admit(&operator, "lab", "ada", "admin").await.ok();
    accept(&admin, &kept["url"]).await.problem(404);
    let reach = async |admin: &Client| {
        let invited = admin.post("/api/v1/members/ada/invite", json!({})).await;
        let suspended = admin.put("/api/v1/members/ada/suspension", json!({})).await;
        [invited.status, suspended.status, admin.delete("/api/v1/members/ada?everywhere=true").await.status]
    };
    assert_eq!([reach(&admin).await, reach(&neighbour).await], [[403; 3]; 2]);

    admit(&operator, "lab", "admin", "admin").await.ok();
    assert_eq!(reach(&admin).await, [201, 200, 204]);
}

#[tokio::test]
async fn an_mcp_client_signs_in_to_the_team_that_its_member_chooses() {
    let stack = Stack::start().await;
    let (operator, ada) = (stack.operator(), stack.add_member("ada").await);
    add_team(&operator, "lab").await;
    admit(&operator, "lab", "ada", "member").await.ok();
    sh(&ada, "lab", "touch in-the-lab").await;

    let (nobody, back) = (stack.nobody(), "http://localhost/back");
    let client = nobody.post("/oauth/register", json!({ "redirect_uris": [back] })).await.ok();
    let (client, resource) =
        (client["client_id"].as_str().unwrap(), format!("{}/mcp/assistant", stack.url()));
    let form = |pairs: &[(&str, &str)]| {
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    };
    // The pair in RFC 7636, appendix B.
    let (verifier, challenge) =
        ("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk", "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
    let query = form(&[
        ("response_type", "code"),
        ("client_id", client),
        ("redirect_uri", back),
        ("code_challenge", challenge),
        ("code_challenge_method", "S256"),
        ("resource", &resource),
    ]);
    assert_eq!(
        ada.post(&within("lab", "consents/lookup"), json!({ "query": query })).await.ok()["team"],
        "lab"
    );
    let outcome = ada.post(&within("lab", "consents"), json!({ "query": query, "allow": true })).await.ok();
    let redirect = url::Url::parse(outcome["redirect_to"].as_str().unwrap()).unwrap();
    let code = redirect.query_pairs().find(|(name, _)| name == "code").unwrap().1;
    let grant = [
        ("grant_type", "authorization_code"),
        ("code", &code),
        ("code_verifier", verifier),
        ("client_id", client),
    ];
    let request = nobody.request(reqwest::Method::POST, "/oauth/token").body(form(&grant));
    let tokens = rowhouse_testkit::Answer::to(request).await.ok();

    let call = json!({ "name": "shell", "arguments": { "command": "ls" } });
    let request = Client::new(stack.url(), tokens["access_token"].as_str())
        .request(reqwest::Method::POST, "/mcp/assistant")
        .header("accept", "application/json, text/event-stream")
        .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call }));
    let reply = rowhouse_testkit::Answer::to(request).await.ok().to_string();
    assert!(reply.contains("in-the-lab"), "{reply}");
}

#[tokio::test]
async fn the_list_is_searched_and_paged_by_the_server() {
    let stack = Stack::start().await;
    let operator = stack.operator();
    for (name, role) in [("ann", "admin"), ("a_n", "member"), ("dan", "viewer"), ("hannah", "member")] {
        operator.post("/api/v1/members", json!({ "name": name, "role": role })).await.ok();
    }
    operator.put("/api/v1/members/dan/suspension", json!({})).await.ok();
    for (query, expected) in [
        ("q=AN", &["ann", "dan", "hannah"][..]),
        ("q=_", &["a_n"]),
        ("q=an&limit=2&cursor=ann", &["dan", "hannah"]),
        ("role=member&status=invited", &["a_n", "hannah"]),
        ("role=admin", &["ann"]),
        ("role=owner&status=active", &["operator"]),
        ("status=suspended", &["dan"]),
    ] {
        for all in [false, true] {
            assert_eq!(
                listed(&operator, &format!("/api/v1/members?all={all}&{query}"), "name").await,
                expected,
                "{query}"
            );
        }
    }
}
