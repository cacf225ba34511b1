//! Between running and stopped. Kubernetes has no freezer, so there a box stops.

use rowhouse_testkit::{eventually, processes};
use serde_json::json;

use super::rig::{Backend, Rig, box_of, leave_process};
use crate::hibernation::{Ticker, needs_freezer};
use crate::lifecycle::{RUN_NAME, until_state, until_stopped};

pub(super) async fn a_background_process_survives_hibernation(rig: &Rig) {
    let (ada, bob) = (rig.add_member("ada").await, rig.add_member("bob").await);
    if rig.backend == Backend::Kubernetes {
        let pid = leave_process(&ada).await;
        assert_eq!(ada.hibernate_box().await, json!({ "state": "stopped", "stopped_instead": true }));
        assert!(!processes::is_alive(pid));
        ada.sh("true").await;
        rig.set_agent(json!({ "idle_seconds": 1 })).await;
        return until_stopped(&ada).await;
    }
    if !needs_freezer(rig.has_limits()) {
        return;
    }
    let (run, ticker) = (ada.sh(RUN_NAME).await, Ticker::start(&ada).await);
    assert_eq!(ada.hibernate_box().await, json!({ "state": "hibernated", "stopped_instead": false }));
    let halted_at = ticker.ticks();

    // None of this is a use of her box.
    bob.sh("true").await;
    let overview = rig.operator().get("/api/v1/overview").await.ok();
    assert_eq!([&overview["running_boxes"], &overview["hibernated_boxes"]], [1, 1]);
    rig.restart_orchestrator().await;
    assert_eq!(box_of(&ada).await["state"], "hibernated");
    assert!(ticker.has_halted_at(halted_at));

    assert_eq!(ada.sh(RUN_NAME).await, run);
    assert_eq!(box_of(&ada).await["state"], "running");
    ticker.goes_on().await;

    ada.hibernate_box().await;
    ada.stop_box().await;
    assert!(!ticker.is_alive(), "a frozen process is killed too");
    assert_eq!(ada.hibernate_box().await, json!({ "state": "stopped", "stopped_instead": false }));

    let ticker = Ticker::start(&ada).await;
    rig.set_agent(json!({ "idle_seconds": 1 })).await;
    until_state(&ada, "hibernated").await;
    assert!(ticker.is_alive());
    rig.set_agent(json!({ "hibernate_seconds": 1 })).await;
    until_stopped(&ada).await;
    eventually("the process ends", async || (!ticker.is_alive()).then_some(())).await;
}
