//! Several orgs on one server.

use reqwest::Method;
use rowhouse_testkit::{Answer, Stack};
use serde_json::json;

use super::{accept, add_org, add_to, listed, log_in, sh};

#[tokio::test]
async fn two_orgs_share_names_and_nothing_else() {
    let stack = Stack::start().await;
    let operator = stack.operator();
    let (first, owner) =
        (add_to(&operator, "default", "ada", "member").await, add_org(&operator, "acme", "boss").await);
    let second = add_to(&owner, "default", "ada", "member").await;
    sh(&first, "default", "echo first > note").await;
    assert_eq!(sh(&first, "default", "cat note").await, "first");
    assert_eq!(sh(&second, "default", "cat note || echo none").await, "none");
    assert_eq!(listed(&owner, "/api/v1/members?all=true", "name").await, ["ada", "boss"]);
    assert_eq!(listed(&operator, "/api/v1/members?all=true", "name").await, ["ada", "operator"]);
    assert_eq!(listed(&operator, "/api/v1/orgs", "name").await, ["acme", "default"]);
    operator.post("/api/v1/orgs", json!({ "name": "ACME" })).await.problem(409);

    for (org, name, lands_in) in
        [(None, "boss", "acme"), (None, "ada", "default"), (Some(" Acme "), "ada", "acme")]
    {
        let me = log_in(&operator, org, name).await.unwrap().get("/api/v1/me").await.ok();
        assert_eq!(me["org"], lands_in, "{org:?} {name}");
    }
    let refusal = async |org, name| log_in(&operator, Some(org), name).await.err().unwrap();
    assert_eq!(refusal("acme", "nobody").await, refusal("no-such-org", "nobody").await);
    assert_eq!(refusal("default", "boss").await, refusal("no-such-org", "boss").await);

    let wrong = json!({ "name": "boss", "password": "not the password" });
    stack.nobody().post("/api/v1/login", wrong).await.problem(401);
    let failures = async |reader| listed(reader, "/api/v1/audit?action=session.fail", "subject").await;
    assert!(failures(&owner).await.contains(&"boss".to_owned()));
    assert!(!failures(&operator).await.contains(&"boss".to_owned()));
}

#[tokio::test]
async fn an_org_keeps_an_owner_and_the_operator_can_invite_one_but_open_no_account() {
    let stack = Stack::start().await;
    let operator = stack.operator();
    let invite = async |name: &str| operator.post("/api/v1/orgs/acme/owners", json!({ "name": name })).await;
    let lost = operator.post("/api/v1/orgs", json!({ "name": "acme" })).await.ok();
    let again = invite("owner").await.ok();
    accept(&operator, &lost["invitation"]["url"]).await.problem(404);
    assert_eq!(accept(&operator, &again["url"]).await.ok()["role"], "owner");
    invite("owner").await.problem(409);

    let owner = log_in(&operator, Some("acme"), "owner").await.unwrap();
    let step_down = async || owner.patch("/api/v1/members/owner", json!({ "role": "member" })).await;
    assert!(step_down().await.problem(409).contains("without an owner"));
    owner.delete("/api/v1/members/owner").await.problem(409);
    invite("next").await.ok();
    assert_eq!(listed(&owner, "/api/v1/audit?action=invite.create", "subject").await[0], "next");
    step_down().await.ok();
    operator.delete("/api/v1/orgs/default").await.problem(409);
}

#[tokio::test]
async fn a_logo_is_a_small_raster_picture_that_only_its_org_sees() {
    let stack = Stack::start().await;
    let (operator, other) = (stack.operator(), add_org(&stack.operator(), "acme", "boss").await);
    let put = async |bytes: &[u8]| {
        let request = operator.request(Method::PUT, "/api/v1/org/logo").header("content-type", "image/png");
        Answer::to(request.body(bytes.to_vec())).await
    };
    for refused in [&b"<svg xmlns='http://www.w3.org/2000/svg'/>"[..], b"%PDF-1.7", b""] {
        assert!(put(refused).await.problem(422).contains("PNG"));
    }
    let mut picture = b"\xff\xd8\xff\xe0".repeat(64 << 10);
    assert!(put(&picture).await.ok()["logo_revision"].is_string());
    let reply = operator.request(Method::GET, "/api/v1/org/logo").send().await.unwrap();
    assert_eq!(reply.headers()["content-type"], "image/jpeg");
    assert!(reply.bytes().await.unwrap() == picture);
    picture.push(0);
    assert!(put(&picture).await.problem(413).contains("256 KiB"));

    operator.patch("/api/v1/org", json!({ "display_name": "Zoë & Co" })).await.ok();
    assert_eq!(stack.add_member("ada").await.get("/api/v1/org").await.ok()["display_name"], "Zoë & Co");
    assert_eq!(
        other.get("/api/v1/org").await.ok(),
        json!({ "name": "acme", "display_name": "", "logo_revision": null })
    );
    other.get("/api/v1/org/logo").await.problem(404);
}
