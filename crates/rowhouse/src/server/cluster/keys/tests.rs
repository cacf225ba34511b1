use futures::StreamExt;
use rowhouse_contract::wire::{Address, Door, Remote, Role};

use super::*;

const ROOTS: &[u8] = b"public roots\n";

/// What the edge, the broker, the orchestrator and the watcher are given.
type Given = [Files; 4];

fn given(keys: &Keys) -> Given {
    SERVICES.map(|service| keys.credentials(service, ROOTS).unwrap())
}

fn text<'a>(files: &'a Files, name: &str) -> &'a str {
    str::from_utf8(&files[name]).unwrap()
}

/// Before a renewal, and at each of its stages.
fn stages(kind: Kind) -> Vec<Given> {
    let mut keys = Keys::generate().unwrap();
    let names: Vec<String> = keys.0.keys().cloned().collect();
    let mut stages = Vec::new();
    for _ in 0..4 {
        stages.push(given(&keys));
        keys.advance(kind).unwrap();
    }
    assert!(keys.0.keys().eq(&names), "a renewal leaves nothing behind");
    stages
}

/// Whether all that pods of one stage send, seal or sign is taken by those of another.
async fn is_understood(from: &Given, by: &Given) -> bool {
    let ([edge, broker, _, watcher], [their_edge, their_broker, their_orchestrator, _]) = (from, by);
    let lists = [
        (edge, their_broker, EDGE_TO_BROKER),
        (edge, their_orchestrator, EDGE_TO_ORCHESTRATOR),
        (broker, their_edge, BROKER_TO_EDGE),
        (watcher, their_edge, WATCHER_TO_EDGE),
        (watcher, their_broker, WATCHER_TO_BROKER),
        (watcher, their_orchestrator, WATCHER_TO_ORCHESTRATOR),
        (broker, their_broker, MASTER_KEY),
    ];
    let door = Door::new("127.0.0.1:0".parse().unwrap(), &broker["tls.crt"], &broker["tls.key"]).unwrap();
    let (bound, visitors) = door.open().unwrap();
    tokio::spawn(visitors.for_each(async |visitor| drop(visitor.admit().await)));
    let remote = Remote::new(&bound.to_string(), Role::Broker, &their_edge[INTERNAL_AUTHORITY], "").unwrap();

    lists.iter().all(|(ours, theirs, name)| {
        text(theirs, name).lines().any(|line| text(ours, name).lines().next() == Some(line))
    }) && text(their_orchestrator, "trust.pem")
        .contains(&certificate_in(&broker[INTERCEPTION_AUTHORITY]).unwrap())
        && Address::Remote(remote).connect().await.is_ok()
}

#[tokio::test]
async fn pods_of_neighbouring_stages_work_together_and_the_old_key_ends_up_refused() {
    for kind in [Kind::Tokens, Kind::InternalTls, Kind::InterceptionCa, Kind::MasterKey] {
        let stages = stages(kind);
        for pair in stages.windows(2) {
            assert!(is_understood(&pair[0], &pair[1]).await, "{kind}");
            assert!(is_understood(&pair[1], &pair[0]).await, "{kind}");
        }
        assert!(!is_understood(&stages[0], &stages[3]).await, "{kind}");
    }
}

#[test]
fn a_stage_restarts_the_very_services_whose_files_it_changes() {
    for &kind in Kind::value_variants() {
        for (pair, stage) in stages(kind).windows(2).zip([Stage::Added, Stage::Switched, Stage::Retired]) {
            let changed = (0..4).filter(|&at| pair[0][at] != pair[1][at]).map(|at| SERVICES[at]);
            assert!(changed.eq(Renewal { kind, stage }.restarts().iter().copied()), "{kind} {stage:?}");
        }
    }
}

#[test]
fn no_service_is_given_the_keys_of_another() {
    let [edge, broker, orchestrator, watcher] = given(&Keys::generate().unwrap());
    assert!(watcher.keys().eq([
        INTERNAL_AUTHORITY,
        WATCHER_TO_BROKER,
        WATCHER_TO_EDGE,
        WATCHER_TO_ORCHESTRATOR
    ]));
    let has =
        |files: &Files, key: &[u8]| files.values().any(|file| memchr::memmem::find(file, key).is_some());
    let authority_key = text(&broker, INTERCEPTION_AUTHORITY).lines().nth(1).unwrap().as_bytes();
    for key in [&broker[MASTER_KEY][..], &broker[AUDIT_KEY], &broker["tls.key"], authority_key] {
        assert!(has(&broker, key) && !has(&edge, key) && !has(&orchestrator, key));
    }
    for key in [&edge[BOX_SIGNING_KEY], &edge["tls.key"]] {
        assert!(!has(&broker, key) && !has(&orchestrator, key));
    }
    assert!(!has(&orchestrator, &edge[EDGE_TO_BROKER]) && !has(&broker, &edge[EDGE_TO_ORCHESTRATOR]));
}
