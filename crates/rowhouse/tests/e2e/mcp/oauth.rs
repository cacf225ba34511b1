//! Signing in, step by step, and what each step refuses.

use axum::routing::get;
use axum::{Json, Router};
use reqwest::{Method, RequestBuilder};
use rowhouse_testkit::{Answer, Client, Stack, World};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::{ADDRESS, CLIENTS, post, post_to, sh, status};

/// The example of RFC 7636.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

/// Nothing listens there, and nothing is sent there.
const BACK: &str = "http://127.0.0.1:1/back?kept=yes";

const LOOKUP: &str = "/api/v1/consents/lookup";

type Changes<'a> = &'a [(&'a str, &'a str)];

/// An OAuth client, and a member who uses it.
pub(crate) struct App {
    id: String,
    member: Client,
}

fn form(usual: Changes, changes: Changes) -> String {
    let kept = usual.iter().filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(kept.chain(changes)).finish()
}

impl App {
    pub(crate) async fn register(member: &Client) -> Self {
        let about =
            json!({ "client_name": "Editor", "redirect_uris": [BACK, "editor://back"], "logo_uri": "x" });
        let registered = Client::new(member.url(), None).post("/oauth/register", about).await.ok();
        assert_eq!(registered["redirect_uris"], json!([BACK]));
        Self { id: registered["client_id"].as_str().unwrap().to_owned(), member: member.clone() }
    }

    /// Adds to a request what these operations need and no table can hold, as it is a form or is good once.
    pub(crate) async fn complete(&self, operation: &str, request: RequestBuilder) -> RequestBuilder {
        match operation {
            "post_mcp" => request.header("accept", "application/json, text/event-stream"),
            "look_up_consent" => request.json(&json!({ "query": self.query(&[]) })),
            "decide_consent" => request.json(&json!({ "query": self.query(&[]), "allow": true })),
            "create_oauth_tokens" => request.body(self.agreed().await(&[])),
            "revoke_oauth_token" => request.body("token=unknown"),
            _ => request,
        }
    }

    pub(crate) fn query(&self, changes: Changes) -> String {
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", BACK),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("resource", &format!("{}{ADDRESS}", self.member.url())),
            ("state", "a&b=c"),
        ];
        form(&usual, changes)
    }

    /// The value of `parameter` in the answer that the browser would carry.
    async fn answer(&self, allow: bool, parameter: &str) -> String {
        let decision = json!({ "query": self.query(&[]), "allow": allow });
        let outcome = self.member.post("/api/v1/consents", decision).await.ok();
        let back: Url = outcome["redirect_to"].as_str().unwrap().parse().unwrap();
        let all: Vec<_> = back.query_pairs().into_owned().collect();
        let [kept, (name, value), issuer, state] = &all[..] else { panic!("{back}") };
        assert_eq!([&kept.1, name, &issuer.1, &state.1], ["yes", parameter, self.member.url(), "a&b=c"]);
        value.clone()
    }

    /// The form that exchanges a new code.
    pub(crate) async fn agreed(&self) -> impl Fn(Changes) -> String {
        let (code, id) = (self.answer(true, "code").await, &self.id);
        move |changes| {
            let usual = [
                ("grant_type", "authorization_code"),
                ("code", &code),
                ("client_id", id),
                ("code_verifier", VERIFIER),
            ];
            form(&usual, changes)
        }
    }

    async fn send(&self, path: &str, form: String) -> Answer {
        let request = Client::new(self.member.url(), None).request(Method::POST, path);
        Answer::to(request.header("content-type", "application/x-www-form-urlencoded").body(form)).await
    }

    pub(crate) async fn exchange(&self, form: String) -> Result<Value, Value> {
        let answer = self.send("/oauth/token", form).await;
        if answer.status == 400 { Err(answer.body["error"].clone()) } else { Ok(answer.ok()) }
    }

    async fn sign_in(&self) -> Value {
        self.exchange(self.agreed().await(&[])).await.unwrap()
    }

    pub(crate) async fn refresh(&self, tokens: &Value, changes: Changes<'_>) -> Result<Value, Value> {
        let token = tokens["refresh_token"].as_str().unwrap();
        let usual = [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", &self.id)];
        self.exchange(form(&usual, changes)).await
    }

    fn with(&self, tokens: &Value) -> Client {
        Client::new(self.member.url(), tokens["access_token"].as_str())
    }
}

