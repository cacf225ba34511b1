//! Rules, policies, secrets, approvals and the Guardian.

use std::time::Duration;

use rowhouse_testkit::Reply;

use super::*;
use crate::grants::ask_for_tool;

#[tokio::test]
async fn grants_keep_to_their_bounds() {
    in_turn!(Scene::set().await;
        rules_and_policies, secrets, openings_and_exemptions, approvals, held_requests, what_a_reviewer_reads,
        asked_admins,
    );
}

fn scope_of(member: &Member) -> String {
    format!("scope_id IN (SELECT id FROM scopes WHERE member_id = '{}')", member.id)
}

async fn rules_and_policies(scene: &Scene) {
    let ada = scene.member().await;
    let rule = Form::new(&ada, "POST egress/rules", json!({ "effect": "deny", "host": "h#.test" }));
    let methods = |count| (1..=count).map(|length| "M".repeat(length)).collect::<Vec<_>>();
    rule.up_to(16, 422, "at most 16", |count| json!({ "methods": methods(count) })).await;
    rule.up_to(KIB, 422, "1024 bytes", |size| json!({ "path": padded("/", size, 'a') })).await;
    for (line, usual) in [
        ("POST egress/rules", json!({ "effect": "allow", "host": "h#.test" })),
        ("POST policies", json!({ "effect": "allow", "kind": "tool", "subject": "shell" })),
    ] {
        let form = Form::new(&ada, line, usual);
        form.range("expires_in_s", 1, 3650 * 86_400).await;
        form.range("uses", 1, 1_000_000).await;
    }

    let rule = |number| json!({ "effect": "deny", "host": format!("new{number}.test") });
    let add = async |number| ask(&ada, "POST egress/rules", rule(number)).await;
    scene.rows("egress_rules", &scope_of(&ada)).hold(500, &[NEW_ID, "host = n || '.' || host"], add).await;
    let policy = |number| json!({ "effect": "deny", "kind": "secret", "subject": format!("NEW{number}") });
    let add = async |number| ask(&ada, "POST policies", policy(number)).await;
    scene.rows("policies", &scope_of(&ada)).hold(500, &[NEW_ID, "subject = subject || n || 'x'"], add).await;
}

async fn secrets(scene: &Scene) {
    let (ada, usual) = (scene.member().await, json!({ "value": "some value", "hosts": ["a.test"] }));
    let put = async |name: String| ask(&ada, &format!("PUT secrets/{name}"), usual.clone()).await;
    up_to(64, 422, "1 to 64", async |size| put("A".repeat(size)).await).await;
    let form = Form::new(&ada, "PUT secrets/TOKEN", usual.clone());
    form.border(json!({ "value": "four" }), json!({ "value": "two" }), 422, "4 to 8192").await;
    form.bytes("value", 8192, 422, "4 to 8192").await;
    form.up_to(32, 422, "1 to 32", |count| json!({ "hosts": numbered("h#.test", count) })).await;
    let add = async |number| put(format!("NEW{number}")).await;
    scene.rows("secrets", &scope_of(&ada)).hold(100, &[NEW_ID, NEW_NAME], add).await;

    let form = Form::new(&ada, "PUT me/git-identity", json!({ "name": "Ada", "email": "ada@a.test" }));
    form.characters("name", 200).await;
    form.up_to(200, 422, "200 characters", |count| json!({ "email": padded("ada@", count, 'a') })).await;
}

async fn openings_and_exemptions(scene: &Scene) {
    let opening = |number| json!({ "host": format!("new{number}.test:80") });
    let add = async |number| ask(&scene.me, "POST egress/openings", opening(number)).await;
    scene.rows("openings", "TRUE").hold(200, &[NEW_ID, "host = n || '.' || host"], add).await;

    let ada = scene.member().await;
    let exemption = |number| json!({ "kind": "secret", "subject": format!("NEW{number}"), "host": "a.test" });
    let add = async |number| ask(&ada, "POST guardian/exemptions", exemption(number)).await;
    scene.rows("exemptions", "TRUE").hold(200, &[NEW_ID, "subject = 'COPY' || n"], add).await;
}

