//! The audit log: what it holds, how it is read, and that no change to it goes unnoticed.

use std::fs;

use reqwest::Method;
use rowhouse_testkit::{Client, PLANTED, Reply, ScriptedModel, Stack, Wire, eventually, needs_program};
use serde_json::json;

use super::{audited, items, run_sql, send_secret, share_secret};
use crate::connectors::probe;
use crate::crashes::kill_and_await_return;
use crate::guardian::exempt_all;

/// What verification finds wrong.
async fn flaw(owner: &Client) -> Option<String> {
    let verdict = owner.post("/api/v1/audit/verification", json!({})).await.ok();
    assert_eq!(verdict["ok"], verdict["problem"].is_null(), "{verdict}");
    verdict["problem"]["cause"].as_str().map(str::to_owned)
}

async fn assert_flaw(owner: &Client, words: &str) {
    let found = flaw(owner).await;
    assert!(found.as_ref().is_some_and(|cause| cause.contains(words)), "{words}: {found:?}");
}

async fn add_record(stack: &Stack) {
    stack.operator().post("/api/v1/tokens", json!({})).await.ok();
}

#[tokio::test]
async fn editing_reordering_or_removing_audit_rows_fails_verification() {
    let mut stack = Stack::start().await;
    let (owner, operator) = (stack.add_member_as("olga", "owner").await, stack.operator());
    while items(&owner, "audit").await.len() < 8 {
        add_record(&stack).await;
    }
    assert_eq!(owner.post("/api/v1/audit/verification", json!({})).await.ok()["rows"], 8);
    run_sql(&stack, "CREATE TABLE as_written AS SELECT * FROM audit").await;

    let swap =
        "UPDATE audit SET seq = -seq WHERE seq IN (7, 8); UPDATE audit SET seq = 15 + seq WHERE seq < 0";
    let copy = |seq| {
        format!(
            "INSERT INTO audit SELECT org_id, {seq}, at, actor, action, subject, detail, mac, mac
             FROM audit WHERE seq = 8"
        )
    };
    let mut changes = vec![
        (swap.to_owned(), "record 7 was altered, moved or made up; record 8"),
        (copy(9), "record 9 was altered"),
        (copy(0), "record 0 was altered"),
        ("UPDATE audit SET mac = upper(mac) WHERE seq = 4".into(), "record 4 was altered"),
        ("UPDATE audit SET org_id = 'elsewhere' WHERE seq = 4".into(), "record 4 is missing"),
        ("DELETE FROM audit WHERE seq = 1".into(), "record 1 is missing"),
        ("DELETE FROM audit WHERE seq IN (4, 5)".into(), "records 4 to 5 are missing"),
        ("DELETE FROM audit WHERE seq = 7; UPDATE audit SET seq = 7 WHERE seq = 8".into(), "record 7 was"),
        ("DELETE FROM audit WHERE seq = 8".into(), "record 8 is missing"),
        ("DELETE FROM audit".into(), "records 1 to 8 are missing"),
    ];
    for column in ["at", "actor", "action", "subject", "detail", "previous", "mac"] {
        for (seq, words) in [(1, "record 1 was altered"), (8, "record 8 was altered")] {
            let more = if column == "at" { "+ 1" } else { "|| '1'" };
            changes.push((format!("UPDATE audit SET {column} = {column} {more} WHERE seq = {seq}"), words));
        }
    }
    for (change, words) in changes {
        run_sql(&stack, &change).await;
        assert_flaw(&owner, words).await;
        run_sql(&stack, "DELETE FROM audit; INSERT INTO audit SELECT * FROM as_written").await;
        assert_eq!(flaw(&operator).await, None, "after undoing {change}");
    }

    // Neither new records nor a restart grow over what was removed.
    run_sql(&stack, "DELETE FROM audit WHERE seq > 6").await;
    for _ in 0..3 {
        add_record(&stack).await;
        assert_flaw(&owner, "records 7 to 8 are missing.").await;
    }
    stack.stop();
    run_sql(&stack, "DELETE FROM audit").await;
    stack.restart().await;
    add_record(&stack).await;
    assert_flaw(&stack.operator(), "records 1 to 11 are missing.").await;
}

