//! A home, saved and swapped by maintenance boxes.

use super::backups::{PLANT, SURVEY};
use super::rig::Rig;
use crate::checkpoints::{restore, save};

/// Folders at the top that deny their owner, which the swap must move all the same.
const LOCK: &str =
    "busybox mkdir -p sealed/inner; busybox touch -d '2002-03-04 05:06:07' sealed; busybox chmod 500 sealed";
const TOP: &str = "busybox ls -A; busybox stat -c '%n %a %Y' sealed";

pub(super) async fn a_home_comes_back_from_a_checkpoint_as_it_was(rig: &Rig) {
    let ada = rig.add_member("ada").await;
    ada.sh(&format!("{LOCK}; {PLANT}")).await;
    let survey = format!("{TOP}; {SURVEY}");
    let as_it_was = ada.sh(&survey).await;
    save(&ada, "first").await;
    ada.sh("echo changed >odd/plain; busybox rm odd/link; busybox mkdir -m 0 later").await;

    let present = restore(&ada, "first").await["saved"].take();

    assert_eq!(ada.sh(&survey).await, as_it_was);
    assert!(present["added_bytes"].as_u64() < Some(1 << 20), "{present}");
}
