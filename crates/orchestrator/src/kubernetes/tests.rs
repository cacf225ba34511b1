//! Where pods may run. The lab's cluster has one node, and cannot show that.

use rowhouse_contract::proto::Limits;
use serde_json::{Value, json};

use super::homes::Volume;
use super::*;
use crate::backend::{Idle, Tree};

fn manifests(spans_nodes: bool) -> Manifests {
    let config = json!({
        "namespace": "boxes", "installation": "test", "image": "box", "guest_image": "rowhouse",
        "image_pull_secrets": [], "storage_class": "disks", "home_size": "1Gi",
        "rooms": { "storage_class": spans_nodes.then_some("files"), "size": "2Gi", "spans_nodes": spans_nodes },
        "reserved_percent": 10, "scheduling_time": Duration::ZERO, "link_address": "", "authorities": "",
        "trust_bundle": "", "policy_check": "DangerouslySkipped",
    });
    Manifests::new(Arc::new(serde_json::from_value(config).unwrap())).unwrap()
}

fn pod(id: &BoxId, maintains: Option<&BoxId>, tree: &BoxId, is_anchored: bool) -> Value {
    let spec = Spec {
        id: id.clone(),
        hostname: "agent".into(),
        public_key: Vec::new(),
        limits: Limits::default(),
        idle: Idle::default(),
        maintains: maintains.cloned(),
        needs_home: false,
        rooms: Some(Tree { id: tree.clone(), is_needed: false }),
        image: None,
        root: false,
    };
    let manifest = if maintains.is_some() { Manifests::maintenance_pod } else { Manifests::box_pod };
    json!(manifest(&manifests(!is_anchored), &spec, is_anchored.then_some(tree), &RunId::random(), [].into()))
}

/// As the scheduler decides: by whether `other` has the labels of all of the pod's terms.
fn follows(pod: &Value, other: &Value) -> bool {
    let terms = &pod["spec"]["affinity"]["podAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let terms = terms.as_array().unwrap().iter();
    let mut wanted = terms.flat_map(|term| term["labelSelector"]["matchLabels"].as_object().unwrap());
    wanted.all(|(label, value)| other["metadata"]["labels"][label] == *value)
}

#[test]
fn the_pods_of_a_tree_keep_together_unless_it_spans_nodes() {
    let [tree, bench, agent, any] = std::array::from_fn(|_| BoxId::random());
    for is_anchored in [true, false] {
        let [of_bench, of_agent, packs_bench, packs_tree] =
            [(&bench, None), (&agent, None), (&any, Some(&bench)), (&any, Some(&tree))]
                .map(|(id, maintains)| pod(id, maintains, &tree, is_anchored));
        // One that did not follow itself could never be the first.
        for one in [&of_bench, &of_agent, &packs_bench, &packs_tree] {
            assert!(follows(one, one) && !follows(one, &pod(&any, None, &BoxId::random(), true)));
        }
        assert!(follows(&packs_bench, &of_bench) && follows(&of_bench, &packs_bench));
        assert_eq!([follows(&of_agent, &of_bench), follows(&packs_tree, &of_agent)], [is_anchored; 2]);
        let mounts = &packs_bench["spec"]["containers"][0]["volumeMounts"];
        assert_eq!(*mounts, json!([{ "name": "home", "mountPath": HOME }]));
    }
}

#[test]
fn a_trees_claim_has_settings_of_its_own() {
    for (spans_nodes, volume, expected) in [
        (true, Volume::Tree, ["ReadWriteMany", "files", "2Gi"]),
        (false, Volume::Tree, ["ReadWriteOnce", "disks", "2Gi"]),
        (true, Volume::Home, ["ReadWriteOnce", "disks", "1Gi"]),
    ] {
        let claim = json!(manifests(spans_nodes).claim(&BoxId::random(), volume).spec);
        let size = &claim["resources"]["requests"]["storage"];
        assert_eq!([&claim["accessModes"][0], &claim["storageClassName"], size], expected);
    }
}
