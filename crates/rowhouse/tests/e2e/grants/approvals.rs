//! Asking a person about a host.

use futures::StreamExt;
use reqwest::Method;
use rowhouse_testkit::{PATIENCE, Socket, read_until};
use tokio::time::timeout;

use super::*;

/// Reads a socket until it sends a list of this length.
async fn list_of(socket: &mut Socket, length: usize) -> Vec<Value> {
    let read = async {
        loop {
            let message = socket.next().await.unwrap().unwrap();
            let list: Value = serde_json::from_slice(&message.into_data()).unwrap_or_default();
            if let Some(items) = list["items"].as_array().filter(|items| items.len() == length) {
                return items.clone();
            }
        }
    };
    timeout(PATIENCE, read).await.unwrap()
}

#[tokio::test]
async fn an_attended_request_waits_for_its_member_and_gets_what_they_decide() {
    let Some(world) = World::enter() else { return };
    let [shop, bank, _news, ads, _blog, _wiki] =
        ["shop", "bank", "news", "ads", "blog", "wiki"].map(|name| site(&world, &format!("{name}.test")));
    let stack = world.stack().await;
    let ada = stack.add_member("ada").await;
    let mut socket = attend(&ada).await;
    list_of(&mut socket, 0).await;
    let answered = async |url: &str, decision: Value| {
        let answer = async { ada.post(&decision_path(&held_approval(&ada, 1).await), decision).await.ok() };
        tokio::join!(curl(&ada, url), answer).0
    };

    // Asks for one host are one card, and `once` lets through those that it shows and no more.
    let approve = async {
        let approval = held_approval(&ada, 3).await;
        let shown = fields(&approval, ["kind", "host", "port", "method", "path", "member", "can_decide"]);
        assert_eq!(shown, ["host", "shop.test", "80", "POST", "/cart?item=7", "ada", "true"]);
        assert_eq!(list_of(&mut socket, 1).await[0]["id"], approval["id"]);
        assert!(shop.requests().is_empty() && world.lookups("shop.test") == 0);
        assert_eq!(decide(&ada, &approval, "once").await["state"], "approved");
        ada.post(&decision_path(&approval), json!({ "decision": "deny" })).await.problem(409);
    };
    let three = ada.sh("for n in 1 2 3; do curl -s -d x 'http://shop.test/cart?item=7' & done; wait");
    assert_eq!(tokio::join!(three, approve).0, "hellohellohello");
    list_of(&mut socket, 0).await;
    assert!(list(&ada, RULES).await.is_empty());

    // What was merged into a card and is not on it gets a card of its own.
    let smuggle = async {
        let shown = held_approval(&ada, 1).await;
        let approve = async {
            decide(&ada, &held_approval(&ada, 2).await, "once").await;
            let hidden = held_approval(&ada, 1).await;
            assert_eq!([&shown["method"], &hidden["method"]], ["GET", "DELETE"]);
            decide(&ada, &hidden, "deny").await;
        };
        tokio::join!(curl(&ada, "-X DELETE http://bank.test/"), approve).0.refused("denied it");
    };
    tokio::join!(curl(&ada, "http://bank.test/"), smuggle).0.passed();
    assert_eq!(bank.requests().len(), 1);

    answered("http://shop.test/", json!({ "decision": "hour" })).await.passed();
    answered("https://news.test/", json!({ "decision": "always" })).await.passed();
    curl(&ada, "http://shop.test/").await.passed();
    let rules = list(&ada, RULES).await;
    assert!(rules[0]["host"] == "shop.test:80" && rules[0]["expires_at"].is_string());
    assert_eq!(fields(&rules[1], ["host", "expires_at", "scope"]), ["news.test:443", "null", "member"]);

    answered("http://ads.test/private-path", json!({ "decision": "deny" })).await.refused("denied it");
    assert!(ads.requests().is_empty());

    // A rule answers a held request as a decision would.
    let allow = async {
        held_approval(&ada, 1).await;
        ada.post(RULES, json!({ "effect": "allow", "host": "blog.test" })).await.ok()
    };
    tokio::join!(curl(&ada, "http://blog.test/"), allow).0.passed();
    assert!(list(&ada, APPROVALS).await.is_empty());

    answered("http://wiki.test/", json!({ "decision": "hour", "any_host": true })).await.passed();
    curl(&ada, "https://shop.test/").await.passed();
    assert_eq!(
        audited(&stack.operator(), "approval.").await[5..],
        [
            "ada approval.deny ads.test: Access to ads.test:80 for ada with assistant",
            "ada approval.approve wiki.test: Access to wiki.test:80 for ada with assistant, for an hour, any host",
        ]
    );
}

