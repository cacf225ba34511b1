//! The `credentials` folders of one installation, written as an operator would from the manual.

use std::fs;
use std::io::Read;
use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use sha2::{Digest, Sha256};

use crate::PLANTED;

/// Makes `edge/`, `orchestrator/`, `broker/` and `watcher/` in `folder`, each with only what that service needs.
pub(super) fn write(folder: &Path) {
    let put = |service: &str, name: &str, contents: &[u8]| {
        fs::create_dir_all(folder.join(service)).expect("a scratch folder");
        fs::write(folder.join(service).join(name), contents).expect("a scratch file");
    };
    let ca = authority("Rowhouse test installation");
    for service in ["edge", "orchestrator", "broker"] {
        let params = CertificateParams::new([format!("{service}.rowhouse.internal")]).expect("a good name");
        let key = new_key();
        put(service, "tls.crt", params.signed_by(&key, &ca).expect("a certificate").pem().as_bytes());
        put(service, "tls.key", key.serialize_pem().as_bytes());
        put(service, "ca.crt", ca.pem().as_bytes());
    }
    put("watcher", "ca.crt", ca.pem().as_bytes());
    let watched = ["edge", "orchestrator", "broker"].map(|service| ("watcher", service));
    for (caller, callee) in
        [[("edge", "broker"), ("edge", "orchestrator"), ("broker", "edge")], watched].concat()
    {
        let token = format!("{PLANTED}-{}\n", hex::encode(random()));
        for service in [caller, callee] {
            put(service, &format!("{caller}-to-{callee}.token"), token.as_bytes());
        }
    }

    put("edge", "box-signing.key", &random());
    for name in ["master.key", "audit.key"] {
        let key = random();
        let line =
            format!("rowhouse-key-1 {} {}\n", hex::encode(key), hex::encode(&Sha256::digest(key)[..8]));
        put("broker", name, line.as_bytes());
    }
    let for_boxes = authority("Rowhouse broker");
    put("broker", "authority.pem", (for_boxes.key().serialize_pem() + &for_boxes.pem()).as_bytes());
    put("orchestrator", "trust.pem", for_boxes.pem().as_bytes());
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    CertifiedIssuer::self_signed(params, new_key()).expect("a certificate")
}

fn new_key() -> KeyPair {
    KeyPair::generate().expect("a key")
}

fn random() -> [u8; 32] {
    let mut bytes = [0; 32];
    fs::File::open("/dev/urandom").and_then(|mut file| file.read_exact(&mut bytes)).expect("random bytes");
    bytes
}
