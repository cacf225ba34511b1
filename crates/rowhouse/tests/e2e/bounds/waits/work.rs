//! Work that does not end by itself, and people who do not answer.

use tokio::join;

use super::*;
use crate::bounds::grants::careful_member;

const ENDLESS: &str = "sleep 9999";

pub(super) async fn an_undecided_approval(scene: &Scene) {
    let ada = careful_member(scene).await;
    let mut attending = Call::begin(&ada, "GET approvals/stream?attend=assistant", "").await;
    assert_eq!(attending.status().await, 200);
    says_after(
        120,
        "403",
        run_patiently(&ada, "print(post('/tools/permit', dict(name='write', arguments={})))"),
    )
    .await;
    assert_eq!(length(&get(&ada, "approvals").await["items"]), 1);
}

pub(super) async fn slow_commands(scene: &Scene) {
    let (ada, command) = (scene.member().await, json!({ "command": format!("echo so far; {ENDLESS}") }));
    says_after(120, "so far", tool_patiently(&ada, "shell", command)).await;
}

pub(super) async fn endless_commands(scene: &Scene) {
    let ada = scene.member().await;
    let exec = ask_patiently(&ada, "POST agents/assistant/exec", json!({ "command": ["sh", "-c", ENDLESS] }));
    let step = async {
        let run = crate::workflows::Run::of(
            &ada,
            &format!("name = 'w'\n[[step]]\nname = 'a'\nscript = '{ENDLESS}'"),
        )
        .await;
        until_patiently(&ada, &format!("workflow-runs/{}", run.id), |run| run["state"] == "failed").await
    };
    join!(says_after(600, "\"exit_code\":124", exec), says_after(600, "time limit", step));
}

pub(super) async fn a_mute_harness(scene: &Scene) {
    ask(&scene.me, "POST agents", json!({ "name": "mute", "harness_command": ["sleep", "9999"] })).await.ok();
    says_after(120, "within 120 seconds", chat_patiently(&*scene.member().await, "mute", "Hi.")).await;
}

async fn result_of(member: &Client, keys: &str) -> Value {
    let begun = ask(member, "POST evaluations", json!({ "text": format!("[[case]]\nname = 'a'\n{keys}") }))
        .await
        .ok();
    let path = format!("evaluations/{}", text(&begun["id"]));
    until_patiently(member, &path, |it| it["reports"][0]["results"][0].is_object()).await
}

pub(super) async fn a_slow_check(scene: &Scene) {
    let (ada, keys) = (scene.member().await, format!("prompt = 'Hi.'\ncheck = '{ENDLESS}'"));
    says_after(120, "\"verdict\":\"failed\"", result_of(&ada, &keys)).await;
}

pub(super) async fn an_endless_case(scene: &Scene) {
    let ada = scene.member().await;
    let [turn, judge] =
        [format!("prompt = '{HOLD}'\ncontains = ['At']"), format!("prompt = 'Hi.'\nrubric = '{HOLD}'")];
    join!(
        says_after(300, "\"verdict\":\"failed\"", result_of(&ada, &turn)),
        says_after(300, "\"verdict\":\"not_run\"", result_of(&ada, &judge)),
    );
}

pub(super) async fn a_slow_run_for_an_agent(scene: &Scene) {
    let ada = scene.member().await;
    let definition = format!("name = 'slow'\n[[step]]\nname = 'a'\nscript = '{ENDLESS}'");
    ask(&ada, "POST workflows", json!({ "text": definition })).await.ok();
    says_after(
        60,
        "The run goes on",
        tool_patiently(&ada, "workshop", json!({ "action": "run", "name": "slow" })),
    )
    .await;
}

pub(super) async fn clones_that_never_end(scene: &Scene) {
    let site = scene.world().site("git.test", axum::Router::new().fallback(std::future::pending::<()>));
    let ada = scene.member().await;
    let room = |slug: &str| json!({ "slug": slug, "clone": "https://git.test/site.git" });
    let slugs = numbered("site#", 16);
    let clones =
        slugs.iter().map(|slug| says_after(600, "remedy", ask_patiently(&ada, "POST rooms", room(slug))));
    let one_more = async {
        eventually("all are under way", async || (site.requests().len() == 16).then_some(())).await;
        refused(ask(&ada, "POST rooms", room("more")).await, 429, "16 rooms and clones");
    };
    join!(futures::future::join_all(clones), one_more);
    until(&ada, "rooms", |rooms| rooms["items"] == json!([])).await;
}

pub(super) async fn a_diff_that_hangs(scene: &Scene) {
    let ada = scene.member().await;
    ask(&ada, "POST rooms", json!({ "slug": "site" })).await.ok();
    ask(&ada, "POST rooms/site/threads", json!({ "name": "side" })).await.ok();
    // Git waits for somebody to write its settings.
    crate::rooms::sh(&ada, "site/side", "mkfifo /tmp/pipe; git config include.path /tmp/pipe").await;
    says_after(60, "remedy", patiently(request(&ada, "GET rooms/site/threads/side/diff"))).await;
}

pub(super) async fn slow_reviews(scene: &Scene) {
    let ada = careful_member(scene).await;
    crate::grants::ask_for_tool(&ada, "write", json!({ "content": HOLD })).await;
    let line = format!("POST approvals/{}/review", text(&get(&ada, "approvals").await["items"][0]["id"]));
    let review = || ask_patiently(&ada, &line, json!({}));
    let all = ends_after(120, "a review", futures::future::join_all((0..5).map(|_| review()))).await.concat();
    assert_eq!(["within 120 seconds", "4 reviews"].map(|words| all.matches(words).count()), [4, 1], "{all}");
}

pub(super) async fn pages_that_never_settle(scene: &Scene) {
    let page = "<button>Nothing</button><button onclick='for (;;);'>Spin</button><script>onload = () => fetch('/never')</script>";
    let never = || axum::Router::new().fallback(std::future::pending::<()>);
    scene.world().site("busy.test", never().route("/", axum::routing::get(axum::response::Html(page))));
    let ada = scene.member().await;
    let browser = |arguments| tool_patiently(&ada, "browser", arguments);
    // The start of Chromium is no part of these waits.
    browser(json!({ "action": "open", "url": "file:///etc/passwd" })).await;
    says_after(10, "Nothing", browser(json!({ "action": "open", "url": "http://busy.test/" }))).await;
    says_after(30, "not appeared", browser(json!({ "action": "wait", "text": "Absent" }))).await;
    says_after(10, "file", browser(json!({ "action": "upload", "ref": "Nothing", "path": "/etc/passwd" })))
        .await;
    says_after(60, "isError\\\":true", browser(json!({ "action": "click", "ref": "Spin" }))).await;
}

pub(super) async fn a_stalled_call_on_trial(scene: &Scene) {
    let keys = "prompt = 'run: curl -s -w %{http_code} -H content-length:9 -d a a.test'\ncontains = ['4']\n\
                [[case.stand_in]]\nurl = 'http://a.test/'\nreply = ''";
    says_after(30, "slow", result_of(&*scene.member().await, keys)).await;
}

pub(super) async fn a_place_that_never_comes(_: &Scene) {
    let scene = Scene::on(rowhouse_testkit::Stack::plan().args(["--max-boxes", "1"])).await;
    scene.me.send(&scene.me.new_conversation().await, HOLD).await;
    scene.until_held(1).await;
    says_after(300, "\"verdict\":\"not_run\"", result_of(&scene.me, "prompt = 'Hi.'\ncontains = ['Hi']"))
        .await;
}
