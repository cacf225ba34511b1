//! The agent's tool, and the commands.

use rowhouse_testkit::{Stack, eventually};
use serde_json::json;

use super::*;

/// Has the terminal report each press and release of a button with its place, and keeps the reports.
const POINTER_LOG: &str = r#"xterm -maximized -bg '#00ff00' -e sh -c 'stty raw -echo; printf "\033[?1000h\033[?1006h"; cat > pointed'"#;

#[tokio::test]
async fn an_agent_sees_types_and_points_on_a_desktop_that_starts_on_first_use() {
    if !needs_desktop() {
        return;
    }
    let stack = Stack::start().await;
    let (model, ada) = with_model(&stack).await;
    assert_eq!(ada.get(SCREEN).await.ok()["state"], "asleep");
    for (arguments, cause) in [
        (json!({ "action": "wave" }), "There is no action `wave`."),
        (json!({ "action": "click", "x": 5 }), "`click` needs `x` and `y`."),
        (json!({ "action": "key", "text": "ctrl+hello" }), "There is no key `hello`."),
    ] {
        assert!(act(&ada, arguments).await["output"].as_str().unwrap().starts_with(cause), "{cause}");
    }
    assert_eq!(ada.sh("echo ${DISPLAY-none}").await, "none", "a bad call starts nothing");

    open_typewriter(&ada).await;
    assert_eq!(ada.sh("echo $DISPLAY").await, ":0");
    assert_eq!(
        ada.sh("cat /proc/net/tcp* | grep -c ' 0A '").await,
        "1",
        "only the way out listens on a port"
    );
    // More letters than the server has spare keys for.
    let text = "Plain <ASCII> ~|{}\"_\nсъешь ещё этих мягких французских булок 漢字 😀\nlast";
    succeed(&ada, json!({ "action": "type", "text": format!("{text} wrongy") })).await;
    let result = succeed(&ada, json!({ "action": "key", "text": "Backspace ctrl+W Backspace Enter" })).await;
    await_file(&ada, "typed", text).await;

    let picture = format!("/api/v1/attachments/{}/content", result["attachments"][0]["id"].as_str().unwrap());
    assert_eq!(colour_of(&ada, &picture).await, RED);
    assert!(model.last_request().body.to_string().contains("data:image/png;base64,"));

    succeed(&ada, json!({ "action": "run", "text": POINTER_LOG })).await;
    eventually("the second window reports", async || {
        let is_up = colour_of(&ada, &format!("{SCREEN}/picture")).await == [0, 255, 0];
        (is_up && ada.exec(&["test", "-e", "pointed"]).await.exit_code == 0).then_some(())
    })
    .await;
    for arguments in [
        json!({ "action": "right_click", "x": 600, "y": 400 }),
        json!({ "action": "scroll", "x": 600, "y": 400, "text": "up 2" }),
        json!({ "action": "drag", "x": 600, "y": 400, "to_x": 900, "to_y": 700 }),
    ] {
        succeed(&ada, arguments).await;
    }
    // Each is the button, the column, and the row with `M` for a press or `m` for a release.
    let reports = eventually("all are reported", async || {
        let log = ada.sh("cat pointed").await;
        let reports =
            log.split("\u{1b}[<").skip(1).map(|report| report.split(';').map(str::to_owned).collect());
        Some(reports.collect::<Vec<Vec<_>>>()).filter(|reports| reports.len() == 6)
    })
    .await;
    assert_eq!(reports.iter().map(|report| &report[0]).collect::<Vec<_>>(), ["2", "2", "64", "64", "0", "0"]);
    let column = |report: usize| reports[report][1].parse::<u32>().unwrap();
    assert!(column(4) == column(0) && column(5) > column(4), "{reports:?}");

    for (arguments, cause) in [
        (json!({ "action": "move", "x": 1280, "y": 0 }), "outside the screen, which is 1280 by 800"),
        (json!({ "action": "run", "text": "no-such-program" }), "exit code 127"),
    ] {
        let result = act(&ada, arguments).await;
        assert!(result["is_error"] == true && result["output"].as_str().unwrap().contains(cause), "{result}");
    }
}

#[tokio::test]
async fn the_commands_start_show_picture_and_stop_a_desktop_that_recovers_from_losing_its_files() {
    if !needs_desktop() {
        return;
    }
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    let screen = |arguments: &[&str]| ada.command().arg("screen").args(arguments).output().unwrap();
    let refusal = |arguments| String::from_utf8(screen(arguments).stderr).unwrap();
    assert!(refusal(&["shot"]).contains("The box is asleep"));

    assert!(screen(&["start"]).status.success());
    assert!(String::from_utf8(screen(&["show"]).stdout).unwrap().starts_with("state       on\n"));
    ada.sh(&format!("{TYPEWRITER} >/dev/null 2>&1 &")).await;
    eventually("the window shows", async || (colour(&screen(&["shot"]).stdout) == RED).then_some(())).await;

    ada.sh("rm -r /tmp/.desktop-*").await;
    assert!(screen(&["start"]).status.success());
    let file = stack.scratch().join("screen.png");
    assert!(screen(&["shot", file.to_str().unwrap()]).status.success());
    assert_eq!(colour(&std::fs::read(file).unwrap()), [0, 0, 0], "it is a new desktop");

    assert!(screen(&["stop"]).status.success());
    assert!(refusal(&["shot"]).contains("The desktop is not running"));
    assert_eq!(ada.sh("echo ${DISPLAY-none}").await, "none");

    // The box's own programs come first on its path.
    let broken = "printf '#!/bin/sh\\necho no fonts >&2; exit 1\\n' > .local/bin/Xtigervnc";
    ada.sh(&format!("mkdir -p .local/bin; {broken}; chmod +x .local/bin/Xtigervnc")).await;
    assert!(refusal(&["start"]).contains("TigerVNC said: “no fonts”"));
}
