//! Keys as models name them, and text as strokes, in X11's keysyms.

use rowhouse_contract::proto::Fault;
use rowhouse_rfb::ClientMessage;

const SHIFT: u32 = 0xffe1;
const INSERT: u32 = 0xff63;
const RETURN: u32 = 0xff0d;
const TAB: u32 = 0xff09;
const F1: u32 = 0xffbe;

/// In lower case, and without `_`.
const NAMES: [(&str, u32); 22] = [
    ("ctrl control controll", 0xffe3),
    ("shift shiftl", SHIFT),
    ("alt option altl", 0xffe9),
    ("super meta cmd command win superl", 0xffeb),
    ("enter return", RETURN),
    ("tab", TAB),
    ("esc escape", 0xff1b),
    ("backspace", 0xff08),
    ("delete del", 0xffff),
    ("insert", INSERT),
    ("home", 0xff50),
    ("end", 0xff57),
    ("pageup prior", 0xff55),
    ("pagedown next", 0xff56),
    ("left arrowleft", 0xff51),
    ("up arrowup", 0xff52),
    ("right arrowright", 0xff53),
    ("down arrowdown", 0xff54),
    ("menu", 0xff67),
    ("space", b' ' as u32),
    ("plus", b'+' as u32),
    ("minus", b'-' as u32),
];

/// Keys between two looks at whether a person has taken over.
const BURST: usize = 32;

/// Keys that go down in order, and come up in reverse.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Chord(Vec<u32>);

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Stroke<'a> {
    Keys(Vec<Chord>),
    Paste(&'a str),
}

impl Chord {
    /// Such as `ctrl+shift+t`. Nothing is no key.
    pub(crate) fn parse(text: &str) -> Result<Self, Fault> {
        let spelled = match text.strip_suffix('+') {
            Some(rest) if rest.is_empty() || rest.ends_with('+') => format!("{rest}plus"),
            _ => text.to_owned(),
        };
        let names = spelled.split('+').map(str::trim).filter(|name| !name.is_empty());
        let mut keys =
            names.map(|name| keysym(name).ok_or_else(|| unknown(name))).collect::<Result<Vec<_>, _>>()?;
        // The server presses or lifts Shift to get the very letter, and `Ctrl+A` is not meant to have it.
        if let [held @ .., last] = &mut keys[..]
            && !held.is_empty()
            && let Ok(letter) = u8::try_from(*last)
        {
            let is_shifted = held.contains(&SHIFT);
            *last = if is_shifted { letter.to_ascii_uppercase() } else { letter.to_ascii_lowercase() }.into();
        }
        Ok(Self(keys))
    }

    /// The one that terminals and browsers both know.
    pub(super) fn paste() -> Self {
        Self(vec![SHIFT, INSERT])
    }

    pub(super) fn down(&self) -> impl Iterator<Item = ClientMessage> + use<> {
        self.0.clone().into_iter().map(|key| ClientMessage::Key { down: true, key })
    }

    pub(super) fn up(&self) -> impl Iterator<Item = ClientMessage> + use<> {
        self.0.clone().into_iter().rev().map(|key| ClientMessage::Key { down: false, key })
    }
}

fn keysym(name: &str) -> Option<u32> {
    if let [character] = name.as_bytes() {
        return character.is_ascii_graphic().then_some((*character).into());
    }
    let name = name.to_lowercase().replace('_', "");
    let named = NAMES.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
    let number =
        name.strip_prefix('f').and_then(|number| number.parse().ok()).filter(|it| (1..=12).contains(it));
    named.map(|(_, key)| *key).or(number.map(|number: u32| F1 + number - 1))
}

fn unknown(name: &str) -> Fault {
    let names: Vec<_> = NAMES.iter().filter_map(|(names, _)| names.split(' ').next()).collect();
    let remedy = format!("Use a character, f1 to f12, or {}. For text, use `type`.", names.join(", "));
    Fault::new(format!("There is no key `{name}`."), remedy)
}

/// How to type `text`. What is not ASCII is pasted: the server binds a spare key to each character that its keyboard
/// lacks, and has none left after about twenty.
pub(crate) fn strokes(text: &str) -> Vec<Stroke<'_>> {
    let mut strokes = Vec::new();
    for piece in text.split_inclusive(['\n', '\t']) {
        let words = piece.trim_end_matches(['\r', '\n', '\t']);
        let (pasted, keyed) = piece.split_at(if words.is_ascii() { 0 } else { words.len() });
        strokes.extend((!pasted.is_empty()).then_some(Stroke::Paste(pasted)));
        let keys = keyed.bytes().filter_map(|byte| match byte {
            b'\n' => Some(RETURN),
            b'\t' => Some(TAB),
            _ => (!byte.is_ascii_control()).then_some(byte.into()),
        });
        let chords: Vec<_> = keys.map(|key| Chord(vec![key])).collect();
        strokes.extend(chords.chunks(BURST).map(|burst| Stroke::Keys(burst.to_vec())));
    }
    strokes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_chord_is_read_as_models_write_it() {
        for (text, keys) in [
            ("Page_Down", &[0xff56][..]),
            ("F12", &[0xffc9]),
            ("A", &[0x41]),
            ("Ctrl+A", &[0xffe3, 0x61]),
            ("ctrl+shift+t", &[0xffe3, SHIFT, 0x54]),
            ("ctrl++", &[0xffe3, 0x2b]),
            ("+", &[0x2b]),
            ("", &[]),
        ] {
            assert_eq!(Chord::parse(text).unwrap().0, keys, "{text}");
        }
        for text in ["f0", "f13", "ctrl+hello", "é"] {
            assert!(Chord::parse(text).unwrap_err().cause.starts_with("There is no key"), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn strokes_spell_the_text_and_never_paste_a_line_break(text in "([ -~]{0,40}[é漢😀]?[\n\t]?){0,5}") {
            let mut spelled = String::new();
            for stroke in strokes(&text) {
                match stroke {
                    Stroke::Paste(words) => {
                        prop_assert!(!words.is_ascii() && !words.contains(['\n', '\t']));
                        spelled.push_str(words);
                    }
                    // The low byte of Return's and Tab's keysyms is their ASCII code.
                    Stroke::Keys(chords) => spelled.extend(chords.iter().map(|chord| char::from(chord.0[0] as u8))),
                }
            }
            prop_assert_eq!(spelled, text.replace('\n', "\r"));
        }
    }
}
