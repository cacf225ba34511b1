//! Who a request is from, when it came through a proxy.

use std::net::{IpAddr, SocketAddr};

use axum::http::HeaderMap;
use ipnet::IpNet;

/// Each proxy adds whom it heard from to the end of `X-Forwarded-For`, and a client may write anything before that.
/// So the list is followed backwards, for as long as it was a trusted proxy that spoke.
pub(crate) fn client(peer: IpAddr, headers: &HeaderMap, trusted: &[IpNet]) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").into_iter().rev();
    let mut claims = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let mut from = peer.to_canonical();
    while trusted.iter().any(|range| range.contains(&from))
        && let Some(earlier) = claims.next().and_then(address)
    {
        from = earlier.to_canonical();
    }
    from
}

/// Some proxies add the port.
fn address(claim: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(claim).ok()?.trim();
    text.parse().ok().or_else(|| Some(text.parse::<SocketAddr>().ok()?.ip()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn from(peer: &str, lines: &[&str]) -> String {
        let mut headers = HeaderMap::new();
        lines.iter().for_each(|line| _ = headers.append("x-forwarded-for", line.parse().unwrap()));
        client(peer.parse().unwrap(), &headers, &["10.0.0.0/8".parse().unwrap()]).to_string()
    }

    #[test]
    fn only_a_trusted_proxy_is_believed() {
        assert_eq!(from("192.0.2.1", &["198.51.100.1"]), "192.0.2.1");
        assert_eq!(from("::ffff:10.0.0.1", &["198.51.100.1"]), "198.51.100.1");
        assert_eq!(from("10.0.0.1", &["192.0.2.1, [2001:db8::1]:4711", "10.0.0.2"]), "2001:db8::1");
        assert_eq!(from("10.0.0.1", &["192.0.2.1, unknown"]), "10.0.0.1");
        assert_eq!(from("10.0.0.1", &[]), "10.0.0.1");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn nothing_that_a_client_writes_changes_its_address(claim in r"([ -~]{0,8}|10\.0\.0\.9|,|192\.0\.2\.7){0,6}") {
            prop_assert_eq!(from("10.0.0.1", &[&format!("{claim}, 198.51.100.1")]), "198.51.100.1");
            prop_assert_eq!(from("10.0.0.1", &[&claim, "198.51.100.1"]), "198.51.100.1");
        }
    }
}
