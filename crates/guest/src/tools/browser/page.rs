//! One tab, for the length of one call.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Url;
use rowhouse_contract::text;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::chromium::Chromium;
use super::events::{Tab, string};
use super::outline::quote;
use super::trouble::{Outcome, Trouble};

/// For what an action set off to end. After that the page is described as it is.
const SETTLING_TIME: Duration = Duration::from_secs(10);

/// Chromium gives the proxy 30 seconds, while the proxy may be giving a person two minutes to approve.
const TRIES: usize = 4;

/// In a heading.
const TITLE_BYTES: usize = 200;
const URL_BYTES: usize = 1000;

/// The objects that a call has made of the page's nodes.
pub(super) const OBJECT_GROUP: &str = "rowhouse";

pub(super) struct Page<'a> {
    pub(super) chromium: &'a Chromium,
    pub(super) number: u32,
    target: String,
    session: String,
}

impl<'a> Page<'a> {
    pub(super) fn new(chromium: &'a Chromium, number: u32) -> Outcome<Self> {
        let ids = chromium.seen.borrow().tab(number).map(|tab| (tab.target.clone(), tab.session.clone()));
        let (target, session) = ids.ok_or(Trouble::TabClosed)?;
        let page = Self { chromium, number, target, session };
        page.tell("Page.bringToFront", json!({}));
        // Only during a call, so that a person who takes over still gets Chromium's own dialog.
        page.tell("Page.setInterceptFileChooserDialog", json!({"enabled": true}));
        Ok(page)
    }

    /// From here on, only what begins anew is waited for.
    pub(super) fn begin(&self) {
        self.change(|tab| {
            tab.unfinished.clear();
            tab.file_field = None;
        });
    }

    pub(super) async fn ask(&self, method: &str, parameters: Value) -> Outcome<Value> {
        self.ask_for(method, parameters).await
    }

    /// A page that shows a dialog, has crashed or is gone would never answer.
    pub(super) async fn ask_for<T: DeserializeOwned>(&self, method: &str, parameters: Value) -> Outcome<T> {
        self.check()?;
        let mut seen = self.chromium.seen.subscribe();
        let hindered = async { drop(seen.wait_for(|seen| hindrance(seen.tab(self.number)).is_some()).await) };
        let answer = tokio::select! {
            biased;
            answer = self.chromium.cdp.ask(&self.session, method, parameters) => answer,
            () = hindered => Err(Trouble::Silent),
        };
        answer.or_else(|trouble| self.check().and(Err(trouble)))
    }

    pub(super) fn check(&self) -> Outcome {
        hindrance(self.chromium.seen.borrow().tab(self.number)).map_or(Ok(()), Err)
    }

    /// The default if the tab has closed.
    pub(super) fn state<T: Default>(&self, read: impl FnOnce(&Tab) -> T) -> T {
        self.chromium.seen.borrow().tab(self.number).map(read).unwrap_or_default()
    }

    /// Whether `holds` came true in time.
    pub(super) async fn until(&self, time: Duration, holds: impl Fn(&Tab) -> bool) -> Outcome<bool> {
        let is_over = |tab: Option<&Tab>| hindrance(tab).is_some() || tab.is_some_and(&holds);
        let in_time = self.chromium.until(time, |seen| is_over(seen.tab(self.number))).await?;
        self.check().map(|()| in_time)
    }

    /// Whether it led to a download. With `saves`, it does so even if it could be shown.
    pub(super) async fn go_to(&self, url: &Url, saves: bool) -> Outcome<bool> {
        self.change(|tab| (tab.has_crashed, tab.saves) = (false, saves));
        if saves {
            let documents = json!([{"resourceType": "Document", "requestStage": "Response"}]);
            self.ask("Fetch.enable", json!({ "patterns": documents })).await?;
        }
        let mut error = String::new();
        for _ in 0..TRIES {
            let answer = self.ask("Page.navigate", json!({"url": url.as_str()})).await?;
            error = string(&answer["errorText"]);
            match error.as_str() {
                // The second is an error status without a body, which the heading gives.
                "" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => return Ok(false),
                _ if answer["isDownload"] == true => return Ok(true),
                "net::ERR_TIMED_OUT" => {}
                _ => break,
            }
        }
        let remedy = match error.as_str() {
            "net::ERR_TIMED_OUT" => "The host may be waiting for your member's approval. Ask, and try again.",
            error if error.starts_with("net::ERR_CERT") => {
                "Its certificate cannot be trusted. Do not use it."
            }
            "net::ERR_INVALID_AUTH_CREDENTIALS" => {
                "It wants a password, which your member can give on the screen."
            }
            _ => "Check the address, or try again.",
        };
        Err(Trouble::new(format!("{} did not load: {error}.", text::head(url.as_str(), URL_BYTES)), remedy))
    }

