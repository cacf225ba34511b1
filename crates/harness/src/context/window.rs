//! How much a model may be sent. All its figures for input are in the units of `tokens`' estimates.

use rowhouse_contract::proto::{Model, Usage};

/// Assumed of a model that has not said. A smaller window shows in the first request that is refused.
const ASSUMED_TOKENS: usize = 128_000;

/// No refusal makes us believe in a smaller one.
const LEAST_TOKENS: usize = 2048;

/// Up to this size, a window gets the lean prompt.
const SMALL_TOKENS: usize = 16_384;

/// Kept free for a reply whose length nobody has chosen: a quarter of the window, and at most this.
const REPLY_TOKENS: usize = 32_000;

/// The most that estimates are taken to be too low, in percent. Beyond it, a report counts something else.
const LARGEST_SCALE: usize = 400;

#[derive(Clone, Debug)]
pub(crate) struct Window {
    model_id: String,
    /// From the model's settings or a refusal.
    known: Option<usize>,
    is_learned: bool,
    chosen_reply: Option<usize>,
    /// The model's tokens for a hundred of ours. It never falls below that: a server that cuts a prompt, or
    /// leaves out what it has cached, reports too few.
    scale: usize,
}

impl Window {
    pub(crate) fn of(model: &Model) -> Self {
        let given = |tokens: u32| (tokens > 0).then_some(tokens as usize);
        Self {
            model_id: model.id.clone(),
            known: given(model.context_tokens),
            is_learned: false,
            chosen_reply: given(model.max_output_tokens),
            scale: 100,
        }
    }

    /// Starts afresh if a fallback has taken over.
    pub(crate) fn follow(&mut self, model: &Model) {
        if self.model_id != model.id {
            *self = Self::of(model);
        }
    }

    /// Takes up what an earlier turn learned, unless the model's settings have a figure of their own.
    pub(crate) fn recall(&mut self, model_id: &str, tokens: u32) {
        if self.known.is_none() && self.model_id == model_id && tokens > 0 {
            self.learn(tokens as usize);
        }
    }

    /// Zero if no refusal has named it.
    pub(crate) fn learned_tokens(&self) -> u32 {
        self.known.filter(|_| self.is_learned).and_then(|tokens| tokens.try_into().ok()).unwrap_or_default()
    }

    pub(crate) fn is_small(&self) -> bool {
        self.tokens() <= SMALL_TOKENS
    }

    /// The most that a request may hold.
    pub(crate) fn input(&self) -> usize {
        (self.tokens() - self.reply()) * 100 / self.scale
    }

    /// The most that a request may ask for, as servers refuse one whose input and limit exceed the window.
    pub(crate) fn reply_limit(&self) -> Option<u32> {
        self.known.and_then(|_| self.reply().try_into().ok())
    }

    /// The provider has counted a request that we put at `estimate`.
    pub(crate) fn calibrate(&mut self, usage: Option<Usage>, estimate: usize) {
        if let Some(usage) = usage.filter(|usage| !usage.estimated) {
            let counted = usize::try_from(usage.input_tokens).unwrap_or(usize::MAX);
            self.raise_scale(counted.saturating_mul(100) / estimate.max(1));
        }
    }

    /// The provider has refused a request that we put at `estimate`, and may have `named` its window.
    pub(crate) fn overflowed(&mut self, named: Option<u32>, estimate: usize) {
        match (named.map(|tokens| (tokens as usize).max(LEAST_TOKENS)), self.known) {
            (Some(named), known) if known.is_none_or(|known| named < known) => self.learn(named),
            // A guess holds for this turn alone: what was refused may have been a picture, by a proxy.
            (_, None) => self.known = Some((estimate * self.scale / 100).clamp(LEAST_TOKENS, ASSUMED_TOKENS)),
            // The window is as we thought, so the estimate was too low. The next request is a quarter smaller.
            _ => self.raise_scale((self.tokens() - self.reply()) * 100 / (estimate * 3 / 4).max(1)),
        }
    }

    fn learn(&mut self, tokens: usize) {
        (self.known, self.is_learned) = (Some(tokens.max(LEAST_TOKENS)), true);
    }

    fn raise_scale(&mut self, scale: usize) {
        self.scale = scale.clamp(self.scale, LARGEST_SCALE);
    }

    fn tokens(&self) -> usize {
        self.known.unwrap_or(ASSUMED_TOKENS)
    }

    fn reply(&self) -> usize {
        let usual = (self.tokens() / 4).min(REPLY_TOKENS);
        // Even a short limit leaves a margin for an estimate that is off.
        self.chosen_reply.map_or(usual, |chosen| chosen.max(self.tokens() / 8).min(self.tokens() / 2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(context_tokens: u32, max_output_tokens: u32) -> Window {
        Window::of(&Model { context_tokens, max_output_tokens, ..Model::default() })
    }

    #[test]
    fn a_window_is_shared_between_the_request_and_the_reply() {
        for (window, expected) in [
            (window(0, 0), (96_000, None)),
            (window(8000, 0), (6000, Some(2000))),
            (window(8000, 100), (7000, Some(1000))),
            (window(8000, 64_000), (4000, Some(4000))),
            (window(1_000_000, 0), (968_000, Some(32_000))),
        ] {
            assert_eq!((window.input(), window.reply_limit()), expected, "{window:?}");
        }
    }

    #[test]
    fn a_count_or_a_refusal_only_ever_makes_requests_smaller() {
        let counted = |input_tokens| Some(Usage { input_tokens, ..Usage::default() });
        let mut known = window(8000, 0);
        known.calibrate(counted(10), 1000);
        assert_eq!(known.input(), 6000);
        known.calibrate(counted(1500), 1000);
        assert_eq!(known.input(), 4000);
        known.overflowed(Some(8000), 4000);
        assert_eq!((known.input(), known.learned_tokens()), (3000, 0));

        for (named, expected) in [(Some(4096), (3072, 4096)), (None, (15_000, 0)), (Some(1), (1536, 2048))] {
            let mut unknown = window(0, 0);
            unknown.overflowed(named, 20_000);
            assert_eq!((unknown.input(), unknown.learned_tokens()), expected);
        }
    }
}
