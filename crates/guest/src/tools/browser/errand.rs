//! One call, from its action to what it says of the page afterwards.

use std::path::Path;
use std::time::Duration;

use reqwest::Url;
use rowhouse_contract::proto::Fault;
use rowhouse_harness::ToolOutput;
use tokio::time::{Instant, sleep};

use super::action::{Act, Action};
use super::chromium::Chromium;
use super::page::Page;
use super::report;
use super::tabs::{self, Tabs};
use super::trouble::{Outcome, Trouble};
use super::views::{Sight, Views};
use crate::files::{self, Replacement};
use crate::tools::{Call, add_note, failure, success, view};

/// For a text to appear, or a download to begin; and between two looks for the first.
const WAITING_TIME: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(300);

/// For downloads to end: when the call is for that, and when it only set one off.
const DOWNLOAD_TIME: Duration = Duration::from_mins(10);
const GLANCE_TIME: Duration = Duration::from_secs(10);

const SCREENSHOT: &str = "/tmp/browser.png";

pub(super) struct Errand<'a> {
    pub(super) call: &'a Call,
    pub(super) chromium: &'a Chromium,
    pub(super) tabs: &'a mut Tabs,
    pub(super) views: &'a mut Views,
}

/// The browser's counts before an action.
#[derive(Clone, Copy)]
struct Before {
    tabs: u32,
    downloads: u64,
    failed_downloads: u64,
}

impl<'a> Errand<'a> {
    pub(super) async fn run(&mut self, action: Action<'_>) -> Outcome<ToolOutput> {
        let (chromium, user) = (self.chromium, self.user());
        match action {
            Action::Go { url, saves, in_new_tab } => self.go(&url, saves, in_new_tab).await,
            Action::Act(act) => self.act(&act).await,
            Action::Snapshot { only } => {
                let page = self.any_page().await?;
                let sight = self.look(&page).await?;
                Ok(success(report::snapshot(&page, &sight, only, self.call.arguments.count("offset"))?))
            }
            Action::Screenshot { path } => {
                let picture = self.any_page().await?.picture().await?;
                Ok(self.keep(if path.is_empty() { SCREENSHOT } else { path }, picture).await?)
            }
            Action::Wait { text } => self.wait(text).await,
            Action::ListTabs => Ok(success(self.tabs.list(chromium, user).await)),
            Action::SwitchTab(name) => {
                self.tabs.switch(chromium, user, tabs::named(chromium, name)?).await?;
                let page = self.page()?;
                let sight = self.look(&page).await?;
                Ok(success(report::snapshot(&page, &sight, "", None)?))
            }
            Action::CloseTab(name) => {
                let tab = if name.is_empty() { self.current()? } else { tabs::named(chromium, name)? };
                if tabs::open(chromium) == [tab] && !chromium.seen.borrow().downloads.are_running() {
                    chromium.quit().await;
                    return Ok(success(format!("Closed tab t{tab}, and with it the browser.")));
                }
                tabs::close(chromium, tab).await?;
                Ok(success(format!("Closed tab t{tab}.\n{}", self.tabs.list(chromium, user).await)))
            }
        }
    }

    async fn go(&mut self, url: &Url, saves: bool, in_new_tab: bool) -> Outcome<ToolOutput> {
        let tab = match self.tabs.own(self.chromium, self.user()) {
            Some(tab) if !in_new_tab => {
                self.tabs.switch(self.chromium, self.user(), tab).await.map(|()| tab)?
            }
            _ => self.tabs.add(self.chromium, self.user()).await?,
        };
        let (page, before) = (Page::new(self.chromium, tab)?, self.before());
        if let Err(dialog @ Trouble::Dialog(_)) = page.check() {
            return Err(dialog);
        }
        page.begin();
        let gone = page.go_to(url, saves).await;
        let downloads = gone == Ok(true);
        let mut output = self.follow(&page, before, gone.map(drop), downloads).await?;
        output.is_error |= saves && !downloads;
        Ok(output)
    }

    async fn act(&mut self, act: &Act<'_>) -> Outcome<ToolOutput> {
        let (page, before) = (self.page()?, self.before());
        if !matches!(act, Act::Answer { .. }) {
            page.check()?;
        }
        let subject = self.views.explain(&page, self.call.arguments.text("ref").trim());
        page.begin();
        let done = act.apply(&page, self.views).await;
        let downloads = matches!(act, Act::Click { downloads: true, .. });
        let mut output = self.follow(&page, before, done, downloads).await?;
        output.text.insert_str(0, &subject.unwrap_or_default());
        if !matches!(act, Act::Upload { .. }) && page.state(|tab| tab.file_field.is_some()) {
            add_note(&mut output.text, "That asks for a file. Use `upload` with the same `ref`.");
        }
        Ok(output)
    }