    pub(super) async fn go_back(&self) -> Outcome {
        let history = self.ask("Page.getNavigationHistory", json!({})).await?;
        let before = history["currentIndex"].as_u64().and_then(|index| index.checked_sub(1));
        let entry = before.map(|index| &history["entries"][index as usize]);
        let entry = entry.filter(|entry| entry["url"] != "about:blank");
        let entry =
            entry.ok_or_else(|| Trouble::new("This tab has no earlier page.", "Use `open`, or `tabs`."))?;
        self.ask("Page.navigateToHistoryEntry", json!({"entryId": entry["id"]})).await.map(drop)
    }

    pub(super) async fn answer_dialog(&self, accept: bool, text: &str) -> Outcome {
        if self.state(|tab| tab.dialog.is_none()) {
            let remedy = "A dialog that is a part of the page is in its snapshot: `click` its buttons.";
            return Err(Trouble::new(
                "The page shows no message, question or prompt of the browser's.",
                remedy,
            ));
        }
        // Before the answer, as the page may show its next at once.
        self.change(|tab| tab.dialog = None);
        self.ask("Page.handleJavaScriptDialog", json!({"accept": accept, "promptText": text})).await.map(drop)
    }

    /// Waits until the page has stopped changing, and has what it asked its servers for.
    pub(super) async fn settle(&self) -> Outcome {
        let deadline = Instant::now() + SETTLING_TIME;
        let quiet = json!({"expression": include_str!("scripts/quiet.js"), "awaitPromise": true});
        loop {
            let is_quiet = match self.ask("Runtime.evaluate", quiet.clone()).await {
                // Another document has taken its place meanwhile.
                Err(Trouble::Refused(_)) => false,
                answer => answer.map(|_| true)?,
            };
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() || is_quiet && self.state(|tab| tab.unfinished.is_empty()) {
                return Ok(());
            }
            self.until(left, |tab| tab.unfinished.is_empty()).await?;
        }
    }

    /// Its address, and a line that names it.
    pub(super) async fn heading(&self) -> Outcome<(String, String)> {
        heading(self.chromium, self.number).await
    }

    /// A PNG of what the window shows.
    pub(super) async fn picture(&self) -> Outcome<Vec<u8>> {
        let answer = self.ask("Page.captureScreenshot", json!({"format": "png"})).await?;
        BASE64_STANDARD.decode(string(&answer["data"])).map_err(|error| Trouble::Refused(error.to_string()))
    }

    fn tell(&self, method: &str, parameters: Value) {
        self.chromium.cdp.tell(&self.session, method, parameters);
    }

    fn change(&self, change: impl FnOnce(&mut Tab)) {
        self.chromium.seen.send_modify(|seen| {
            if let Some(tab) = seen.tabs.iter_mut().find(|tab| tab.target == self.target) {
                change(tab);
            }
        });
    }
}

/// Also when the call is cancelled.
impl Drop for Page<'_> {
    fn drop(&mut self) {
        self.tell("Page.setInterceptFileChooserDialog", json!({"enabled": false}));
        self.tell("Runtime.releaseObjectGroup", json!({ "objectGroup": OBJECT_GROUP }));
        if self.state(|tab| tab.saves) {
            self.change(|tab| tab.saves = false);
            self.tell("Fetch.disable", json!({}));
        }
    }
}

/// The browser answers this itself, whatever state the page is in.
pub(super) async fn heading(chromium: &Chromium, number: u32) -> Outcome<(String, String)> {
    let target =
        chromium.seen.borrow().tab(number).map(|tab| tab.target.clone()).ok_or(Trouble::TabClosed)?;
    let answer = chromium.ask("Target.getTargetInfo", json!({ "targetId": target })).await?;
    let (url, title) = (string(&answer["targetInfo"]["url"]), string(&answer["targetInfo"]["title"]));
    let line =
        format!("Tab t{number}: {} {}", quote(text::head(&title, TITLE_BYTES)), text::head(&url, URL_BYTES));
    Ok((url, line))
}

fn hindrance(tab: Option<&Tab>) -> Option<Trouble> {
    match tab {
        None => Some(Trouble::TabClosed),
        Some(Tab { has_crashed: true, .. }) => Some(Trouble::TabCrashed),
        Some(Tab { dialog, .. }) => dialog.clone().map(Trouble::Dialog),
    }
}
