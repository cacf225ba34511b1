//! What the link to a conversation shows, and to whom.

use rowhouse_testkit::{Reply, read_until};

use super::*;
use crate::attachments::{PNG, upload};
use crate::cli::run;
use crate::orgs::{add_org, add_team, add_to};
use crate::tools::Agent;

/// Every page, two events at a time.
async fn events(link: &Link, viewer: &Client) -> Vec<Value> {
    let (mut all, mut cursor) = (Vec::new(), json!("0"));
    while let Some(after) = cursor.as_str() {
        let mut page = link.get(viewer, &format!("events?limit=2&cursor={after}")).await.ok();
        all.append(page["items"].as_array_mut().unwrap());
        cursor = page["next_cursor"].take();
    }
    all
}

async fn say_with_file(member: &Client, conversation: &str, text: &str, file: &[u8]) -> Value {
    let file = upload(member, "note.txt", file).await;
    let message = json!({ "text": text, "attachments": [file["id"]] });
    let receipt = member.post(&format!("/api/v1/conversations/{conversation}/messages"), message).await.ok();
    member.finish(conversation, &receipt).await.answer();
    file
}

#[tokio::test]
async fn a_link_shows_the_messages_so_far_with_their_files_and_more_only_if_its_member_says_so() {
    let Agent { stack, member, model } = Agent::start().await;
    allow_anyone(&stack).await;
    stack.change_model(json!({ "takes_pictures": true })).await;
    let (stranger, conversation) = (stack.nobody(), member.new_conversation().await);
    let picture = member.request(Method::PUT, "/api/v1/agents/assistant/file?path=seen.png").body(PNG);
    Answer::to(picture).await.ok();
    model.push(Reply::tool("shell", json!({ "command": "echo work-$((6*7))" })));
    model.push(Reply::tool("read", json!({ "path": "seen.png" })));
    model.push(Reply::text("The answer."));
    let note = say_with_file(&member, &conversation, "The question.", b"first file").await;

    let share = async |live: bool, with_work: bool| {
        let request =
            json!({ "conversation": conversation, "anyone": true, "live": live, "with_work": with_work });
        Link::make(&member, request).await
    };
    let (plain, live, whole) = (share(false, false).await, share(true, false).await, share(true, true).await);
    plain.get(&stranger, "stream").await.problem(409);
    let (mut told, mut shown) =
        (live.socket(&stranger, "socket").await, whole.socket(&stranger, "socket").await);
    model.push(Reply::tool("shell", json!({ "command": "echo more-$((6*7))" })));
    model.push(Reply::text("The later answer."));
    say_with_file(&member, &conversation, "The later question.", b"later file").await;
    let end = Some("The later answer.");
    let (told, shown) = (hear(&mut told, end).await, hear(&mut shown, end).await);
    for work in ["work-42", "more-42", "seen.png", "shell"] {
        assert!(shown.contains(work) && !told.contains(work), "{work}: {told}");
    }
    member.stop_box().await;

    let (then, all) = (events(&plain, &stranger).await, events(&whole, &stranger).await);
    let texts: Vec<_> =
        then.iter().filter_map(|it| it["text"].as_str()).filter(|it| !it.is_empty()).collect();
    assert_eq!(texts, ["The question.", "The answer."]);
    assert!(!json!(then).to_string().contains("work-"));
    let stream = stranger.request(Method::GET, &live.path("stream")).header(SECRET_HEADER, &live.secret);
    read_until(&mut stream.send().await.unwrap(), "The later question.").await;

    let files: Vec<_> = all.iter().filter_map(|event| event["attachments"][0]["id"].as_str()).collect();
    let [first, looked_at, later] = files[..] else { panic!("{files:?}") };
    let content = async |link: &Link, id: &str| link.get(&stranger, &format!("files/{id}/content")).await;
    assert_eq!(content(&plain, first).await.ok(), "first file");
    assert_eq!(content(&live, later).await.ok(), "later file");
    assert_eq!(content(&whole, looked_at).await.status, 200);
    for id in [looked_at, later, note["id"].as_str().unwrap(), "1.1", "0.0", "99999999999999999999.0", "x"] {
        content(&plain, id).await.problem(404);
    }
    let preview = plain.get(&stranger, &format!("files/{first}/preview")).await;
    assert!(preview.headers["content-security-policy"].to_str().unwrap().starts_with("sandbox;"));
    member.delete(&format!("/api/v1/attachments/{}", note["id"].as_str().unwrap())).await.ok();
    content(&plain, first).await.problem(404);
    assert_eq!(member.get("/api/v1/boxes").await.ok()["items"][0]["state"], "stopped");

    // The secret opens its own share and nothing else, and is kept nowhere.
    Link { id: whole.id.clone(), secret: plain.secret.clone() }.get(&stranger, "events").await.problem(404);
    member.get(&plain.path("events")).await.problem(404);
    Client::new(stack.url(), Some(&plain.secret)).get("/api/v1/me").await.problem(401);
    let (stored, log) = (stack.stored(), stack.log());
    assert!(stored.contains(&plain.id) && !stored.contains(&plain.secret) && !log.contains(&plain.secret));

    let cookie = plain.open(&stranger).await.headers["set-cookie"].to_str().unwrap().to_owned();
    let (pair, terms) = cookie.split_once("; ").unwrap();
    assert_eq!(terms, format!("Path=/api/v1/shared/{}; HttpOnly; SameSite=Strict", plain.id));
    let from = |origin: &str| {
        Answer::to(
            stranger
                .request(Method::GET, &plain.path("events"))
                .header("cookie", pair)
                .header("origin", origin),
        )
    };
    from(stack.url()).await.ok();
    from("http://127.0.0.1:1").await.problem(403);
}