    /// Waits for what an action set off, which may be in another tab, and says what came of it.
    async fn follow(
        &mut self,
        page: &Page<'_>,
        before: Before,
        done: Outcome,
        downloads: bool,
    ) -> Outcome<ToolOutput> {
        let chromium = self.chromium;
        let settled = if done.is_ok() { page.settle().await } else { done };
        forgive_interruption(settled)?;
        if let Some(opened) = tabs::open(chromium).pop().filter(|newest| *newest > before.tabs) {
            self.tabs.switch(chromium, self.user(), opened).await?;
            forgive_interruption(async { Page::new(chromium, opened)?.settle().await }.await)?;
        }
        let may_begin = if downloads && page.check().is_ok() { WAITING_TIME } else { Duration::ZERO };
        let has_begun = chromium.until(may_begin, |seen| seen.downloads.begun > before.downloads).await?;
        if has_begun {
            let time = if downloads { DOWNLOAD_TIME } else { GLANCE_TIME };
            chromium.until(time, |seen| !seen.downloads.are_running()).await?;
        }
        chromium.save_cookies().await;

        let mut text = match self.describe().await {
            Err(dialog @ Trouble::Dialog(_)) => return Ok(success(format!("[{}]", Fault::from(dialog)))),
            Err(Trouble::TabClosed) => "[The tab has closed.]".to_owned(),
            text => text?,
        };
        if downloads && !has_begun {
            add_note(&mut text, "No download began. For a link to a page or a picture, give its `url`.");
        }
        let has_failed = !has_begun || chromium.seen.borrow().downloads.failed > before.failed_downloads;
        Ok(if downloads && has_failed { failure(text) } else { success(text) })
    }

    async fn describe(&mut self) -> Outcome<String> {
        let page = self.page().map_err(|_| Trouble::TabClosed)?;
        let sight = self.look(&page).await?;
        Ok(report::changes(&page, &sight)?)
    }

    /// For a text, or without one for the page's loading and the downloads.
    async fn wait(&mut self, text: &str) -> Outcome<ToolOutput> {
        let page = self.page()?;
        if text.is_empty() {
            page.until(WAITING_TIME, |tab| !tab.is_loading).await?;
            self.chromium.until(DOWNLOAD_TIME, |seen| !seen.downloads.are_running()).await?;
            page.settle().await?;
            return self.describe().await.map(success);
        }
        let (deadline, mut sight) = (Instant::now() + WAITING_TIME, self.look(&page).await?);
        while report::matching(&sight, text).is_empty() && Instant::now() < deadline {
            sleep(LOOK_EVERY).await;
            let next = self.look(&page).await?;
            sight = Sight { before: next.before.and(sight.before), ..next };
        }
        let mut changes = report::changes(&page, &sight)?;
        if !report::matching(&sight, text).is_empty() {
            return Ok(success(changes));
        }
        add_note(&mut changes, &format!("That text has not appeared within {} s.", WAITING_TIME.as_secs()));
        Ok(failure(changes))
    }

    async fn look(&mut self, page: &Page<'_>) -> Outcome<Sight> {
        // A person may have taken over since the call began, and what they type is not for the model.
        self.call.await_screen().await?;
        self.views.look(page, self.user()).await
    }

    async fn keep(&self, path: &str, picture: Vec<u8>) -> Result<ToolOutput, Fault> {
        let save = move |path: &Path| {
            let mut file = Replacement::begin(path, None)?;
            file.append(&picture)?;
            file.commit().map(|()| view::show(path, "image/png", picture))
        };
        files::work_on(&self.call.dispatcher.home.resolve(path), save).await?
    }

    fn user(&self) -> &'a str {
        &self.call.dispatcher.conversation
    }

    fn current(&self) -> Outcome<u32> {
        self.tabs.current(self.chromium, self.user()).ok_or_else(Trouble::no_page)
    }

    fn page(&self) -> Outcome<Page<'a>> {
        Page::new(self.chromium, self.current()?)
    }

    /// A conversation that has no tab looks at the newest, such as the one in which a person has signed in.
    async fn any_page(&mut self) -> Outcome<Page<'a>> {
        if let Err(none) = self.current() {
            self.tabs.lend(self.chromium, self.user(), tabs::open(self.chromium).pop().ok_or(none)?).await?;
        }
        self.page()
    }

    fn before(&self) -> Before {
        let seen = self.chromium.seen.borrow();
        Before {
            tabs: seen.tabs_opened,
            downloads: seen.downloads.begun,
            failed_downloads: seen.downloads.failed,
        }
    }
}

/// An action that makes its page show a dialog, or close, has worked.
fn forgive_interruption(outcome: Outcome) -> Outcome {
    match outcome {
        Err(Trouble::Dialog(_) | Trouble::TabClosed) => Ok(()),
        other => other,
    }
}