async fn approvals(scene: &Scene) {
    let (ada, approvals) = (careful_member(scene).await, scene.rows("approvals", "TRUE"));
    let pending = async || get(&ada, "approvals?limit=200").await["items"].take();
    let call = async |size: usize| {
        ask_for_tool(&ada, "write", json!({ "a": letters(size - r#"{"a":""}"#.len()) })).await
    };
    call(64 * KIB + 1).await;
    assert_eq!(pending().await, json!([]));
    call(64 * KIB).await;
    assert_eq!(length(&pending().await), 1);

    // What is approved for one use and not taken lapses, and is then asked for again.
    let day = Duration::from_hours(24);
    for (age, asked) in [(day, 1), (day - Duration::from_hours(1), 0)] {
        let decision = format!("POST approvals/{}/decision", text(&pending().await[0]["id"]));
        ask(&ada, &decision, json!({ "decision": "once" })).await.ok();
        approvals.age("changed_at", age).await;
        call(64 * KIB).await;
        assert_eq!(length(&pending().await), asked, "after {age:?}");
    }

    call(10).await;
    let approvals = scene.rows("approvals", "state = 'pending'");
    approvals.grow_to(101, &[NEW_ID, "fingerprint = fingerprint || n"]).await;
    let mut stream = wire::Call::begin(&ada, "GET approvals/stream", "").await;
    assert_eq!(stream.until(b"}\n\n").await.matches(r#""waiting":"#).count(), 100);
    assert_eq!(length(&pending().await), 101);
    approvals.age("changed_at", 7 * day).await;
    approvals.age("created_at", 7 * day).await;
    assert_eq!(pending().await, json!([]));

    let bob = scene.member().await;
    wire::at_once(&bob, 64, "GET approvals/stream", "", "64 open approval streams").await;
}

/// A new member, whose tool `write` needs approval.
pub(super) async fn careful_member(scene: &Scene) -> Member {
    let ada = scene.member().await;
    ask(&ada, "POST policies", json!({ "effect": "ask", "kind": "tool", "subject": "write" })).await.ok();
    ada
}

async fn held_requests(scene: &Scene) {
    let ada = scene.member().await;
    let mut attending = wire::Call::begin(&ada, "GET approvals/stream?attend=assistant", "").await;
    assert_eq!(attending.status().await, 200);
    // No name is looked up before a request has been approved.
    let program = "import select
links = [connect() for _ in range(129)]
for link in links: link.sendall(head('GET', 'http://a.test/').encode())
[refused], _, _ = select.select(links, [], [])
print(rest_of(refused)[9:12])";
    assert_eq!(super::link::in_box(&ada, program).await, ["403"]);
    assert_eq!(get(&ada, "approvals").await["items"][0]["count"], 129);
}

async fn what_a_reviewer_reads(scene: &Scene) {
    let ada = careful_member(scene).await;
    // It reads those in which a turn runs.
    let mut gates = Vec::new();
    for conversation in 0..4 {
        let id = ada.new_conversation().await;
        let message = |number| padded(&format!("Message {conversation}.{number} "), 2 * KIB + 1, 'y');
        for number in 0..3 {
            ada.chat_in(&id, &message(number)).await;
        }
        let ((reply, gate), calls) = (Reply::text("At last.").pause_after(1), scene.model.requests().len());
        scene.model.push(reply);
        gates.push(gate);
        ada.send(&id, &message(3)).await;
        scene.until_called(calls + 1).await;
    }
    ask_for_tool(&ada, "write", json!({ "a": "z".repeat(16 * KIB) })).await;
    let card = get(&ada, "approvals").await["items"][0]["id"].take();
    ask(&ada, &format!("POST approvals/{}/review", text(&card)), json!({})).await.ok();
    let read = scene.model.last_request().transcript().concat();
    assert!(read.matches("Message ").count() == 9 && !read.contains(".0 y"));
    let left = 2 * KIB - "Message 0.0 ".len();
    assert!(read.contains(&"y".repeat(left)) && !read.contains(&"y".repeat(left + 1)));
    assert!(read.contains(&"z".repeat(15 * KIB)) && read.contains("goes on beyond"));
}

async fn asked_admins(scene: &Scene) {
    send(&scene.me, "POST members.csv", format!("name,role\n{}", numbered("p#,admin", 21).join("\n")))
        .await
        .ok();
    ask(
        &scene.me,
        "PUT egress/settings",
        json!({ "scope": "team", "mode": "ask", "approver": "admin", "locked": true }),
    )
    .await
    .ok();
    let ada = scene.member().await;
    ada.sh("curl -s a.test").await;
    let card = get(&ada, "approvals").await["items"][0]["id"].take();
    let others = format!("approval_id = '{}' AND member_id <> '{}'", text(&card), ada.id);
    assert_eq!(scene.rows("inbox_items", &others).count().await, 20);
}
