//! Hosts, paths and the names of images. What a person is shown and what a rule stores must mean what was checked.

use std::fmt::{Debug, Display};

use rowhouse_contract::hosts::{Host, HostPattern, Target};
use rowhouse_contract::oci::Reference;
use rowhouse_contract::paths::{PathPattern, Readings};
use rowhouse_workshop::HostRight;

pub(crate) fn host(text: &str) {
    reads_back(text, |text| text.parse::<Host>().ok());
    reads_back(text, |text| text.parse::<HostPattern>().ok());
    reads_back(text, |text| text.parse::<HostRight>().ok());
    if let Some(target) = reads_back(text, |text| Target::parse(text, Some(443)).ok()) {
        let shown = target.to_string();
        assert!(shown.bytes().all(|byte| byte.is_ascii_graphic() && !byte.is_ascii_uppercase()), "{shown}");
        assert!(shown.parse::<HostPattern>().is_ok_and(|rule| rule.matches(&target)), "{shown}");
    }
}

/// A pattern on the first line, and a path after it. What a rule allows, the same rule denies.
pub(crate) fn path(text: &str) {
    let (pattern, path) = text.split_once('\n').unwrap_or((text, text));
    if let Some(parsed) = reads_back(pattern, |text| text.parse::<PathPattern>().ok()) {
        let path = Readings::of(path);
        assert!(parsed.may_match(&path) || !parsed.surely_matches(&path));
        assert!(parsed.may_match(&Readings::of(pattern)), "a rule does not deny its own path");
    }
}

/// No part of a name means something else in a registry's URL.
pub(crate) fn image(text: &str) {
    if let Some(reference) = reads_back(text, |text| text.parse::<Reference>().ok()) {
        let (host, repository) = reference.place();
        for part in repository.split('/').chain([host, &reference.version]) {
            assert!(
                !matches!(part, "" | "." | "..") && !part.contains(['/', '?', '#', '@', '%', '\\']),
                "{part}"
            );
        }
    }
}

fn reads_back<T: Debug + Display + PartialEq>(text: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let parsed = parse(text)?;
    assert_eq!(parse(&parsed.to_string()).as_ref(), Some(&parsed), "{parsed}");
    Some(parsed)
}
