//! The Builder, and its commissions.

use super::workflows::STEP;
use super::*;
use crate::builder::Commission;

#[tokio::test]
async fn the_builder_keeps_to_its_bounds() {
    in_turn!(Scene::on(rowhouse_testkit::Stack::plan().movable_clock()).await;
        commissions, what_the_builder_is_told, a_builder_that_goes_on, drafts_of_the_builder,
    );
}

async fn commissions(scene: &Scene) {
    let ada = scene.member().await;
    let form = Form::new(&ada, "POST commissions", json!({}));
    form.up_to(8 * KIB, 413, "8 KiB", |size| json!({ "text": padded("say: ", size, 'a') })).await;
    let (all, copy) =
        (scene.rows_of("commissions", &ada), "conversation_id = NULL, owed = NULL, state = 'stuck'");
    let add = async |_| ask(&ada, "POST commissions", json!({ "text": "say: Which?" })).await;
    all.hold_or(10, 429, "10 open commissions", &[NEW_ID, copy], add).await;

    let bob = scene.member().await;
    let first = Commission::begin(&bob, "Which?").await;
    ask(&bob, &format!("POST commissions/{}/cancel", first.id), json!({})).await.ok();
    let all = scene.rows_of("commissions", &bob);
    all.grow_to(41, &[NEW_ID, "conversation_id = NULL", "created_at = created_at + n"]).await;
    Commission::begin(&bob, "Which?").await;
    assert_eq!(all.count().await, 40 + 1);
    bob.get(&format!("/api/v1/commissions/{}", first.id)).await.problem(404);
}

async fn what_the_builder_is_told(scene: &Scene) {
    let ada = scene.member().await;
    let told_after = async |message: &str, turns: usize| {
        let conversation = ada.chat(message).await.conversation;
        let said = scene.rows("events", &format!("conversation_id = '{conversation}' AND kind = 'user'"));
        said.grow_to(turns, &["seq = 3 + n"]).await;
        let begun =
            ask(&ada, "POST commissions", json!({ "conversation": conversation, "text": "say: Which?" }))
                .await
                .ok();
        until(&ada, &format!("commissions/{}", text(&begun["id"])), |it| {
            it["commission"]["question"].is_string()
        })
        .await;
        scene.model.last_request().body.to_string()
    };
    assert_eq!(told_after("say: Oolong", 102).await.matches("Oolong").count(), 100);
    let long = padded("say: ", 2 * KIB, 'z');
    let told = told_after(&format!("{long}!"), 20).await;
    assert_eq!((told.matches(&long).count(), told.contains("z!")), (7, false));
}

async fn a_builder_that_goes_on(scene: &Scene) {
    let ada = scene.member().await;
    let commission = Commission::begin(&ada, "Which?").await;
    commission.hand_in("cases", "[[case]]\nname = 'a'\ncontains = ['hello']").await;
    let draft = format!("name = 'made'\ndescription = 'Made.'\n{}", STEP.replace("true", "echo hello"));
    let call = json!({ "kind": "workflow", "text": draft, "summary": "It works." });
    let (endless, _gate) = rowhouse_testkit::Reply::text("And another thing").pause_after(1);
    scene.model.push(rowhouse_testkit::Reply::tool("hand_in", call));
    scene.model.push(endless);
    let calls = scene.model.requests().len();
    let path = format!("commissions/{}", commission.id);
    ada.send(text(&get(&ada, &path).await["commission"]["conversation"]), "Go on.").await;
    scene.until_called(calls + 2).await;
    assert_eq!(get(&ada, &path).await["commission"]["state"], "testing");
    scene.stack.clock().advance(std::time::Duration::from_secs(61));
    until(&ada, &path, |it| it["proposal"].is_object()).await;
}

async fn drafts_of_the_builder(scene: &Scene) {
    let ada = scene.member().await;
    let commission = Commission::begin(&ada, "Which?").await;
    let case = "[[case]]\nname = 'c#'\ncontains = ['hello']\n";
    for (cases, words) in [
        (numbered(case, 13).concat(), "more than 12 cases"),
        (numbered(case, 12).concat(), "Stored the cases: 12"),
        (padded(case, 64 * KIB + 1, '#'), "64 KiB"),
        (padded(case, 64 * KIB, '#'), "Stored the cases: 1."),
    ] {
        says(commission.hand_in("cases", &cases).await, words);
    }
    let draft = format!("name = 'made'\ndescription = 'Made.'\n{STEP}");
    for (draft, summary, words) in [
        (padded(&draft, 64 * KIB + 1, '#'), 1, "64 KiB"),
        (draft.clone(), 2 * KIB + 1, "2 KiB"),
        (padded(&draft, 64 * KIB, '#'), 2 * KIB, "try 1 of 5"),
    ] {
        let call = json!({ "kind": "workflow", "text": draft, "summary": letters(summary) });
        says(commission.tell(&format!("call: hand_in {call}")).await, words);
    }
}
