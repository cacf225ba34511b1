//! What needs no Chromium. All else is tested with a real one, end to end.

use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::cdp::{BROWSER, Cdp, Message, Splitter};
use super::keys::Key;
use super::trouble::Trouble;
use super::{action, downloads, profile, views};
use crate::files::Home;
use crate::tests::seeded;

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn messages_are_the_same_however_the_pipe_cuts_them(
        messages in vec("[a-z{]{0,80}", 0..8),
        piece in 1..100_usize,
    ) {
        let stream: String = messages.iter().map(|message| format!("{message}\0")).collect();
        let mut splitter = Splitter::up_to(50);
        let found: Vec<_> = stream.as_bytes().chunks(piece).flat_map(|piece| splitter.push(piece)).collect();
        let expected = |message: &String| match message.as_bytes() {
            long if long.len() > 50 => Message::TooLarge(long[..32].to_vec()),
            short => Message::Whole(short.to_vec()),
        };
        prop_assert_eq!(found, messages.iter().map(expected).collect::<Vec<_>>());
    }

    #[test]
    fn any_string_of_a_page_can_be_read(
        units in vec(prop::sample::select(vec![0x5c_u16, 0x75, 0x64, 0x38, 0x53d6, 0xd83d, 0xde00]), 0..12),
    ) {
        let escape = |unit: &u16| match *unit {
            0x5c => r"\\".to_owned(),
            ..0x80 => String::from_utf16_lossy(&[*unit]),
            _ => format!(r"\u{unit:04x}"),
        };
        let json = format!("\"{}\"\0", units.iter().map(escape).collect::<String>());
        let Some(Message::Whole(mended)) = Splitter::default().push(json.as_bytes()).pop() else { panic!() };
        prop_assert_eq!(serde_json::from_slice::<String>(&mended).unwrap(), String::from_utf16_lossy(&units));
    }

    #[test]
    fn a_download_is_named_as_a_visible_file_in_its_folder(suggested in "[./ a取\n\0]{0,300}") {
        let name = downloads::plain_name(&suggested);
        prop_assert!((1..=220).contains(&name.len()) && !name.starts_with('.') && !name.contains(['/', '\n', '\0']));
    }

    #[test]
    fn the_changes_account_for_every_line(before in vec("[a-c]", 0..9), now in vec("[a-d]", 0..9)) {
        let (new, gone) = views::changes(&before, &now);
        prop_assert_eq!(before.len() - gone + new.len(), now.len());
        for line in ["a", "d"] {
            let count = |lines: &[String]| lines.iter().filter(|it| *it == line).count();
            prop_assert_eq!(new.iter().filter(|it| **it == line).count(), count(&now).saturating_sub(count(&before)));
        }
    }
}

#[tokio::test]
async fn a_caller_hears_of_an_answer_that_is_too_large_and_of_the_end() {
    let (cdp, mut commands) = Cdp::new();
    let chromium = async {
        commands.recv().await.unwrap();
        assert!(cdp.receive(&Message::TooLarge(br#"{"id":1,"result":{"no"#.to_vec())).is_none());
        commands.recv().await.unwrap();
        commands.close();
    };
    let ask = async || cdp.ask::<Value>(BROWSER, "Any.thing", json!({})).await;
    let (answers, ()) = tokio::join!(async { [ask().await, ask().await] }, chromium);
    assert_eq!(answers, [Err(Trouble::TooLarge), Err(Trouble::Ended)]);
}

#[test]
fn keys_and_addresses_are_taken_as_a_model_writes_them() {
    for (chord, expected) in [
        ("return", Some(("Enter", 13, "\r", 0))),
        ("ctrl+a", Some(("a", 65, "", 2))),
        ("Shift+a", Some(("A", 65, "A", 8))),
        ("Control+Shift+Left", Some(("ArrowLeft", 37, "", 10))),
        ("Control++", Some(("+", 0, "", 2))),
        ("space", Some((" ", 32, " ", 0))),
        ("Hyper+a", None),
        ("Control+", None),
        ("hello", None),
    ] {
        let key = Key::parse(chord).ok();
        assert_eq!(key.as_ref().map(|it| (&*it.name, it.code, &*it.text, it.modifiers)), expected, "{chord}");
    }
    for (text, expected) in [
        ("example.com/a#b", Some("https://example.com/a#b")),
        ("example.com/?to=http://b", Some("https://example.com/?to=http://b")),
        ("localhost:3000", Some("http://localhost:3000/")),
        ("~/a b.html", Some("file:///home/a%20b.html")),
        ("javascript:alert(1)", None),
        ("chrome://settings", None),
    ] {
        assert_eq!(
            action::address(text, &Home::new("/home")).ok().as_ref().map(|url| url.as_str()),
            expected
        );
    }
}

#[test]
fn a_profile_keeps_what_a_person_set_and_gets_over_damage() {
    let folder = tempfile::tempdir().unwrap();
    let (bundle, path) = (folder.path().join("bundle"), folder.path().join("Default/Preferences"));
    fs::write(&bundle, "One\n-----BEGIN CERTIFICATE-----\nAB\nCD\n-----END CERTIFICATE-----\n").unwrap();
    fs::create_dir(folder.path().join("Default")).unwrap();
    for (old, name) in [(r#"{"profile": {"name": "Ada"}, "ssl": 7}"#, json!("Ada")), ("{\"cut", Value::Null)]
    {
        fs::write(&path, old).unwrap();
        profile::prepare(folder.path(), &bundle).unwrap();
        let new: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert_eq!(
            (&new["profile"]["name"], &new["certificates"]["ca_certificates"]),
            (&name, &json!(["ABCD"]))
        );
    }
}
