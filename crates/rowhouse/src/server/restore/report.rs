//! What `restore` tells in the end.

use std::path::PathBuf;

use rowhouse_store::backups::SealedValues;
use serde_json::{Value, json};

use super::archive::Contents;
use super::keys::Source;
use crate::data_folder::DataFolder;

pub(super) struct Report {
    pub(super) contents: Contents,
    /// `None` after `--check`.
    pub(super) restored: Option<Restored>,
}

pub(super) struct Restored {
    pub(super) data: PathBuf,
    pub(super) source: Source,
    pub(super) lost: Vec<SealedValues>,
    pub(super) kept: Option<PathBuf>,
}

/// What a table's sealed values are, and how to get them back. `None` for those that nobody misses.
fn remedy(table: &str) -> Option<&str> {
    Some(match table {
        "providers" => "Providers' keys (`rowhouse provider set`)",
        "secrets" => "Secrets (`rowhouse secret set`)",
        "connectors" => "Connectors' tokens (`rowhouse connector set`)",
        "connector_authorizations" => "Sign-ins at connectors (`rowhouse connector login`)",
        "web_search" => "The key for web search (`rowhouse web-search set`)",
        "second_factors" => "Authenticator apps (a recovery code, or `rowhouse reset-password`)",
        "identity_providers" => "The identity provider's client secret (`rowhouse sso set`)",
        "identities" => "Sign-ins at the identity provider (each member signs in again)",
        "telegram_bots" => "The Telegram bot's token (`rowhouse telegram set`)",
        "push_devices" => "Push notifications (each member turns them off and on again)",
        "depots" => {
            "Checkpoints (to make new ones, delete all of a box's with `rowhouse box checkpoints remove`)"
        }
        "connector_attempts" => return None,
        other => other,
    })
}

impl Restored {
    fn to_enter_again(&self) -> impl Iterator<Item = (&SealedValues, &str)> {
        self.lost.iter().filter_map(|values| Some((values, remedy(values.table)?)))
    }
}

impl Report {
    pub(super) fn json(&self) -> Value {
        let Contents { manifest, summary, .. } = &self.contents;
        let mut report = json!({
            "made_at": manifest.made_at, "homes": manifest.homes, "objects": summary.objects,
            "not_whole": summary.gaps, "not_whole_count": summary.gap_count,
        });
        if let Some(restored) = &self.restored {
            let again =
                restored.to_enter_again().map(|(it, _)| json!({ "kind": it.table, "names": it.labels }));
            report["data"] = json!(restored.data.to_string_lossy());
            report["keys"] = json!(restored.source);
            report["enter_again"] = again.collect();
            report["kept"] = json!(restored.kept.as_ref().map(|folder| folder.to_string_lossy()));
        }
        report
    }

    pub(super) fn text(&self) -> String {
        let Contents { manifest, summary, .. } = &self.contents;
        let (made_at, counts) =
            (&manifest.made_at, format!("Homes: {}. Objects: {}.", manifest.homes, summary.objects));
        let mut lines = vec![match &self.restored {
            Some(restored) => {
                format!("Restored the backup of {made_at} into {}. {counts}", restored.data.display())
            }
            None => format!("The backup of {made_at} is undamaged. {counts}"),
        }];
        if summary.gap_count > 0 {
            lines.push(format!(
                "Homes or objects that were not whole when it was made: {}.",
                summary.gap_count
            ));
            lines.extend(summary.gaps.iter().map(|gap| format!("  {}: {}", gap.what, gap.cause)));
        }
        let Some(restored) = &self.restored else { return lines.join("\n") };
        let again: Vec<_> = restored.to_enter_again().collect();
        let heading = match (restored.source, again.is_empty()) {
            (Source::New, true) => Some("It has a new master key. Nothing was sealed with the old one."),
            (Source::New, false) => Some(
                "It has a new master key, so these must be entered again. With the recovery key, they would not:",
            ),
            (_, true) => None,
            (Source::DataFolder, false) if manifest.key_prefixes.len() > 1 => Some(
                "It was made during a key rotation, and the data folder had only one of the two master keys. \
                 Restore it with the recovery key, or these must be entered again:",
            ),
            (_, false) => Some("Its master key does not open these, so they must be entered again:"),
        };
        lines.extend(heading.map(str::to_owned));
        for (values, what) in again {
            lines.push(format!("  {what}"));
            lines
                .extend(values.labels.iter().filter(|it| !it.is_empty()).map(|label| format!("    {label}")));
        }
        if matches!(restored.source, Source::Backup | Source::RecoveryKey) {
            lines.push(
                "Scheduled backups will open only with the recovery key of that time. If it is lost or has been \
                 replaced since, run `rowhouse recovery-key replace`."
                    .into(),
            );
        }
        if let Some(kept) = &restored.kept {
            lines.push(format!(
                "What was there before is in {}. Delete it when you no longer need it.",
                kept.display()
            ));
            let backups = DataFolder::new(kept).edge().join("backups");
            if backups.read_dir().is_ok_and(|mut files| files.next().is_some()) {
                lines.push(format!("First move the backups in {} elsewhere.", backups.display()));
            }
        }
        lines.push("If the original still runs, stop it, or both will run members' schedules.".into());
        lines.push("Start it with `rowhouse up`, which puts the homes back.".into());
        lines.join("\n")
    }
}
