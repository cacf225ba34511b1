//! An agent's `image` and `root`.

use rowhouse_testkit::{ScriptedModel, Wire};

use super::*;
use crate::cli::run;

const AGENT: &str = "/api/v1/agents/assistant";

#[tokio::test]
async fn a_change_of_image_keeps_the_home_and_is_audited_told_and_rolled_back() {
    if !has_busybox() {
        return;
    }
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (me, admin, ada) =
        (stack.operator(), stack.add_member_as("max", "admin").await, stack.add_member("ada").await);
    let conversation = ada.chat("run: echo mine > note").await.conversation;
    let told = async || json!(ada.chat_in(&conversation, "Hello").await.of_type("notice")).to_string();
    let archive = Layer::base("first").save(&stack, "box.tar");
    let archive = archive.to_str().unwrap();

    // An admin chooses, and adds nothing.
    run(admin.command(), &format!("image add box {archive}")).await.fails_with("Only the operator");
    run(admin.command(), &format!("agent set --image {archive}")).await.fails_with("There is no image named");
    run(admin.command(), "agent set --root").await.fails_with("Root needs an image");
    run(me.command(), "image add box ./missing").await.fails_with("./missing cannot be read");
    run(me.command(), "image add box https://a.test/b").await.fails_with("not the name of an image");
    run(me.command(), &format!("image add default {archive}")).await.fails_with("must not be `default`");
    run(me.command(), &format!("image add box {archive}")).await.ok();
    assert_eq!(
        (&listed(&me).await[0]["source"], &listed(&admin).await[0]["source"]),
        (&json!(archive), &Value::Null)
    );
    assert_eq!(told().await, "[]");

    run(admin.command(), "agent set --image box --root").await.ok();
    let with_image = me.get("/api/v1/generations").await.ok()["items"][0]["number"].take();
    assert!(told().await.contains("to run on the image `box`, with root"));
    assert_eq!(told().await, "[]");
    assert_eq!(ada.get(AGENT).await.ok()["image"], "box");
    let export = me.get("/api/v1/config").await.ok()["files"].to_string();
    assert!(export.contains(r#"image = \"box\"\nroot = true"#), "{export}");
    ada.stop_box().await;
    let script = "echo $(cat /origin) $(cat note) $(id -u)";
    assert_eq!(ada.sh(script).await, "first mine 0");

    // A box that runs keeps the files that it started on.
    run(me.command(), "image remove box").await.fails_with("default/default/assistant");
    upload(&me, "box", Layer::base("second").bytes()).await;
    assert!(told().await.contains("has replaced the image"));
    assert_fails(
        &upload(&me, "junk", Layer::new().file("bin/sh", "").file("..", "").bytes()).await,
        "leads out",
    );
    until_unpacked(&stack, 2).await;
    assert_eq!(ada.sh(script).await, "first mine 0");
    ada.stop_box().await;
    assert_eq!(ada.sh(script).await, "second mine 0");

    run(admin.command(), "agent set --image default").await.fails_with("Root needs an image");
    run(admin.command(), "agent set --image default --no-root").await.ok();
    ada.stop_box().await;
    assert_eq!(ada.sh("test ! -e /origin && cat note").await, "mine");
    run(me.command(), "image remove box").await.ok();
    until_unpacked(&stack, 0).await;

    let rollback = format!("/api/v1/generations/{with_image}/rollback");
    assert!(me.post(&rollback, json!({})).await.problem(422).contains("There is no image named `box`"));
    upload(&me, "box", Layer::base("third").bytes()).await;
    me.post(&rollback, json!({})).await.ok();
    ada.stop_box().await;
    assert_eq!(ada.sh(script).await, "third mine 0");

    // Adding an image again brings back files that have gone from the disk.
    ada.stop_box().await;
    fs::remove_dir_all(unpacked(&stack).pop().unwrap()).unwrap();
    run(ada.command(), "exec true").await.fails_with("image");
    upload(&me, "box", Layer::base("third").bytes()).await;
    assert_eq!(ada.sh(script).await, "third mine 0");

    let audited = async |action: &str, field: &str| {
        let mut found = me.get(&format!("/api/v1/audit?action={action}")).await.ok();
        found["items"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .map(|record| record[field].take())
            .collect::<Vec<_>>()
    };
    let there = "from the default image to the image `box`, with root";
    let back = "from the image `box`, with root to the default image";
    assert_eq!(audited("agent.image", "detail").await, [there, back, there]);
    assert_eq!(audited("image.add", "subject").await, ["box"; 4]);
    assert_eq!(audited("image.remove", "subject").await, ["box"]);
}
