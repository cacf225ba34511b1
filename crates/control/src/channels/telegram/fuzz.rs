//! Fuzz targets for what goes to Telegram and what comes from it.

use serde_json::Value;

use super::markdown::render;
use super::styled::Style;
use super::update::Update;

/// Each message is one that Telegram takes, with no link but to the web and no style that marks our own words.
pub fn markdown(text: &str) {
    for part in render(text).parts() {
        let units = part.text.encode_utf16().count();
        assert!(units <= 4096 && !part.text.trim().is_empty(), "{part:?}");
        for entity in &part.entities {
            assert!(entity.length > 0 && entity.offset + entity.length <= units, "{part:?}");
            match &entity.style {
                Style::TextLink { url } => assert!(url.starts_with("http://") || url.starts_with("https://")),
                style => assert_ne!(*style, Style::Underline),
            }
        }
    }
}

/// What is heard can be stored, and read again.
pub fn update(update: &Value) {
    if let Some(Update { heard, .. }) = Update::read(update) {
        let stored = serde_json::to_string(&heard).expect("it is plain data");
        serde_json::from_str::<super::update::Heard>(&stored).expect("we wrote it");
    }
}
