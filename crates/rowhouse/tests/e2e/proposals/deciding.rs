//! The weekly review, the commands, and decisions on what has changed meanwhile.

use std::time::Duration;

use rowhouse_testkit::{Client, Reply, ScriptedModel, Stack, Wire, eventually};
use serde_json::json;

use super::{
    DAY, DOOMED, NOTE, about_twin_notes, add_note, add_schedule, decide, items, refuse_doomed, review,
    run_to, sorted, text, titled,
};
use crate::cli::run;

/// Waits until one of the member's times is another than `before`, and gives it.
async fn next(member: &Client, field: &str, before: Option<&str>) -> String {
    eventually(field, async || {
        let status = member.get("/api/v1/optimizer").await.ok();
        status[field].as_str().filter(|time| Some(*time) != before).map(str::to_owned)
    })
    .await
}

#[tokio::test]
async fn the_weekly_review_tells_its_member_alone_and_what_is_dismissed_does_not_return() {
    let stack = Stack::plan().movable_clock().start().await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    for member in [&ada, &bob] {
        add_note(member, "Deploys", &format!("{NOTE}\nNever on Fridays.")).await;
        add_note(member, "Releases", &format!("{NOTE}\n\u{200b}")).await;
    }
    assert_eq!(run(bob.command(), "optimize --weekly off --json").await.json()["weekly"], false);
    stack.clock().advance(2 * DAY);
    next(&ada, "next_at", None).await;
    stack.clock().advance(8 * DAY);
    let item = eventually("the item comes", async || items(&ada, "inbox").await.pop()).await;
    assert_eq!((text(&item["kind"]), text(&item["page"])), ("proposal", "/workshop/proposals"));
    let first = next(&ada, "last_at", None).await;
    for other in [&bob, &stack.operator()] {
        assert!(items(other, "inbox").await.is_empty() && items(other, "proposals").await.is_empty());
    }

    let listed = run(ada.command(), "proposal list --json").await.json();
    let id = text(&listed[0]["id"]);
    let shown = run(ada.command(), &format!("proposal show {id}")).await;
    assert!(
        shown.ok().contains("- Ask Grace before") && shown.ok().contains(r"+ \u{200b}"),
        "{}",
        shown.ok()
    );
    run(stack.command(), &format!("proposal show {id}")).await.fails_with("proposal");
    run(ada.command(), &format!("proposal undo {id}")).await.fails_with("its change is not in force");
    run(ada.command(), &format!("proposal dismiss {id}")).await.ok();
    assert!(items(&ada, "inbox").await.is_empty());

    // After a month only the decision is remembered.
    stack.clock().advance(31 * DAY);
    next(&ada, "last_at", Some(&first)).await;
    assert_eq!(run(ada.command(), "optimize --json").await.json(), json!([]));
    assert!(items(&ada, "proposals").await.is_empty() && items(&ada, "inbox").await.is_empty());
    assert!(run(bob.command(), "optimize").await.ok().contains("Merge the note “Releases” into “Deploys”"));
}

#[tokio::test]
async fn neither_accepting_nor_undoing_overwrites_a_later_change() {
    let (stack, model) = (Stack::plan().movable_clock().start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    refuse_doomed(&model);
    let ada = stack.add_member("ada").await;
    let is_refused = async |proposal, action| {
        assert!(
            decide(&ada, proposal, action).await.problem(409).contains("no longer as this proposal has it")
        );
    };

    let stale = about_twin_notes(&ada, "Deploys").await;
    for note in items(&ada, "memories").await {
        let change = json!({ "text": format!("{NOTE}\nTell Sam.") });
        ada.patch(&format!("/api/v1/memories/{}", text(&note["id"])), change).await.ok();
    }
    is_refused(&stale, "accept").await;
    let merge = review(&ada).await.remove(0);
    decide(&ada, &stale, "accept").await.problem(404);
    let (one, other) = tokio::join!(decide(&ada, &merge, "accept"), decide(&ada, &merge, "accept"));
    assert_ne!(one.status, other.status);
    let gone = text(&merge["texts"][0]["label"]);
    add_note(&ada, gone, "Something else.").await;
    is_refused(&merge, "undo").await;
    assert_eq!(
        sorted(&items(&ada, "memories").await, "text"),
        [&format!("{NOTE}\nTell Sam."), "Something else."]
    );

    // One is resumed and goes on failing, and one always runs out of time.
    let change =
        async |name: &str, change| ada.patch(&format!("/api/v1/schedules/{name}"), change).await.ok();
    add_schedule(&ada, "Digest", DOOMED).await;
    add_schedule(&ada, "Crawl", "Take your time.").await;
    for _ in 0..3 {
        run_to(&ada, "schedules/digest", "failed").await;
        let ((reply, _gate), calls) = (Reply::text("At last.").pause_after(1), model.requests().len());
        model.push(reply);
        let time_passes = async {
            eventually("the model is called", async || (model.requests().len() > calls).then_some(())).await;
            stack.clock().advance(Duration::from_mins(16));
        };
        tokio::join!(run_to(&ada, "schedules/crawl", "failed"), time_passes);
    }
    change("digest", json!({ "paused": false })).await;
    assert_eq!(sorted(&review(&ada).await, "title"), ["The schedule “Crawl” always fails"]);
    run_to(&ada, "schedules/digest", "failed").await;
    let open = review(&ada).await;
    for proposal in &open {
        decide(&ada, proposal, "accept").await.ok();
    }
    let schedules = async || {
        let all = items(&ada, "schedules").await;
        Vec::from_iter(all.iter().map(|it| format!("{} {}", text(&it["state"]), it["limit_minutes"])))
    };
    assert_eq!(schedules().await, ["active 30", "paused 15"]);
    change("crawl", json!({ "limit_minutes": 60 })).await;
    is_refused(titled(&open, "Crawl"), "undo").await;
    decide(&ada, titled(&open, "Digest"), "undo").await.ok();
    assert_eq!(schedules().await, ["active 60", "active 15"]);
}
