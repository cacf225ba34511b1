//! The catalog of images, beside an engine.

use rowhouse_testkit::images::Recipe;
use rowhouse_testkit::{Stack, docker, needs_docker};
use serde_json::json;

use crate::cli::{run, run_with_input};

#[tokio::test]
async fn an_engine_runs_a_reference_and_a_native_box_what_the_engine_saved() {
    if !needs_docker() {
        return;
    }
    let image = Recipe::busybox().file("/origin", "other").set("Env", json!(["FLAVOUR=mint"]));
    let image = image.build("localhost/other:test");
    let (on_engine, native) = (Stack::plan().docker().start().await, Stack::start().await);
    let saved = native.scratch().join("saved.tar");
    let saved = saved.to_str().unwrap();
    docker(&["save", "-o", saved, image.load()]);

    for (stack, source) in [(&on_engine, image.name()), (&native, saved)] {
        run(stack.command(), &format!("agent set --image {source}")).await.ok();
        assert_eq!(stack.operator().sh("echo $(cat /origin) $FLAVOUR").await, "other mint");
    }
    run(on_engine.command(), &format!("image add saved {saved}")).await.fails_with("load it into the engine");
    run(on_engine.command(), "agent set --root").await.fails_with("gives nobody root");
    let with_login = format!("image add private {} --user ada", image.name());
    run_with_input(on_engine.command(), &with_login, b"password").await.fails_with("no use for a login");
}