#[tokio::test]
async fn a_code_goes_to_one_client_for_one_agent_once() {
    let stack = Stack::start().await;
    let (ada, url) = (stack.add_member("ada").await, stack.url());
    stack.operator().post("/api/v1/agents", json!({ "name": "other" })).await.ok();
    let refusal = Answer::to(post(&stack.nobody(), "ping", json!({}))).await;
    let metadata = format!("/.well-known/oauth-protected-resource{ADDRESS}");
    assert_eq!(refusal.headers["www-authenticate"], format!(r#"Bearer resource_metadata="{url}{metadata}""#));
    let metadata = stack.nobody().get(&metadata).await.ok();
    assert_eq!(metadata["resource"], format!("{url}{ADDRESS}"));
    assert_eq!(stack.nobody().get("/.well-known/openid-configuration").await.status, 404);

    let app = App::register(&ada).await;
    let asked = ada.post(LOOKUP, json!({ "query": app.query(&[]) })).await.ok();
    let expected = json!({ "client": "Editor", "publisher": null, "agent": "assistant", "team": "default", "redirect_host": "127.0.0.1", "is_local": true });
    assert_eq!(asked, expected);
    let faults: [(Changes, &str); 8] = [
        (&[("redirect_uri", "https://other.example/back")], "has not registered"),
        (&[("redirect_uri", "editor://back")], "has not registered"),
        (&[("resource", "https://other.example/mcp/assistant")], "`resource`"),
        (&[("resource", "")], "`resource`"),
        (&[("code_challenge_method", "plain")], "PKCE"),
        (&[("response_type", "token")], "`response_type`"),
        (&[("client_id", "made-up")], "client's id"),
        (&[("state", "a"), ("state", "b")], "twice"),
    ];
    for (changes, why) in faults {
        let refused =
            ada.post("/api/v1/consents", json!({ "query": app.query(changes), "allow": true })).await;
        assert!(refused.problem(422).contains(why), "{changes:?}");
    }
    assert_eq!(app.answer(false, "error").await, "access_denied");

    let (code, other) = (app.agreed().await, format!("{url}/mcp/other"));
    let faults = [
        (("code_verifier", CHALLENGE), "invalid_grant"),
        (("code_verifier", ""), "invalid_request"),
        (("client_id", "another"), "invalid_grant"),
        (("redirect_uri", "http://127.0.0.1:2/back?kept=yes"), "invalid_grant"),
        (("resource", &other), "invalid_target"),
        (("grant_type", "password"), "unsupported_grant_type"),
    ];
    for (change, error) in faults {
        assert_eq!(app.exchange(code(&[change])).await.unwrap_err(), error, "{change:?}");
    }
    let tokens = app.exchange(code(&[("redirect_uri", BACK)])).await.unwrap();
    let client = app.with(&tokens);
    sh(&client, "echo signed in > note").await;
    assert_eq!(ada.sh("cat note").await, "signed in");
    assert_eq!(Answer::to(post_to(&client, "/mcp/other", "ping", json!({}))).await.status, 401);
    assert_eq!(client.get("/api/v1/me").await.status, 401);
    assert_eq!(status(&Client::new(url, tokens["refresh_token"].as_str())).await, 401);

    assert_eq!(app.exchange(code(&[])).await.unwrap_err(), "invalid_grant");
    assert_eq!(status(&client).await, 401);
}

#[tokio::test]
async fn refresh_tokens_rotate_and_an_old_one_ends_the_access() {
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    let app = App::register(&ada).await;
    let first = app.sign_in().await;
    assert_eq!(app.refresh(&first, &[("client_id", "another")]).await.unwrap_err(), "invalid_grant");
    let second = app.refresh(&first, &[]).await.unwrap();
    assert_ne!(first["refresh_token"], second["refresh_token"]);
    // As a client would whose reply got lost.
    assert_eq!(app.refresh(&first, &[]).await.unwrap()["refresh_token"], second["refresh_token"]);
    let third = app.refresh(&second, &[]).await.unwrap();
    assert_eq!(status(&app.with(&third)).await, 200);
    let (stored, refresh_token) = (stack.stored(), third["refresh_token"].as_str().unwrap());
    assert!(stored.contains("Editor") && !stored.contains(app.with(&third).token()));
    assert!(refresh_token.split('.').all(|part| !stored.contains(part)));

    assert_eq!(app.refresh(&first, &[]).await.unwrap_err(), "invalid_grant");
    assert_eq!(app.refresh(&third, &[]).await.unwrap_err(), "invalid_grant");
    assert_eq!(status(&app.with(&third)).await, 401);

    for kind in ["access_token", "refresh_token"] {
        let tokens = app.sign_in().await;
        assert_eq!(ada.get(CLIENTS).await.ok()["items"][0]["host"], "127.0.0.1");
        app.send("/oauth/revoke", form(&[("token", tokens[kind].as_str().unwrap())], &[])).await.ok();
        assert_eq!(status(&app.with(&tokens)).await, 401);
        assert_eq!(ada.get(CLIENTS).await.ok()["items"], json!([]));
    }
    let audit = stack.operator().get("/api/v1/audit?action=mcp_client.revoke").await.ok().to_string();
    assert!(audit.contains("an old refresh token") && audit.contains("by the client"), "{audit}");

    let tokens = app.sign_in().await;
    stack.operator().delete("/api/v1/members/ada").await.ok();
    assert_eq!(status(&app.with(&tokens)).await, 401);
    assert_eq!(app.refresh(&tokens, &[]).await.unwrap_err(), "invalid_grant");
}

#[tokio::test]
async fn a_clients_document_is_fetched_for_a_member_and_only_from_a_public_host() {
    let Some(world) = World::enter() else { return };
    let documents = |host: &str| {
        let document = json!({
            "client_id": format!("https://{host}/client.json"),
            "client_name": "Published",
            "redirect_uris": ["http://127.0.0.1/back?kept=yes"],
        });
        let serve = get(async move || Json(document.clone()));
        Router::new().route("/client.json", serve.clone()).route("/copy.json", serve)
    };
    let public = world.site("app.example.com", documents("app.example.com"));
    let private = world.site_at("lan.example.com", [10, 0, 0, 7].into(), documents("lan.example.com"));
    let stack = world.stack().await;
    let app = App { id: "https://app.example.com/client.json".into(), member: stack.add_member("ada").await };
    let look_up = async |who: &Client, id: &str| {
        who.post(LOOKUP, json!({ "query": app.query(&[("client_id", id)]) })).await
    };

    assert_eq!(look_up(&stack.nobody(), &app.id).await.status, 401);
    assert!(public.requests().is_empty());
    let asked = look_up(&app.member, &app.id).await.ok();
    assert_eq!([&asked["client"], &asked["publisher"]], ["Published", "app.example.com"]);
    assert_eq!(status(&app.with(&app.sign_in().await)).await, 200);

    for (id, why) in [
        ("https://app.example.com/copy.json", "another client"),
        ("https://app.example.com/none.json", "not at the address"),
        ("http://app.example.com/client.json", "HTTPS"),
        ("https://lan.example.com/client.json", "public host"),
    ] {
        assert!(look_up(&app.member, id).await.problem(422).contains(why), "{id}");
    }
    assert!(private.requests().is_empty());
    tokio::net::TcpStream::connect((private.address, 443)).await.unwrap();
}
