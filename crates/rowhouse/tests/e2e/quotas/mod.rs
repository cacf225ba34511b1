//! Quotas, rate limits and retention.

mod disk;
mod retention;

use rowhouse_testkit::{ScriptedModel, Stack, Wire};
use serde_json::json;

use crate::cli::run;

/// `rowhouse quota …`, as the operator.
async fn quota(stack: &Stack, line: &str) {
    run(stack.command(), &format!("quota {line}")).await.ok();
}

#[tokio::test]
async fn the_narrowest_quota_holds_and_says_where_it_comes_from() {
    let stack = Stack::start().await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    let disk = async |member: &rowhouse_testkit::Client| {
        let first = &run(member.command(), "quota show --json").await.json()[0];
        json!([first["amount"], first["scope"]])
    };
    assert_eq!(disk(&ada).await, json!([null, null]));
    quota(&stack, "set disk_mib 100").await;
    assert_eq!(disk(&ada).await, json!([100, "org"]));
    quota(&stack, "set disk_mib 200 --scope team").await;
    quota(&stack, "set disk_mib none --member Ada").await;
    assert_eq!([disk(&ada).await, disk(&bob).await], [json!([null, "member"]), json!([200, "team"])]);
    assert!(run(stack.command(), "quota list").await.ok().contains("none    the member ada"));
    quota(&stack, "remove disk_mib --member ada").await;
    assert_eq!(disk(&ada).await, json!([200, "team"]));

    for (body, cause) in [
        (json!({ "name": "audit_days", "scope": "org", "amount": 29 }), "30"),
        (json!({ "name": "audit_days", "scope": "team", "amount": 30 }), "one audit log"),
        (json!({ "name": "disk_mib", "scope": "member", "amount": 1 }), "`member`"),
        (json!({ "name": "disk_mib", "scope": "org" }), "`amount`"),
    ] {
        assert!(stack.operator().put("/api/v1/quotas", body).await.problem(422).contains(cause), "{cause}");
    }
}

#[tokio::test]
async fn a_rate_limit_holds_up_one_member_and_says_for_how_long() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);

    quota(&stack, "set turns_per_hour 2").await;
    let conversation = ada.chat("one").await.conversation;
    ada.chat_in(&conversation, "two").await.answer();
    let third =
        ada.post(&format!("/api/v1/conversations/{conversation}/messages"), json!({ "text": "three" })).await;
    let wait: u64 = third.headers["retry-after"].to_str().unwrap().parse().unwrap();
    assert!((1500..=1800).contains(&wait) && third.problem(429).contains("turns an hour, which is 2"));
    bob.chat("one").await.answer();

    quota(&stack, "set requests_per_minute 60").await;
    let flood = futures::future::join_all((0..200).map(|_| ada.get("/api/v1/me"))).await;
    let (served, refused): (Vec<_>, Vec<_>) = flood.into_iter().partition(|answer| answer.status == 200);
    assert!(
        (60..200).contains(&served.len())
            && refused.iter().all(|answer| answer.body["code"] == "rate_limited")
    );
    let listing = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
    let calls = futures::future::join_all((0..20).map(|_| ada.post("/mcp/assistant", listing.clone()))).await;
    assert!(calls.iter().any(|answer| answer.body["error"]["data"]["code"] == "rate_limited"));
    bob.get("/api/v1/me").await.ok();
    quota(&stack, "remove requests_per_minute").await;
    ada.get("/api/v1/me").await.ok();
}
