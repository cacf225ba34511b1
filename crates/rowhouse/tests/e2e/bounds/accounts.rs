//! Accounts, signing in, and orgs.

use std::time::Duration;

use axum::http::{HeaderMap, Uri};

use super::*;

const PASSWORD: &str = "plain words, unhashed";

#[tokio::test]
async fn accounts_keep_to_their_bounds() {
    in_turn!(Scene::set().await;
        names_and_passwords, tokens, links_expire, cookie_sessions, waiting_devices, identity_providers,
        the_look_of_an_org, files_of_members, teams_and_orgs,
    );
}

fn secret_of(link: &Value) -> &str {
    text(&link["url"]).split_once('#').unwrap().1
}

async fn invite(scene: &Scene, name: &str) -> Value {
    ask(&scene.me, "POST members", json!({ "name": name })).await.ok()
}

async fn names_and_passwords(scene: &Scene) {
    Form::new(&scene.me, "POST members", json!({})).bytes("name", 48, 422, "1 to 48").await;
    let nobody = scene.stack.nobody();
    for (within, past) in [(8, 7), (256, 257)] {
        let link = invite(scene, &format!("with{within}")).await;
        let [within, past] = [within, past].map(|count| json!({ "password": "é".repeat(count) }));
        let joining = Form::new(&nobody, "POST invites/accept", json!({ "token": secret_of(&link) }));
        joining.border(within, past, 422, "8 to 256").await;
    }
}

async fn tokens(scene: &Scene) {
    let ada = scene.member().await;
    let form = Form::new(&ada, "POST tokens", json!({}));
    form.characters("label", 100).await;
    form.range("expires_in_s", 1, 10 * 366 * 86_400).await;
    let bob = scene.member().await;
    let add = async |_| ask(&bob, "POST tokens", json!({})).await;
    scene.rows_of("tokens", &bob).hold(200, &[NEW_ID, "hash = hash || n"], add).await;
}

async fn links_expire(scene: &Scene) {
    let (nobody, ada) = (scene.stack.nobody(), scene.member().await);
    let of_ada = json!({ "member": ada.name });
    let look_up = async |kind: &str, link: &Value| {
        ask(&nobody, &format!("POST {kind}/lookup"), json!({ "token": secret_of(link) })).await
    };
    let (invites, week) = (scene.rows("invites", "TRUE"), Duration::from_hours(7 * 24));
    let link = invites.made_for(week, "expires_at", invite(scene, "late")).await;
    look_up("invites", &link).await.ok();
    invites.age("expires_at", week).await;
    refused(look_up("invites", &link).await, 404, "new link");

    let (resets, hour) = (scene.rows("password_resets", "TRUE"), Duration::from_hours(1));
    let link = resets.made_for(hour, "expires_at", ask(&scene.me, "POST password-resets", of_ada)).await.ok();
    look_up("password-resets", &link).await.ok();
    resets.age("expires_at", hour).await;
    refused(look_up("password-resets", &link).await, 404, "link");
}

async fn cookie_sessions(scene: &Scene) {
    let (nobody, link) = (scene.stack.nobody(), invite(scene, "cy").await);
    let cookie =
        |headers: HeaderMap| headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
    let sign_in = async || {
        let session = request(&nobody, "POST session").header("origin", nobody.url());
        cookie(Answer::to(session.json(&json!({ "name": "cy", "password": PASSWORD }))).await.headers)
    };
    let status =
        async |cookie: &str| Answer::to(request(&nobody, "GET me").header("cookie", cookie)).await.status;
    let joining = json!({ "token": secret_of(&link), "password": PASSWORD });
    let first = cookie(ask(&nobody, "POST invites/accept", joining).await.headers);

    let sessions = scene.rows("tokens", &format!("member_id = '{}'", text(&link["member"]["id"])));
    sessions.grow_to(49, &[NEW_ID, "hash = hash || n", "created_at = created_at + 1"]).await;
    let fiftieth = sign_in().await;
    assert_eq!(status(&first).await, 200);
    let month = Duration::from_hours(30 * 24);
    let newest = sessions.made_for(month, "expires_at", sign_in()).await;
    assert_eq!([status(&first).await, status(&fiftieth).await], [401, 200]);
    sessions.age("expires_at", month).await;
    assert_eq!(status(&newest).await, 401);
}

