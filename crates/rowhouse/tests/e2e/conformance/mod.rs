//! The backend contract: the same cases on native, on a Docker engine and on Kubernetes.
//!
//! A case may count on busybox and git in a box, and on nothing else. It makes members of its own, as on Kubernetes the
//! cases of a group have turns at one installation.

mod backups;
mod checkpoints;
mod egress;
mod hibernation;
mod images;
mod isolation;
mod library;
mod lifecycle;
mod limits;
mod previews;
mod rig;
mod rooms;
mod terminals;

pub(crate) use self::backups::{PLANT, SURVEY};
use self::rig::{Backend, Rig};

macro_rules! cases {
    ($($group:ident { $($module:ident::$case:ident,)* })*) => {
        cases!(apart: native, Native, $($($module::$case)*)*);
        cases!(apart: docker, Docker, $($($module::$case)*)*);

        mod kubernetes {$(
            #[tokio::test]
            async fn $group() {
                let Some(rig) = super::Rig::start(super::Backend::Kubernetes).await else { return };
                $(
                    eprintln!("{}", stringify!($case));
                    super::$module::$case(&rig).await;
                    rig.clear().await;
                )*
            }
        )*}
    };
    (apart: $name:ident, $backend:ident, $($module:ident::$case:ident)*) => {
        mod $name {$(
            #[tokio::test]
            async fn $case() {
                let Some(rig) = super::Rig::start(super::Backend::$backend).await else { return };
                super::$module::$case(&rig).await;
            }
        )*}
    };
}

cases! {
    a_members_boxes {
        lifecycle::a_box_starts_once_and_stops_when_told_or_idle,
        lifecycle::a_home_outlasts_its_box_and_goes_with_its_member,
        lifecycle::a_box_that_dies_says_so_and_starts_again,
        lifecycle::a_new_orchestrator_adopts_a_box_with_its_idle_time,
        lifecycle::a_box_with_an_older_guest_ends_its_work_and_then_starts_anew,
        hibernation::a_background_process_survives_hibernation,
        limits::a_box_is_held_to_its_memory_and_its_share_of_the_processor,
        images::a_box_runs_on_its_agents_image_and_keeps_its_home_across_a_change,
        isolation::a_box_has_no_privilege_and_sees_nothing_of_another,
        isolation::a_box_reaches_neither_the_host_nor_another_box,
        library::a_running_box_gets_its_skills_and_cannot_change_anothers,
        backups::a_home_comes_back_from_a_backup_as_it_was,
        checkpoints::a_home_comes_back_from_a_checkpoint_as_it_was,
        egress::a_box_goes_out_only_where_it_may_and_never_holds_the_secret,
    }
    a_teams_boxes {
        terminals::a_workbench_keeps_a_terminal_until_it_is_closed,
        previews::a_servers_port_is_found_and_a_visit_wakes_its_box,
        rooms::what_one_of_a_teams_boxes_makes_in_a_room_another_can_change_and_commit,
        rooms::an_isolated_room_is_copied_out_of_reach_and_all_rooms_are_in_a_backup,
    }
}
