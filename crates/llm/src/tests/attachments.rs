//! Pictures and PDFs in requests.

use rowhouse_contract::limits::{PICTURE_BYTES, SHOWN_FILES};
use rowhouse_contract::proto::Attachment;
use serde_json::json;

use super::*;
use crate::Refusal;

fn file(path: &str, media_type: &str, data: &[u8]) -> Attachment {
    let (path, media_type, data) = (path.to_owned(), media_type.to_owned(), data.to_vec().into());
    Attachment { id: String::new(), path, media_type, data }
}

fn seeing(wire: Wire) -> Model {
    Model { takes_pictures: true, ..model(wire) }
}

/// A message with a PDF and a table, and then a picture that a tool read.
fn mixed() -> Vec<HistoryEvent> {
    let attachments = vec![file("~/a.pdf", "application/pdf", b"pdf"), file("~/b.csv", "text/plain", b"")];
    let read = ToolResult {
        call_id: "c".into(),
        output: "read".into(),
        attachments: vec![file("c.png", "image/png", b"png")],
        ..ToolResult::default()
    };
    log([
        Kind::User(UserMessage { text: "look".into(), attachments }),
        assistant("", &["c"], 1),
        Kind::ToolResult(read),
    ])
}

#[test]
fn each_wire_names_every_file_and_shows_pictures_and_pdfs() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let messages = &body(&seeing(Wire::OpenAi), &mixed())["messages"];
    let pdf = json!({"type": "file", "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64,cGRm"}});
    assert_eq!(
        messages[0]["content"],
        json!([text("look"), text("[File: ~/a.pdf]"), pdf, text("[File: ~/b.csv]")])
    );
    let picture = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}});
    assert_eq!(messages[2]["role"], "tool");
    assert_eq!(messages[3], json!({"role": "user", "content": [text("[File: c.png]"), picture]}));

    let messages = &body(&seeing(Wire::Anthropic), &mixed())["messages"];
    let source = json!({"type": "base64", "media_type": "application/pdf", "data": "cGRm"});
    assert_eq!(messages[0]["content"][2], json!({"type": "document", "source": source}));
    let kinds: Vec<_> =
        messages[2]["content"].as_array().unwrap().iter().map(|block| &block["type"]).collect();
    assert_eq!(kinds, ["tool_result", "text", "image"]);
}

#[test]
fn a_server_that_objects_is_shown_no_pdfs_and_then_no_pictures() {
    let (model, history) = (seeing(Wire::OpenAi), mixed());
    let (prompt, mut dialect) = (prompt(&model, &history), Dialect::new(&model).unwrap());
    let refusal = Refusal::new(400, br#"{"error": {"message": "Invalid content type."}}"#);
    let mut shown = Vec::new();
    while dialect.adapt(&refusal, &prompt).is_some() {
        shown.push(prompt.body(&dialect).to_string().matches(";base64,").count());
    }
    assert_eq!(shown, [1, 0]);
    let messages = &prompt.body(&dialect)["messages"];
    assert_eq!(messages.as_array().unwrap().len(), 3);
    assert_eq!(messages[2]["content"], "read\n\n[File: c.png. It is not shown to you]");
}

#[test]
fn only_the_newest_pictures_that_fit_are_shown() {
    let shown = |sizes: &[usize]| -> Vec<bool> {
        let message = |size: &usize| {
            let attachments = vec![file("a.png", "image/png", &vec![0; *size])];
            Kind::User(UserMessage { text: String::new(), attachments })
        };
        let history = log(sizes.iter().map(message));
        let mut messages = crate::history::repair(&history, Wire::OpenAi, "", 0);
        Dialect::new(&seeing(Wire::OpenAi)).unwrap().sight.choose(&mut messages);
        messages
            .iter()
            .map(|it| matches!(it, crate::history::Message::Files(files) if files[0].is_shown))
            .collect()
    };
    assert_eq!(shown(&[1, PICTURE_BYTES, PICTURE_BYTES, PICTURE_BYTES + 1]), [true, false, true, false]);
    assert_eq!(shown(&[1; SHOWN_FILES + 1])[..2], [false, true]);
}
