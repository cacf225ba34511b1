//! How two sets of items differ, as people read it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use bytes::Bytes;
use rowhouse_library::{File, Files};
use rowhouse_store::objects;
use serde::Serialize;
use similar::TextDiff;
use utoipa::ToSchema;

use super::item::{Item, Items, Spec};
use crate::library::packing;
use crate::{Control, Error, Result};

/// The text of all the diffs in one reply, and the archives that are opened for it. Later changes are only named.
const DIFF_BYTES: usize = 2 << 20;
const OPENED_BYTES: usize = 256 << 20;

/// A larger file of a skill is only said to differ.
const FILE_BYTES: usize = 256 << 10;

/// After this, the diff of an item is still right but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_millis(500);

const LEFT_OUT: &str = "# Left out: there is too much to show at once.\n";

/// The zips of bundles that have not been stored, by digest.
pub(super) type Zips = BTreeMap<String, Bytes>;

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Changed,
    Removed,
}

#[derive(Serialize, ToSchema)]
pub struct ConfigChange {
    kind: ChangeKind,
    /// What it is and whose, such as `connector github of team default`.
    title: String,
    /// A unified diff of its TOML, or of a skill's files, each after a line that starts with `#`.
    diff: String,
}

impl ChangeKind {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Changed => "changed",
            Self::Removed => "removed",
        }
    }
}

pub(super) fn differ(before: &Items, after: &Items) -> bool {
    let is_kept = |(key, item): (&String, &Item)| {
        after.get(key).is_some_and(|it| it.fingerprint() == item.fingerprint())
    };
    before.len() != after.len() || !before.iter().all(is_kept)
}

impl Control {
    pub(super) async fn config_changes(
        &self,
        mut before: Items,
        after: Items,
        zips: &Zips,
    ) -> Result<Vec<ConfigChange>> {
        let mut pairs: Vec<_> =
            after.into_iter().map(|(key, item)| (before.remove(&key), Some(item))).collect();
        pairs.extend(before.into_values().map(|item| (Some(item), None)));
        pairs.retain(|(old, new)| old.as_ref().map(Item::fingerprint) != new.as_ref().map(Item::fingerprint));
        pairs.sort_by_cached_key(|(old, new)| new.as_ref().or(old.as_ref()).map(Item::order));

        let (mut changes, mut shown, mut opened) = (Vec::new(), 0, 0);
        for (old, new) in pairs {
            let (kind, item) = match (&old, &new) {
                (None, Some(item)) => (ChangeKind::Added, item),
                (Some(_), Some(item)) => (ChangeKind::Changed, item),
                (Some(item), None) => (ChangeKind::Removed, item),
                (None, None) => continue,
            };
            let size = |item: &Option<Item>| {
                item.as_ref().and_then(|it| it.facts.archive.as_ref()).map_or(0, |it| it.size)
            };
            opened += size(&old) + size(&new);
            let room = DIFF_BYTES.saturating_sub(shown);
            let diff = match item.spec {
                _ if room == 0 => LEFT_OUT.to_owned(),
                Spec::Bundle(_) if opened > OPENED_BYTES => LEFT_OUT.to_owned(),
                Spec::Bundle(_) => self.diff_of_bundles(old.as_ref(), new.as_ref(), zips, room).await?,
                _ => {
                    let [old, new] =
                        [&old, &new].map(|item| item.as_ref().map(Item::text).unwrap_or_default());
                    packing(move || Ok(unified(&old, &new, Instant::now() + DIFF_TIME))).await?
                }
            };
            shown += diff.len();
            changes.push(ConfigChange { kind, title: item.title(), diff });
        }
        Ok(changes)
    }

    async fn diff_of_bundles(
        &self,
        old: Option<&Item>,
        new: Option<&Item>,
        zips: &Zips,
        room: usize,
    ) -> Result<String> {
        let (old, new) = match (self.zip_of(old, zips).await, self.zip_of(new, zips).await) {
            (Ok(old), Ok(new)) => (old, new),
            (Err(Error::Objects(objects::Error::NotFound)), _)
            | (_, Err(Error::Objects(objects::Error::NotFound))) => {
                return Ok("# Its files are no longer kept.\n".into());
            }
            (Err(error), _) | (_, Err(error)) => return Err(error),
        };
        let unpacked =
            |zip: Option<Bytes>| zip.map_or_else(|| Ok(Files::default()), |zip| Files::from_zip(&zip));
        packing(move || Ok(diff_of_files(&unpacked(old)?, &unpacked(new)?, room))).await
    }

    async fn zip_of(&self, item: Option<&Item>, zips: &Zips) -> Result<Option<Bytes>> {
        let Some(Item { spec: Spec::Bundle(spec), facts, .. }) = item else { return Ok(None) };
        match (zips.get(&spec.digest), &facts.archive) {
            (None, Some(archive)) => self.stored_zip(&archive.owner, &archive.hash).await.map(Some),
            (zip, _) => Ok(zip.cloned()),
        }
    }
}

fn diff_of_files(old: &Files, new: &Files, room: usize) -> String {
    fn text(file: Option<&File>) -> Option<&str> {
        let bytes = file.map_or(&[][..], |file| &file.bytes);
        str::from_utf8(bytes).ok().filter(|text| text.len() <= FILE_BYTES && !text.contains('\0'))
    }
    let (old, new): (BTreeMap<_, _>, BTreeMap<_, _>) = (old.iter().collect(), new.iter().collect());
    let (mut diff, deadline) = (String::new(), Instant::now() + DIFF_TIME);
    for path in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (old.get(path).copied(), new.get(path).copied());
        let how = match (old, new) {
            _ if old == new => continue,
            _ if diff.len() >= room => return diff + LEFT_OUT,
            (None, _) => "added",
            (_, None) => "removed",
            (Some(old), Some(new)) if old.executable != new.executable => {
                if new.executable {
                    "now executable"
                } else {
                    "no longer executable"
                }
            }
            _ => "changed",
        };
        diff += &match (text(old), text(new)) {
            (Some(old), Some(new)) if old != new && old.lines().eq(new.lines()) => {
                format!("# {path}: other line ends\n")
            }
            (Some(old), Some(new)) => format!("# {path}: {how}\n{}", unified(old, new, deadline)),
            _ => format!("# {path}: {how}, {} bytes\n", new.or(old).map_or(0, |file| file.bytes.len())),
        };
    }
    diff
}

fn unified(old: &str, new: &str, deadline: Instant) -> String {
    TextDiff::configure()
        .deadline(deadline)
        .diff_lines(old, new)
        .unified_diff()
        .missing_newline_hint(false)
        .to_string()
}
