//! Facing a network: TLS, a proxy in front, and running as a system service.

mod proxies;
mod service;
mod tls;

use std::net::IpAddr;
use std::path::Path;

use rcgen::{CertifiedKey, generate_simple_self_signed};
use rowhouse_testkit::{PATIENCE, Stack};

/// Writes `chain.pem` and `key.pem` for two loopback addresses, and gives the certificate.
pub(crate) fn issue_certificate(folder: &Path) -> Vec<u8> {
    let CertifiedKey { cert, signing_key } =
        generate_simple_self_signed(["127.0.0.1", "127.0.0.44"].map(String::from)).unwrap();
    std::fs::write(folder.join("key.pem"), signing_key.serialize_pem()).unwrap();
    std::fs::write(folder.join("chain.pem"), cert.pem()).unwrap();
    cert.pem().into_bytes()
}

/// A client at another loopback address, which the server takes for another machine.
fn visitor_at(address: &str, trusted: &[u8]) -> reqwest::Client {
    let builder =
        reqwest::Client::builder().no_proxy().timeout(PATIENCE).redirect(reqwest::redirect::Policy::none());
    let authorities = reqwest::Certificate::from_pem_bundle(trusted).unwrap();
    builder.tls_certs_only(authorities).local_address(address.parse::<IpAddr>().unwrap()).build().unwrap()
}

#[tokio::test]
async fn plain_http_beyond_loopback_is_warned_of() {
    for (public_url, is_warned) in
        [("http://localhost:1", false), ("http://agents.test", true), ("https://agents.test", false)]
    {
        let stack = Stack::plan().args(["--public-url", public_url]).start().await;
        assert_eq!(stack.log().contains("plain HTTP"), is_warned, "{public_url}: {}", stack.log());
    }
}
