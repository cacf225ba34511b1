//! Where a scratch box may go, and with which secrets.

use axum::Router;
use rowhouse_testkit::{PLANTED, World};

use super::*;
use crate::grants::site;
use crate::ledger::audited;

/// Prints the status of each request, each of which is `curl`'s arguments.
fn statuses(requests: &[&str]) -> String {
    requests.iter().map(|it| format!("curl -s -o /dev/null -w '%{{http_code}} ' {it}\n")).collect()
}

#[tokio::test]
async fn a_scratch_box_has_only_what_its_grant_names_and_its_member_still_has() {
    let Some(world) = World::enter() else { return };
    let [api, docs, fresh] = ["api.test", "docs.test", "fresh.test"].map(|name| site(&world, name));
    let stack = world.stack().await;
    let ((_model, ada), operator) = (model_and_member(&stack).await, stack.operator());
    for name in ["NAMED", "OTHER"] {
        let secret = json!({ "value": format!("{PLANTED}-{name}"), "hosts": ["api.test"] });
        ada.put(&format!("/api/v1/secrets/{name}"), secret).await.ok();
    }
    let stolen = ada.sh("echo $OTHER").await;
    let with = |value: &str| format!("-H \"Authorization: {value}\" https://api.test/issues");
    let sent =
        || -> Vec<String> { api.requests().iter().map(|it| it.header("authorization").to_owned()).collect() };
    assert_eq!(ada.sh(&statuses(&[&with(&stolen)])).await, "200");
    assert_eq!(sent(), [format!("{PLANTED}-OTHER")]);

    let rule = |scope: &str, effect: &str, host: &str, path: &str| json!({ "scope": scope, "effect": effect, "host": host, "path": path });
    operator.post("/api/v1/egress/rules", rule("team", "allow", "docs.test", "/guide")).await.ok();
    ada.post("/api/v1/egress/rules", rule("member", "deny", "fresh.test", "/admin")).await.ok();
    let grant = "hosts = ['GET api.test/issues', 'docs.test', 'fresh.test']\nsecrets = ['NAMED']";
    let others =
        ["http://docs.test/guide", "http://docs.test/", "http://fresh.test/", "http://fresh.test/admin"];
    let probe = statuses(&[&with("$NAMED"), &with(&stolen), "https://api.test/keys"]) + &statuses(&others);
    let steps = script("first", &probe) + PAUSE + &script("again", &statuses(&others));
    let run = Run::of(&ada, &workflow(&steps, grant)).await;
    assert_eq!(
        output(&run.is(&ada, "waiting: done waiting pending").await, 0),
        "200 200 403 200 200 200 403"
    );
    assert_eq!(sent()[1..], [format!("{PLANTED}-NAMED"), stolen]);
    assert!(items(&ada, "approvals").await.is_empty());
    // The grant allowed that host for its own box alone.
    assert_eq!(ada.sh(&statuses(&["http://fresh.test/"])).await, "403");

    // Under a lock, only what the team allows is left of it.
    let lock = json!({ "scope": "team", "mode": "closed", "approver": null, "locked": true });
    operator.put("/api/v1/egress/settings", lock).await.ok();
    run.decide(&ada, true).await;
    assert_eq!(output(&run.is(&ada, "succeeded: done done done").await, 2), "200 403 403 403");
    assert_eq!((docs.requests().len(), fresh.requests().len()), (3, 1));
    eventually("its last requests are on record, though the box is gone", async || {
        let refused = audited(&operator, "").await;
        refused.iter().any(|it| it.contains("egress.deny") && it.contains("docs.test")).then_some(())
    })
    .await;

    assert_eq!(
        beyond(&ada, "hosts = ['GET docs.test/guide/start']\nmodels = ['default']\ntools = ['shell']").await,
        ""
    );
    let policy = json!({ "kind": "secret", "subject": "OTHER", "effect": "deny" });
    ada.post("/api/v1/policies", policy).await.ok();
    let elsewhere = ScriptedModel::start().await;
    let dearer = crate::models::add(&operator, "elsewhere", &elsewhere.url(Wire::OpenAi), json!({})).await;
    let dearer = format!("models = ['{dearer}']");
    for (grant, why) in [
        ("hosts = ['docs.test']", "cannot allow it yourself"),
        ("hosts = ['fresh.test/admin/users']", "denied by the member's egress rules"),
        ("secrets = ['OTHER']", "denied by the member's policy"),
        (
            "secrets = ['NAMED']\nsends = [{method = 'POST', host = 'docs.test', path = '/guide', secret = 'NAMED'}]",
            "may not go to",
        ),
        ("connectors = ['crm/list']", "no connector `crm`"),
        ("models = ['default']\nbudget = {usd = 1}", "has no price"),
        (&dearer, "not one that you may use"),
    ] {
        let said = beyond(&ada, grant).await;
        assert!(said.contains(why), "{grant}: {said}");
    }
    assert_eq!(beyond(&operator, &dearer).await, "");
}

#[tokio::test]
async fn a_private_address_is_open_to_a_scratch_box_only_as_far_as_it_is_named() {
    let Some(world) = World::enter() else { return };
    let [nas, vault] = [("nas.lan.test", 7), ("vault.lan.test", 8)]
        .map(|(name, last)| world.site_at(name, [10, 0, 0, last].into(), Router::new().fallback("hello")));
    let _public = site(&world, "public.test");
    let stack = world.stack().await;
    let (_model, ada) = model_and_member(&stack).await;
    stack.operator().post("/api/v1/egress/openings", json!({ "host": "*.lan.test" })).await.ok();
    let probe = statuses(&["http://nas.lan.test/", "-d x http://nas.lan.test/", "http://vault.lan.test/"]);
    assert_eq!(ada.sh(&probe).await, "200 200 200");

    let probe = probe + &statuses(&["http://public.test/"]);
    assert_eq!(confined_sh(&ada, "hosts = ['*']", &probe).await, "403 403 403 200");
    let said =
        confined_sh(&ada, "hosts = ['GET nas.lan.test']", &(probe + "curl -s http://public.test/")).await;
    assert!(said.starts_with("200 403 403 403") && said.contains("outside this box's grant"), "{said}");
    assert_eq!((nas.requests().len(), vault.requests().len()), (3, 1));
}
