//! Members' own sign-ins, against `oidc-provider` and against servers that misdescribe themselves.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use futures::future::join_all;
use reqwest::Url;
use rowhouse_contract::proto::connector_host_client::ConnectorHostClient;
use rowhouse_contract::proto::{Authorization, RenewAuthorizationRequest};
use rowhouse_testkit::{Answer, Client, PLANTED, Stack, World, eventually};
use serde_json::{Value, json};

use super::peers::{self, Running};
use super::server::{Server, state_of};
use super::{CONNECTORS, call, model_for, notices, tools_of};
use crate::edges::Pair;
use crate::guardian::exempt_all;

const SIGN_IN: &str = "/api/v1/connectors/notes/authorization";
const FINISH: &str = "/api/v1/connector-authorizations";

/// `xtask/peers/protected.js`.
struct Protected {
    origin: String,
    _running: Running,
}

impl Protected {
    fn start(stack: &Stack) -> Option<Self> {
        let mut node = Command::new("node");
        node.arg(peers::folder()?.join("protected.js")).arg(format!("{}/oauth/callback", stack.url()));
        node.env("CLIENT_SECRET", format!("{PLANTED} client/secret"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut running = Running::start(&mut node);
        let mut lines = BufReader::new(running.0.stdout.as_mut().unwrap()).lines();
        let said: Value = lines.find_map(|line| serde_json::from_str(&line.unwrap()).ok()).unwrap();
        Some(Self { origin: said["origin"].as_str().unwrap().to_owned(), _running: running })
    }

    fn connector(&self) -> Value {
        let url = format!("{}/mcp", self.origin);
        json!({ "name": "notes", "scope": "team", "url": url, "auth": "oauth" })
    }

    /// Gives what the authorisation server has seen so far.
    async fn steer(&self, action: &str) -> Value {
        Client::new(&self.origin, None).post(&format!("/test/{action}"), json!({})).await.ok()
    }
}

/// Begins a sign-in, and follows it as a browser would. Gives the parameters that the callback page gets.
async fn consent(member: &Client, account: &str) -> Value {
    let begun = member.post(SIGN_IN, json!({})).await.ok();
    let mut url = Url::parse(&format!("{}&login_hint={account}", begun["url"].as_str().unwrap())).unwrap();
    let browser =
        reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let mut cookies = HashMap::new();
    while url.path() != "/oauth/callback" {
        let cookie: Vec<_> = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let response = browser.get(url.clone()).header("cookie", cookie.join("; ")).send().await.unwrap();
        for set in response.headers().get_all("set-cookie") {
            let (name, value) = set.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            cookies.insert(name.to_owned(), value.to_owned());
        }
        let Some(location) = response.headers().get("location") else {
            panic!("{:?}", response.text().await)
        };
        url = url.join(location.to_str().unwrap()).unwrap();
    }
    url.query_pairs().collect()
}

async fn sign_in(member: &Client, account: &str) {
    assert_eq!(member.post(FINISH, consent(member, account).await).await.ok()["authorized"], true);
}

async fn is_signed_in(member: &Client) -> bool {
    member.get(CONNECTORS).await.ok()["items"][0]["authorized"].as_bool().unwrap()
}

#[tokio::test]
async fn each_member_signs_in_for_themselves_and_no_token_is_kept_in_the_clear() {
    let stack = Stack::start().await;
    let Some(protected) = Protected::start(&stack) else { return };
    let (model, ada, bob) =
        (model_for(&stack).await, stack.add_member("ada").await, stack.add_member("bob").await);
    exempt_all(&ada).await;
    exempt_all(&bob).await;
    let whoami = async |member| call(member, &model, "notes__whoami", json!({})).await;
    stack.operator().post(CONNECTORS, protected.connector()).await.ok();
    assert!(notices(&ada.chat("Hello.").await).contains("rowhouse connector login notes"));

    let mut mixed_up = consent(&ada, "ada").await;
    mixed_up["iss"] = json!("https://another.example");
    assert!(ada.post(FINISH, mixed_up).await.problem(422).contains("another authorisation server"));
    let returned = consent(&ada, "ada").await;
    bob.post(FINISH, returned.clone()).await.problem(404);
    ada.post(FINISH, returned.clone()).await.ok();
    ada.post(FINISH, returned).await.problem(404);

    assert_eq!(whoami(&ada).await.unwrap(), "ada with [credential]");
    assert!(bob.get(&tools_of("notes")).await.problem(422).contains("not signed in"));
    sign_in(&bob, "bob").await;
    assert_eq!(whoami(&bob).await.unwrap(), "bob with [credential]");

    ada.delete(SIGN_IN).await.ok();
    assert!(whoami(&ada).await.is_err() && whoami(&bob).await.is_ok() && !is_signed_in(&ada).await);
    let seen = protected.steer("look").await;
    assert_eq!(seen["revoked"], 1);

    let holds = |text: &str| {
        let found = Command::new("grep").args(["-rqsF", "-D", "skip", "-e", text]).arg(stack.data()).status();
        found.unwrap().success() || stack.log().contains(text) || stack.stored().contains(text)
    };
    assert!(holds(&protected.origin));
    assert!(seen["issued"].as_array().unwrap().iter().all(|token| !holds(token.as_str().unwrap())));
}

/// The test plays two brokers that meet the same stale token, and call an edge each.
#[tokio::test]
async fn two_edges_that_are_asked_at_once_spend_a_refresh_token_once() {
    let Some(pair) = Pair::start().await else { return };
    let Some(protected) = Protected::start(&pair.first) else { return };
    pair.first.operator().post(CONNECTORS, protected.connector()).await.ok();
    sign_in(&pair.first.add_member("ada").await, "ada").await;
    let id = pair.rows("SELECT id FROM connector_authorizations").remove(0);
    for generation in 0..5 {
        let stale = Authorization { id: id.clone(), generation, ..Authorization::default() };
        let request = &RenewAuthorizationRequest { stale: Some(stale), ..Default::default() };
        let renewals = pair.ways_for_brokers().map(|way| async move {
            ConnectorHostClient::new(way.channel())
                .renew_authorization(request.clone())
                .await
                .unwrap()
                .into_inner()
        });
        let renewed = join_all(renewals).await;
        assert!(renewed[0] == renewed[1] && renewed[0].generation == generation + 1);
    }
    let seen = protected.steer("look").await;
    assert_eq!([&seen["refreshes"], &seen["refused"]], [5, 0]);
}

#[tokio::test]
async fn a_rotated_refresh_token_is_spent_once_and_the_next_is_stored() {
    let mut stack = Stack::start().await;
    let Some(protected) = Protected::start(&stack) else { return };
    let (operator, ada) = (stack.operator(), stack.add_member("ada").await);
    exempt_all(&ada).await;
    let mut connector = protected.connector();
    (connector["client_id"], connector["client_secret"]) =
        (json!("known"), json!(format!("{PLANTED} client/secret")));
    operator.post(CONNECTORS, connector).await.ok();
    let agents = ["one", "two", "three", "four"];
    for agent in agents {
        operator.post("/api/v1/agents", json!({ "name": agent })).await.ok();
    }
    sign_in(&ada, "ada").await;
    let use_all = async |ada: &Client| {
        let paths = agents.map(|agent| format!("{}?agent={agent}", tools_of("notes")));
        join_all(paths.iter().chain(&paths).map(|path| ada.get(path)))
            .await
            .into_iter()
            .map(Answer::ok)
            .count();
        let seen = protected.steer("look").await;
        assert_eq!(seen["refused"], 0);
        seen["refreshes"].as_u64().unwrap()
    };
    assert_eq!(use_all(&ada).await, 0);

    protected.steer("drop-access-tokens").await;
    assert_eq!(use_all(&ada).await, 1, "four sessions meet a 401 at once");
    operator.post("/api/v1/key-rotations", json!({})).await.ok();
    assert_eq!(use_all(&ada).await, 1, "a new master key is no reason to refresh");

    protected.steer("drop-access-tokens").await;
    protected.steer("shorten-access-tokens").await;
    stack.restart().await;
    let ada = ada.on(&stack);
    ada.get(&tools_of("notes")).await.ok();
    eventually("a token that runs out is refreshed", async || {
        ada.get(&tools_of("notes")).await.ok();
        (protected.steer("look").await["refreshes"].as_u64() > Some(2)).then_some(())
    })
    .await;

    protected.steer("drop-grants").await;
    assert!(ada.get(&tools_of("notes")).await.problem(422).contains("rowhouse connector login"));
    assert!(!is_signed_in(&ada).await);
}

#[tokio::test]
async fn a_server_cannot_steer_a_sign_in_to_another_resource_or_to_the_lan() {
    const RESOURCE: &str = "/.well-known/oauth-protected-resource/mcp";
    const SERVER: &str = "/.well-known/oauth-authorization-server";
    let Some(world) = World::enter() else { return };
    let (server, origin) = (Server::default(), "https://mcp.example.com");
    world.site("mcp.example.com", server.router());
    let on_lan = world.site_at("nas.lan.example", [10, 0, 0, 7].into(), server.router());
    let stack = world.stack().await;
    // Even the operator's connector, which may itself be private.
    let operator = stack.operator();
    operator
        .post(CONNECTORS, json!({ "name": "notes", "url": format!("{origin}/mcp"), "auth": "oauth" }))
        .await
        .ok();

    for (document, field, value, why) in [
        (RESOURCE, "resource", json!("https://bank.example.com/mcp"), "resource at another address"),
        (RESOURCE, "authorization_servers", json!(["https://nas.lan.example"]), "not public"),
        (SERVER, "issuer", json!("https://bank.example.com"), "claims to be another"),
        (SERVER, "code_challenge_methods_supported", json!(["plain"]), "PKCE"),
        (SERVER, "authorization_endpoint", json!("javascript:alert(1)"), "not an https:// URL"),
        (SERVER, "registration_endpoint", json!("http://mcp.example.com/register"), "not an https:// URL"),
        (SERVER, "registration_endpoint", json!("https://nas.lan.example/register"), "not public"),
        (
            SERVER,
            "registration_endpoint",
            Value::Null,
            "/oauth/callback, and give the connector its client id",
        ),
    ] {
        server.offer_sign_in(origin);
        server.script().documents.get_mut(document).unwrap()[field] = value;
        let problem = operator.post(SIGN_IN, json!({})).await.problem(422);
        assert!(problem.contains(why), "{field}: {problem}");
    }
    assert!(on_lan.requests().is_empty());

    operator.patch(&format!("{CONNECTORS}/notes"), json!({ "hosts": ["nas.lan.example"] })).await.ok();
    server.script().documents.get_mut(SERVER).unwrap()["registration_endpoint"] =
        json!("https://nas.lan.example/register");
    operator.post(SIGN_IN, json!({})).await.ok();
    assert_eq!(on_lan.last().path, "/register", "the operator has now vouched for it");

    server.offer_sign_in(origin);
    server.script().authorization = format!("Bearer {PLANTED}-access");
    let state = state_of(&operator.post(SIGN_IN, json!({})).await.ok());
    operator.post(FINISH, json!({ "state": state, "code": "any" })).await.ok();
    operator.get(&tools_of("notes")).await.ok();

    // Tokens are for the URL that they were given for.
    let moved = json!({ "url": format!("{origin}/mcp?moved") });
    assert_eq!(operator.patch(&format!("{CONNECTORS}/notes"), moved).await.ok()["authorized"], false);
}
