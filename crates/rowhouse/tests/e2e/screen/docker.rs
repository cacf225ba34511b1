//! The desktop is the image's: without its programs there is no tool, and with them it works in a container.

use rowhouse_testkit::images::Recipe;
use rowhouse_testkit::{Stack, needs_docker};
use serde_json::json;

use super::*;

#[tokio::test]
async fn a_container_has_a_desktop_if_its_image_has_the_programs() {
    if !needs_docker() || !needs_desktop() {
        return;
    }
    let is_offered = |model: &ScriptedModel| {
        let request = model.last_request();
        request.body["tools"].as_array().unwrap().iter().any(|tool| tool["function"]["name"] == "screen")
    };
    let bare = Stack::plan().docker().start().await;
    let (model, ada) = with_model(&bare).await;
    ada.chat("hi").await.answer();
    assert!(!is_offered(&model));
    assert_eq!(ada.get(SCREEN).await.ok()["state"], "not_installed");
    let problem = ada.put(SCREEN, json!({})).await.problem(409);
    assert!(problem.contains("image") && problem.contains("tigervnc-standalone-server openbox"), "{problem}");
    drop(bare);

    let programs = ["/usr/bin/Xtigervnc", "/usr/bin/xkbcomp", "/usr/bin/openbox", "/usr/bin/xterm"];
    let data = [
        "/usr/share/X11/xkb",
        "/usr/share/themes/Clearlooks",
        "/etc/fonts",
        "/usr/share/fonts/truetype/dejavu",
    ];
    let recipe = programs.into_iter().fold(Recipe::busybox(), Recipe::program);
    let image =
        data.into_iter().fold(recipe, |recipe, path| recipe.copy(path, path)).build("localhost/desktop:test");
    let stack = Stack::plan().docker().env("ROWHOUSE_IMAGE", image.load()).start().await;
    let (model, ada) = with_model(&stack).await;
    open_typewriter(&ada).await;
    assert!(is_offered(&model));
    succeed(&ada, json!({ "action": "type", "text": "in a container\n" })).await;
    await_file(&ada, "typed", "in a container").await;
}
