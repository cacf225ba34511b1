//! A run outlasts its edge, and does nothing twice that it has not been told it may.

use rowhouse_testkit::{eventually, processes};
use rustix::process::Signal;
use serde_json::json;

use super::{Run, Scene, inbox, of_steps, text};

const CHAIN: &str = r#"
name = "chain"

[[step]]
name = "fetch"
connector = "tracker/echo"
arguments = { values = 2 }

[[step]]
name = "keep"
script = "curl -fsS http://tracker.test/note/keep; cat > kept"
stdin = "{{ steps.fetch.output.values }}"

[[step]]
name = "read"
script = "curl -fsS http://tracker.test/note/read"
repeatable = true

[[step]]
name = "send"
script = "curl -fsS -d x http://tracker.test/note/send"
retries = 3

[[step]]
name = "tell"
script = "cat kept"

[grant]
connectors = ["tracker/echo"]
hosts = ["tracker.test"]
"#;

impl Scene {
    async fn crash(&mut self) {
        // Or it might start a service again before it is killed itself.
        processes::signal(self.stack.pid(), Signal::STOP);
        for service in ["edge", "orchestrator"] {
            processes::kill(self.stack.service(service).unwrap());
        }
        self.stack.kill();
    }

    async fn come_back(&mut self) {
        self.stack.restart().await;
        self.ada = self.ada.on(&self.stack);
    }

    async fn until_noted(&self, name: &str) {
        eventually("the step is in its middle", async || {
            self.notes().iter().any(|it| it == name).then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn a_run_that_is_killed_between_or_within_steps_resumes_and_repeats_no_finished_step() {
    let Some(mut scene) = Scene::set().await else { return };

    // Between two steps: with the orchestrator stopped, the second cannot get its box, and so has not begun.
    scene.held.send_replace("/mcp");
    let run = Run::of(&scene.ada, CHAIN).await;
    run.is(&scene.ada, "running: running pending pending pending pending").await;
    processes::signal(scene.stack.service("orchestrator").unwrap(), Signal::STOP);
    scene.held.send_replace("/note/read");
    run.is(&scene.ada, "running: done pending pending pending pending").await;
    scene.crash().await;
    assert_eq!((scene.tracker.script().ran.len(), scene.notes().len()), (1, 0));
    scene.come_back().await;

    // Within a step that may be repeated.
    scene.until_noted("read").await;
    scene.crash().await;
    scene.held.send_replace("/note/send");
    scene.come_back().await;

    // Within one that may not, whatever its retries.
    scene.until_noted("send").await;
    scene.crash().await;
    scene.held.send_replace("");
    scene.come_back().await;
    let waiting = run.is(&scene.ada, "waiting: done done done cut_off pending").await;
    assert_eq!(waiting["question"]["kind"], "cut_off");
    assert!(text(&waiting["question"]["text"]).contains("Rowhouse stopped or restarted during this step"));
    assert_eq!(scene.notes(), ["keep", "read", "read", "send"]);

    // And while it waits for the answer.
    scene.crash().await;
    scene.come_back().await;
    assert!(inbox(&scene.ada).await[0].starts_with("approval: The workflow chain was cut off in send."));
    run.decide(&scene.ada, true).await;

    let ended = run.is(&scene.ada, "succeeded: done done done done done").await;
    assert_eq!(scene.notes(), ["keep", "read", "read", "send", "send"]);
    assert_eq!(scene.tracker.script().ran.len(), 1);
    assert_eq!(of_steps(&ended, "tries"), json!([1, 1, 2, 2, 1]));
    assert_eq!(of_steps(&ended, "cut_offs"), json!([0, 0, 1, 1, 0]));
    assert_eq!(inbox(&scene.ada).await, ["result: chain: [0,0]"]);
}

#[tokio::test]
async fn a_call_without_a_reply_is_not_repeated_and_a_restored_copy_does_not_go_on() {
    let Some(scene) = Scene::set().await else { return };
    let text = "name = 'call'\n[[step]]\nname = 'a'\nconnector = 'tracker/echo'\nretries = 2\n\
                arguments = { hang = true }\n[grant]\nconnectors = ['tracker/echo']";
    let run = Run::of(&scene.ada, text).await;
    eventually("the tool runs", async || (scene.tracker.script().ran.len() == 1).then_some(())).await;
    let backup = crate::backups::back_up(&scene.stack, "--with-key").await;
    processes::kill(scene.stack.service("broker").unwrap());
    run.is(&scene.ada, "waiting: cut_off").await;
    run.decide(&scene.ada, false).await;
    let ended = run.is(&scene.ada, "failed: failed").await;
    assert_eq!(ended["cause"], "Step `a`: It was cut off, and you chose not to run it again.");

    let plan = scene.world.plan();
    crate::backups::restore(&plan, &backup).await.ok();
    let copy = plan.start().await;
    let ended = run.is(&scene.ada.on(&copy), "failed: cancelled").await;
    assert!(super::text(&ended["cause"]).contains("restored from a backup"), "{ended}");
    assert_eq!(scene.tracker.script().ran.len(), 1);
}