#[tokio::test]
async fn an_unattended_request_is_refused_at_once_and_can_be_approved_later() {
    let Some(world) = World::enter() else { return };
    let (shop, mut stack) = (site(&world, "shop.test"), world.stack().await);
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    stack.operator().post("/api/v1/agents", json!({ "name": "scout" })).await.ok();

    // None of these attends Ada's box with the assistant.
    let mut events =
        ada.request(Method::GET, &format!("{APPROVALS}/stream?attend=scout")).send().await.unwrap();
    let others = (attend(&bob).await, ada.socket(&format!("{APPROVALS}/socket")).await.unwrap());
    curl(&ada, "http://shop.test/").await.refused("nobody is there to give it");
    let approval = only_approval(&ada).await;
    assert_eq!(
        fields(&approval, ["waiting", "count", "choices"]),
        ["false", "1", r#"["once","hour","always"]"#]
    );
    read_until(&mut events, approval["id"].as_str().unwrap()).await;
    drop((events, others));

    stack.restart().await;
    let ada = ada.on(&stack);
    decide(&ada, &approval, "once").await;
    curl(&ada, "-X DELETE http://shop.test/").await.refused("needs approval");
    curl(&ada, "http://shop.test/").await.passed();
    curl(&ada, "http://shop.test/").await.refused("needs approval");
    assert_eq!(shop.requests().len(), 1);

    decide(&ada, &only_approval(&ada).await, "deny").await;
    curl(&ada, "http://shop.test/").await.refused("denied it");
    assert!(list(&ada, APPROVALS).await.is_empty());
}

#[tokio::test]
async fn once_is_kept_for_the_request_on_the_card_while_only_another_waits() {
    let Some(world) = World::enter() else { return };
    let (bank, stack) = (site(&world, "bank.test"), world.stack().await);
    let ada = stack.add_member("ada").await;
    curl(&ada, "http://bank.test/").await.refused("nobody is there");

    let mut socket = attend(&ada).await;
    list_of(&mut socket, 1).await;
    let approve = async {
        decide(&ada, &held_approval(&ada, 2).await, "once").await;
        decide(&ada, &held_approval(&ada, 1).await, "deny").await;
    };
    tokio::join!(curl(&ada, "-X DELETE http://bank.test/"), approve).0.refused("denied it");
    curl(&ada, "http://bank.test/").await.passed();
    assert_eq!(bank.requests().len(), 1);
}

#[tokio::test]
async fn once_is_not_spent_on_a_program_that_has_given_up() {
    let Some(world) = World::enter() else { return };
    let (_shop, stack) = (site(&world, "shop.test"), world.stack().await);
    let ada = stack.add_member("ada").await;
    let _attending = attend(&ada).await;
    for request in
        ["http://shop.test/", "https://shop.test/", "-x socks5h://127.0.0.1:3128 http://shop.test/"]
    {
        let pid = ada.sh(&format!("curl {request} >/dev/null 2>&1 & echo $!")).await;
        let approval = held_approval(&ada, 1).await;
        ada.sh(&format!("kill {pid}")).await;
        let is_let_go = async || (only_approval(&ada).await["waiting"] == false).then_some(());
        eventually(&format!("{request} is no longer held"), is_let_go).await;
        decide(&ada, &approval, "once").await;
        curl(&ada, request).await.passed();
    }
}

#[tokio::test]
async fn where_an_admin_approves_a_member_cannot_let_their_own_box_out() {
    let Some(world) = World::enter() else { return };
    let (_shop, _news, stack) = (site(&world, "shop.test"), site(&world, "news.test"), world.stack().await);
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    let admin = stack.add_member_as("admin", "admin").await;
    let once = || json!({ "decision": "once" });
    ada.post(RULES, json!({ "effect": "allow", "host": "news.test" })).await.ok();
    curl(&ada, "http://shop.test/").await.refused("needs approval");
    let approval = only_approval(&ada).await;
    assert!(list(&admin, APPROVALS).await.is_empty());
    admin.post(&decision_path(&approval), once()).await.problem(404);

    // It binds what was pending or allowed before, too.
    admin.put(SETTINGS, json!({ "scope": "team", "approver": "admin" })).await.ok();
    assert_eq!(fields(&only_approval(&ada).await, ["approver", "can_decide"]), ["admin", "false"]);
    ada.post(&decision_path(&approval), once()).await.problem(403);
    bob.post(&decision_path(&approval), once()).await.problem(404);
    assert!(list(&bob, APPROVALS).await.is_empty());
    ada.post(RULES, json!({ "effect": "allow", "host": "shop.test" })).await.problem(403);
    ada.put(SETTINGS, json!({ "mode": "open" })).await.problem(403);

    let _attending = attend(&ada).await;
    let approve = async { decide(&admin, &held_approval(&admin, 2).await, "always").await };
    tokio::join!(curl(&ada, "http://shop.test/"), approve).0.passed();
    let rules: Vec<_> = list(&ada, RULES).await.iter().map(|it| fields(it, ["created_by", "void"])).collect();
    assert_eq!(rules, [["ada", "true"], ["admin", "false"]]);
    curl(&bob, "http://shop.test/").await.refused("an admin can approve it");

    // An admin who loses the role is shown no more.
    let mut socket = admin.socket(&format!("{APPROVALS}/socket")).await.unwrap();
    list_of(&mut socket, 1).await;
    stack.operator().patch("/api/v1/members/admin", json!({ "role": "member" })).await.ok();
    curl(&bob, "http://news.test/").await.refused("needs approval");
    while let Some(Ok(message)) = timeout(PATIENCE, socket.next()).await.unwrap() {
        assert!(!message.to_string().contains("news.test"));
    }
}

#[tokio::test]
async fn a_flood_of_asks_is_merged_and_capped() {
    let Some(world) = World::enter() else { return };
    let stack = world.stack().await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    ada.sh("curl -s 'http://shop.test/[1-30]'; curl -s --parallel 'http://host[1-30].test/'").await;
    let pending = list(&ada, APPROVALS).await;
    assert_eq!(pending.len(), 20);
    assert_eq!(fields(&pending[19], ["host", "path", "count"]), ["shop.test", "/1", "30"]);
    let first_page = ada.get(&format!("{APPROVALS}?limit=15")).await.ok();
    let rest = format!("{APPROVALS}?cursor={}", first_page["next_cursor"].as_str().unwrap());
    assert_eq!(list(&ada, &rest).await, pending[15..]);

    curl(&ada, "http://news.test/").await.refused("20 requests pending");
    curl(&bob, "http://news.test/").await.refused("A request has been left");
    decide(&ada, &pending[0], "deny").await;
    curl(&ada, "http://news.test/").await.refused("A request has been left");

    // One answer for every host answers them all.
    ada.post(&decision_path(&pending[1]), json!({ "decision": "always", "any_host": true })).await.ok();
    assert!(list(&ada, APPROVALS).await.is_empty());
    only_approval(&bob).await;
}