async fn waiting_devices(scene: &Scene) {
    let (nobody, devices) = (scene.stack.nobody(), scene.rows("device_requests", "TRUE"));
    let knock = async |_| ask(&nobody, "POST device-requests", json!({})).await;
    let ten_minutes = Duration::from_mins(10);
    let device = devices.made_for(ten_minutes, "expires_at", knock(0)).await.ok();
    let look_up = async || {
        ask(&scene.me, "POST device-requests/lookup", json!({ "user_code": device["user_code"] })).await
    };
    look_up().await.ok();
    let elsewhere = ["hash = hash || n", "user_code = user_code || n", "network = 'elsewhere'"];
    devices.hold_or(10_000, 429, "devices", &elsewhere, knock).await;
    devices.age("expires_at", ten_minutes).await;
    look_up().await.problem(404);
}

async fn identity_providers(scene: &Scene) {
    // A first step of the issuer's path that is a number gives the size of its description.
    let describe = async |uri: Uri, headers: HeaderMap| {
        let path = uri.path().trim_end_matches("/.well-known/openid-configuration");
        let at = format!("http://{}", headers["host"].to_str().unwrap());
        let description = json!({
            "issuer": format!("{at}{path}"), "authorization_endpoint": at, "token_endpoint": at,
            "jwks_uri": format!("{at}/keys"), "keys": [], "response_types_supported": ["code"],
            "subject_types_supported": ["public"], "id_token_signing_alg_values_supported": ["RS256"],
        });
        let body = padded(&description.to_string(), path[1..].parse().unwrap_or(2000), ' ');
        ([("content-type", "application/json")], body)
    };
    let origin = wire::serve(axum::Router::new().fallback(describe)).await;
    let form = Form::new(&scene.me, "PUT sso", json!({ "issuer": format!("{origin}/a"), "client_id": "us" }));
    form.up_to(
        500,
        422,
        "500 characters",
        |count| json!({ "issuer": padded(&format!("{origin}/"), count, 'a') }),
    )
    .await;
    form.up_to(512 * KIB, 422, "", |size| json!({ "issuer": format!("{origin}/{size}") })).await;
    form.bytes("client_secret", 4 * KIB, 413, "4 KiB").await;
    form.characters("label", 40).await;
    form.characters("client_id", 255).await;
    form.range("check_every_s", 5, 86_400).await;

    let rule = |number| json!({ "kind": "group", "value": format!("g{number}"), "team": "default", "role": "member" });
    Form::new(&scene.me, "POST sso/rules", rule(9)).characters("value", 255).await;
    let add = async |number| ask(&scene.me, "POST sso/rules", rule(number)).await;
    scene.rows("sso_rules", "TRUE").hold(500, &[NEW_ID, "value = 'copy' || n"], add).await;
    scene.me.delete("/api/v1/sso").await.ok();
}

async fn the_look_of_an_org(scene: &Scene) {
    Form::new(&scene.me, "PATCH org", json!({})).characters("display_name", 60).await;
    let logo = |size| [crate::attachments::PNG, &vec![0; size]].concat()[..size].to_vec();
    up_to(256 * KIB, 413, "256 KiB", async |size| send(&scene.me, "PUT org/logo", logo(size)).await).await;
    let search = async |count| send(&scene.me, &format!("GET audit?q={}", letters(count)), "").await;
    up_to(300, 422, "300 characters", search).await;
}

async fn files_of_members(scene: &Scene) {
    let preview = async |file: String| send(&scene.me, "POST members.csv?preview=true", file).await;
    up_to(2 * MIB, 413, "2 MiB", async |size| preview(padded("name,note\nada,", size, 'a')).await).await;

    let people = async |count| preview(format!("name\n{}", numbered("p#", count).join("\n"))).await;
    assert_eq!(length(&people(2000).await.ok()["rows"]), 2000);
    let one_more = people(2001).await.body;
    says(&one_more, "2000 people");
    says(&one_more, "2002");

    let finds_ada = async |row: usize| {
        preview(format!("{}name,role\nada,viewer", "Our staff,\n".repeat(row - 1))).await.body["rows"][0]["name"]
            == "ada"
    };
    assert_eq!([finds_ada(20).await, finds_ada(21).await], [true, false]);
}

async fn teams_and_orgs(scene: &Scene) {
    for (table, bound) in [("teams", 200), ("orgs", 1000)] {
        let line = format!("POST {table}");
        let add = async |number| ask(&scene.me, &line, json!({ "name": format!("new{number}") })).await;
        scene.rows(table, "TRUE").hold(bound, &[NEW_ID, NEW_NAME], add).await;
    }
}
