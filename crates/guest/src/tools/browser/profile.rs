//! Chromium's profile, which is in the home and so outlasts the box.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::OFlags;
use serde_json::{Value, json};

use crate::files::{self, Replacement};

pub(super) const FOLDER: &str = "~/.rowhouse/browser";

/// Of the settings, and of the certificates.
const FILE_BYTES: u64 = 16 << 20;

/// A box is stopped without warning. These would make Chromium take the profile to be in use on another machine.
const LOCKS: [&str; 3] = ["SingletonCookie", "SingletonLock", "SingletonSocket"];

/// Makes it ready for a Chromium that trusts the certificates in `bundle`.
pub(super) fn prepare(folder: &Path, bundle: &Path) -> io::Result<()> {
    for lock in LOCKS {
        let _ = fs::remove_file(folder.join(lock));
    }
    // Or the last run's tabs would load again, unasked.
    let _ = fs::remove_dir_all(folder.join("Default/Sessions"));

    let path = folder.join("Default/Preferences");
    let mut preferences: Value = serde_json::from_str(&text_of(&path)).unwrap_or_default();
    for (name, value) in ours(&text_of(bundle)) {
        let place = name.split('.').fold(&mut preferences, |parent, part| {
            if !parent.is_object() {
                *parent = json!({});
            }
            &mut parent[part]
        });
        *place = value;
    }
    let mut file = Replacement::begin(&path, Some(0o600))?;
    file.append(preferences.to_string().as_bytes())?;
    file.commit()
}

fn ours(bundle: &str) -> [(&'static str, Value); 14] {
    [
        // Chromium reads neither the system's bundle nor a variable. This is where its policy would put them.
        ("certificates.ca_certificates", certificates(bundle).into()),
        ("ssl.error_override_allowed", false.into()),
        // "Continue where you left off", which keeps the cookies that last for a session.
        ("session.restore_on_startup", 1.into()),
        // Its own viewer has nothing to say in a snapshot, while `read` can look at the file.
        ("plugins.always_open_pdf_externally", true.into()),
        ("profile.default_content_setting_values.automatic_downloads", 1.into()),
        // A page that prints would stand still until someone closed the preview.
        ("printing.enabled", false.into()),
        // It would offer to keep what a person types while they have the screen.
        ("credentials_enable_service", false.into()),
        // Each of the rest makes requests that no page asked for, and a member would be asked to approve them.
        ("net.network_prediction_options", 2.into()),
        ("alternate_error_pages.enabled", false.into()),
        ("browser.enable_spellchecking", false.into()),
        ("profile.password_manager_leak_detection", false.into()),
        ("safebrowsing.enabled", false.into()),
        ("search.suggest_enabled", false.into()),
        ("spellcheck", json!({"dictionaries": [], "dictionary": ""})),
    ]
}

/// Each in Base64, on one line.
fn certificates(bundle: &str) -> Vec<String> {
    let bodies = bundle.split("-----BEGIN CERTIFICATE-----").skip(1);
    bodies.filter_map(|rest| Some(rest.split_once("-----END")?.0.split_whitespace().collect())).collect()
}

/// Empty if it cannot be read.
fn text_of(path: &Path) -> String {
    let mut text = String::new();
    let _ =
        files::open(path, OFlags::RDONLY).and_then(|file| file.take(FILE_BYTES).read_to_string(&mut text));
    text
}
