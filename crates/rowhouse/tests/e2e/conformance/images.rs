//! An agent's own image.

use rowhouse_testkit::images::{self, Recipe};
use serde_json::json;

use super::rig::{Backend, Rig};
use crate::cli::run;

/// The default image has no such file. Rowhouse's own has, which is the only other one that the lab's cluster holds.
const MARK: &str = "/usr/local/bin/rowhouse";

pub(super) async fn a_box_runs_on_its_agents_image_and_keeps_its_home_across_a_change(rig: &Rig) {
    let build = || Recipe::busybox().file(MARK, "").file("/data/mark", "").build("localhost/other:test");
    let image = (rig.backend != Backend::Kubernetes).then(build);
    let source = match &image {
        Some(image) if rig.backend == Backend::Native => image.archive().display().to_string(),
        Some(image) => image.load().to_owned(),
        None => images::rowhouse().name().to_owned(),
    };
    let ada = rig.add_member("ada").await;
    let survey = format!("busybox cat diary; if test -e {MARK} -a -d /data; then echo other; fi");
    assert_eq!(ada.sh(&format!("echo kept > diary; {survey}")).await, "kept");

    run(rig.operator().command(), &format!("image add other -- {source}")).await.ok();
    rig.set_agent(json!({ "image": "other" })).await;
    ada.stop_box().await;
    assert_eq!(ada.sh(&survey).await, "kept\nother");
    assert!(ada.exec(&["busybox", "touch", "/data/new"]).await.stderr.contains("Read-only"));

    if rig.backend != Backend::Native {
        let refused = rig.operator().patch("/api/v1/agents/assistant", json!({ "root": true })).await;
        assert!(refused.problem(422).contains("gives nobody root"));
    }

    rig.set_agent(json!({ "image": null })).await;
    ada.stop_box().await;
    assert_eq!(ada.sh(&survey).await, "kept");
}