#[tokio::test]
async fn an_untouched_audit_log_passes_after_crashes() {
    let mut stack = Stack::start().await;
    let owner = stack.add_member_as("olga", "owner").await;
    let mut acknowledged = Vec::new();
    for victim in ["broker", "edge", "broker", "edge"] {
        let change = async |limit: usize| {
            let budget = json!({"scope": "team", "period": "day", "unit": "tokens", "limit": limit});
            let response = owner.request(Method::PUT, "/api/v1/budgets").json(&budget).send().await;
            response.is_ok_and(|response| response.status().is_success()).then_some(limit)
        };
        let first = 1000 * (acknowledged.len() + 1);
        let changes = futures::future::join_all((first..first + 20).map(change));
        let crash = async {
            acknowledged.push(eventually("a change is made", async || change(first + 20).await).await);
            kill_and_await_return(&stack, victim).await;
        };
        let (made, ()) = tokio::join!(changes, crash);
        acknowledged.extend(made.into_iter().flatten());
    }
    let log = audited(&owner, "action=budget.set").await.join("\n");
    assert!(acknowledged.iter().all(|limit| log.contains(&format!("| {limit} tokens a day"))), "{log}");
    assert_eq!(flaw(&owner).await, None);

    // A crash between a commit and its head, which is held back by a folder in the way of the head's draft.
    let (heads, obstacle) =
        (stack.data().join("broker/audit-heads.json"), stack.data().join("broker/audit-heads.json.new"));
    add_record(&stack).await;
    fs::create_dir(&obstacle).unwrap();
    let behind = fs::read(&heads).unwrap();
    owner.post("/api/v1/tokens", json!({})).await.ok();
    // With a password, a start adds no record of its own.
    run_sql(&stack, "UPDATE members SET password_hash = 'none'").await;
    stack.kill();
    assert_eq!(fs::read(&heads).unwrap(), behind);
    stack.restart().await;
    assert_eq!(flaw(&stack.operator()).await, None);
    fs::remove_dir(&obstacle).unwrap();
    eventually("the head catches up", async || (fs::read(&heads).unwrap() != behind).then_some(())).await;
    run_sql(&stack, "DELETE FROM audit WHERE seq = (SELECT MAX(seq) FROM audit)").await;
    eventually("the broker has the new head in hand", async || flaw(&stack.operator()).await).await;
}

#[tokio::test]
async fn sign_ins_are_audited_and_failures_cannot_fill_the_log() {
    let stack = Stack::start().await;
    let (operator, nobody, password) = (stack.operator(), stack.nobody(), "a long password");
    let invitation = operator.post("/api/v1/members", json!({"name": "ada"})).await.ok();
    let (_, token) = invitation["url"].as_str().unwrap().split_once('#').unwrap();
    nobody.post("/api/v1/invites/accept", json!({"token": token, "password": password})).await.ok();

    let sign_in = async |name: &str, password: &str| {
        nobody.post("/api/v1/session", json!({"name": name, "password": password})).await
    };
    sign_in("ada", password).await.ok();
    nobody.post("/api/v1/login", json!({"name": "ada", "password": password})).await.ok();
    sign_in("ada", PLANTED).await.problem(401);
    sign_in(PLANTED, "typed in the wrong field").await.problem(401);
    assert_eq!(
        audited(&operator, "action=session.").await,
        [
            "ada | session.start | ada | from 127.0.0.1",
            "ada | session.login | ada | from 127.0.0.1",
            "(stranger) | session.fail | ada | from 127.0.0.1",
            "(stranger) | session.fail | (no such member) | from 127.0.0.1",
        ]
    );

    for guess in 0..33 {
        sign_in(&format!("guess{guess}"), password).await.problem(401);
    }
    let failures = items(&operator, "audit?action=session.fail").await;
    let hour = |event: &serde_json::Value| event["at"].as_str().unwrap()[..13].to_owned();
    if hour(&failures[0]) == hour(failures.last().unwrap()) {
        assert_eq!(failures.len(), 30);
        assert!(failures[0]["detail"].as_str().unwrap().ends_with("no more are recorded in this hour"));
    }
}

