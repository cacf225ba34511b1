//! What people and boxes wrote, as the commands print it.

use rowhouse_testkit::{Reply, ScriptedModel, Stack, Wire};
use serde_json::json;

use super::run;

/// One line without control characters, which a name may hold.
const NAME: &str = "mark\u{202e}'\";$(touch ran)--";

/// It would set the title, clear the screen, overwrite its line and turn what follows around.
const TEXT: &str = "mark \x1b]0;title\x07 \u{9b}2J \r\x08\x7f \u{202e}'\";$(touch ran)--";

#[tokio::test]
async fn no_command_lets_stored_text_steer_the_terminal() {
    let (stack, model) = tokio::join!(Stack::start(), ScriptedModel::start());
    stack.add_model(&model, Wire::OpenAi).await;
    let me = stack.operator();
    model.push(Reply::text(TEXT).and_tool("write", json!({ "path": TEXT, "content": TEXT })));
    model.push(Reply::text(TEXT));
    let conversation = me.chat(TEXT).await.conversation;
    stack.set_agent(json!({ "description": NAME, "persona": TEXT })).await;
    me.put("/api/v1/instructions", json!({ "text": TEXT })).await.ok();
    me.put("/api/v1/me/git-identity", json!({ "name": NAME, "email": "a@example.com" })).await.ok();
    let script = toml::Value::from(format!("# {TEXT}"));
    for (kind, body) in [
        ("memories", json!({ "title": NAME, "text": TEXT })),
        ("projects", json!({ "name": NAME, "instructions": TEXT })),
        ("schedules", json!({ "name": NAME, "prompt": TEXT, "when": { "at": "in 9d" } })),
        ("triggers", json!({ "name": "mark", "prompt": TEXT })),
        ("tokens", json!({ "label": NAME })),
        ("workflows", json!({ "text": format!("name = 'w'\n[[step]]\nname = 's'\nscript = {script}") })),
        ("rooms", json!({ "slug": "site", "instructions": TEXT })),
        ("rooms/site/messages", json!({ "text": TEXT })),
    ] {
        me.post(&format!("/api/v1/{kind}"), body).await.ok();
    }

    let lines = format!(
        "conversation list|conversation search mark|conversation show {conversation}|agent show|instructions list|\
         git-identity|memory list|memory search mark|memory show -- {NAME}|project list|project show -- {NAME}|\
         schedule list|schedule show -- {NAME}|trigger list|trigger show mark|token list|workflow show w|\
         room show site|room log site|audit|config show 3"
    );
    let steers = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || c == '\u{202e}';
    for line in lines.split('|') {
        let as_json = format!("--json {line}");
        let (for_people, for_programs) = tokio::join!(run(me.command(), line), run(me.command(), &as_json));
        for ran in [for_people, for_programs] {
            let printed = ran.ok().to_owned() + &ran.stderr;
            assert!(printed.contains("mark") && !printed.contains(steers), "{line}: {printed:?}");
        }
    }
    // An error may quote what it was given, also in a command of the server's.
    let mut restore = stack.as_planned().bare_command();
    restore.arg("--data").arg(stack.scratch().join("new"));
    let complaint = run(restore, &format!("restore -- {TEXT}")).await.stderr;
    assert!(complaint.contains("mark") && !complaint.contains(steers), "{complaint:?}");
    assert_eq!(me.sh("find . -name ran").await, "");
}
