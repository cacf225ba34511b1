//! What a box is told of its grant. It goes with every command, so it is kept in memory.
//!
//! Not so on a database that edges share: a command can follow a change at another edge sooner than its notice.

use std::collections::HashMap;
use std::sync::Mutex;

use rowhouse_contract::CORE_TOOLS;
use rowhouse_contract::hosts::{HostPattern, Hosts};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{BoxSettings, HostPort};
use rowhouse_store::Reader;

use super::Standing;
use crate::access::OpenBox;
use crate::platform::PLATFORM_TOOLS;
use crate::policies::{PolicyEffect, PolicyKind};
use crate::{Control, Result, lock, secrets};

/// Beyond this many boxes, the cache starts afresh.
const CACHED_BOXES: usize = 4096;

#[derive(Default)]
pub(crate) struct SettingsCache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    /// Counts changes, so that what was read before one is not kept after it.
    generation: u64,
    boxes: HashMap<BoxId, BoxSettings>,
}

impl SettingsCache {
    pub(crate) fn clear(&self) {
        let mut cached = lock(&self.0);
        cached.generation += 1;
        cached.boxes.clear();
    }

    fn keep(&self, generation: u64, id: &BoxId, settings: &BoxSettings) {
        let mut cached = lock(&self.0);
        if cached.boxes.len() >= CACHED_BOXES {
            cached.boxes.clear();
        }
        if cached.generation == generation {
            cached.boxes.insert(id.clone(), settings.clone());
        }
    }
}

impl Control {
    /// The box must have been held.
    pub(crate) async fn box_settings(&self, open: &OpenBox) -> Result<BoxSettings> {
        self.settings_of_box(open.id()).await
    }

    pub(crate) async fn settings_of_box(&self, id: &BoxId) -> Result<BoxSettings> {
        let generation = {
            let cached = lock(&self.box_settings.0);
            if let Some(settings) = cached.boxes.get(id) {
                return Ok(settings.clone());
            }
            cached.generation
        };
        let mut reader = self.store.read();
        let Some(row) = reader.find_box(id).await? else { return Ok(BoxSettings::default()) };
        let settings = match Standing::of_box(&mut reader, &row).await? {
            Some(standing) => settings(&mut reader, &standing).await?,
            None => BoxSettings::default(),
        };
        if !self.edges.are_possible() {
            self.box_settings.keep(generation, id, &settings);
        }
        Ok(settings)
    }
}

/// Nothing in them depends on the time, so they hold until something is changed.
pub(crate) async fn settings(reader: &mut Reader, standing: &Standing) -> Result<BoxSettings> {
    let identity = match &standing.member {
        Some(member) => reader.git_identity(&member.id).await?,
        None => None,
    };
    let is_checked = |tool: &&str| {
        let verdict = standing.verdict(PolicyKind::Tool, tool);
        !PLATFORM_TOOLS.contains(tool) && (verdict.effect != PolicyEffect::Allow || verdict.may_lapse)
    };
    let mut environment = secrets::environment(&standing.own_secrets(), standing.member.as_ref(), identity);
    environment.extend(standing.trial_variables());
    Ok(BoxSettings {
        environment,
        host_ports: host_ports(&standing.egress().openings),
        checked_tools: CORE_TOOLS.into_iter().filter(is_checked).map(str::to_owned).collect(),
        connectors: standing.rights().map_or(!standing.connectors.is_empty(), |it| !it.connectors.is_empty()),
    })
}

/// The openings that name one port of the host's loopback.
pub(crate) fn host_ports(openings: &[String]) -> Vec<HostPort> {
    let mut ports = Vec::new();
    for pattern in openings.iter().filter_map(|opening| opening.parse().ok()) {
        if let HostPattern { hosts: Hosts::Only(host), port: Some(port) } = pattern
            && host.is_loopback()
        {
            let port = HostPort { host: host.to_string(), port: port.into() };
            if !ports.contains(&port) {
                ports.push(port);
            }
        }
    }
    ports
}
