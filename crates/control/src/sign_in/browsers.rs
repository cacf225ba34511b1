//! Names a browser's session, so that its member can tell it from their others.

use std::net::IpAddr;

use crate::accounts::{Session, secret_hash};
use crate::{Control, Result};

/// A mark in `User-Agent`, and what it means. Browsers pose as one another, so the order matters.
const BROWSERS: [(&str, &str); 7] = [
    ("Edg", "Edge"),
    ("OPR/", "Opera"),
    ("Firefox/", "Firefox"),
    ("FxiOS/", "Firefox"),
    ("Chrome/", "Chrome"),
    ("CriOS/", "Chrome"),
    ("Safari/", "Safari"),
];
const SYSTEMS: [(&str, &str); 7] = [
    ("Android", "Android"),
    ("iPhone", "iPhone"),
    ("iPad", "iPad"),
    ("Windows", "Windows"),
    ("Macintosh", "macOS"),
    ("CrOS", "ChromeOS"),
    ("Linux", "Linux"),
];

impl Control {
    pub async fn describe_browser(&self, session: &Session, user_agent: &str, from: IpAddr) -> Result<()> {
        let mut writer = self.store.write().await?;
        writer.describe_session(&secret_hash(&session.secret), &label(user_agent), &from.to_string()).await?;
        Ok(writer.commit().await?)
    }
}

fn label(user_agent: &str) -> String {
    let find = |names: &[(&str, &'static str)]| {
        names.iter().find(|(mark, _)| user_agent.contains(mark)).map(|it| it.1)
    };
    let browser = find(&BROWSERS).unwrap_or("A browser");
    find(&SYSTEMS).map_or_else(|| browser.to_owned(), |system| format!("{browser} on {system}"))
}
