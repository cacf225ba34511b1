//! What a call asks for. All that can be checked without a browser is checked here.

use reqwest::Url;
use rowhouse_contract::proto::Fault;
use rustix::fs::OFlags;

use super::element;
use super::keys::{self, Key};
use super::page::Page;
use super::trouble::Outcome;
use super::views::Views;
use crate::files::{self, Home};
use crate::tools::Call;

pub(super) const ACTIONS: &str = "open, snapshot, click, double_click, hover, type (fills a field or picks an option), \
                                  key, scroll, wait, back, tabs, close, screenshot, download, upload, accept, dismiss";

const MOST_FILES: usize = 100;

/// Elements and tabs are as the call named them. An empty name is none.
pub(super) enum Action<'a> {
    Go { url: Url, saves: bool, in_new_tab: bool },
    Act(Act<'a>),
    Snapshot { only: &'a str },
    Screenshot { path: &'a str },
    Wait { text: &'a str },
    ListTabs,
    SwitchTab(&'a str),
    CloseTab(&'a str),
}

/// Input to the page as it is.
pub(super) enum Act<'a> {
    Click { on: &'a str, times: u8, downloads: bool },
    Hover(&'a str),
    Type { into: &'a str, text: &'a str },
    Press(Key),
    Scroll { over: &'a str, direction: &'a str },
    Upload { to: &'a str, files: Vec<String> },
    Back,
    Answer { accept: bool, text: &'a str },
}

impl<'a> Action<'a> {
    pub(super) async fn of(call: &'a Call) -> Result<Self, Fault> {
        let (arguments, home) = (&call.arguments, &call.dispatcher.home);
        let [action, url, element, path] =
            ["action", "url", "ref", "path"].map(|name| arguments.text(name).trim());
        let text = arguments.text("text");
        let lacks =
            |name: &str| Fault::new(format!("`{action}` needs `{name}`."), "Send the call again with it.");
        let needed = |name: &str| match arguments.text(name).trim() {
            "" => Err(lacks(name)),
            given => Ok(given),
        };
        let go = |saves, in_new_tab| {
            Ok::<_, Fault>(Self::Go { url: address(needed("url")?, home)?, saves, in_new_tab })
        };
        let click =
            |times, downloads| Ok::<_, Fault>(Self::Act(Act::Click { on: needed("ref")?, times, downloads }));
        Ok(match action {
            "open" => go(false, false)?,
            "snapshot" => Self::Snapshot { only: text.trim() },
            "click" => click(1, false)?,
            "double_click" => click(2, false)?,
            "hover" => Self::Act(Act::Hover(needed("ref")?)),
            // An empty text empties a field, so one that was forgotten must not count as that.
            "type" if !arguments.all().contains_key("text") => return Err(lacks("text")),
            "type" => Self::Act(Act::Type { into: element, text }),
            "key" => Self::Act(Act::Press(Key::parse(needed("text")?)?)),
            "scroll" => Self::Act(Act::Scroll { over: element, direction: text.trim() }),
            "wait" => Self::Wait { text: text.trim() },
            "back" => Self::Act(Act::Back),
            "tabs" if !url.is_empty() => go(false, true)?,
            "tabs" if !element.is_empty() => Self::SwitchTab(element),
            "tabs" => Self::ListTabs,
            "close" => Self::CloseTab(element),
            "screenshot" => Self::Screenshot { path },
            "download" if !element.is_empty() => click(1, true)?,
            "download" => go(true, false)?,
            "upload" => {
                Self::Act(Act::Upload { to: needed("ref")?, files: readable(needed("path")?, home).await? })
            }
            "accept" | "dismiss" => Self::Act(Act::Answer { accept: action == "accept", text }),
            _ => {
                return Err(Fault::new(
                    format!("There is no action `{action}`."),
                    format!("Use one of: {ACTIONS}."),
                ));
            }
        })
    }
}

impl Act<'_> {
    pub(super) async fn apply(&self, page: &Page<'_>, views: &Views) -> Outcome {
        match *self {
            Self::Click { on, times, .. } => views.find(page, on)?.click(times).await,
            Self::Scroll { over: "", direction } => element::scroll(page, None, direction).await,
            Self::Hover(on) | Self::Scroll { over: on, direction: "" } => {
                views.find(page, on)?.hover().await.map(drop)
            }
            Self::Scroll { over, direction } => {
                let point = views.find(page, over)?.hover().await?;
                element::scroll(page, Some(point), direction).await
            }
            Self::Type { into: "", text } => keys::write(page, text).await,
            Self::Type { into, text } => views.find(page, into)?.fill(text).await,
            Self::Press(ref key) => key.press(page).await,
            Self::Upload { to, ref files } => views.find(page, to)?.attach(files).await,
            Self::Back => page.go_back().await,
            Self::Answer { accept, text } => page.answer_dialog(accept, text).await,
        }
    }
}

/// As a person would type it, or the path of a file.
pub(super) fn address(text: &str, home: &Home) -> Result<Url, Fault> {
    let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?']));
    let host = text.split([':', '/']).next().unwrap_or_default();
    let url = match host {
        _ if has_scheme => Url::parse(text).ok(),
        "" | "." | ".." | "~" => Url::from_file_path(home.resolve(text)).ok(),
        "localhost" | "127.0.0.1" => Url::parse(&format!("http://{text}")).ok(),
        _ => Url::parse(&format!("https://{text}")).ok(),
    };
    url.filter(|url| matches!(url.scheme(), "http" | "https" | "file")).ok_or_else(|| {
        Fault::new(
            "`url` is not a web address.",
            "Give one such as https://example.com/page, or ./page.html.",
        )
    })
}

/// Chromium would take a file that is missing, and fail only when the form is sent.
async fn readable(paths: &str, home: &Home) -> Result<Vec<String>, Fault> {
    if paths.lines().count() > MOST_FILES {
        return Err(Fault::new(format!("That is more than {MOST_FILES} files."), "Upload them in parts."));
    }
    let mut whole = Vec::new();
    for path in paths.lines() {
        let path = home.resolve(path);
        let check =
            |path: &std::path::Path| files::open(path, OFlags::RDONLY).and_then(|_| path.canonicalize());
        whole.push(files::work_on(&path, check).await?.to_string_lossy().into_owned());
    }
    Ok(whole)
}