#[tokio::test]
async fn the_audit_log_is_searched_and_exported_and_its_csv_runs_no_formula() {
    let stack = Stack::start().await;
    let owner = stack.add_member_as("olga", "owner").await;
    let names = ["=1+1", "+1", "-1", "@SUM(A1)", "a;=1", "say \"100%\", twice"];
    let provider = json!({"name": "p", "api": "openai", "url": "https://models.test/v1", "models": names});
    owner.post("/api/v1/providers", provider).await.ok();
    for model in items(&owner, "models").await {
        owner.put("/api/v1/default-model", json!({"model": model["id"]})).await.ok();
    }

    let count = async |query: &str| audited(&owner, query).await.len();
    assert_eq!(audited(&owner, "q=sum(a").await, ["olga | model.default | @SUM(A1) | p"]);
    assert_eq!([count("q=%25").await, count("q=1_1").await, count("action=default").await], [1, 0, 0]);
    assert_eq!(
        [count("actor=Olga").await, count("actor=olg").await, count("actor=olga&action=model.").await],
        [7, 0, 6]
    );
    let newest = items(&owner, "audit").await.remove(0);
    let (at, all) = (newest["at"].as_str().unwrap(), count("").await);
    assert_eq!(count(&format!("until={}", &at[..10])).await, all);
    assert!((1..all).contains(&count(&format!("since={at}&until={at}")).await));
    assert!(owner.get("/api/v1/audit?since=yesterday").await.problem(422).contains("`since`"));

    let export = owner.get("/api/v1/audit/export?action=model.").await;
    assert_eq!(export.headers["content-disposition"], r#"attachment; filename="audit.csv""#);
    let export = export.ok();
    let mut table = csv::Reader::from_reader(export.as_str().unwrap().as_bytes());
    assert_eq!(table.headers().unwrap(), vec!["id", "at", "actor", "action", "subject", "detail"]);
    let subjects: Vec<String> = table.records().map(|row| row.unwrap()[4].to_owned()).collect();
    assert_eq!(subjects, [names[5], "a;'=1", "'@SUM(A1)", "'-1", "'+1", "'=1+1"]);

    let lines = owner.get("/api/v1/audit/export?format=jsonl").await.ok();
    let events = lines.as_str().unwrap().lines().map(|line| serde_json::from_str(line).unwrap());
    assert_eq!(events.collect::<Vec<serde_json::Value>>(), items(&owner, "audit").await);
}

#[tokio::test]
async fn where_a_box_went_is_in_the_audit_log_and_in_only_its_member_s_activity() {
    if !needs_program("curl") || !needs_program("python3") {
        return;
    }
    let (stack, open, closed) =
        (Stack::start().await, ScriptedModel::start().await, ScriptedModel::start().await);
    let (operator, ann) = (stack.operator(), stack.add_member("ann").await);
    let (host, other) =
        (share_secret(&stack, &open).await, closed.url(Wire::Anthropic).replace("http://", ""));
    send_secret(&ann, &open).await;
    send_secret(&ann, &closed).await;
    assert_eq!((open.requests().len(), closed.requests().len()), (1, 0));

    let visits = async |query: &str| {
        let fields = |visit: &serde_json::Value| {
            json!([
                visit["agent"],
                format!("127.0.0.1:{}", visit["port"]),
                visit["allowed"],
                visit["secrets"]
            ])
        };
        items(&ann, &format!("activity?{query}")).await.iter().map(fields).collect::<Vec<_>>()
    };
    let (refused, sent) =
        (json!(["assistant", other, false, []]), json!(["assistant", host, true, ["TOKEN"]]));
    let all =
        eventually("both are reported", async || Some(visits("").await).filter(|all| all.len() == 2)).await;
    assert!(all.contains(&refused) && all.contains(&sent), "{all:?}");
    assert_eq!(visits("agent=assistant&q=token").await, [sent]);
    assert!(visits("agent=another").await.is_empty() && items(&operator, "activity").await.is_empty());

    let log = audited(&operator, "actor=ann/assistant").await.join("\n");
    for words in [
        format!("egress.allow | {host} |"),
        format!("secret.use | TOKEN | sent to {host}"),
        format!("egress.deny | {other} |"),
    ] {
        assert!(log.contains(&words), "{log}");
    }
    assert!(!log.contains("private-query") && !log.contains("completions"), "{log}");

    // A local connector's box is told apart from the agent's.
    stack.add_model(&open, Wire::OpenAi).await;
    ann.post("/api/v1/connectors", json!({"name": "probe", "command": probe()})).await.ok();
    exempt_all(&ann).await;
    let script = format!("curl -s --noproxy '' --proxy 127.0.0.1:3128 http://{other}");
    open.push(Reply::tool("probe__sh", json!({ "script": script })));
    ann.chat("Go.").await.answer();
    eventually("its visit is reported", async || {
        items(&ann, "activity").await.into_iter().find(|visit| visit["connector"] == "probe")
    })
    .await;
    assert_eq!(audited(&operator, "actor=ann/assistant/probe&action=egress.deny").await.len(), 1);
    assert_eq!(flaw(&operator).await, None);
}
