//! The deltas that no stored event covers yet.

use std::collections::HashMap;

use rowhouse_contract::text::head;
use serde::{Deserialize, Serialize};

use super::{Delta, DeltaKind, EventBody, Frame};

/// One `Delta` for each kind and call, with all its text so far.
#[derive(Clone, Default)]
pub(crate) struct Draft(Vec<Delta>);

/// How many bytes of each part of the draft one follower has been sent.
#[derive(Default)]
pub(super) struct Progress(HashMap<(DeltaKind, Option<String>), usize>);

/// A stretch of one part of a draft, on its way to another edge.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Piece {
    kind: DeltaKind,
    call_id: Option<String>,
    /// The bytes of the part that come before it.
    offset: usize,
    text: String,
}

fn clears(event: &EventBody, call: Option<&String>) -> bool {
    match event {
        EventBody::User { .. }
        | EventBody::Shared { .. }
        | EventBody::SideCall { .. }
        | EventBody::SideResult { .. } => false,
        EventBody::Assistant { .. } | EventBody::Compaction(_) | EventBody::Notice { .. } => call.is_none(),
        EventBody::ToolResult { call_id, .. } => call == Some(call_id),
        EventBody::TurnEnded { .. } => true,
    }
}

impl Draft {
    pub(super) fn apply(&mut self, frame: &Frame) {
        match frame {
            Frame::Event(event) => self.0.retain(|part| !clears(&event.body, part.call_id.as_ref())),
            Frame::Delta(delta) => {
                match self.0.iter_mut().find(|part| part.kind == delta.kind && part.call_id == delta.call_id)
                {
                    Some(part) => part.text.push_str(&delta.text),
                    None => self.0.push(delta.clone()),
                }
            }
        }
    }

    /// Of the reply's text or reasoning.
    pub(crate) fn text(&self, kind: DeltaKind) -> &str {
        self.0.iter().find(|part| part.kind == kind).map_or("", |part| &part.text)
    }

    /// What the piece would add, which may be nothing. `None` if something before it is missing.
    pub(super) fn news_in(&self, piece: Piece) -> Option<Delta> {
        let part = self.0.iter().find(|part| part.kind == piece.kind && part.call_id == piece.call_id);
        let known = part.map_or(0, |part| part.text.len()).checked_sub(piece.offset)?;
        Some(Delta::new(piece.kind, piece.call_id, piece.text.get(known..).unwrap_or_default().to_owned()))
    }
}

impl Progress {
    pub(super) fn note(&mut self, frame: &Frame) {
        match frame {
            Frame::Event(event) => self.0.retain(|(_, call), _| !clears(&event.body, call.as_ref())),
            Frame::Delta(delta) => {
                *self.0.entry((delta.kind, delta.call_id.clone())).or_default() += delta.text.len()
            }
        }
    }

    /// What the follower lacks of `draft`, once it has every event that came before that draft.
    pub(super) fn lacking(&self, draft: Draft) -> Vec<Delta> {
        let rest = |part: Delta| {
            let sent = self.0.get(&(part.kind, part.call_id.clone())).copied().unwrap_or_default();
            let text = part.text.get(sent..).filter(|rest| !rest.is_empty())?;
            Some(Delta::new(part.kind, part.call_id, text.to_owned()))
        };
        draft.0.into_iter().filter_map(rest).collect()
    }

    /// The next `max_bytes` of `draft` at most, which then count as sent.
    pub(super) fn advance(&mut self, draft: &Draft, mut max_bytes: usize) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for Delta { kind, call_id, text, .. } in &draft.0 {
            let sent = self.0.entry((*kind, call_id.clone())).or_default();
            let text = head(text.get(*sent..).unwrap_or_default(), max_bytes);
            if !text.is_empty() {
                pieces.push(Piece {
                    kind: *kind,
                    call_id: call_id.clone(),
                    offset: *sent,
                    text: text.to_owned(),
                });
                (*sent, max_bytes) = (*sent + text.len(), max_bytes - text.len());
            }
        }
        pieces
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Timestamp;
    use crate::conversations::{Event, Outcome};

    fn frames() -> impl Strategy<Value = Frame> {
        let event = |body| Frame::Event(Event { seq: 0, turn: String::new(), at: Timestamp(0), body });
        let delta = |kind, call_id, text| Frame::Delta(Delta::new(kind, call_id, text));
        prop_oneof![
            4 => "[a取]{1,3}".prop_map(move |text| delta(DeltaKind::Text, None, text)),
            2 => "[b取]{1,3}".prop_map(move |text| delta(DeltaKind::Reasoning, None, text)),
            4 => ("[12]", "[c取]{1,3}").prop_map(move |(call, text)| delta(DeltaKind::ToolOutput, Some(call), text)),
            1 => "[12]".prop_map(move |call_id| event(EventBody::ToolResult { call_id, output: "".into(), is_error: false, attachments: Vec::new() })),
            1 => Just(event(EventBody::Notice { text: String::new() })),
            1 => Just(event(EventBody::User { author: String::new(), text: String::new(), attachments: Vec::new() })),
            1 => Just(event(EventBody::ended(Outcome::Completed))),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_follower_that_fell_behind_ends_up_with_the_same_draft(
            frames in prop::collection::vec(frames(), 0..30),
            falls_behind_at in 0..30_usize,
        ) {
            let (mut ours, mut theirs, mut progress) = (Draft::default(), Draft::default(), Progress::default());
            for (index, frame) in frames.iter().enumerate() {
                ours.apply(frame);
                // Events that were missed are read from the log. Deltas are gone.
                if index < falls_behind_at || matches!(frame, Frame::Event(_)) {
                    theirs.apply(frame);
                    progress.note(frame);
                }
            }
            for delta in progress.lacking(ours.clone()) {
                theirs.apply(&Frame::Delta(delta));
            }
            prop_assert_eq!(theirs.0, ours.0);
        }

        #[test]
        fn a_relayed_draft_has_no_gap_or_double_whichever_pieces_are_lost(
            steps in prop::collection::vec((frames(), 3..9_usize, prop::bool::weighted(0.7)), 0..30),
        ) {
            let (mut ours, mut theirs, mut relayed) = (Draft::default(), Draft::default(), Progress::default());
            let text_of = |draft: &Draft, like: &Delta| {
                let part = draft.0.iter().find(|part| part.kind == like.kind && part.call_id == like.call_id);
                part.map(|part| part.text.clone()).unwrap_or_default()
            };
            for (frame, max_bytes, arrives) in steps {
                ours.apply(&frame);
                if matches!(frame, Frame::Event(_)) {
                    theirs.apply(&frame);
                    relayed.note(&frame);
                }
                for piece in relayed.advance(&ours, max_bytes).into_iter().filter(|_| arrives) {
                    match theirs.news_in(piece) {
                        Some(delta) => theirs.apply(&Frame::Delta(delta)),
                        None => relayed = Progress::default(),
                    }
                }
                prop_assert!(theirs.0.iter().all(|part| text_of(&ours, part).starts_with(&part.text)));
            }
            for piece in Progress::default().advance(&ours, usize::MAX) {
                theirs.apply(&Frame::Delta(theirs.news_in(piece).unwrap()));
            }
            prop_assert!(ours.0.iter().all(|part| text_of(&theirs, part) == part.text));
        }
    }
}
