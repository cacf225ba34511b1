//! What is known of the browser from its events. It is kept up between calls too, as a person may be using it.

use std::collections::HashSet;

use rowhouse_contract::text;
use serde_json::{Value, json};

use super::cdp::{Cdp, Event};
use super::downloads::{self, Downloads};
use super::outline::quote;

/// Beyond these, the oldest news is dropped, and further requests are not waited for.
const MOST_NEWS: usize = 20;
const MOST_REQUESTS: usize = 256;

const DIALOG_BYTES: usize = 1000;

pub(super) struct Seen {
    /// Oldest first.
    pub(super) tabs: Vec<Tab>,
    pub(super) tabs_opened: u32,
    pub(super) downloads: Downloads,
    /// For the next result.
    pub(super) news: Vec<String>,
    pub(super) idle_minutes: u32,
    /// The end of what it printed, once it has ended.
    pub(super) last_words: Option<String>,
}

#[derive(Default)]
pub(super) struct Tab {
    pub(super) number: u32,
    /// Also the id of its main frame.
    pub(super) target: String,
    pub(super) session: String,
    /// Counts the documents that it has shown.
    pub(super) document: u64,
    pub(super) status: u64,
    pub(super) is_loading: bool,
    /// The ids of the loads and requests that have begun during this call, and not ended.
    pub(super) unfinished: HashSet<String>,
    pub(super) dialog: Option<String>,
    /// The field that has asked for a file during this call.
    pub(super) file_field: Option<u64>,
    /// What it loads next is to be saved, and not shown.
    pub(super) saves: bool,
    pub(super) has_crashed: bool,
}

impl Seen {
    pub(super) fn new(downloads: Downloads) -> Self {
        Self {
            tabs: Vec::new(),
            tabs_opened: 0,
            downloads,
            news: Vec::new(),
            idle_minutes: 0,
            last_words: None,
        }
    }

    pub(super) fn tab(&self, number: u32) -> Option<&Tab> {
        self.tabs.iter().find(|tab| tab.number == number)
    }

    pub(super) fn add_news(&mut self, news: String) {
        if self.news.len() == MOST_NEWS {
            self.news.remove(0);
        }
        self.news.push(news);
    }

    pub(super) fn heed(&mut self, event: &Event<'_>, cdp: &Cdp) {
        // Most events are of no interest, and some of those are large.
        let parameters = || serde_json::from_str::<Value>(event.parameters.get()).unwrap_or_default();
        match event.method {
            "Target.attachedToTarget" => self.adopt(&parameters(), cdp),
            "Target.detachedFromTarget" => {
                let gone = parameters();
                self.tabs.retain(|tab| gone["sessionId"] != tab.session);
            }
            "Browser.downloadWillBegin" => self.downloads.begin(&parameters()),
            "Browser.downloadProgress" => {
                if let Some(news) = self.downloads.advance(&parameters()) {
                    self.add_news(news);
                }
            }
            method => {
                if let Some(tab) = self.tabs.iter_mut().find(|tab| tab.session == event.session) {
                    tab.heed(method, parameters, cdp);
                }
            }
        }
    }

    fn adopt(&mut self, attached: &Value, cdp: &Cdp) {
        let (session, about) = (string(&attached["sessionId"]), &attached["targetInfo"]);
        // Only that requests begin and end matters, so it is to keep none of their bodies.
        let no_bodies = json!({"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1});
        // Emulating focus is left out on purpose: a tab that navigates before that has taken hold crashes.
        cdp.tell(&session, "Page.enable", json!({}));
        cdp.tell(&session, "Network.enable", no_bodies);
        cdp.tell(&session, "Runtime.runIfWaitingForDebugger", json!({}));

        self.tabs_opened += 1;
        let target = string(&about["targetId"]);
        // One that a page opened is about to load something.
        let unfinished = about.get("openerId").map(|_| target.clone()).into_iter().collect();
        self.tabs.push(Tab { number: self.tabs_opened, target, session, unfinished, ..Tab::default() });
    }
}

impl Tab {
    fn heed(&mut self, method: &str, parameters: impl Fn() -> Value, cdp: &Cdp) {
        match method {
            "Page.frameStartedLoading" if parameters()["frameId"] == self.target => {
                self.is_loading = true;
                self.unfinished.insert(self.target.clone());
            }
            "Page.frameStoppedLoading" if parameters()["frameId"] == self.target => {
                self.is_loading = false;
                self.unfinished.remove(&self.target);
            }
            "Page.frameNavigated" if parameters()["frame"]["id"] == self.target => {
                (self.document, self.has_crashed) = (self.document + 1, false);
                self.unfinished.retain(|id| *id == self.target);
            }
            "Network.requestWillBeSent" => {
                let request = parameters();
                if request["type"] == "Document" && request["frameId"] == self.target {
                    self.status = 0;
                } else if matches!(request["type"].as_str(), Some("Document" | "Fetch" | "Script" | "XHR"))
                    && self.unfinished.len() < MOST_REQUESTS
                {
                    self.unfinished.insert(string(&request["requestId"]));
                }
            }
            "Network.responseReceived" => {
                let answer = parameters();
                if answer["type"] == "Document" && answer["frameId"] == self.target {
                    self.status = answer["response"]["status"].as_u64().unwrap_or_default();
                }
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                self.unfinished.remove(&string(&parameters()["requestId"]));
            }
            "Page.javascriptDialogOpening" => self.dialog = Some(describe(&parameters())),
            "Page.javascriptDialogClosed" => self.dialog = None,
            "Page.fileChooserOpened" => self.file_field = parameters()["backendNodeId"].as_u64(),
            "Inspector.targetCrashed" => (self.has_crashed, self.dialog) = (true, None),
            "Fetch.requestPaused" => {
                let paused = parameters();
                let (method, parameters) =
                    downloads::go_on(&paused, self.saves && paused["frameId"] == self.target);
                cdp.tell(&self.session, method, parameters);
            }
            _ => {}
        }
    }
}

fn describe(dialog: &Value) -> String {
    let message = quote(text::head(dialog["message"].as_str().unwrap_or_default(), DIALOG_BYTES));
    match dialog["type"].as_str() {
        Some("beforeunload") => {
            "a dialog that asks whether to leave it, and lose what is not saved".to_owned()
        }
        Some("confirm") => format!("the question {message}"),
        Some("prompt") => format!("the prompt {message}"),
        _ => format!("the message {message}"),
    }
}

/// Empty if it is something else.
pub(super) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
