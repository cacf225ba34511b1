//! What is remembered of backups, of changes and of reviews.

use super::*;
use crate::attachments::upload;

#[tokio::test]
async fn records_keep_to_their_bounds() {
    in_turn!(Scene::set().await; proposals_of_one_kind, what_a_review_reads, gaps_and_history, long_records);
}

async fn proposals_of_one_kind(scene: &Scene) {
    let ada = scene.member().await;
    for pair in 0..11 {
        let body = numbered(&format!("word{pair}x#"), 10).join(" ");
        for title in numbered(&format!("Note {pair}.#"), 2) {
            ask(&ada, "POST memories", json!({ "title": title, "text": body })).await.ok();
        }
    }
    let open = crate::proposals::review(&ada).await;
    assert_eq!(open.len(), 10);
    ask(&ada, &format!("POST proposals/{}/decision", text(&open[0]["id"])), json!({ "action": "dismiss" }))
        .await
        .ok();
    let decided = scene.rows("proposals", "state = 'dismissed'");
    decided
        .grow_to(
            1001,
            &[NEW_ID, "about = about || n", "changed_at = changed_at - n", "created_at = created_at - n"],
        )
        .await;
    assert_eq!((crate::proposals::review(&ada).await.len(), decided.count().await), (10, 1000));
}

async fn what_a_review_reads(scene: &Scene) {
    let ada = scene.member().await;
    let routine = ["pwd", "ls", "id"].map(|command| json!({ "command": command }));
    for _ in 0..3 {
        let calls = routine
            .iter()
            .fold(rowhouse_testkit::Reply::text(""), |reply, call| reply.and_tool("shell", call.clone()));
        scene.model.push(calls);
        ada.chat("Do the usual.").await.answer();
    }
    let twin = numbered("word#x", 10).join(" ");
    for title in ["One twin", "The other twin"] {
        ask(&ada, "POST memories", json!({ "title": title, "text": twin })).await.ok();
    }
    let proposed = async || crate::proposals::review(&ada).await.len();
    let [conversations, notes] = ["conversations", "memories"].map(|table| scene.rows_of(table, &ada));

    // Newer ones, with nothing to find in them, push those out of sight.
    let (newer, other) = ("updated_at = updated_at + 1000000", ["name_key = 'copy' || n", "body = 'Tea.'"]);
    conversations.grow_to(100, &[NEW_ID, newer]).await;
    notes.grow_to(1000, &[NEW_ID, newer, other[0], other[1]]).await;
    assert_eq!(proposed().await, 2);
    ask(&ada, "POST memories", json!({ "title": "One more", "text": "Tea." })).await.ok();
    assert_eq!(proposed().await, 1);
    conversations.age("updated_at", std::time::Duration::from_hours(30 * 24)).await;
    assert_eq!(proposed().await, 0);
    conversations.set(&format!("updated_at = updated_at + {}", 24 * 3_600_000)).await;
    assert_eq!(proposed().await, 1);
    ada.chat("Hi.").await;
    assert_eq!(proposed().await, 0);
}

async fn gaps_and_history(scene: &Scene) {
    let ada = scene.member().await;
    upload(&ada, "note", b"Tea.").await;
    // No object has the hash of a copy.
    let lost = "hash = substr(hash, 1, length(hash) - 8) || (10000000 + n)";
    scene.rows_of("attachments", &ada).grow_to(1 + 101, &[NEW_ID, lost]).await;
    let back_up = async || {
        let line = format!("backup {}", scene.stack.scratch().join("gaps.age").display());
        _ = std::fs::remove_file(scene.stack.scratch().join("gaps.age"));
        crate::cli::run(crate::backups::with_passphrase(scene.stack.command()), &line).await
    };
    let said = back_up().await;
    said.fails_with("not whole: 101.");
    assert_eq!(said.stderr.matches("an attachment of").count(), 100);

    let history = scene.rows("backups", "TRUE");
    history.grow_to(100, &["started_at = started_at - n"]).await;
    let oldest = history.number("MIN(started_at)").await;
    back_up().await;
    assert_eq!([history.count().await as i64, history.number("MIN(started_at)").await], [100, oldest + 1]);
}

async fn long_records(scene: &Scene) {
    let rule = json!({ "scope": "team", "effect": "deny", "host": "a.test", "path": padded("/", KIB, 'a') });
    ask(&scene.me, "POST egress/rules", rule).await.ok();
    let record = get(&scene.me, "audit?action=rule.add").await["items"][0].take();
    assert_eq!(
        ["subject", "detail"].map(|it| text(&record[it]).len()).into_iter().max(),
        Some(1000),
        "{record}"
    );

    for name in numbered("more#", 12) {
        ask(&scene.me, "POST members", json!({ "name": name })).await.ok();
    }
    for (changed, are_counted) in [(5, false), (6, true)] {
        scene.rows("audit", &format!("seq % 2 = 0 AND seq <= 2 * {changed}")).set("detail = 'changed'").await;
        let verdict = ask(&scene.me, "POST audit/verification", json!({})).await.ok();
        assert_eq!(text(&verdict["problem"]["cause"]).contains(" more."), are_counted, "{verdict}");
    }
}
