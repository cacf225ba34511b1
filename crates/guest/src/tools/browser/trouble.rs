//! What keeps an action from its end, and the words for it.

use rowhouse_contract::proto::Fault;

use super::cdp::ANSWER_TIME;

pub(super) type Outcome<T = ()> = Result<T, Trouble>;

#[derive(Debug, PartialEq)]
pub(super) enum Trouble {
    /// Chromium's own words.
    Refused(String),
    Silent,
    TooLarge,
    /// A page does nothing while it shows one. This describes it.
    Dialog(String),
    TabCrashed,
    TabClosed,
    Ended,
    Fault(Fault),
}

impl Trouble {
    pub(super) fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Fault(Fault::new(cause, remedy))
    }

    pub(super) fn no_page() -> Self {
        Self::new("No page is open in this conversation.", "Use `open` with a `url`, or look at `tabs`.")
    }
}

impl From<Fault> for Trouble {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<Trouble> for Fault {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Refused(why) => Self::new(
                format!("Chromium could not do that: {why}."),
                "Take a `snapshot` to see the page as it is now.",
            ),
            Trouble::Silent => Self::new(
                format!("The page has not answered for {} s: it is loading, or busy.", ANSWER_TIME.as_secs()),
                "Try `snapshot` again, or `close` the tab.",
            ),
            Trouble::TooLarge => {
                Self::new("The page is too large to be described.", "Use `screenshot`, or `web_fetch`.")
            }
            Trouble::Dialog(dialog) => Self::new(
                format!("The page shows {dialog}, and does nothing until that is answered."),
                "Use `accept` (with `text` for a prompt) or `dismiss`.",
            ),
            Trouble::TabCrashed => Self::new(
                "The page has crashed, probably because the box ran out of memory or processes.",
                "`close` other tabs, and `open` it again.",
            ),
            Trouble::TabClosed => Self::new("The tab has closed.", "Look at `tabs`, or `open` a page."),
            Trouble::Ended => Self::new(
                "The browser has ended: someone closed it, or the box ran out of memory or processes.",
                "`open` starts it again, with its cookies.",
            ),
            Trouble::Fault(fault) => fault,
        }
    }
}
