//! The REST API. A handler's name is its operation's id, on which generated clients rely.

mod agents;
mod approvals;
mod attach;
mod attachments;
mod audit;
mod backups;
mod boxes;
mod briefing;
mod budgets;
mod chats;
mod checkpoints;
mod commissions;
mod compaction;
mod connectors;
mod console;
mod conversations;
mod egress;
mod evaluations;
mod files;
mod generations;
mod guardian;
mod history;
mod image_builds;
mod images;
mod in_force;
mod inbox;
mod isolation;
mod keys;
mod library;
mod mcp_clients;
mod members;
mod memory;
mod models;
mod operations;
mod orgs;
mod policies;
mod previews;
mod projects;
mod proposals;
mod providers;
mod push;
mod quotas;
mod room_agents;
mod room_files;
mod rooms;
mod schedules;
mod screens;
mod secrets;
mod sessions;
mod shared;
mod shares;
mod sign_in;
mod ssh;
mod streams;
mod telegram;
mod threads;
mod triggers;
mod web_search;
mod workbench;
mod workflow_runs;
mod workflows;

pub(crate) use attach::{AttachEnd, AttachInput, AttachProgress};
pub(crate) use orgs::take_team_from_query;
pub(crate) use rowhouse_control::boxes::AttachRequest;
pub(crate) use screens::{ScreenInput, ScreenNews};

use crate::site::Routes;

pub(crate) fn routes(routes: &mut Routes) {
    sessions::routes(routes);
    members::routes(routes);
    sign_in::routes(routes);
    orgs::routes(routes);
    generations::routes(routes);
    in_force::routes(routes);
    backups::routes(routes);
    mcp_clients::routes(routes);
    audit::routes(routes);
    keys::routes(routes);
    providers::routes(routes);
    models::routes(routes);
    budgets::routes(routes);
    agents::routes(routes);
    images::routes(routes);
    image_builds::routes(routes);
    boxes::routes(routes);
    checkpoints::routes(routes);
    operations::routes(routes);
    console::routes(routes);
    quotas::routes(routes);
    attach::routes(routes);
    workbench::routes(routes);
    ssh::routes(routes);
    files::routes(routes);
    attachments::routes(routes);
    web_search::routes(routes);
    telegram::routes(routes);
    push::routes(routes);
    triggers::routes(routes);
    workflows::routes(routes);
    workflow_runs::routes(routes);
    connectors::routes(routes);
    evaluations::routes(routes);
    conversations::routes(routes);
    history::routes(routes);
    commissions::routes(routes);
    compaction::routes(routes);
    streams::routes(routes);
    shares::routes(routes);
    shared::routes(routes);
    projects::routes(routes);
    proposals::routes(routes);
    previews::routes(routes);
    chats::routes(routes);
    room_agents::routes(routes);
    rooms::routes(routes);
    isolation::routes(routes);
    room_files::routes(routes);
    threads::routes(routes);
    memory::routes(routes);
    schedules::routes(routes);
    screens::routes(routes);
    egress::routes(routes);
    library::routes(routes);
    secrets::routes(routes);
    policies::routes(routes);
    guardian::routes(routes);
    approvals::routes(routes);
    inbox::routes(routes);
    briefing::routes(routes);
}

/// Names a page of one type, so that it has a schema of its own.
macro_rules! page {
    ($name:ident of $item:ident) => {
        #[derive(serde::Serialize, utoipa::ToSchema)]
        struct $name {
            items: Vec<$item>,
            /// Null on the last page.
            #[schema(required)]
            next_cursor: Option<String>,
        }

        impl From<rowhouse_control::Page<$item>> for $name {
            fn from(page: rowhouse_control::Page<$item>) -> Self {
                Self { items: page.items, next_cursor: page.next_cursor }
            }
        }
    };
}
use page;
