//! Schedules, triggers and the inbox.

use super::*;

#[tokio::test]
async fn what_runs_unattended_keeps_to_its_bounds() {
    in_turn!(Scene::set().await;
        fields_of_schedules, fields_of_triggers, runs_of_a_member, the_inbox, backups,
    );
}

async fn fields_of_schedules(scene: &Scene) {
    let ada = scene.member().await;
    let usual = json!({ "name": "Job #", "prompt": "Hi.", "when": { "at": "in 9d" } });
    let form = Form::new(&ada, "POST schedules", usual);
    form.characters("name", 60).await;
    form.bytes("prompt", 16 * KIB, 413, "16 KiB").await;
    form.range("limit_minutes", 1, 240).await;
    let cron = |count: usize| {
        let (minutes, rest) = ("1,".repeat((count - 9) / 2), [" 1 1 1 *", " 10 1 1 *"][(count - 9) % 2]);
        json!({ "when": { "cron": format!("{minutes}1{rest}") } })
    };
    form.up_to(200, 422, "200 characters", cron).await;
    form.up_to(366 * 24 * 60, 422, "to 527040", |minutes| json!({ "when": { "every_minutes": minutes } }))
        .await;
    let [within, past] = [3659, 3661].map(|days| json!({ "when": { "at": format!("in {days}d") } }));
    form.border(within, past, 422, "10 years").await;

    for (minutes, is_taken) in [(14, false), (15, true)] {
        let schedule = json!({ "action": "add", "name": "often", "prompt": "Hi.", "every_minutes": minutes });
        assert_eq!(tool(&ada, "schedule", schedule).await.is_ok(), is_taken, "every {minutes} minutes");
    }
}

async fn fields_of_triggers(scene: &Scene) {
    let ada = scene.member().await;
    let form = Form::new(&ada, "POST triggers", json!({ "name": "hook#", "prompt": "Hi." }));
    form.bytes("prompt", 16 * KIB, 413, "16 KiB").await;
    assert_eq!(get(&ada, "triggers").await["items"][0]["per_hour"], 30);
    form.range("per_hour", 1, 600).await;
}

async fn runs_of_a_member(scene: &Scene) {
    let (ada, bob) = (scene.member().await, scene.member().await);
    let start = async |member: &Client, name: &str| {
        ask(member, "POST schedules", json!({ "name": name, "prompt": HOLD, "when": { "at": "in 9d" } }))
            .await
            .ok();
        ask(member, &format!("POST schedules/{name}/runs"), json!({})).await.ok();
    };
    for name in ["first", "second", "third"] {
        start(&ada, name).await;
    }
    // Runs start in the order in which they were queued, so hers has been passed over once his has started.
    start(&bob, "later").await;
    scene.until_held(3).await;
    until(&bob, "schedules/later/runs", |runs| runs["items"][0]["state"] == "running").await;
    assert_eq!(get(&ada, "schedules/third/runs").await["items"][0]["state"], "queued");
    scene.release();
    until(&ada, "schedules/third/runs", |runs| runs["items"][0]["state"] == "running").await;
}

async fn the_inbox(scene: &Scene) {
    let ada = scene.member().await;
    let reminder = Form::new(&ada, "POST reminders", json!({ "text": "Tea.", "at": "in 1h" }));
    reminder.characters("text", 500).await;
    reminder.border(json!({ "at": "in 3659d" }), json!({ "at": "in 3661d" }), 422, "10 years").await;
    Form::new(&ada, "PUT briefing", json!({ "at": "07:00" }))
        .bytes("instructions", 4 * KIB, 413, "4 KiB")
        .await;
    let read = Form::new(&ada, "POST inbox/read", json!({}));
    read.up_to(200, 422, "at most 200", |count| json!({ "items": numbered("item#", count) })).await;
    wire::at_once(&ada, 64, "GET inbox/stream", "", "64 open inbox streams").await;

    let bob = scene.member().await;
    tool(&bob, "remind", json!({ "text": "Oolong.", "at": "in 1h" })).await.unwrap();
    scene.rows_of("inbox_items", &bob).grow_to(21, &[NEW_ID]).await;
    let listed = tool(&bob, "remind", json!({})).await.unwrap();
    assert_eq!(listed.matches("Oolong.").count(), 20, "{listed}");
    says(listed, "21");
}

async fn backups(scene: &Scene) {
    crate::backups::take_recovery_key(&scene.stack).await;
    let form =
        Form::new(&scene.me, "PUT backups/schedule", json!({ "at": "03:00", "every_hours": 24, "keep": 7 }));
    form.range("every_hours", 1, 168).await;
    form.range("keep", 1, 1000).await;
}
