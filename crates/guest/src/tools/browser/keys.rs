//! The keyboard, as a page sees it.

use serde_json::json;

use super::page::Page;
use super::trouble::{Outcome, Trouble};

/// A longer text arrives in one piece, as if pasted.
const TYPED_CHARACTERS: usize = 100;

const ALT: u8 = 1;
const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;

/// The name that pages know, another that models use, and the code.
const NAMED: [(&str, &str, u32); 13] = [
    ("Enter", "Return", 13),
    ("Tab", "Tab", 9),
    ("Escape", "Esc", 27),
    ("Backspace", "Backspace", 8),
    ("Delete", "Del", 46),
    ("ArrowLeft", "Left", 37),
    ("ArrowUp", "Up", 38),
    ("ArrowRight", "Right", 39),
    ("ArrowDown", "Down", 40),
    ("PageUp", "Page_Up", 33),
    ("PageDown", "Page_Down", 34),
    ("End", "End", 35),
    ("Home", "Home", 36),
];

#[derive(Debug, PartialEq)]
pub(super) struct Key {
    pub(super) name: String,
    pub(super) code: u32,
    /// What it types.
    pub(super) text: String,
    pub(super) modifiers: u8,
}

impl Key {
    /// Such as `Enter`, `a` or `Control+Shift+Left`.
    pub(super) fn parse(chord: &str) -> Outcome<Self> {
        let unknown = || {
            let names = NAMED.map(|(name, ..)| name).join(", ");
            let remedy =
                format!("Give one character, Space, {names}; perhaps after Control+, Shift+ or Alt+.");
            Trouble::new("`text` names no key.", remedy)
        };
        let (mut rest, mut modifiers) = (chord.trim(), 0);
        while let Some((modifier, after)) = rest.split_once('+').filter(|(before, _)| !before.is_empty()) {
            modifiers |= match modifier.to_ascii_lowercase().as_str() {
                "alt" => ALT,
                "control" | "ctrl" => CONTROL,
                "meta" | "super" => META,
                "shift" => SHIFT,
                _ => return Err(unknown()),
            };
            rest = after;
        }
        let is_meant = |name: &str| name.eq_ignore_ascii_case(rest);
        let mut characters = rest.chars();
        let mut key = match (characters.next(), characters.next()) {
            (Some(only), None) if modifiers == SHIFT => Self::typing(only.to_ascii_uppercase()),
            (Some(only), None) => Self::typing(only),
            _ if is_meant("Space") => Self::typing(' '),
            _ => {
                let named = NAMED.into_iter().find(|(name, other, _)| is_meant(name) || is_meant(other));
                let (name, _, code) = named.ok_or_else(unknown)?;
                let text = if name == "Enter" { "\r" } else { "" };
                Self { name: name.to_owned(), code, text: text.to_owned(), modifiers: 0 }
            }
        };
        if modifiers & !SHIFT != 0 {
            key.text.clear();
        }
        Ok(Self { modifiers, ..key })
    }

    fn typing(character: char) -> Self {
        let has_code = character == ' ' || character.is_ascii_alphanumeric();
        let code = if has_code { character.to_ascii_uppercase().into() } else { 0 };
        Self { name: character.into(), code, text: character.into(), modifiers: 0 }
    }

    pub(super) async fn press(&self, page: &Page<'_>) -> Outcome {
        let Self { name, code, text, modifiers } = self;
        let place = match char::from_u32(*code).filter(|_| name.len() == 1) {
            Some(' ') => "Space".to_owned(),
            Some(digit @ '0'..='9') => format!("Digit{digit}"),
            Some(letter @ 'A'..='Z') => format!("Key{letter}"),
            _ if *code == 0 => String::new(),
            _ => name.clone(),
        };
        for (kind, text) in
            [(if text.is_empty() { "rawKeyDown" } else { "keyDown" }, text.as_str()), ("keyUp", "")]
        {
            let event = json!({
                "type": kind, "key": name, "code": place, "windowsVirtualKeyCode": code, "text": text,
                "modifiers": modifiers,
            });
            page.ask("Input.dispatchKeyEvent", event).await?;
        }
        Ok(())
    }
}

/// Where the focus is. Fields that suggest, format or move on as one types need real keys. A line end is never one,
/// so that typing does not send a form.
pub(super) async fn write(page: &Page<'_>, text: &str) -> Outcome {
    if text.chars().count() > TYPED_CHARACTERS || text.contains(char::is_control) {
        return page.ask("Input.insertText", json!({ "text": text })).await.map(drop);
    }
    for character in text.chars() {
        Key::typing(character).press(page).await?;
    }
    Ok(())
}
