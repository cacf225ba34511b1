//! The line editor of an interactive chat.

use std::borrow::Cow;

use anyhow::{Context, Result};
use reedline::{Prompt, PromptEditMode, PromptHistorySearch, Reedline, Signal, SimpleMatchHighlighter};

pub(super) struct Editor(Reedline);

impl Editor {
    /// Its history is kept in memory only: messages are private, and the server has them.
    pub(super) fn new() -> Self {
        let plain = Box::new(SimpleMatchHighlighter::default());
        Self(Reedline::create().with_highlighter(plain).use_bracketed_paste(true))
    }

    /// The next message, or `None` when the person leaves.
    pub(super) fn read(&mut self) -> Result<Option<String>> {
        loop {
            match self.0.read_line(&Marks).context("Cannot read from the terminal")? {
                Signal::Success(text) if matches!(text.trim(), "/exit" | "/quit") => return Ok(None),
                Signal::Success(text) if !text.trim().is_empty() => return Ok(Some(text)),
                Signal::CtrlC(typed) if typed.is_empty() => return Ok(None),
                Signal::CtrlD => return Ok(None),
                _ => {}
            }
        }
    }
}

struct Marks;

impl Prompt for Marks {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "› ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("search `{}` › ", search.term).into()
    }
}
