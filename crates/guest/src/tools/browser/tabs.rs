//! Whose tab is whose. A box has one browser, and each conversation works in a tab of its own there.

use serde_json::json;

use super::cdp::ANSWER_TIME;
use super::chromium::Chromium;
use super::page;
use super::trouble::{Outcome, Trouble};

/// Beyond this many, those that the agent used longest ago are closed. A person's own never are.
const MOST_TABS: usize = 8;

const REMEMBERED_USES: usize = 256;

#[derive(Default)]
pub(super) struct Tabs {
    /// A conversation and a tab each, the latest last.
    uses: Vec<(String, u32)>,
    /// Those of them that came of a mere look at another's tab.
    loans: Vec<(String, u32)>,
}

impl Tabs {
    /// The last that it used of those that are open, so that it is back in a pop-up's opener when that closes.
    pub(super) fn current(&self, chromium: &Chromium, user: &str) -> Option<u32> {
        let used = self.uses.iter().rev().filter(|(by, _)| by == user);
        used.map(|(_, tab)| *tab).find(|tab| chromium.seen.borrow().tab(*tab).is_some())
    }

    /// The one in which it may open another page without ruining somebody's work.
    pub(super) fn own(&self, chromium: &Chromium, user: &str) -> Option<u32> {
        self.current(chromium, user).filter(|tab| !self.loans.contains(&(user.to_owned(), *tab)))
    }

    pub(super) async fn lend(&mut self, chromium: &Chromium, user: &str, tab: u32) -> Outcome {
        self.switch(chromium, user, tab).await?;
        self.loans.push((user.to_owned(), tab));
        Ok(())
    }

    pub(super) async fn switch(&mut self, chromium: &Chromium, user: &str, tab: u32) -> Outcome {
        self.uses
            .retain(|(by, used)| (by != user || *used != tab) && chromium.seen.borrow().tab(*used).is_some());
        self.uses.drain(..self.uses.len().saturating_sub(REMEMBERED_USES));
        self.loans.retain(|loan| self.uses.contains(loan));
        self.uses.push((user.to_owned(), tab));

        let last_use = |tab: &u32| self.uses.iter().rposition(|(_, used)| used == tab);
        let mut used: Vec<_> = open(chromium).into_iter().filter(|tab| last_use(tab).is_some()).collect();
        used.sort_by_key(last_use);
        for old in used.iter().copied().take(used.len().saturating_sub(MOST_TABS)) {
            close(chromium, old).await?;
            let news = format!("Tab t{old} was closed, as only {MOST_TABS} are kept.");
            chromium.seen.send_modify(|seen| seen.add_news(news));
        }
        Ok(())
    }

    pub(super) async fn add(&mut self, chromium: &Chromium, user: &str) -> Outcome<u32> {
        let made = chromium.ask("Target.createTarget", json!({"url": "about:blank"})).await?;
        let mut number = None;
        let is_there = chromium.until(ANSWER_TIME, |seen| {
            number = seen.tabs.iter().find(|tab| made["targetId"] == tab.target).map(|tab| tab.number);
            number.is_some()
        });
        is_there.await?;
        let number = number.ok_or(Trouble::Silent)?;
        self.switch(chromium, user, number).await.map(|()| number)
    }

    pub(super) async fn list(&self, chromium: &Chromium, user: &str) -> String {
        let mut lines = Vec::new();
        for tab in open(chromium) {
            // It may have closed meanwhile.
            if let Ok((_, line)) = page::heading(chromium, tab).await {
                let mark = if self.current(chromium, user) == Some(tab) { " [current]" } else { "" };
                lines.push(line + mark);
            }
        }
        lines.join("\n")
    }
}

/// Oldest first.
pub(super) fn open(chromium: &Chromium) -> Vec<u32> {
    chromium.seen.borrow().tabs.iter().map(|tab| tab.number).collect()
}

/// `name` is such as `t2`.
pub(super) fn named(chromium: &Chromium, name: &str) -> Outcome<u32> {
    let number =
        name.trim_start_matches('t').parse::<u32>().ok().filter(|number| open(chromium).contains(number));
    number
        .ok_or_else(|| Trouble::new(format!("There is no tab `{name}`."), "`tabs` without `ref` lists them."))
}

/// The page is not asked, so this works for one that hangs too.
pub(super) async fn close(chromium: &Chromium, number: u32) -> Outcome {
    let Some(target) = chromium.seen.borrow().tab(number).map(|tab| tab.target.clone()) else {
        return Ok(());
    };
    chromium.ask("Target.closeTarget", json!({ "targetId": target })).await?;
    chromium.until(ANSWER_TIME, |seen| seen.tab(number).is_none()).await.map(drop)
}