#[tokio::test]
async fn a_link_for_named_people_opens_for_them_alone_and_an_admin_can_only_end_it() {
    let stack = Stack::start().await;
    let (operator, ada, bob) =
        (stack.operator(), stack.add_member("ada").await, stack.add_member("bob").await);
    add_team(&operator, "lab").await;
    let (cleo, namesake) =
        (add_to(&operator, "lab", "cleo", "viewer").await, add_org(&operator, "other", "cleo").await);
    let conversation = ada.new_conversation().await;
    ada.patch(&format!("/api/v1/conversations/{conversation}"), json!({ "title": "Plans" })).await.ok();

    let share =
        async |terms: &str| run(ada.command(), &format!("share conversation {conversation} {terms}")).await;
    share("--anyone").await.fails_with("only with named people");
    share("--with cleo,zed").await.fails_with("`zed`");
    share("--with cleo --for 31d").await.fails_with("days that a share lasts is 30");
    for (request, field) in [
        (json!({ "conversation": conversation }), "`people`"),
        (json!({ "conversation": conversation, "people": [] }), "`people`"),
        (json!({ "conversation": conversation, "people": ["bob"], "expires_in_s": 0 }), "`expires_in_s`"),
        (json!({ "conversation": conversation, "screen": "assistant", "people": ["bob"] }), "`screen`"),
        (json!({ "screen": "assistant", "live": false, "people": ["bob"] }), "`live`"),
    ] {
        assert!(ada.post(SHARES, request).await.problem(422).contains(field));
    }
    let link = Link::of(&share("--with Cleo,cleo --for 2h --json").await.json());

    link.open(&stack.nobody()).await.problem(401);
    for other in [&bob, &operator, &namesake] {
        link.open(other).await.problem(403);
        link.get(other, "events").await.problem(403);
    }
    link.open(&ada).await.ok();
    let listed = async |member: &Client, line: &str| run(member.command(), line).await.json()[0].take();
    assert_eq!(listed(&ada, "share list --json").await["opened_at"], Value::Null);
    assert_eq!(link.open(&cleo).await.ok()["title"], "Plans");
    link.get(&cleo, "events").await.ok();
    cleo.get(&link.path("events")).await.problem(404);

    let (own, managed) =
        (listed(&ada, "share list --json").await, listed(&operator, "share list --all --json").await);
    assert_eq!([&own["title"], &own["people"]], [&json!("Plans"), &json!(["cleo"])]);
    assert_eq!([&managed["id"], &managed["title"]], [&own["id"], &Value::Null]);
    assert!(own["opened_at"].is_string());

    // With its last named person gone it is for nobody, and not for anyone, or for a newcomer of that name.
    operator.delete("/api/v1/members/cleo?in_team=lab").await.ok();
    link.open(&stack.nobody()).await.problem(401);
    link.open(&stack.add_member("cleo").await).await.problem(403);

    link.revoke(&bob).await.problem(404);
    run(operator.command(), &format!("share revoke {}", link.id)).await.ok();
    link.open(&ada).await.problem(404);
    let log = operator.get(&format!("/api/v1/audit?q={}", link.id)).await.ok();
    let records: Vec<_> =
        log["items"].as_array().unwrap().iter().rev().map(|it| [&it["action"], &it["actor"]]).collect();
    let name = &operator.get("/api/v1/me").await.ok()["name"];
    assert_eq!(json!(records), json!([["share.add", "ada"], ["share.open", "cleo"], ["share.revoke", name]]));
    assert!(!log.to_string().contains("Plans"));
}

#[tokio::test]
async fn viewers_have_a_bound_of_their_own_and_a_token_does_no_more_than_it_was_made_for() {
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    let conversation = ada.new_conversation().await;
    let request = json!({ "conversation": conversation, "people": ["ada"], "live": true });
    let link = Link::make(&ada, request.clone()).await;
    let limited = async |scope: &str| {
        let made = ada.post("/api/v1/tokens", json!({ "label": scope, "scopes": [scope] })).await.ok();
        Client::new(stack.url(), made["token"].as_str())
    };
    let reader = limited("read").await;
    link.open(&limited("box").await).await.problem(403);
    limited("chat").await.post(SHARES, request).await.problem(403);

    let mut followers = Vec::new();
    for _ in 0..64 {
        followers.push(link.socket(&reader, "socket").await);
    }
    assert!(link.get(&reader, "stream").await.problem(429).contains("Too many people"));
    ada.socket(&format!("/api/v1/conversations/{conversation}/socket")).await.unwrap();
}
