//! An image that the engine does not have yet.

use std::process::Stdio;

use rowhouse_testkit::{ScriptedModel, Stack, Wire, docker, eventually, needs_docker};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::registry::{Registry, Stock};
use super::{refusal, try_exec, until_ready};
use crate::ledger::items;

#[tokio::test]
async fn all_who_wait_for_a_pull_are_told_how_far_it_is() {
    if !needs_docker() {
        return;
    }
    let (registry, model) = (Registry::start(Stock::HalfOfTheLayer).await, ScriptedModel::start().await);
    let stack = Stack::plan().docker().args(["--image", &registry.image]).start().await;
    stack.add_model(&model, Wire::OpenAi).await;
    let (me, ada) = (stack.operator(), stack.add_member("ada").await);
    let is_partway =
        |text: &str| text.contains("Downloading the image for your box: ") && text.ends_with(" MB.");

    let conversation = me.new_conversation().await;
    let receipt = me.send(&conversation, "run: cat /origin").await;
    let mut exec = tokio::process::Command::from(ada.command());
    exec.args(["exec", "--", "cat", "/origin"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut exec = exec.kill_on_drop(true).spawn().unwrap();
    eventually("the turn has a notice", async || {
        let events = me.events(&conversation).await;
        events
            .iter()
            .any(|it| it["type"] == "notice" && is_partway(it["text"].as_str().unwrap()))
            .then_some(())
    })
    .await;
    let mut remarks = BufReader::new(exec.stderr.take().unwrap()).lines();
    while !is_partway(&remarks.next_line().await.unwrap().unwrap()) {}
    assert!(stack.log().contains("Downloading the image for your box: "), "{}", stack.log());
    let pull = eventually("the pull is an operation", async || {
        items(&ada, "operations").await.pop().filter(|it| is_partway(it["step"].as_str().unwrap()))
    })
    .await;
    assert!(pull["kind"] == "image_pull" && pull["cancellable"] == false, "{pull}");

    registry.offer(Stock::All);
    assert_eq!(ada.await_operation(&pull).await["state"], "succeeded");
    assert!(me.finish(&conversation, &receipt).await.answer().contains(&registry.image));
    assert_eq!(exec.wait_with_output().await.unwrap().stdout, registry.image.as_bytes());
    assert_eq!(registry.downloads(), 1);
}

#[tokio::test]
async fn a_missing_image_is_reported_until_it_is_there() {
    if !needs_docker() {
        return;
    }
    let registry = Registry::start(Stock::Nothing).await;
    let said = refusal(Stack::plan().docker().args(["--image", "two words"]).up_command()).await;
    assert!(said.contains("`image` is \"two words\""), "{said}");

    let mut stack = Stack::plan().docker().args(["--image", &registry.image]).start().await;
    let ada = stack.add_member("ada").await;
    let told = try_exec(&ada).await.problem(503);
    assert!(
        told.starts_with("The image that boxes are made from is missing") && !told.contains("127."),
        "{told}"
    );
    assert_eq!(stack.nobody().get("/readyz").await.problem(503), told);
    assert!(stack.log().contains(&registry.image) && stack.log().contains("not in stock"), "{}", stack.log());

    // The operator brings it.
    docker(&["tag", rowhouse_testkit::images::busybox().name(), &registry.image]);
    until_ready(&stack).await;
    try_exec(&ada).await.ok();

    // A pull that does not end keeps no server from stopping.
    ada.stop_box().await;
    docker(&["rmi", &registry.image]);
    registry.offer(Stock::HalfOfTheLayer);
    let mut waiting = ada.command().args(["exec", "--", "true"]).stderr(Stdio::null()).spawn().unwrap();
    eventually("the pull begins", async || (registry.downloads() > 0).then_some(())).await;
    assert!(stack.stop().success() && !waiting.wait().unwrap().success());
    assert!(!stack.log().contains("did not stop in time"), "{}", stack.log());
}
