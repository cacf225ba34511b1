//! Doing to a part of a page what a person would do with the mouse and the keyboard.

use std::time::Duration;

use rowhouse_contract::text;
use serde_json::{Value, json};

use super::keys::{self, Key};
use super::page::{OBJECT_GROUP, Page};
use super::trouble::{Outcome, Trouble};

/// For a page to ask for a file, once its button is clicked.
const CHOOSER_TIME: Duration = Duration::from_secs(10);

/// Of a script's reason, which may list a field's options.
const REASON_BYTES: usize = 4000;

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    pub(super) page: &'a Page<'a>,
    /// Chromium's id for it.
    pub(super) node: u64,
    /// As the call named it.
    pub(super) name: &'a str,
}

#[derive(Clone, Copy)]
pub(super) struct Point {
    x: f64,
    y: f64,
}

impl Element<'_> {
    /// Brings it into view, and the pointer onto it.
    pub(super) async fn hover(self) -> Outcome<Point> {
        let aimed = self.run(include_str!("scripts/aim.js"), Value::Null).await?;
        // These are in the window's coordinates, whatever frame it is in.
        let answer = self.page.ask("DOM.getContentQuads", json!({"objectId": aimed["objectId"]})).await?;
        let quads: Vec<[f64; 8]> = serde_json::from_value(answer["quads"].clone()).unwrap_or_default();
        let middle = |[left, top, _, _, right, bottom, _, _]: [f64; 8]| {
            let has_area = (right - left).abs() > 1.0 && (bottom - top).abs() > 1.0;
            has_area.then_some(Point { x: left.midpoint(right), y: top.midpoint(bottom) })
        };
        let point = quads.into_iter().find_map(middle).ok_or_else(|| self.refusal("is not visible"))?;
        mouse(self.page, point, json!({"type": "mouseMoved"})).await.map(|()| point)
    }

    pub(super) async fn click(self, times: u8) -> Outcome {
        let point = self.hover().await?;
        for count in 1..=times {
            for (kind, held) in [("mousePressed", 1), ("mouseReleased", 0)] {
                let event = json!({"type": kind, "button": "left", "buttons": held, "clickCount": count});
                mouse(self.page, point, event).await?;
            }
        }
        Ok(())
    }

    /// In place of what it holds. Of a list, it chooses the option with that text.
    pub(super) async fn fill(self, text: &str) -> Outcome {
        match self.run(include_str!("scripts/fill.js"), text.into()).await?["value"].as_bool() {
            Some(true) if text.is_empty() => Key::parse("Delete")?.press(self.page).await,
            Some(true) => keys::write(self.page, text).await,
            _ => Ok(()),
        }
    }

    /// It is a field for files, or a button that asks for some.
    pub(super) async fn attach(self, files: &[String]) -> Outcome {
        let mut field = self;
        if !field.takes_files(files.len()).await? {
            self.click(1).await?;
            self.page.until(CHOOSER_TIME, |tab| tab.file_field.is_some()).await?;
            let asking = self.page.state(|tab| tab.file_field);
            field.node = asking.ok_or_else(|| self.refusal("was clicked, and asked for no file"))?;
            field.takes_files(files.len()).await?;
        }
        self.page
            .ask("DOM.setFileInputFiles", json!({"backendNodeId": field.node, "files": files}))
            .await
            .map(drop)
    }

    async fn takes_files(self, count: usize) -> Outcome<bool> {
        Ok(self.run(include_str!("scripts/takes_files.js"), count.into()).await?["value"] == true)
    }

    /// Calls a function on it, in the page. One that gives a string refuses, for that reason.
    async fn run(self, function: &str, argument: Value) -> Outcome<Value> {
        let node = json!({"backendNodeId": self.node, "objectGroup": OBJECT_GROUP});
        let object = match self.page.ask("DOM.resolveNode", node).await {
            Err(Trouble::Refused(_)) => return Err(self.refusal("is no longer in the page")),
            answer => answer?,
        };
        let call = json!({
            "objectId": object["object"]["objectId"],
            "functionDeclaration": function,
            "arguments": [{"value": argument}],
        });
        let mut answer = self.page.ask("Runtime.callFunctionOn", call).await?;
        match answer["result"]["value"].as_str() {
            Some(reason) => Err(self.refusal(text::head(reason, REASON_BYTES))),
            None if answer.get("exceptionDetails").is_some() => Err(self.refusal("cannot be used so")),
            None => Ok(answer["result"].take()),
        }
    }

    fn refusal(self, reason: &str) -> Trouble {
        Trouble::new(format!("`{}` {reason}.", self.name), "A `snapshot` shows the page as it is now.")
    }
}

/// Turns the wheel over `point` or the window's middle, so that whatever scrolls there does.
pub(super) async fn scroll(page: &Page<'_>, point: Option<Point>, direction: &str) -> Outcome {
    const ALL_THE_WAY: f64 = 1000.0;
    let (across, down) = match direction {
        "" | "down" => (0.0, 0.8),
        "up" => (0.0, -0.8),
        "right" => (0.8, 0.0),
        "left" => (-0.8, 0.0),
        "bottom" => (0.0, ALL_THE_WAY),
        "top" => (0.0, -ALL_THE_WAY),
        _ => {
            return Err(Trouble::new(
                "`text` is no direction.",
                "Give down, up, right, left, bottom or top.",
            ));
        }
    };
    let metrics = page.ask("Page.getLayoutMetrics", json!({})).await?;
    let [width, height] = ["clientWidth", "clientHeight"]
        .map(|side| metrics["cssLayoutViewport"][side].as_f64().unwrap_or_default());
    let point = point.unwrap_or(Point { x: width / 2.0, y: height / 2.0 });
    mouse(page, point, json!({"type": "mouseWheel", "deltaX": across * width, "deltaY": down * height})).await
}

async fn mouse(page: &Page<'_>, Point { x, y }: Point, mut event: Value) -> Outcome {
    (event["x"], event["y"]) = (x.into(), y.into());
    page.ask("Input.dispatchMouseEvent", event).await.map(drop)
}
